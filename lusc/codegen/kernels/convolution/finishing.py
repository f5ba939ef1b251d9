"""Takes the sums of a batch through the epilogue and the pool, and stores them."""

from collections.abc import Sequence
from itertools import product
from math import inf, prod

from lusc.codegen import c
from lusc.codegen.ir.ops import Compute, Load
from lusc.codegen.ir.primitives import Prim
from lusc.codegen.ir.values import F32, View
from lusc.codegen.kernels import epilogue
from lusc.codegen.kernels.convolution.batches import SUMS, Batches, Box, over_channels
from lusc.codegen.kernels.convolution.layer import ConvLayer
from lusc.codegen.kernels.convolution.ordering import keeps_order
from lusc.codegen.writing import scalars
from lusc.codegen.writing.unit import Unit
from lusc.codegen.writing.vectors import Vectors

_LARGEST_WINDOW = 16
"""The epilogue is written out for each of its pixels."""
_RESULT = c.Name("finished")


def is_possible(layer: ConvLayer) -> bool:
    return (
        layer.out.strides[layer.channel_loop] == 1
        and layer.op.target.dtype == F32
        and prod(axis.window for axis in layer.axes) <= _LARGEST_WINDOW
        and epilogue.has_vector_form(layer.op.epilogue, layer.target)
    )


def operands(layer: ConvLayer) -> dict[str, View]:
    """What the epilogue loads, by the name of its pointer."""
    return {f"extra{n}": load.view for n, load in enumerate(layer.op.epilogue.loads)}


def statements(unit: Unit, layer: ConvLayer, batches: Batches) -> list[c.Statement]:
    finisher = _WindowFinisher(Vectors(unit, F32.itemsize), layer, batches)
    return batches.over([axis.window for axis in layer.axes], finisher.window)


def _may_pool_first(layer: ConvLayer) -> bool:
    """Whether the largest sum of a window ends as its largest result, so that no other need end."""
    pool = layer.op.pool
    if pool is None or not any(isinstance(op, Compute) and op.kind is Prim.MAX for op in pool.body):
        return False
    loops = [axis.loop for axis in layer.axes if axis.window > 1]
    varies = any(view.strides[loop] for view in operands(layer).values() for loop in loops)
    return not varies and keeps_order(layer.op.epilogue)


class _WindowFinisher:
    """Writes the end of one window of the pool. Without a pool, that is one pixel."""

    def __init__(self, vectors: Vectors, layer: ConvLayer, batches: Batches) -> None:
        self._vectors = vectors
        self._layer = layer
        self._batches = batches
        self._pointers = {view: c.Name(name) for name, view in operands(layer).items()}
        self._pools_first = _may_pool_first(layer)

    def window(self, box: Box) -> list[c.Statement]:
        layer = self._layer
        body: list[c.Statement] = over_channels(
            layer.channels, layer.lanes, lambda *vector: self._vector(box, *vector)
        )
        for axis, cell, first in zip(layer.axes, self._batches.cell, box.corner, strict=True):
            if axis.size % cell:
                body = [c.If(c.Binary("<", first, axis.size), body)]
        return body

    def _vector(self, box: Box, channel: c.Term, count: int) -> list[c.Statement]:
        layer = self._layer
        pixels = list(product(*(range(axis.window) for axis in layer.axes)))
        statements: list[c.Statement] = [c.Declare("lus_vf32", _RESULT.text)]
        totals = {steps: self._sums(box, steps, channel) for steps in pixels}
        if self._pools_first:
            totals = {pixels[0]: self._largest(list(totals.values()))}
        for steps, total in totals.items():
            lines, value = self._pixel(box, steps, channel, count, total)
            combined = self._combined(value, is_first=not any(steps))
            statements.append(c.Compound([*lines, c.Assign(_RESULT, combined)]))
        pooled = [
            first if axis.window == 1 else c.Binary("/", c.Cast("size_t", first), axis.window)
            for axis, first in zip(layer.axes, box.corner, strict=True)
        ]
        place = c.Name("out") + self._batches.offset(layer.out, pooled) + channel
        return statements + self._vectors.store(place, _RESULT, F32, 1, count)

    def _sums(self, box: Box, steps: Sequence[int], channel: c.Term) -> c.Expr:
        slot = box.slot + self._batches.slots(steps)
        place = SUMS + slot * self._layer.padded_channels + channel
        return self._vectors.load(place, F32, 1, self._layer.lanes)

    def _largest(self, sums: Sequence[c.Expr]) -> c.Expr:
        if len(sums) == 1:
            return sums[0]
        return c.call("lus_vf32_larger", self._largest(sums[::2]), self._largest(sums[1::2]))

    def _pixel(
        self, box: Box, steps: Sequence[int], channel: c.Term, count: int, totals: c.Expr
    ) -> epilogue.Finished:
        layer = self._layer
        vectors = self._vectors
        pixel = [first + step for first, step in zip(box.corner, steps, strict=True)]

        def loaded(load: Load) -> c.Expr:
            view = load.view
            place = self._pointers[view] + self._batches.offset(view, pixel)
            if stride := view.strides[layer.channel_loop]:
                return vectors.load(place + channel * stride, view.dtype, stride, count)
            return vectors.splat(place[0], view.dtype)

        return epilogue.in_vectors(vectors, layer.op.epilogue, totals, loaded)

    def _combined(self, value: c.Expr, is_first: bool) -> c.Expr:
        pool = self._layer.op.pool
        if pool is None:
            return value
        combine = pool.body[-1]
        start = pool.writes[0].start
        assert isinstance(combine, Compute) and start is not None
        if is_first and combine.kind is Prim.MAX and start.number == -inf:
            return value
        so_far = self._vectors.splat(scalars.constant(start), F32) if is_first else _RESULT
        return self._vectors.expression(combine, [so_far, value])
