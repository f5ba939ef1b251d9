"""Tells whether IR was rewritten in place, without printing it or reading its weights."""

from collections.abc import Iterator
from itertools import zip_longest

from xdsl.ir import Operation


class Revision:
    """An op and all inside it, as they stand now."""

    def __init__(self, root: Operation) -> None:
        self._parts = list(_parts(root))

    def is_that_of(self, root: Operation) -> bool:
        # Attributes and types never change, so a rewrite has to put other objects in their place.
        return all(old is new for old, new in zip_longest(self._parts, _parts(root)))


def _parts(root: Operation) -> Iterator[object]:
    for op in root.walk():
        yield from (op, op.parent, *op.operands, *op.result_types)
        for entry in (*op.properties.items(), *op.attributes.items()):
            yield from entry
        for region in op.regions:
            for block in region.blocks:
                yield from block.arg_types
