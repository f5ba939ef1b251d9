"""A window over a block, as a view of all the rows that pass through it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineExpr, AffineMap

from lus.base.types import shape_of
from lus.builder import Builder
from lus.upstream.slices import slice_of
from lusc.transforms.blocks.eligibility import constant_integer
from lusc.transforms.blocks.rows import gathered, spacing


@dataclass(frozen=True)
class Sliding:
    """On tick `t`, the value is part of the rows of `history` from `starts[t]` on."""

    history: SSAValue
    starts: Sequence[int]
    shape: Sequence[int]
    """Of the value on one tick."""
    places: Sequence[AffineExpr]
    """From the value's indices to those of `history`, counted from the tick's start."""

    @staticmethod
    def of(history: SSAValue, starts: Sequence[int], shape: Sequence[int]) -> "Sliding":
        return Sliding(history, starts, shape, AffineMap.identity(len(shape)).results)

    def picked(self, picks: Sequence[int]) -> "Sliding":
        return replace(self, starts=[self.starts[tick] for tick in picks])

    def through(self, op: Operation) -> "Sliding":
        """The result of an op for which `is_view` holds."""
        shape = shape_of(op.results[0].type)
        offsets, sizes, strides = box_of(op) or ([], [], [])
        axes = iter(axis for axis, size in enumerate(shape) if size != 1)
        indices = [
            AffineExpr.constant(offset)
            if size == 1
            else AffineExpr.dimension(next(axes)) * stride + offset
            for offset, size, stride in zip(offsets, sizes, strides, strict=True)
        ]
        return replace(self, shape=shape, places=self._at(indices))

    def read(self, b: Builder, indices: Sequence[AffineExpr]) -> tuple[SSAValue, list[AffineExpr]]:
        """What to read for the value's element at `indices`, and where. Loop 0 counts ticks."""
        tick = AffineExpr.dimension(0)
        first, *rest = self._at(indices)
        if (hop := spacing(self.starts)) is not None:
            return self.history, [tick * hop + first + self.starts[0], *rest]
        low, high = (
            self.places[0].eval(corner, ())
            for corner in ([0] * len(self.shape), [size - 1 for size in self.shape])
        )
        copies = gathered(b, self.history, [start + low for start in self.starts], high + 1 - low)
        return copies, [tick, first - low, *rest]

    def _at(self, indices: Sequence[AffineExpr]) -> list[AffineExpr]:
        return [place.replace_dims_and_symbols(indices, ()) for place in self.places]


Box = tuple[list[int], list[int], list[int]]
"""Offsets, sizes and strides."""


def is_view(op: Operation) -> bool:
    """Whether it only takes a fixed part of its first operand, or adds or drops axes of size 1."""
    return box_of(op) is not None


def box_of(op: Operation) -> Box | None:
    """The part of its first operand that a view takes."""
    if not op.name.startswith("tensor.") or not op.operands:
        return None
    before, after = (list(shape_of(value.type)) for value in (op.operands[0], op.results[0]))
    ones = [1] * len(before)
    if op.name in ("tensor.expand_shape", "tensor.collapse_shape"):
        is_same = [size for size in before if size != 1] == [size for size in after if size != 1]
        return ([0] * len(before), before, ones) if is_same else None
    if op.name not in ("tensor.extract", "tensor.extract_slice"):
        return None
    bounds = (op.operands[1:], ones, ones) if op.name == "tensor.extract" else slice_of(op)
    offsets, sizes, strides = (
        [n for x in each if (n := x if isinstance(x, int) else constant_integer(x)) is not None]
        for each in bounds
    )
    is_fixed = len(offsets) == len(sizes) == len(strides) == len(before)
    return (offsets, sizes, strides) if is_fixed and min((*sizes, *strides, 1)) > 0 else None


def keeps_sliding(op: Operation) -> bool:
    """Whether it converts each element, which a block does once for each row of a history."""
    return op.name in ("arith.extsi", "arith.extui", "arith.extf", "arith.sitofp")
