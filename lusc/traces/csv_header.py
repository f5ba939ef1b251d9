"""Finds a CSV file's header below any title, its delimiter, and each port's columns."""

import csv
import re
from collections.abc import Callable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from lus.base.shortening import quoted
from lus.diagnostics import Code, Error, Span, error
from lusc.support.ports import Port
from lusc.traces.chunk import element_labels
from lusc.traces.columns import TIME, NamedColumns
from lusc.traces.lines import Lines
from lusc.traces.sources import listing, port_named

_DELIMITERS = ",;\t| "
_MOST_TITLE_LINES = 100
_INDEXED = re.compile(r"([^\[]*)\[([0-9, \]\[]{1,200})\]")


class CsvHeader(NamedTuple):
    line: int
    delimiter: str
    names: list[str]
    columns: dict[Port, list[int]]
    """For each port that it names, the column of each element."""


class _HeaderCandidate(NamedTuple):
    """The line that came nearest to being a header."""

    line: int
    names: list[str]
    found: set[Port]


Advise = Callable[[Sequence[Port]], str | None]
"""Tells how some ports could do without a column."""


def split(line: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        return []


def find_header(
    lines: Lines, ports: Sequence[Port], needs_all: bool, named: NamedColumns, advise: Advise
) -> CsvHeader:
    """Reads up to the first line that names all of `ports`, or else any of them, and any time."""
    ports = [port for port in ports if port.size] + [TIME] * bool(named.times)
    labelled = [port for port in ports if not named.covers(port)]
    best: _HeaderCandidate | None = None
    for line in islice(lines, _MOST_TITLE_LINES):
        text = line.strip(" \n\ufeff").removeprefix("#")  # as NumPy's savetxt marks a header
        span = Span(lines.name, lines.number)
        for delimiter in _DELIMITERS if text.strip() else "":
            names = [name.strip() for name in split(text, delimiter)]
            chosen = named.find(names, ports, span)
            owners = [_port_of(name, labelled) for name in names]
            found = {*chosen, *filter(None, owners)}
            taken = {column for columns in chosen.values() for column in columns}
            has_strays = any(not port and n not in taken for n, port in enumerate(owners))
            if delimiter == " " and has_strays and TIME not in found:
                continue  # prose that happens to mention a port
            has_some = bool(found - {TIME}) and (TIME in found or not named.times)
            if len(found) == len(ports) or (has_some and not needs_all):
                columns = _columns(names, labelled, span) | chosen
                return CsvHeader(lines.number, delimiter, names, columns)
            if best is None or (len(found), len(names)) > (len(best.found), len(best.names)):
                best = _HeaderCandidate(lines.number, names, found)
        if lines.is_live and best is not None and best.found:
            break  # whoever writes to us may be waiting for an answer
    if best and not needs_all and best.found - {TIME}:
        ports = [TIME]  # Other files may hold the other inputs.
    raise _no_header(lines.name, ports, best, named, advise)


def _port_of(name: str, ports: Sequence[Port]) -> Port | None:
    if port := port_named(name, ports):
        return port
    indexed = _INDEXED.fullmatch(name)
    port = port_named(indexed[1], ports) if indexed else None
    return port if port and port.shape else None


def _columns(names: Sequence[str], ports: Sequence[Port], span: Span) -> dict[Port, list[int]]:
    by_port: dict[Port, list[int]] = {}
    for column, name in enumerate(names):
        if port := _port_of(name, ports):
            by_port.setdefault(port, []).append(column)
    return {port: _in_order(port, names, columns, span) for port, columns in by_port.items()}


def _in_order(port: Port, names: Sequence[str], columns: list[int], span: Span) -> list[int]:
    # Beside `x` itself, an `X` is some other quantity.
    exact = [n for n in columns if names[n].removeprefix("%").startswith(port.label)]
    found: dict[int, int] = {}
    for column in exact if len(exact) >= port.size else columns:
        element = _element(names[column], port, span)
        if found.setdefault(element, column) != column:
            pair = f"{found[element] + 1} and {column + 1}"
            raise error(Code.INPUT, f"columns {pair} are both {quoted(names[column])}", span)
    if len(found) < port.size:
        missing = next(n for n in range(port.size) if n not in found)
        raise error(
            Code.INPUT, f"there is no column `{port.label}[{missing}]`", span, _spread(port)
        )
    return [found[element] for element in sorted(found)]


def _element(name: str, port: Port, span: Span) -> int:
    """`x[5]`, `x[1][2]` and `x[1,2]` are all the last element of a 2 by 3 tensor."""
    indexed = _INDEXED.fullmatch(name) if port.shape else None
    indices = [int(n) for n in re.findall(r"[0-9]+", indexed[2])] if indexed else []
    if not indices and port.size == 1:
        return 0
    shape = (port.size,) if len(indices) == 1 else port.shape
    if len(indices) != len(shape) or any(n >= size for n, size in zip(indices, shape, strict=True)):
        message = f"the column {quoted(name)} is no element of {port.spelled}"
        raise error(Code.INPUT, message, span, _spread(port))
    return int(np.ravel_multi_index(indices, shape))


def _spread(port: Port) -> str:
    last = f"{port.label}[{port.size - 1}]"
    return f"{port.spelled} is a {port.type_text}, with the columns `{port.label}[0]` to `{last}`"


def _no_header(
    file: str,
    ports: Sequence[Port],
    best: _HeaderCandidate | None,
    named: NamedColumns,
    advise: Advise,
) -> Error:
    inputs = [port for port in ports if port is not TIME]
    wanted = listing([label for port in inputs for label in element_labels(port)[:9]])
    help = f"a CSV trace starts with a header of its ports' labels: {wanted}"
    if best is None:
        return error(Code.INPUT, "the file is empty", Span(file), help)
    missing = [port for port in ports if port not in best.found]
    names = listing([quoted(name) for name in best.names])
    message = f"there is no column for {listing([named.wanted(p) for p in missing])} among {names}"
    if missing[0] is TIME:
        help = "name each file's time column, with one --time for each name"
    elif missing[0] in named.headers:
        help = f"{missing[0].spelled} takes {missing[0].size} of them, spelled as in the file"
    else:
        help += f"; `--column {missing[0].label}=HEADER` takes another"
    derivable = advise([port for port in missing if not named.covers(port)])
    if derivable:
        help = derivable if len(missing) == 1 else f"{help}; {derivable}"
    return error(Code.INPUT, message, Span(file, best.line), help)
