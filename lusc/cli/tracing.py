"""The arguments that `run` and `verify` share: inputs, and how to build the node."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lus.base.suggest import did_you_mean
from lus.diagnostics import Code, Diagnostic, error
from lusc.cli.usage import UsageError, assignment, by_name

if TYPE_CHECKING:
    from lusc.support.ports import Interface, Port
    from lusc.traces.reading import Binding
    from lusc.traces.rows import Source

_DECIMAL_MARKS = {"point": ".", "comma": ","}


def add_inputs(parser: ArgumentParser, cycles_help: str) -> None:
    group = parser.add_argument_group("inputs")
    group.add_argument(
        "-i",
        "--input",
        metavar="[PORT=]FILE",
        action="append",
        default=[],
        help="a trace: JSON Lines, CSV, .npy, .npz or WAV; `-` is standard input",
    )
    group.add_argument(
        "--set",
        metavar="PORT=VALUE",
        type=assignment,
        action="append",
        default=[],
        help="hold an input at one value, written as in JSON",
    )
    group.add_argument("--cycles", metavar="N", type=count, help=cycles_help)
    group.add_argument(
        "--channel",
        metavar="N|mix",
        type=lambda text: text if text == "mix" else count(text),
        help="which of a recording's channels to read, from 0, or their mean",
    )
    group.add_argument(
        "--decimal",
        choices=list(_DECIMAL_MARKS),
        help="the decimal mark in CSV; the other then separates thousands; default: as files show",
    )


def add_build_options(parser: ArgumentParser, backend_help: str) -> None:
    group = parser.add_argument_group("building")
    group.add_argument(
        "--backend",
        choices=["auto", "native", "reference"],
        default="auto",
        help=f"{backend_help}; default: native where there is a C compiler",
    )
    group.add_argument(
        "--link",
        metavar="FILE.c",
        type=Path,
        action="append",
        default=[],
        help="C code that defines external functions, nodes or kernels",
    )
    group.add_argument(
        "--kernel",
        metavar="NAME=SYMBOL",
        type=assignment,
        action="append",
        default=[],
        help="compute a composite with a routine from a linked file",
    )
    group.add_argument(
        "--no-blocks",
        action="store_true",
        help="step linear filters a cycle at a time, so that rounding never depends on chunks",
    )


def build_options(args: Namespace) -> dict[str, Any]:
    """Turns flags into keywords for `Program.instantiate`."""
    kernels = by_name(args.kernel, "--kernel")
    return {"link": args.link, "kernels": kernels, "blocks": not args.no_blocks}


def count(text: str) -> int:
    if not text.isdecimal() or len(text) > 18:
        raise ArgumentTypeError(f"expected a whole number from 0 up, not {text!r}")
    return int(text)


def positive(text: str) -> int:
    if count(text) == 0:
        raise ArgumentTypeError("expected a whole number from 1 up, not 0")
    return int(text)


def warn(diagnostic: Diagnostic) -> None:
    from lusc.views.diagnostics import show

    show([diagnostic])


def bindings(flag: str, texts: Sequence[str], ports: Sequence["Port"]) -> list["Binding"]:
    """Reads arguments of the form `[PORT=]FILE`. Ports named for the same file share it."""
    from lusc.traces.reading import Binding

    named: dict[str, list[Port]] = {}
    unnamed: list[Binding] = []
    for text in texts:
        label, is_split, path = text.partition("=")
        is_label = any(port.label == label.removeprefix("%") for port in ports)
        if is_split and (is_label or not ("/" in label or Path(text).exists())):
            named.setdefault(path, []).append(_port(flag, label, ports))
        else:
            unnamed.append(Binding(text))
    found = [Binding(path, tuple(dict.fromkeys(group))) for path, group in named.items()] + unnamed
    if not all(binding.path for binding in found):
        raise UsageError(f"{flag} needs the name of a file")
    return found


def open_sources(args: Namespace, interface: "Interface", stack: ExitStack) -> list["Source"]:
    """Opens the sources of `--set` and `--input`, which hold every input between them."""
    from lusc.traces.reading import STANDARD_STREAM, Opener, missing_inputs

    held = held_inputs(args, interface)
    files = bindings("--input", args.input, interface.inputs)
    if not files and (missing := missing_inputs(interface, held)):
        labels = ", ".join(port.spelled for port in missing)
        raise UsageError(f"{interface.spelled} needs {labels}: pass --input [PORT=]FILE or --set")
    if sum(file.path == STANDARD_STREAM for file in files) > 1:
        raise UsageError("standard input can be read only once")
    decimal = _DECIMAL_MARKS.get(args.decimal)
    return Opener(interface, stack, warn, args.channel, decimal).sources(files, held)


def held_inputs(args: Namespace, interface: "Interface") -> list["Source"]:
    from lusc.support.values import Misfit
    from lusc.traces.jsonl import read_value
    from lusc.traces.synthetic import Held

    held: list[Source] = []
    texts = by_name(((label.removeprefix("%"), text) for label, text in args.set), "--set")
    for label, text in texts.items():
        port = _port("--set", label, interface.inputs)
        try:
            held.append(Held(port, read_value(text, port)))
        except Misfit as misfit:
            raise error(Code.INPUT, f"--set {label}: {misfit}", help=misfit.help) from None
    return held


def _port(flag: str, label: str, ports: Sequence["Port"]) -> "Port":
    by_label = {port.label: port for port in ports}
    if (port := by_label.get(label.removeprefix("%"))) is None:
        hint = did_you_mean(label, by_label) or f"it can be {', '.join(by_label) or 'none'}"
        raise UsageError(f"{flag}: there is no such port as {label!r}; {hint}")
    return port
