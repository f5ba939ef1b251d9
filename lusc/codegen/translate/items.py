"""What a program's value is while it is translated, and how it crosses a branch or a cycle.

A complex tensor is a real one with a last axis of two parts, so nothing later knows of them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from math import prod

import numpy as np
from xdsl.ir import Attribute

from lus.arrays import dtype_of
from lus.base.types import is_tensor, shape_of
from lusc.codegen.ir.builder import OpBuilder
from lusc.codegen.ir.primitives import Prim
from lusc.codegen.ir.values import I32, I64, DType, Shape, Value, View


@dataclass(frozen=True)
class Pair:
    """A complex scalar."""

    real: Value
    imaginary: Value


@dataclass(frozen=True)
class Window:
    """Rows that are contiguous somewhere in a larger storage.

    A ring is stored twice over, until `rings.py` halves it. Its rows start at `position`, and both
    that and each push are multiples of `granule` elements. A short window has neither: it is only
    padded, and slides.
    """

    storage: Value
    shape: Shape
    granule: int = 0
    position: Value | None = None


Item = View | Pair | Window


def as_view(b: OpBuilder, item: Item) -> View:
    if isinstance(item, View):
        return item
    if isinstance(item, Pair):
        return b.concat([View(part, (1,), (0,)) for part in (item.real, item.imaginary)], 0)
    rows = View.of(item.storage, item.shape)
    if item.position is None:
        return rows
    offset = b.compute(Prim.CONVERT, item.position, dtype=I64)
    if offset.data is None:
        offset.bounds = 0, rows.size - item.granule
        offset.multiple = item.granule
    return b.shifted(rows, offset, 1)


def as_scalar(b: OpBuilder, item: Item) -> Value:
    return b.load(as_view(b, item))


def parts_of(b: OpBuilder, item: Item) -> list[Value]:
    """The one or two reals of a scalar."""
    if isinstance(item, Pair):
        return [item.real, item.imaginary]
    view = as_view(b, item)
    return [b.load(view.part(0)), b.load(view.part(1))] if view.size == 2 else [b.load(view)]


def from_parts(parts: Sequence[Value]) -> Item:
    return Pair(*parts) if len(parts) == 2 else View(parts[0])


@dataclass(frozen=True)
class Layout:
    """How an item is spread over whole values."""

    dtype: DType
    shape: Shape
    is_complex: bool = False
    is_pair: bool = False
    stored: int = 0
    """For a `Window`, the size of its storage."""
    granule: int = 0
    is_only_read: bool = False
    """Whether nothing will push to the item, so that it need not become a `Window`."""

    @staticmethod
    @lru_cache(maxsize=1024)
    def of(type: Attribute) -> "Layout":
        dtype = dtype_of(type)
        shape = shape_of(type)
        if dtype.kind != "c":
            return Layout(dtype, shape)
        return Layout(np.finfo(dtype).dtype, (*shape, 2), True, not is_tensor(type))

    def like(self, item: Item) -> "Layout":
        if isinstance(item, Window):
            return replace(self, stored=item.storage.size, granule=item.granule)
        return self

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def axes(self) -> Shape:
        """The shape that the program sees."""
        return self.shape[: len(self.shape) - self.is_complex]

    @property
    def value_count(self) -> int:
        """How many `new_values` gives. A ring's second is its position."""
        return 2 if self.granule or self.is_pair else int(bool(self.stored or self.size))

    def new_view(self, b: OpBuilder) -> View:
        return View.of(b.value(self.dtype, self.size), self.shape)

    def placeholder(self, b: OpBuilder) -> View:
        return View(b.constants.placeholder(self.dtype)).repeated(self.shape)

    def new_values(self, b: OpBuilder) -> list[Value]:
        if self.stored:
            position = Value(I32, depth=b.depth, bounds=(0, self.size - self.granule))
            return [b.value(self.dtype, self.stored), position][: 1 + bool(self.granule)]
        if self.is_pair:
            return [b.value(self.dtype), b.value(self.dtype)]
        return [b.value(self.dtype, self.size)] if self.size else []

    def flatten(self, b: OpBuilder, item: Item) -> list[Value]:
        if self.stored:
            window = self._as_window(b, item)
            return [window.storage, window.position] if window.position else [window.storage]
        if self.is_pair:
            return parts_of(b, item)
        return [b.whole(as_view(b, item))] if self.size else []

    def assemble(self, b: OpBuilder, values: Sequence[Value]) -> Item:
        if self.stored:
            return Window(values[0], self.shape, self.granule, *values[1:])
        if self.is_pair:
            return Pair(*values)
        return View.of(values[0], self.shape) if self.size else self.placeholder(b)

    def _as_window(self, b: OpBuilder, item: Item) -> Window:
        if isinstance(item, Window) and self.like(item) == self:
            return item
        # From position 0, a ring's pushes fill its second copy before anything reads it.
        front = View.of(b.value(self.dtype, self.stored), self.shape)
        position = b.constant(0, I32) if self.granule else None
        return Window(b.copy(as_view(b, item), front), self.shape, self.granule, position)


def part_views(view: View, layout: Layout) -> list[View]:
    """The real and the imaginary parts, or just the view."""
    return [view.part(0), view.part(1)] if layout.is_complex else [view]


def flatten_all(b: OpBuilder, layouts: Sequence[Layout], items: Sequence[Item]) -> list[Value]:
    pairs = zip(layouts, items, strict=True)
    return [value for layout, item in pairs for value in layout.flatten(b, item)]


def new_items(b: OpBuilder, layouts: Sequence[Layout]) -> tuple[list[Item], list[Value]]:
    """Items of these layouts, and the new values that they are made of."""
    groups = [layout.new_values(b) for layout in layouts]
    items = [layout.assemble(b, group) for layout, group in zip(layouts, groups, strict=True)]
    return items, [value for group in groups for value in group]
