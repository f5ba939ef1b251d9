"""Static values are computed once, here, by the same code as the reference interpreter's."""

from collections.abc import Callable, Hashable, Sequence
from math import prod

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from lus.arrays import Array, dtype_of
from lus.base.regions import inputs_of
from lusc.codegen.ir.values import I8, View, is_half
from lusc.codegen.translate.context import Context
from lusc.codegen.translate.flow import Items
from lusc.codegen.translate.items import Item, Layout, Pair
from lusc.numerics import EvaluationError, Evaluator


def is_static(item: Item) -> bool:
    if isinstance(item, Pair):
        return item.real.data is not None and item.imaginary.data is not None
    return isinstance(item, View) and item.is_static


def _array(item: Item, value: SSAValue) -> Array:
    if isinstance(item, Pair):
        parts = np.stack([View(part).array() for part in (item.real, item.imaginary)])
    else:
        assert isinstance(item, View)
        parts = item.array()
    if not Layout.of(value.type).is_complex:
        return parts
    return np.ascontiguousarray(parts).view(dtype_of(value.type))[..., 0]


def _without_repeats(array: Array) -> Array:
    """The array, cut to length 1 along each axis that only repeats the same bits."""
    array = array[(*(slice(None if stride else 1) for stride in array.strides), ...)]
    for axis, size in enumerate(array.shape):
        if size > 1 and array.size:
            rows = np.moveaxis(array, axis, 0)
            first = rows[:1].tobytes()
            if all(row.tobytes() == first for row in rows):
                array = np.moveaxis(rows[:1], 0, axis)
    return array


def _note_widening(inputs: Items, results: Items) -> None:
    """Has constants remember that they come from narrow weights, so that they can go back."""
    bases = [item.base for item in inputs if isinstance(item, View) and item.base.size > 1]
    if bases:
        base = max(bases, key=lambda base: base.size)
        source = base.dtype if base.dtype == I8 or is_half(base.dtype) else base.widened_from
        for result in results:
            if isinstance(result, View) and source is not None:
                result.base.widened_from = source


class Folder:
    """Evaluates the ops whose inputs are static, each once."""

    def __init__(self, ctx: Context, module: ModuleOp) -> None:
        self._ctx = ctx
        self._evaluator = Evaluator(module)
        self._prepared: dict[Operation, Callable[[Sequence[Array]], Sequence[Array]]] = {}
        self._results: dict[Hashable, Items | None] = {}

    def fold(self, op: Operation, is_elementwise: bool = False) -> Items | None:
        """The results of an op that calls no external, if all that it reads is static.

        An op that faults is not folded: it may lie on a path that is never taken.
        """
        inputs = inputs_of(op)
        items = tuple(self._ctx.items[value] for value in inputs)
        if not all(map(is_static, items)):
            return None
        if (op, items) not in self._results:
            arrays = [_array(*pair) for pair in zip(items, inputs, strict=True)]
            try:
                results = self._results[op, items] = self._evaluate(op, arrays, is_elementwise)
                _note_widening(items, results)
            except EvaluationError:
                self._results[op, items] = None
        return self._results[op, items]

    def _evaluate(self, op: Operation, arrays: list[Array], is_elementwise: bool) -> Items:
        shapes = [Layout.of(type).axes for type in op.result_types]
        if is_elementwise and prod(shapes[0]):
            # What a broadcast repeats is computed once, so a huge splat stays small.
            arrays = [x[(*(slice(None if s else 1) for s in x.strides), ...)] for x in arrays]
        if op not in self._prepared:
            self._prepared[op] = self._evaluator.prepare(op)
        results = zip(self._prepared[op](arrays), op.result_types, shapes, strict=True)
        constant = self._ctx.b.constants.view
        return [
            constant(np.broadcast_to(_without_repeats(np.asarray(x, dtype_of(type))), shape))
            for x, type, shape in results
        ]
