"""The iteration space of a linalg op: how it is cut up, and how each operand is seen from it."""

import operator
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import product
from math import prod
from typing import Any

import numpy as np
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
    AffineMap,
)

from lus.arrays import Array
from lusc.numerics.execution import Trap

Tile = tuple[slice, ...]
"""A box of points: a range of each loop."""

TILE_POINTS = 2**20
"""Bounds the size of a body's temporaries."""


def tiles(sizes: Sequence[int], together: Collection[int]) -> Iterator[Tile]:
    """Covers the space in order. The loops that are not in `together` go one step at a time."""
    if 0 in sizes:
        return
    ranges: list[list[slice]] = []
    room = TILE_POINTS
    for loop, size in reversed(list(enumerate(sizes))):
        step = min(size, room) if loop in together else 1
        room //= step
        ranges.insert(0, [slice(i, min(i + step, size)) for i in range(0, size, step)])
    yield from product(*ranges)


def extents(tile: Tile) -> list[int]:
    return [part.stop - part.start for part in tile]


def loop_indices(tile: Tile, loop: int) -> Array:
    """One loop's index at each point, with an axis for each loop."""
    indices = np.arange(tile[loop].start, tile[loop].stop, dtype=np.int64)
    return indices.reshape([-1 if axis == loop else 1 for axis in range(len(tile))])


_OPERATORS: dict[AffineBinaryOpKind, Callable[[Any, Any], Any]] = {
    AffineBinaryOpKind.Add: operator.add,
    AffineBinaryOpKind.Mul: operator.mul,
    AffineBinaryOpKind.Mod: operator.mod,
    AffineBinaryOpKind.FloorDiv: operator.floordiv,
    AffineBinaryOpKind.CeilDiv: lambda a, b: -(-a // b),
}


def _evaluate(expr: AffineExpr, point: Sequence[Any]) -> Any:
    if isinstance(expr, AffineDimExpr):
        return point[expr.position]
    if isinstance(expr, AffineConstantExpr):
        return expr.value
    assert isinstance(expr, AffineBinaryOpExpr)
    return _OPERATORS[expr.kind](_evaluate(expr.lhs, point), _evaluate(expr.rhs, point))


def _is_linear(expr: AffineExpr) -> bool:
    kinds = {part.kind for part in expr.dfs() if isinstance(part, AffineBinaryOpExpr)}
    return kinds <= {AffineBinaryOpKind.Add, AffineBinaryOpKind.Mul}


class Access:
    """An operand under its indexing map, which may be any.

    What is read has an axis for each loop, of size 1 where the operand ignores the loop.
    """

    def __init__(self, map: AffineMap, shape: Sequence[int]) -> None:
        self._exprs = map.results
        self._shape = shape
        self.loops = frozenset(loop for expr in map.results for loop in expr.used_dims())
        self.axis_loops = {e.position for e in map.results if isinstance(e, AffineDimExpr)}
        """The loops that index an axis on their own, and so tell elements apart."""

    def read(self, array: Array, tile: Tile) -> Array:
        return array[self._indices(tile)]

    def write(self, array: Array, tile: Tile, values: Array) -> None:
        array[self._indices(tile)] = values

    def _indices(self, tile: Tile) -> tuple[Array, ...]:
        point = [loop_indices(tile, loop) for loop in range(len(tile))]
        indices = tuple(np.asarray(_evaluate(expr, point)) for expr in self._exprs)
        for index, size in zip(indices, self._shape, strict=True):
            if index.min() < 0 or index.max() >= size:
                raise Trap("an indexing map leaves its operand")
        return indices


class StridedAccess(Access):
    """An operand under a linear map, as a view, so that windows take no memory."""

    def __init__(self, map: AffineMap, shape: Sequence[int]) -> None:
        super().__init__(map, shape)

        def position(point: Sequence[int]) -> int:
            indices = (_evaluate(expr, point) for expr in map.results)
            return sum(index * prod(shape[axis + 1 :]) for axis, index in enumerate(indices))

        loops = range(map.num_dims)
        self._origin = position([0] * len(loops))
        self._strides = [position([int(i == j) for j in loops]) - self._origin for i in loops]

    def read(self, array: Array, tile: Tile) -> Array:
        start = self._origin
        shape = []
        for loop, part in enumerate(tile):
            start += part.start * self._strides[loop]
            shape.append(part.stop - part.start if loop in self.loops else 1)
        # Where no step is taken, the stride may be too large for NumPy.
        strides = [s * array.itemsize * (n > 1) for s, n in zip(self._strides, shape, strict=True)]
        return np.ndarray(shape, array.dtype, array, start * array.itemsize, strides)

    def write(self, array: Array, tile: Tile, values: Array) -> None:
        self.read(array, tile)[...] = values


def access(map: AffineMap, shape: Sequence[int]) -> Access:
    """Picks the way to read an operand under its map.

    The arrays that it is given must be contiguous.
    """
    kind = StridedAccess if all(_is_linear(expr) for expr in map.results) else Access
    return kind(map, shape)
