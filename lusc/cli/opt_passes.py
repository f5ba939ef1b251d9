"""Finds, runs and prints the passes of `lusc opt`: ours, and those of stock xDSL."""

import sys
import textwrap
import time
from argparse import Namespace
from collections.abc import Callable, Sequence
from io import StringIO
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass, PassPipeline
from xdsl.transforms import get_all_passes
from xdsl.utils.arg_spec import parse_pipeline
from xdsl.utils.exceptions import ArgSpecParseError

from lus.analysis.symbols import nodes_of
from lus.base.suggest import did_you_mean
from lus.diagnostics import Code, Diagnostic, Error, Severity, Span, error
from lus.ops import lus_context
from lus.text.printer import NamingPrinter
from lusc import pipeline
from lusc.cli.usage import UsageError
from lusc.passes import PASSES
from lusc.universe import UNIVERSE
from lusc.views.diagnostics import show

_AVAILABLE: dict[str, Callable[[], type[ModulePass]]] = get_all_passes() | UNIVERSE.all_passes


def listing() -> str:
    ours = (f"{name:<24}{(stage.__doc__ or '').splitlines()[0]}" for name, stage in PASSES.items())
    stock = "From xDSL, for lowered IR: " + ", ".join(get_all_passes())
    return "\n".join([*ours, "", textwrap.fill(stock, 100, break_on_hyphens=False)])


def parse(text: str) -> Sequence[ModulePass]:
    try:
        for name in (spec.name for spec in parse_pipeline(text) if spec.name not in _AVAILABLE):
            help = did_you_mean(name, _AVAILABLE) or "see --list-passes"
            raise UsageError(f"there is no pass `{name}`; {help}")
        return PassPipeline.parse_spec(_AVAILABLE, text).passes
    except (ArgSpecParseError, ValueError, TypeError, ImportError) as problem:
        raise UsageError(f"cannot use the passes {text!r}: {problem}") from None


def run(text: str, name: str, folder: Path, passes: Sequence[ModulePass], flags: Namespace) -> str:
    """What to print for one program."""
    module, printed = pipeline.parse_text(text, name, folder), list[str]()
    for number, stage in enumerate(passes, 1):
        start = time.perf_counter()
        if stage.name in PASSES:
            stage.apply(lus_context(), module)
        else:
            _apply_stock(stage, module, Span(name))
        if flags.time_passes:
            print(f"{stage.name}: {time.perf_counter() - start:.3f} s", file=sys.stderr)
        if not flags.disable_verify:
            pipeline.verify(module)
        if flags.print_between_passes and number < len(passes):
            printed += [f"// IR after {stage.name}:\n", _text(module, flags), "\n"]
    return "".join([*printed, _text(module, flags)])


def _apply_stock(stage: ModulePass, module: ModuleOp, file: Span) -> None:
    help = None
    if nodes_of(module):
        message = f"{stage.name} knows nothing of clocks, and may change what a node means"
        help = "run it after `lus-check,lus-lower`"
        show([Diagnostic(Code.UNSUPPORTED, message, file, help=help, severity=Severity.WARNING)])
    try:
        stage.apply(lus_context(), module)
    except (Error, MemoryError):
        raise
    except Exception as problem:  # Each of xDSL's passes has its own way to refuse an input.
        reason = str(problem).strip().partition("\n")[0] or type(problem).__name__
        raise error(Code.UNSUPPORTED, f"xDSL's {stage.name} failed: {reason}", file, help) from None


def _text(module: ModuleOp, flags: Namespace) -> str:
    text = StringIO()
    NamingPrinter(
        text,
        print_generic_format=flags.print_op_generic,
        print_properties_as_attributes=flags.print_no_properties,
        print_debuginfo=flags.print_debuginfo,
    ).print_op(module)
    return text.getvalue() + "\n"
