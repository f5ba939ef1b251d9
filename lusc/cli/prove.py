"""`lusc prove`: a verdict on each check, and on each op that might fault."""

import json
import re
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable, Sequence
from io import StringIO
from math import inf
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING

from lus.diagnostics import Code, Diagnostic, Error, Span
from lusc.cli.overwriting import program_files, require_unread
from lusc.cli.shared import check_path
from lusc.cli.usage import add_node, add_source, constants_of

if TYPE_CHECKING:
    from lusc.prover.results import Counterexample, Proof
    from lusc.support.checked import Checked

_LONGEST_STEM = 60
_CLOSING_SECONDS = 0.3
"""Kept back from the timeout, for starting Python and for the report."""
_LEAST_CHECKING_SECONDS = 3.0
"""Granted however short the timeout is, since only a checked program has properties to list."""


def add_arguments(parser: ArgumentParser) -> None:
    add_source(parser)
    add_node(parser)
    parser.add_argument(
        "--timeout",
        metavar="SECONDS",
        type=_seconds,
        default=60.0,
        help="for the whole command; what is open by then is unknown (default: 60)",
    )
    parser.add_argument(
        "--ideal",
        action="store_true",
        help="read the program as model checkers do: with unbounded integers and rationals",
    )
    parser.add_argument(
        "--format",
        choices=("text", "json", "sarif", "github"),
        default="text",
        help="default: text",
    )
    parser.add_argument(
        "-o",
        "--output",
        metavar="DIR",
        type=Path,
        help="save each counterexample in this folder, as a trace for `lusc run`",
    )


def _seconds(text: str) -> float:
    try:
        if 0 < float(text) < inf:
            return float(text)
    except ValueError:
        pass
    raise ArgumentTypeError(f"expected a positive number of seconds, not {text!r}")


def execute(args: Namespace) -> int:
    deadline = monotonic() + max(args.timeout - _CLOSING_SECONDS, args.timeout / 2)
    try:
        checked = _checked_by(deadline, args)

        from lusc.prover.proving import prove

        proof = prove(checked.require(), args.node, deadline - monotonic(), args.ideal)
    except Error as problem:
        if args.format == "text":
            raise
        _print_for_tools(args.format, None, {}, problem.diagnostics)
        return 1
    sources = [args.file, *program_files(checked)]
    traces = {} if args.output is None else _save_traces(proof, args.output, sources)
    if args.format == "text":
        from lusc.views import proofs
        from lusc.views.diagnostics import show

        show([*checked.diagnostics, *proof.warnings])
        proofs.show(proof, traces, sys.stdout)
    else:
        _print_for_tools(args.format, proof, traces, [*checked.diagnostics, *proof.warnings])
    return int(not proof.valid)


def _checked_by(deadline: float, args: Namespace) -> "Checked":
    from lusc.support.deadlines import cut_short_at

    try:
        with cut_short_at(max(deadline, monotonic() + _LEAST_CHECKING_SECONDS)):
            return check_path(args.file, constants_of(args), args.with_files)
    except TimeoutError:
        message = "the time ran out while the program was checked, so nothing is proved"
        problem = Diagnostic(Code.LIMIT, message, Span(str(args.file)), help="raise --timeout")
        raise Error([problem]) from None


def _save_traces(proof: "Proof", folder: Path, sources: Iterable[Path]) -> dict[int, Path]:
    """Writes the counterexamples, and gives their paths by position among properties and faults."""
    from lusc.files import atomic_write_all

    paths: dict[int, Path] = {}
    contents: dict[Path, str] = {}
    taken: set[str] = set()
    for position, each in enumerate((*proof.properties, *proof.faults)):
        stem = _stem_for(each.name, taken)
        if each.counterexample is not None:
            paths[position] = folder / f"{stem}.csv"
            contents[paths[position]] = _as_csv(each.counterexample)
            require_unread(paths[position], sources)
    if contents:
        folder.mkdir(parents=True, exist_ok=True)
        atomic_write_all(contents)
    return paths


def _stem_for(name: str, taken: set[str]) -> str:
    """Makes a file's name of a property's, which differs from those taken in more than case."""
    wanted = re.sub(r"\W+", "-", name, flags=re.ASCII).strip("-")[:_LONGEST_STEM] or "property"
    stem = wanted
    number = 1
    while stem.lower() in taken:
        number += 1
        stem = f"{wanted}-{number}"
    taken.add(stem.lower())
    return stem


def _as_csv(found: "Counterexample") -> str:
    from lusc.traces.chunk import Chunk
    from lusc.traces.csv_writer import CsvWriter

    text = StringIO()
    if not found.interface.inputs:
        text.write('""')  # A blank line would not be read as the header.
    CsvWriter(text, found.interface.inputs).write(Chunk(0, found.cycles, found.streams))
    return text.getvalue()


def _print_for_tools(
    format: str, proof: "Proof | None", traces: dict[int, Path], others: Sequence[Diagnostic]
) -> None:
    """Prints the verdicts, if the program came so far, and the diagnostics about it."""
    from lusc.views import proofs, reports

    if format == "json":
        verdicts = proofs.as_json(proof, traces) if proof is not None else {"properties": []}
        print(json.dumps(verdicts | {"diagnostics": list(map(reports.as_json, others))}, indent=2))
        return
    diagnostics = [*others, *(proofs.diagnostics(proof, traces) if proof is not None else ())]
    if format == "sarif":
        from importlib.metadata import version

        from lusc.views import sarif

        print(json.dumps(sarif.log(diagnostics, version("xdsl-lus")), indent=2))
    else:
        for annotation in reports.annotations(diagnostics):
            print(annotation)
    if proof is not None:
        print(proofs.tally(proof), file=sys.stderr)
