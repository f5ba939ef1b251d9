"""Static tensors that are far larger than what they are made from: tiles, paddings, outer sums.

They are folded like any other, since a static user may boil them down again. But where running code
goes through all of one, it makes the tensor itself, so that only the small parts are stored.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from xdsl.ir import Operation, SSAValue

from lus.arrays import Array
from lus.base.regions import inputs_of
from lus.upstream.structured import structured
from lusc.codegen.ir.builder import OpBuilder
from lusc.codegen.ir.values import View, integer_like
from lusc.codegen.translate.flow import Items
from lusc.codegen.translate.items import Item

_SMALL_BYTES = 256
"""The code that makes a tensor would take as much room."""
_MOST_STEPS = 16
_LEAST_TILES = 8
"""Fewer are not worth the RAM and the time that a copy may take."""
_CHEAP = ("tensor.", "linalg.", "arith.", "complex.create")
_DEAR = ("div", "rem")


class StaticRecipe(NamedTuple):
    """How a static tensor was made."""

    op: Operation
    inputs: Items
    """For `inputs_of(op)`."""
    seed: int
    """How many elements it needs stored."""
    steps: int


class Derivations:
    """Remembers how each blown-up static tensor was made."""

    def __init__(self) -> None:
        self._recipes: dict[Item, StaticRecipe] = {}

    def note(self, op: Operation, items: Mapping[SSAValue, Item], results: Items) -> None:
        """Takes in an op whose inputs and results are static."""
        if len(results) != 1 or not isinstance(result := results[0], View):
            return
        if result.footprint * result.dtype.itemsize <= _SMALL_BYTES or not _is_cheap(op):
            return
        inputs = [items[value] for value in inputs_of(op)]
        parts = [self._recipes.get(item) for item in inputs]
        seed = sum(part.seed if part else _stored(x) for part, x in zip(parts, inputs, strict=True))
        steps = 1 + sum(part.steps for part in parts if part)
        if 2 * seed <= result.footprint and steps <= _MOST_STEPS and result not in inputs:
            self._recipes.setdefault(result, StaticRecipe(op, inputs, seed, steps))

    def __getitem__(self, item: Item) -> StaticRecipe | None:
        return self._recipes.get(item)


def as_tiles(b: OpBuilder, item: Item) -> Item:
    """The item; or, if it is a constant that repeats, code that makes it from one period."""
    if not isinstance(item, View) or not item.is_static or not item.is_whole:
        return item
    if item.size * item.dtype.itemsize <= _SMALL_BYTES:
        return item
    tile = item.array().view(integer_like(item.dtype))
    for axis in range(tile.ndim):
        tile = _first_period(tile, axis)
    if _LEAST_TILES * tile.size > item.size:
        return item
    sizes = zip(item.shape, tile.shape, strict=True)
    repeated = np.broadcast_to(
        np.expand_dims(tile, tuple(range(0, 2 * tile.ndim, 2))),
        [size for whole, part in sizes for size in (whole // part, part)],
    )
    return b.reshape(b.constants.view(repeated.view(item.dtype)), item.shape)


def _first_period(bits: Array, axis: int) -> Array:
    rows = np.moveaxis(bits, axis, 0)
    length = len(rows)
    candidates = np.arange(1, length // 2 + 1)
    for period in candidates[length % candidates == 0]:
        if np.array_equal(rows[0], rows[period]) and np.array_equal(rows[:-period], rows[period:]):
            return np.moveaxis(rows[:period], 0, axis)
    return bits


def _stored(item: Item) -> int:
    return item.base.size if isinstance(item, View) and item.base.size > 1 else 0


def _is_cheap(op: Operation) -> bool:
    """Whether it takes a few plain instructions for each element."""
    if not op.operands and not op.regions:
        return False
    if (form := structured(op)) is not None and "reduction" in form.iterators:
        return False
    names = [inner.name for inner in op.walk()]
    is_plain = all(x.startswith(_CHEAP) and not any(word in x for word in _DEAR) for x in names)
    return is_plain and len(names) <= _MOST_STEPS


def whole_operands(op: Operation, is_elementwise: bool) -> range:
    """The positions of those that it reads all through, and that no kernel packs."""
    if (form := structured(op)) is not None:
        is_contraction = "reduction" in form.iterators and len(form.inputs) > 1
        return range(len(form.inputs) if is_contraction else 0, len(op.operands))
    copies = op.name in ("tensor.concat", "tensor.pad", "tensor.insert", "tensor.insert_slice")
    return range(len(op.operands) if copies or is_elementwise else 0)
