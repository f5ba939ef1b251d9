"""Has a block build a window's history in the window's own storage, where RAM is dear.

A history is the whole window, followed by the rows that the block pushes. Once it is as large as
the storage, the two share a buffer, and the window need not be copied into it.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from lusc.codegen.ir.ops import Load, Nest, Output, Routine
from lusc.codegen.ir.values import Value
from lusc.codegen.translate.items import Layout


class History(NamedTuple):
    window: int
    """Its position in the node's state."""
    versions: tuple[Value, Value]
    """With the window alone, and then with the new rows."""

    @property
    def size(self) -> int:
        return self.versions[0].size


def find_histories(block: Routine, state: Sequence[Layout]) -> list[History]:
    """Those that are only ever read through views, and so may grow."""
    starts = accumulate((layout.value_count for layout in state), initial=0)
    windows = {
        block.state[start]: number
        for number, (start, layout) in enumerate(zip(starts, state, strict=False))
        if layout.stored
    }
    nests = [op for op in block.ops if isinstance(op, Nest)]
    extended = {nest.kept: nest.defines()[0] for nest in nests if nest.kept}
    handed_on = {*_handed_on(block)}
    found: dict[int, History] = {}
    for nest in nests:
        match nest.body, nest.writes:
            case [Load(view)], [write] if view.base in windows and write.target.base in extended:
                number = windows[view.base]
                versions = write.target.base, extended[write.target.base]
                is_at_front = write.target.extent == (0, state[number].size - 1)
                is_final = versions[1] not in extended and handed_on.isdisjoint(versions)
                if is_at_front and is_final and not nest.kept:
                    found[number] = History(number, versions)
    return list(found.values())


def _handed_on(block: Routine) -> Iterator[Value]:
    """The values that are used whole."""
    for inner in block.body.walk():
        yield from inner.yields
        for op in inner.ops:
            yield from op.reads() if isinstance(op, Output) or op.blocks() else ()


def grow_histories(block: Routine, state: Sequence[Layout]) -> None:
    """Gives each history the size of its window's storage, if it fits in that."""
    for history in find_histories(block, state):
        size = max(history.size, state[history.window].stored)
        for version in history.versions:
            version.size = size
