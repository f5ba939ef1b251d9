"""`lusc check`: the verdict on files and folders, for people or for CI."""

import json
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from lus.diagnostics import Code, Diagnostic, Span
from lusc.cli.shared import check_path
from lusc.cli.usage import add_constants, add_further_files, constants_of
from lusc.support.folders import matches_any, programs_in
from lusc.views import reports
from lusc.views.diagnostics import show, tally
from lusc.views.terminal import counted

if TYPE_CHECKING:
    from lusc.support.checked import Checked


@dataclass
class _Verdict:
    files: int = 0
    diagnostics: list[Diagnostic] = field(default_factory=list[Diagnostic])
    nodes: dict[tuple[str, str], reports.Json] = field(default_factory=dict)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        metavar="PATH",
        nargs="+",
        type=Path,
        help="a file, or a folder whose .lus and .mlir files are each checked on their own, or `-`",
    )
    parser.add_argument(
        "--exclude",
        metavar="GLOB",
        action="append",
        default=[],
        help="skip the files and folders whose path ends like this; may be repeated",
    )
    parser.add_argument(
        "--format",
        choices=_FORMATS,
        default="text",
        help="text goes to standard error; the others to standard output (default: text)",
    )
    add_constants(parser)
    add_further_files(parser)
    parser.add_argument("--strict", action="store_true", help="fail on warnings too")


def execute(args: Namespace) -> int:
    verdict = _check(args.paths, args.exclude, constants_of(args), args.with_files)
    _FORMATS[args.format](verdict)
    return int(any(args.strict or diagnostic.is_error for diagnostic in verdict.diagnostics))


def _check(
    paths: Sequence[Path],
    excluded: Sequence[str],
    constants: dict[str, str],
    with_files: Sequence[Path],
) -> _Verdict:
    verdict = _Verdict()
    files: dict[tuple[str, str], Path] = {}
    for found in chain.from_iterable(_named_by(path, excluded) for path in paths):
        if isinstance(found, Diagnostic):
            verdict.diagnostics.append(found)
        else:
            # A link to a file is a program of its own: its includes count from the link's folder.
            files.setdefault((os.path.realpath(found.parent), found.name), found)
    for file in files.values():
        checked = check_path(file, constants, with_files)
        verdict.files += 1
        verdict.diagnostics += checked.diagnostics
        verdict.nodes |= {(node["file"], node["name"]): node for node in _nodes_in(checked, file)}
    # A file that several others include would otherwise be reported with each of them.
    verdict.diagnostics = list(dict.fromkeys(verdict.diagnostics))
    return verdict


def _nodes_in(checked: "Checked", file: Path) -> Iterator[reports.Json]:
    from lus.analysis.symbols import nodes_of
    from lus.base.locations import span_of

    nodes = nodes_of(checked.module)
    for name, signature in checked.signatures.items():
        span = span_of(nodes[name])
        yield {
            "file": span.file if span else str(file),
            "name": name,
            "inputs": [signature.text(clock, nodes[name]) for clock in signature.inputs],
            "outputs": [signature.text(clock, nodes[name]) for clock in signature.outputs],
        }


def _named_by(path: Path, excluded: Sequence[str]) -> list[Path | Diagnostic]:
    """Lists the programs that a path names.

    A folder with nothing to check is an error, lest a wrong path pass in CI.
    """
    if not os.path.isdir(path):  # noqa: PTH112 (never raises)
        # A hook names each file, so here a pattern may match a folder on the way to it.
        named = (path, *path.parents[:-1])
        return [] if any(matches_any(each, excluded) for each in named) else [path]
    found = list(programs_in(path, excluded))
    if not any(isinstance(each, Path) or each.is_error for each in found):
        message = "there is no .mlir file in this folder, and no .lus file"
        message += ", but for what is excluded" if excluded else ""
        found.append(Diagnostic(Code.INPUT, message, Span(str(path))))
    return found


def _print_text(verdict: _Verdict) -> None:
    show(verdict.diagnostics)
    if verdict.diagnostics:
        print(file=sys.stderr)
    _print_tally(verdict)


def _print_tally(verdict: _Verdict) -> None:
    summary = f"checked {counted(verdict.files, 'file')}: {tally(verdict.diagnostics)}"
    print(summary, file=sys.stderr)


def _print_json(verdict: _Verdict) -> None:
    diagnostics = [reports.as_json(diagnostic) for diagnostic in verdict.diagnostics]
    print(json.dumps({"diagnostics": diagnostics, "nodes": list(verdict.nodes.values())}, indent=2))


def _print_sarif(verdict: _Verdict) -> None:
    from importlib.metadata import version

    from lusc.views import sarif

    print(json.dumps(sarif.log(verdict.diagnostics, version("xdsl-lus")), indent=2))


def _print_annotations(verdict: _Verdict) -> None:
    for annotation in reports.annotations(verdict.diagnostics):
        print(annotation)
    _print_tally(verdict)


_FORMATS: dict[str, Callable[[_Verdict], None]] = {
    "text": _print_text,
    "json": _print_json,
    "sarif": _print_sarif,
    "github": _print_annotations,
}
