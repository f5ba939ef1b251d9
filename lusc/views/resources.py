"""What a compiled node costs: RAM, constants, stack, and work for each clock."""

from collections.abc import Iterator, Sequence

from lus.diagnostics import Span
from lusc.codegen.generated import CycleWork, Generated, SlowPart, StoredArray
from lusc.views.terminal import Line, counted, visible, width

_LISTED_PLACES = 4


def report(generated: Generated) -> Iterator[Line]:
    yield from sizes(generated)
    yield [("stack      ", "bold"), (f"at most {counted(generated.stack_bytes, 'byte')}", "")]
    if generated.externals:
        symbols = dict.fromkeys(external.symbol for external in generated.externals)
        yield [("you supply ", "bold"), (", ".join(symbols), "")]
    rows = [
        (visible(work.clock), f"{work.multiply_adds:,}", f"{work.other_operations:,}")
        for work in generated.work
    ]
    rows += _cycles(generated.cycle_work) if generated.cycle_work else []
    yield []
    yield from table([("work a tick", "multiply-adds", "other operations"), *rows])
    yield from _arrays("largest constants", generated.largest_constants)
    yield from _arrays("largest buffers", generated.largest_buffers)
    yield from _slow_parts(generated.slow_parts)


def sizes(generated: Generated) -> Iterator[Line]:
    split = f"state {generated.state_bytes:,}, scratch {generated.scratch_bytes:,}"
    yield [("RAM        ", "bold"), (f"{counted(generated.ram_bytes, 'byte')} ({split})", "")]
    yield [("constants  ", "bold"), (counted(generated.constant_bytes, "byte"), "")]


def place(span: Span) -> str:
    return visible(f"{span.file}:{span.line}")


def mean_text(mean: float) -> str:
    return f"{mean:,.0f}" if mean >= 100 or mean == 0 else f"{mean:.3g}"


def table(rows: Sequence[Sequence[str]], has_remarks: bool = False) -> Iterator[Line]:
    """A heading, then rows of a name and numbers. With `has_remarks`, the last column is text."""
    first, *others = (max(map(width, column)) for column in zip(*rows, strict=True))
    if has_remarks:
        others[-1] = 0
    for index, (name, *numbers) in enumerate(rows):
        cells = (number.rjust(size) for number, size in zip(numbers, others, strict=True))
        text = "  ".join([name + " " * (first - width(name)), *cells])
        yield [(text.rstrip(), "" if index else "bold")]


def _cycles(work: CycleWork) -> list[tuple[str, ...]]:
    mean = "mean cycle" if work.mean_is == "exact" else f"mean cycle, {work.mean_is}"
    return [("worst cycle", *(f"{n:,}" for n in work.worst)), (mean, *map(mean_text, work.mean))]


def _slow_parts(parts: Sequence[SlowPart]) -> Iterator[Line]:
    """Lists the lines that have one reason together."""
    places: dict[tuple[str, str], list[str]] = {}
    for part in parts:
        places.setdefault((part.lacks, part.reason), []).append(
            place(part.span) if part.span else "all"
        )
    rows = [(f"no {lacks}", _some(where), reason) for (lacks, reason), where in places.items()]
    if rows:
        yield []
    room = max((width(where) for _, where, _ in rows), default=0)
    for lacks, where, reason in rows:
        yield [
            (f"{lacks:<11}", "bold"),
            (where + " " * (room + 2 - width(where)) + visible(reason), ""),
        ]


def _some(places: Sequence[str]) -> str:
    more = f" and {len(places) - _LISTED_PLACES} more" if len(places) > _LISTED_PLACES else ""
    return ", ".join(places[:_LISTED_PLACES]) + more


def _arrays(title: str, arrays: Sequence[StoredArray]) -> Iterator[Line]:
    rows = [
        (
            visible(f"{array.role.removeprefix('constant')} {array.type_text}".strip()),
            f"{array.bytes:,}",
            place(array.span) if array.span else "",
        )
        for array in arrays
    ]
    if rows:
        yield []
        yield from table([(title, "bytes", "line"), *rows], has_remarks=True)
