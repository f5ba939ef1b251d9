"""A contraction with as few loops as its strides allow."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lusc.codegen import c
from lusc.codegen.kernel_api import Contraction, Strided


@dataclass(frozen=True, eq=False)
class MergedLoop:
    name: str
    size: int


@dataclass(frozen=True, eq=False)
class Operand:
    name: str
    dtype: np.dtype[Any]
    pointer: c.Expr
    strides: Mapping[MergedLoop, int]
    """Only of the loops that it depends on."""
    values: NDArray[Any] | None = None
    """If it may be laid out anew: an axis for each key of `strides`."""
    is_packed: bool = False
    """Whether it has been: it then holds whole vectors, padded with zeros."""

    def stride(self, loop: MergedLoop | None) -> int:
        return self.strides.get(loop, 0) if loop else 0


@dataclass(frozen=True)
class MergedLoops:
    parallel: tuple[MergedLoop, ...]
    reductions: tuple[MergedLoop, ...]
    factors: tuple[Operand, ...]
    init: Operand | None
    out: Operand

    @property
    def operands(self) -> tuple[Operand, ...]:
        return (*self.factors, self.init, self.out) if self.init else (*self.factors, self.out)


def nest_of(problem: Contraction) -> MergedLoops:
    views = {"lhs": problem.lhs, "rhs": problem.rhs, "init": problem.init, "out": problem.out}
    groups = _merged(problem.sizes, [view for view in views.values() if view])
    loops = {
        MergedLoop(f"i{number}", prod(problem.sizes[axis] for axis in group)): group
        for number, group in enumerate(groups)
    }
    reductions = tuple(loop for loop, group in loops.items() if not problem.out.strides[group[0]])
    operands = {
        name: _operand(name, view, loops, reductions) for name, view in views.items() if view
    }
    parallel = tuple(loop for loop in loops if loop not in reductions)
    factors = operands["lhs"], operands["rhs"]
    return MergedLoops(parallel, reductions, factors, operands.get("init"), operands["out"])


def _merged(sizes: Sequence[int], views: Sequence[Strided]) -> list[list[int]]:
    """Groups of axes, outermost first, that every view steps through as if they were one."""

    def continues(outer: list[int], inner: list[int]) -> bool:
        first = inner[0]
        return all(view.strides[outer[-1]] == view.strides[first] * sizes[first] for view in views)

    groups = [[axis] for axis in range(len(sizes))]
    while pair := next((pair for pair in permutations(groups, 2) if continues(*pair)), None):
        groups.remove(pair[1])
        pair[0].extend(pair[1])
    return groups


def _operand(
    name: str,
    view: Strided,
    loops: Mapping[MergedLoop, list[int]],
    reductions: Sequence[MergedLoop],
) -> Operand:
    strides = {loop: stride for loop, group in loops.items() if (stride := view.strides[group[-1]])}
    shape = [loop.size for loop in strides]
    extent = 1 + sum(abs(stride) * (loop.size - 1) for loop, stride in strides.items())
    # A copy of overlapping windows would be many times larger than what they view.
    if view.values is None or prod(shape) > extent or not strides.keys() >= set(reductions):
        return Operand(name, view.dtype, view.pointer, strides)
    ordered = view.values.transpose([axis for group in loops.values() for axis in group])
    used = tuple(slice(None) if loop in strides else 0 for loop in loops for _ in loops[loop])
    return Operand(name, view.dtype, view.pointer, strides, ordered[used].reshape(shape))
