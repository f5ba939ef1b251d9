"""Values, and the strided views through which ops read and write them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from math import prod
from operator import mul
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import ArrayLike, NDArray
from xdsl.ir import Attribute

DType = np.dtype[Any]
Shape = tuple[int, ...]

BOOL = np.dtype("bool")
I8, I16, I32, I64 = (np.dtype(f"int{bits}") for bits in (8, 16, 32, 64))
F32 = np.dtype("float32")
F64 = np.dtype("float64")

OUTSIDE = -1
"""The depth of constants and inputs, which nothing overwrites."""


def is_integer(dtype: DType) -> bool:
    return dtype.kind == "i"


def is_half(dtype: DType) -> bool:
    """`f16` or `bf16`, which can only be moved and converted."""
    return dtype.itemsize == 2 and not is_integer(dtype)


def short_name(dtype: DType) -> str:
    """A number type's name as in `f32` and `lus_f32_bits`."""
    return dtype.name.replace("float", "f").replace("int", "i")


def element_name(dtype: DType) -> str:
    """An element type's name as IR spells it, where a truth value is `i1`."""
    return "i1" if dtype == BOOL else short_name(dtype)


def integer_like(dtype: DType) -> DType:
    return np.dtype(f"int{8 * dtype.itemsize}")


@dataclass(eq=False, slots=True)
class Value:
    """A flat array of real elements, assigned once. With one element it is a C variable."""

    dtype: DType
    size: int = 1
    depth: int = OUTSIDE
    """How many branches and loops enclose its definition."""
    data: NDArray[Any] | None = None
    """The elements of a constant."""
    bounds: tuple[int, int] | None = None
    """For integers, the least and the greatest that an element can be."""
    placeholder: bool = False
    """A zero that need not be stored, because nothing should read it."""
    multiple: int = 1
    """For an offset, a number that surely divides it."""
    widened_from: DType | None = None
    """For a constant, the narrow type of the weights that it was computed from."""
    origin: Attribute | None = None
    """The location of the op that it was made for, as reports and profiles give it."""
    is_tied: bool = False
    """For a constant, whether it is read in several orders, so that none is packed."""
    is_batched: bool = False
    """For a constant, whether some contraction applies it to several rows."""

    @staticmethod
    def of(data: ArrayLike, dtype: DType | None = None) -> Value:
        """A constant of its own. `Constants` makes those that equal ones share."""
        flat = np.ascontiguousarray(data, dtype).reshape(-1)
        return Value(flat.dtype, flat.size, data=flat)

    @property
    def is_scalar(self) -> bool:
        return self.size == 1

    @property
    def number(self) -> Any:
        """What a scalar constant holds, else `None`."""
        return self.data.item() if self.data is not None and self.is_scalar else None


IOTA = Value(I64, size=2**63)
"""The array whose element `i` is `i`. A load from it is an affine function of loop indices."""


def row_major(shape: Sequence[int]) -> Shape:
    return tuple(accumulate(reversed(shape), mul, initial=1))[-2::-1] if shape else ()


@dataclass(frozen=True, slots=True)
class View:
    """A value's elements under a shape.

    The element at `i` is `base[offset + shift + sum(i * strides)]`.
    """

    base: Value
    shape: Shape = ()
    strides: Shape = ()
    offset: int = 0
    shift: Value | None = None
    """An offset known only at run time, and already checked."""

    def __post_init__(self) -> None:
        # Equal views must compare equal, whatever stride a unit axis came with.
        if 1 in self.shape:
            pairs = zip(self.shape, self.strides, strict=True)
            object.__setattr__(self, "strides", tuple(s if n != 1 else 0 for n, s in pairs))

    @staticmethod
    def of(base: Value, shape: Shape) -> View:
        return View(base, shape, row_major(shape))

    @property
    def dtype(self) -> DType:
        return self.base.dtype

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def is_static(self) -> bool:
        return self.base.data is not None and self.shift is None

    @property
    def is_contiguous(self) -> bool:
        return self.strides == View.of(self.base, self.shape).strides

    @property
    def is_whole(self) -> bool:
        """Whether it is all of its base, in order."""
        return self.size == self.base.size and self.is_contiguous

    @property
    def is_injective(self) -> bool:
        """Whether the axes with a stride surely reach each element once at most."""
        reach = 0
        for stride, size in sorted(zip(map(abs, self.strides), self.shape, strict=True)):
            if 0 < stride <= reach:
                return False
            reach += stride * (size - 1)
        return True

    @property
    def footprint(self) -> int:
        """Its size, not counting the axes along which it only repeats."""
        return prod(n for n, stride in zip(self.shape, self.strides, strict=True) if stride)

    @property
    def extent(self) -> tuple[int, int]:
        """The lowest and highest positions that it reaches, `shift` apart."""
        spans = [stride * (n - 1) for n, stride in zip(self.shape, self.strides, strict=True)]
        below = sum(s for s in spans if s < 0)
        above = sum(s for s in spans if s > 0)
        return self.offset + below, self.offset + above

    def array(self) -> NDArray[Any]:
        """The elements of a static view, without a copy."""
        data = self.base.data
        assert data is not None and self.shift is None
        if not self.size:
            return np.zeros(self.shape, self.dtype)
        bits = data.view(integer_like(self.dtype))[self.offset :]
        strides = [stride * data.itemsize for stride in self.strides]
        return as_strided(bits, self.shape, strides, writeable=False).view(self.dtype)

    def with_axes(self, shape: Sequence[int], strides: Sequence[int], skip: int = 0) -> View:
        return View(self.base, tuple(shape), tuple(strides), self.offset + skip, self.shift)

    def take_axes(self, axes: Sequence[int]) -> View:
        """Reorders the axes, and stays at the start of any that is left out."""
        return self.with_axes([self.shape[a] for a in axes], [self.strides[a] for a in axes])

    def repeated(self, shape: Shape) -> View:
        """The same view with new leading axes, along which it does not move."""
        return self.with_axes(shape + self.shape, (0,) * len(shape) + self.strides)

    def narrowed(self, axis: int, start: int, size: int) -> View:
        shape = (*self.shape[:axis], size, *self.shape[axis + 1 :])
        return self.with_axes(shape, self.strides, start * self.strides[axis])

    def part(self, index: int) -> View:
        """One position of the last axis: for complex numbers, 0 is real and 1 imaginary."""
        return self.with_axes(self.shape[:-1], self.strides[:-1], index * self.strides[-1])

    def reshaped(self, shape: Shape) -> View | None:
        """The same elements in the same order, unless that takes a copy."""
        if not self.size:
            return replace(self, shape=shape, strides=(0,) * len(shape))
        (runs,) = collapse([self])
        left = list(zip(runs.shape, runs.strides, strict=True))
        strides: list[int] = []
        for size in reversed(shape):
            count, stride = left.pop() if size > 1 else (1, 0)
            if count % size:
                return None
            strides.append(stride)
            if count > size:
                left.append((count // size, stride * size))
        return self.with_axes(shape, strides[::-1])


def collapse(views: Sequence[View]) -> list[View]:
    """Views of one shape, without unit axes, and with neighbours merged where all allow it."""
    sizes: list[int] = []
    columns: list[list[int]] = []
    for axis, size in enumerate(views[0].shape):
        column = [view.strides[axis] for view in views]
        if size == 1:
            continue
        if columns and columns[-1] == [stride * size for stride in column]:
            sizes[-1] *= size
            columns[-1] = column
        else:
            sizes.append(size)
            columns.append(column)
    return [view.with_axes(sizes, [col[n] for col in columns]) for n, view in enumerate(views)]


def needed(view: View) -> tuple[View, Shape, int]:
    """What `view` reads, each element once, and its strides and offset in a copy of that."""
    if not view.is_injective:
        low, high = view.extent
        return (
            view.with_axes([high - low + 1], [1], low - view.offset),
            view.strides,
            view.offset - low,
        )
    moving = (axis for axis, stride in enumerate(view.strides) if stride)
    order = sorted(moving, key=lambda axis: -abs(view.strides[axis]))
    source = view.take_axes(order)
    packed = dict(zip(order, row_major(source.shape), strict=True))
    return source, tuple(packed.get(axis, 0) for axis in range(len(view.shape))), 0
