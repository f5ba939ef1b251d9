"""What a program's value is while it is translated, and how it crosses a branch or a cycle.

A complex tensor is a real one with a last axis of two parts, so nothing later knows of them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import prod

import numpy as np
from xdsl.ir import Attribute

from lus.arrays import dtype_of
from lus.types import is_tensor, shape_of
from lusc.codegen.ir.builder import Builder
from lusc.codegen.ir.values import I32, I64, DType, Shape, Value, View


@dataclass(frozen=True)
class Pair:
    """A complex scalar."""

    real: Value
    imaginary: Value


@dataclass(frozen=True)
class Ring:
    """A window, stored twice over so that its rows are contiguous from `position` on.

    Both `position` and each push are multiples of `granule` elements.
    """

    storage: Value
    position: Value
    shape: Shape
    granule: int


Item = View | Pair | Ring


def as_view(b: Builder, item: Item) -> View:
    if isinstance(item, View):
        return item
    if isinstance(item, Pair):
        return b.concat([View(part, (1,), (0,)) for part in (item.real, item.imaginary)], 0)
    rows = View.of(item.storage, item.shape)
    return View(rows.base, rows.shape, rows.strides, 0, ring_offset(b, item))


def ring_offset(b: Builder, ring: Ring) -> Value:
    offset = b.compute("convert", ring.position, dtype=I64)
    if offset.data is None:
        offset.bounds = 0, prod(ring.shape) - ring.granule
    return offset


def as_scalar(b: Builder, item: Item) -> Value:
    return b.load(as_view(b, item))


def parts_of(b: Builder, item: Item) -> list[Value]:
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
    granule: int = 0
    """Not 0 for a ring."""

    @staticmethod
    @lru_cache(maxsize=1024)
    def of(type: Attribute, granule: int = 0) -> "Layout":
        dtype, shape = dtype_of(type), shape_of(type)
        if dtype.kind != "c":
            return Layout(dtype, shape, granule=granule)
        return Layout(np.finfo(dtype).dtype, (*shape, 2), True, not is_tensor(type), granule)

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def axes(self) -> Shape:
        """The shape that the program sees."""
        return self.shape[: len(self.shape) - self.is_complex]

    def new_view(self, b: Builder) -> View:
        return View.of(b.value(self.dtype, self.size), self.shape)

    def placeholder(self, b: Builder) -> View:
        return View(b.constants.placeholder(self.dtype)).repeated(self.shape)

    def new_values(self, b: Builder) -> list[Value]:
        if self.granule:
            position = b.value(I32)
            position.bounds = 0, self.size - self.granule
            return [b.value(self.dtype, 2 * self.size), position]
        if self.is_pair:
            return [b.value(self.dtype), b.value(self.dtype)]
        return [b.value(self.dtype, self.size)] if self.size else []

    def flatten(self, b: Builder, item: Item) -> list[Value]:
        if self.granule:
            ring = self._as_ring(b, item)
            return [ring.storage, ring.position]
        if self.is_pair:
            return parts_of(b, item)
        return [b.whole(as_view(b, item))] if self.size else []

    def assemble(self, b: Builder, values: Sequence[Value]) -> Item:
        if self.granule:
            return Ring(values[0], values[1], self.shape, self.granule)
        if self.is_pair:
            return Pair(*values)
        return View.of(values[0], self.shape) if self.size else self.placeholder(b)

    def _as_ring(self, b: Builder, item: Item) -> Ring:
        if isinstance(item, Ring) and item.granule == self.granule:
            return item
        # From position 0, pushes fill the second copy before anything reads it.
        first_copy = View.of(b.value(self.dtype, 2 * self.size), self.shape)
        storage = b.copy(as_view(b, item), first_copy)
        return Ring(storage, b.constant(0, I32), self.shape, self.granule)


def part_views(view: View, layout: Layout) -> list[View]:
    """The real and the imaginary parts, or just the view."""
    return [view.part(0), view.part(1)] if layout.is_complex else [view]


def flatten_all(b: Builder, layouts: Sequence[Layout], items: Sequence[Item]) -> list[Value]:
    pairs = zip(layouts, items, strict=True)
    return [value for layout, item in pairs for value in layout.flatten(b, item)]


def new_items(b: Builder, layouts: Sequence[Layout]) -> tuple[list[Item], list[Value]]:
    """Items of these layouts, and the new values that they are made of."""
    groups = [layout.new_values(b) for layout in layouts]
    items = [layout.assemble(b, group) for layout, group in zip(layouts, groups, strict=True)]
    return items, [value for group in groups for value in group]
