"""Finds, runs and prints the passes of `lusc opt`: ours, stock xDSL's and the user's."""

import sys
import textwrap
import time
from argparse import Namespace
from collections.abc import Sequence
from io import StringIO
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass, PassPipeline
from xdsl.transforms import get_all_passes
from xdsl.utils.arg_spec import parse_pipeline
from xdsl.utils.exceptions import ArgSpecParseError

from lus.analysis.symbols import nodes_of
from lus.base.locations import span_of
from lus.base.suggest import did_you_mean
from lus.diagnostics import Code, Error, Span, error
from lus.ops import lus_context
from lus.text.printer import NamingPrinter
from lusc import pipeline
from lusc.cli.opt_plugins import PassTable, failure
from lusc.cli.usage import UsageError, constants_of
from lusc.universe import PASSES

_STOCK = get_all_passes().keys()


def listing(available: PassTable) -> str:
    """Our passes and the user's, each with its summary, and then the names of xDSL's."""
    names = [name for name in dict.fromkeys([*PASSES, *available]) if name not in _STOCK]
    width = max(map(len, names))
    lines: list[str] = []
    for name in names:
        summary = (available[name]().__doc__ or "").strip().partition("\n")[0]
        lines.append(f"{name:<{width}}  {summary}")
    stock = "From xDSL, for lowered IR: " + ", ".join(_STOCK)
    return "\n".join([*lines, "", textwrap.fill(stock, 100, break_on_hyphens=False)])


def parse(text: str, available: PassTable) -> Sequence[ModulePass]:
    try:
        for name in (spec.name for spec in parse_pipeline(text) if spec.name not in available):
            help = did_you_mean(name, available) or "see --list-passes"
            raise UsageError(f"there is no pass `{name}`; {help}")
        return PassPipeline.parse_spec(available, text).passes
    except (ArgSpecParseError, ValueError, TypeError, ImportError) as problem:
        raise UsageError(f"cannot use the passes {text!r}: {problem}") from None


def run(text: str, name: str, folder: Path, passes: Sequence[ModulePass], flags: Namespace) -> str:
    """Runs passes over one program, and gives what to print."""
    module = pipeline.parse_text(text, name, folder, constants_of(flags), flags.with_files)
    printed: list[str] = []
    for number, stage in enumerate(passes, 1):
        start = time.perf_counter()
        if stage.name in PASSES:
            stage.apply(lus_context(), module)
        elif stage.name in _STOCK:
            _apply_stock(stage, module, Span(name))
        else:
            _apply_users(stage, module)
        if flags.time_passes:
            print(f"{stage.name}: {time.perf_counter() - start:.3f} s", file=sys.stderr)
        if not flags.disable_verify:
            pipeline.verify(module)
        if flags.print_between_passes and number < len(passes):
            printed += [f"// IR after {stage.name}:\n", _text(module, flags), "\n"]
    return "".join([*printed, _text(module, flags)])


def _apply_users(stage: ModulePass, module: ModuleOp) -> None:
    try:
        stage.apply(lus_context(), module)
    except (Error, MemoryError):
        raise
    except Exception as problem:
        file = type(stage).apply.__code__.co_filename
        raise failure(f"{stage.name} failed", problem, file, Code.UNSUPPORTED) from None


def _apply_stock(stage: ModulePass, module: ModuleOp, file: Span) -> None:
    """Runs one of xDSL's passes, unless it could reach the equations of a node."""
    for node in nodes_of(module).values():
        if not node.is_external:
            message = f"{stage.name} knows nothing of clocks, so it cannot run on a node"
            help = f"lower first: `-p lus-check,lus-lower,{stage.name}`"
            raise error(Code.UNSUPPORTED, message, span_of(node) or file, help)
    try:
        stage.apply(lus_context(), module)
    except (Error, MemoryError):
        raise
    except Exception as problem:  # Each of xDSL's passes has its own way to refuse an input.
        reason = str(problem).strip().partition("\n")[0] or type(problem).__name__
        raise error(Code.UNSUPPORTED, f"xDSL's {stage.name} failed: {reason}", file) from None


def _text(module: ModuleOp, flags: Namespace) -> str:
    text = StringIO()
    NamingPrinter(
        text,
        print_generic_format=flags.print_op_generic,
        print_properties_as_attributes=flags.print_no_properties,
        print_debuginfo=flags.print_debuginfo,
    ).print_op(module)
    return text.getvalue() + "\n"
