"""What a compiled node costs: RAM, constants, and work for each clock."""

from collections.abc import Iterator, Sequence

from lusc.codegen.generated import Generated
from lusc.views.terminal import Line, counted, visible, width


def report(generated: Generated) -> Iterator[Line]:
    split = f"state {generated.state_bytes:,}, scratch {generated.scratch_bytes:,}"
    yield [("RAM        ", "bold"), (f"{counted(generated.ram_bytes, 'byte')} ({split})", "")]
    yield [("constants  ", "bold"), (counted(generated.constant_bytes, "byte"), "")]
    if generated.externals:
        symbols = dict.fromkeys(external.symbol for external in generated.externals)
        yield [("you supply ", "bold"), (", ".join(symbols), "")]
    rows = [
        (visible(work.clock), f"{work.multiply_adds:,}", f"{work.other_operations:,}")
        for work in generated.work
    ]
    yield []
    yield from _table([("work a tick", "multiply-adds", "other operations"), *rows])


def _table(rows: Sequence[Sequence[str]]) -> Iterator[Line]:
    """A heading, then rows of a name and numbers."""
    first, *others = (max(map(width, column)) for column in zip(*rows, strict=True))
    for index, (name, *numbers) in enumerate(rows):
        cells = (number.rjust(size) for number, size in zip(numbers, others, strict=True))
        text = "  ".join([name + " " * (first - width(name)), *cells])
        yield [(text, "" if index else "bold")]
