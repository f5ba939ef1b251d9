"""The arguments that `run` and `verify` share: inputs, and how to build the node."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lus.base.suggest import did_you_mean
from lus.diagnostics import Code, Diagnostic, error
from lusc.cli.log_options import add_log_options, require_logs
from lusc.cli.shared import add_fast_convolution
from lusc.cli.usage import UsageError, assignment, by_name, count

if TYPE_CHECKING:
    from lusc.support.ports import Interface, Port
    from lusc.traces.columns import NamedColumns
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
    add_log_options(parser)


def add_build_options(parser: ArgumentParser, backend_help: str | None = None) -> None:
    group = parser.add_argument_group("building")
    if backend_help:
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
    add_fast_convolution(group)


def build_options(args: Namespace) -> dict[str, Any]:
    """Turns flags into keywords for `Program.instantiate`."""
    kernels = by_name(args.kernel, "--kernel")
    return {
        "link": args.link,
        "kernels": kernels,
        "blocks": not args.no_blocks,
        "fast_convolution": args.fast_convolution,
    }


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
    from lusc.traces.reading import STANDARD_STREAM, Opener, missing_inputs, name_of_file

    held = held_inputs(args, interface) + _derived_inputs(args, interface)
    files = bindings("--input", args.input, interface.inputs)
    if not files and (missing := missing_inputs(interface, held)):
        labels = ", ".join(port.spelled for port in missing)
        raise UsageError(f"{interface.spelled} needs {labels}: pass --input [PORT=]FILE or --set")
    if sum(file.path == STANDARD_STREAM for file in files) > 1:
        raise UsageError("standard input can be read only once")
    decimal = _DECIMAL_MARKS.get(args.decimal)
    paths = {file.path for file in files}
    typed = (text if text in paths else text.partition("=")[2] for text in args.input)
    names = list(dict.fromkeys(map(name_of_file, typed)))
    own_times = dict(zip(names, args.time, strict=True)) if len(names) == len(args.time) else {}
    named = _named_columns(args, interface)
    opener = Opener(interface, stack, warn, args.channel, decimal, named, own_times)
    sources = opener.sources(files, held)
    _require_logs_used(args, sources)
    # Of logs that could equally set the cycles, the first does.
    order = {name: place for place, name in enumerate(names)}
    return sorted(sources, key=lambda source: order.get(source.name, 0)) if args.time else sources


def _named_columns(args: Namespace, interface: "Interface") -> "NamedColumns":
    from lusc.traces.columns import NamedColumns

    texts = by_name(((label.removeprefix("%"), text) for label, text in args.column), "--column")
    headers = {_port("--column", label, interface.inputs): text for label, text in texts.items()}
    return NamedColumns(headers, args.time)


def _derived_inputs(args: Namespace, interface: "Interface") -> list["Source"]:
    from lusc.traces.carriers import Derived, inputs_on

    derived: list[Source] = []
    for port in dict.fromkeys(_port("--derive", label, interface.inputs) for label in args.derive):
        if not (inputs := inputs_on(interface, port)):
            raise UsageError(f"--derive: no input is on a clock that {port.spelled} decides")
        derived.append(Derived(port, inputs))
    return derived


def _require_logs_used(args: Namespace, sources: Sequence["Source"]) -> None:
    from lusc.traces.carriers import Derived
    from lusc.traces.rows import RowSource

    texts = [source for source in sources if isinstance(source, RowSource)]
    if args.time and not texts:
        raise UsageError("--time is for CSV and JSON Lines, and no input is such a file")
    in_rows = {port for source in texts for port in source.inputs}
    for source in sources:
        if isinstance(source, Derived) and in_rows.isdisjoint(port for port, _ in source.inputs):
            carrier = source.port.spelled
            raise UsageError(f"--derive: no CSV or JSON Lines file has an input on {carrier}")


def held_inputs(args: Namespace, interface: "Interface") -> list["Source"]:
    from lusc.support.values import Misfit
    from lusc.traces.jsonl import read_value
    from lusc.traces.synthetic import Held

    require_logs(args)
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
