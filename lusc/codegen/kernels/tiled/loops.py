"""A contraction with as few loops as its strides allow."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lusc.codegen import c
from lusc.codegen.ir.contraction import Contraction, Epilogue, Factor
from lusc.codegen.ir.values import DType, Value, View


@dataclass(frozen=True, eq=False)
class MergedLoop:
    """One or more loops of a contraction that are stepped through as one."""

    name: str
    size: int


_Groups = Mapping[MergedLoop, list[int]]
"""The loops of the op that each merged one stands for, outermost first."""


@dataclass(frozen=True, eq=False)
class Operand:
    """An array as the merged loops step through it."""

    name: str
    start: View
    """What the kernel gets a pointer to."""
    strides: Mapping[MergedLoop, int]
    """Only of the loops that it depends on."""
    values: NDArray[Any] | None = None
    """If it may be laid out anew: an axis for each key of `strides`."""
    is_packed: bool = False
    """Whether it was laid out anew: it then holds whole vectors, padded with zeros."""
    has_wide_panels: bool = False
    """Whether the packed vectors of one tile lie side by side."""
    is_padded: bool = False
    offset: int = 0
    """From `start` to where the loops begin, which with padding is no element."""

    @property
    def dtype(self) -> DType:
        return self.start.dtype

    def stride(self, loop: MergedLoop | None) -> int:
        return self.strides.get(loop, 0) if loop else 0


@dataclass(frozen=True)
class PaddedAxis:
    """An axis along which windows reach into the padding.

    Tap `k` of output `i` reads position `first + i * stride + k`, if that is below `size`.
    """

    outputs: MergedLoop | None
    taps: MergedLoop
    first: int
    stride: int
    size: int

    def taps_of(self, output: int) -> range:
        """The taps of one output that lie outside the padding."""
        start = self.first + output * self.stride
        return range(max(0, -start), min(self.taps.size, self.size - start))


@dataclass(frozen=True)
class MergedLoops:
    """A contraction as this kernel sees it."""

    parallel: tuple[MergedLoop, ...]
    reductions: tuple[MergedLoop, ...]
    factors: tuple[Operand, ...]
    out: Operand
    epilogue: Epilogue
    extras: Mapping[Value, Operand]
    """What the epilogue's loads read, by their results."""
    padded: tuple[PaddedAxis, ...]

    @property
    def operands(self) -> tuple[Operand, ...]:
        return (*self.factors, *self.extras.values(), self.out)

    def pointer_type(self, operand: Operand) -> str:
        return f"{'const ' * (operand is not self.out)}{c.storage_type(operand.dtype)} *"


def merged_loops(op: Contraction) -> MergedLoops | None:
    """Merges the op's loops, unless its padding is more than plain windows reach into."""
    views = [op.target, *(load.view for load in op.epilogue.loads)]
    for factor in op.factors:
        views.append(factor.view)
        views += [
            index
            for index, padding in zip(factor.indices, factor.padding, strict=True)
            if any(padding)
        ]
    groups = {
        MergedLoop(f"i{number}", prod(op.sizes[axis] for axis in group)): group
        for number, group in enumerate(_merged(op.sizes, views))
    }
    out = Operand("out", op.target, _strides(op.target, groups))
    reductions = tuple(loop for loop in groups if not out.stride(loop))
    padded = _padded_axes(op, groups, reductions)
    if padded is None:
        return None
    extras = {
        load.result: Operand(f"extra{number}", load.view, _strides(load.view, groups))
        for number, load in enumerate(op.epilogue.loads)
    }
    factors = _factor("lhs", op.lhs, groups, reductions), _factor("rhs", op.rhs, groups, reductions)
    return MergedLoops(tuple(out.strides), reductions, factors, out, op.epilogue, extras, padded)


def _merged(sizes: Sequence[int], views: Sequence[View]) -> list[list[int]]:
    """Groups of axes, outermost first, that every view steps through as if they were one."""

    def continues(outer: list[int], inner: list[int]) -> bool:
        first = inner[0]
        return all(view.strides[outer[-1]] == view.strides[first] * sizes[first] for view in views)

    groups = [[axis] for axis in range(len(sizes))]
    while pair := next((pair for pair in permutations(groups, 2) if continues(*pair)), None):
        groups.remove(pair[1])
        pair[0].extend(pair[1])
    return groups


def _strides(view: View, groups: _Groups) -> dict[MergedLoop, int]:
    return {loop: stride for loop, group in groups.items() if (stride := view.strides[group[-1]])}


def _factor(
    name: str, factor: Factor, groups: _Groups, reductions: Sequence[MergedLoop]
) -> Operand:
    view = factor.view
    strides = _strides(view, groups)
    if factor.is_padded:
        offset = view.offset - factor.source.offset
        return Operand(name, factor.source, strides, is_padded=True, offset=offset)
    shape = [loop.size for loop in strides]
    extent = 1 + sum(abs(stride) * (loop.size - 1) for loop, stride in strides.items())
    # A copy of overlapping windows would be many times larger than what they view.
    may_copy = view.is_static and not view.base.is_tied and prod(shape) <= extent
    if not may_copy or not strides.keys() >= set(reductions):
        return Operand(name, view, strides)
    ordered = view.array().transpose([axis for group in groups.values() for axis in group])
    used = tuple(slice(None) if loop in strides else 0 for loop in groups for _ in groups[loop])
    return Operand(name, view, strides, ordered[used].reshape(shape))


def _padded_axes(
    op: Contraction, groups: _Groups, reductions: Sequence[MergedLoop]
) -> tuple[PaddedAxis, ...] | None:
    axes: list[PaddedAxis] = []
    for factor, other in permutations(op.factors):
        if factor.is_padded and not _is_finite(other):
            return None  # A zero of the padding times an infinity is no term to skip.
        for index, padding, size in zip(
            factor.indices, factor.padding, factor.source.shape, strict=True
        ):
            if not any(padding):
                continue
            steps = _strides(index, groups)
            taps = [loop for loop in steps if loop in reductions]
            outputs = [loop for loop in steps if loop not in reductions]
            if len(taps) != 1 or len(outputs) > 1 or steps[taps[0]] != 1:
                return None
            output = outputs[0] if outputs else None
            stride = steps[output] if output else 0
            axes.append(PaddedAxis(output, taps[0], index.offset - padding[0], stride, size))
    return tuple(axes)


def _is_finite(factor: Factor) -> bool:
    """Whether it surely is. A factor with padding of its own does not count."""
    if factor.is_padded:
        return False
    if factor.dtype.kind != "f":
        return True
    data = factor.source.base.data
    return data is not None and bool(np.isfinite(data).all())
