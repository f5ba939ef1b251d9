"""Ops with a body that runs at each point of a grid: all of linalg, and `tensor.generate`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from math import prod

from xdsl.ir import Operation
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
    AffineMap,
)

from lus.upstream.structured import Structured
from lusc.codegen.ir.builder import NotScalarError, OpenBlock
from lusc.codegen.ir.ops import Compute, Write
from lusc.codegen.ir.primitives import Prim
from lusc.codegen.ir.values import IOTA, Shape, Value, View
from lusc.codegen.translate import elements
from lusc.codegen.translate.context import Context
from lusc.codegen.translate.flow import Items, count
from lusc.codegen.translate.integers import rounded_quotient
from lusc.codegen.translate.items import Layout, as_view, from_parts, parts_of

Indices = Sequence[Value]
Body = Callable[[Indices, Items], Items]
"""From the loops' counters and the outputs' elements to their new elements."""


@dataclass(frozen=True)
class Destination:
    """A tensor that a structured op writes or reads, and how its loops index it."""

    before: View
    layout: Layout
    indexing: Callable[[Indices], Indices] = list


def translate(ctx: Context, op: Operation, form: Structured) -> Items:
    sources = [(ctx.view(value), Layout.of(value.type)) for value in form.operands]
    indexings = [partial(_apply_map, ctx, indexing) for indexing in form.maps]
    operands = [Destination(*x, indexing) for x, indexing in zip(sources, indexings, strict=True)]
    inputs = operands[: len(form.inputs)]
    outputs = operands[len(form.inputs) :]

    def body(indices: Indices, current: Items) -> Items:
        read = [elements.read(ctx, x.before, x.layout, x.indexing(indices)) for x in inputs]
        outer = ctx.indices
        ctx.indices = indices
        try:
            return ctx.run(form.body, [*read, *current][: len(form.body.args)])
        finally:
            ctx.indices = outer

    return iterate(ctx, form.sizes, outputs, body)[: len(op.results)]


def _apply_map(ctx: Context, indexing: AffineMap, indices: Indices) -> Indices:
    return [_evaluate(ctx, result, indices) for result in indexing.results]


def _evaluate(ctx: Context, term: AffineExpr, indices: Indices) -> Value:
    b = ctx.b
    if isinstance(term, AffineDimExpr):
        return indices[term.position]
    if isinstance(term, AffineConstantExpr):
        return b.constant(term.value)
    assert isinstance(term, AffineBinaryOpExpr)
    x, y = (_evaluate(ctx, side, indices) for side in (term.lhs, term.rhs))
    if term.kind in (AffineBinaryOpKind.Add, AffineBinaryOpKind.Mul):
        return b.compute(Prim.ADD if term.kind == AffineBinaryOpKind.Add else Prim.MUL, x, y)
    y = ctx.guard(b.compute(Prim.LT, 0, y), y, "an indexing map divides by less than 1")
    if term.kind != AffineBinaryOpKind.Mod:
        return rounded_quotient(b, x, y, up=term.kind == AffineBinaryOpKind.CeilDiv)
    rest = b.compute(Prim.REM, x, y)
    return b.compute(Prim.SELECT, b.compute(Prim.LT, rest, 0), b.compute(Prim.ADD, rest, y), rest)


def iterate(ctx: Context, sizes: Shape, outputs: Sequence[Destination], body: Body) -> Items:
    """Runs a body at each point of a grid: as one nest if it can, else as loops in order."""
    if 0 in sizes:
        return [output.before for output in outputs]
    try:
        return _as_nest(ctx, sizes, outputs, body)
    except NotScalarError:
        if ctx.b.scope.loops is not None:
            raise
    return _as_loops(ctx, sizes, outputs, body, (), [output.before for output in outputs])


def _as_nest(ctx: Context, sizes: Shape, outputs: Sequence[Destination], body: Body) -> Items:
    b = ctx.b
    with b.inside(OpenBlock(loops=sizes)) as scope:
        indices = [b.index(loop) for loop in range(len(sizes))]
        targets = [_targets(ctx, output, indices) for output in outputs]
        reduces = _check_targets([group[0] for group in targets], outputs)
        before = [elements.read(ctx, x.before, x.layout, x.indexing(indices)) for x in outputs]
        starts = [parts_of(b, item) for item in before]
        current = [[b.value(x.dtype) for x in parts] for parts in starts] if reduces else starts
        results = [parts_of(b, item) for item in body(indices, list(map(from_parts, current)))]
    columns = zip(*(chain(*group) for group in (targets, results, current, starts)), strict=True)
    writes = [Write(*column[: 4 if reduces else 2]) for column in columns]
    if len(writes) == 1 and (view := _rearranged(scope, writes[0], outputs[0].layout)):
        return [view]
    is_partial = targets[0][0].footprint < prod(outputs[0].layout.axes)
    values = b.nest(scope, writes, b.whole(outputs[0].before) if is_partial else None)
    return [View.of(value, x.layout.shape) for value, x in zip(values, outputs, strict=True)]


def _targets(ctx: Context, output: Destination, indices: Indices) -> list[View]:
    b = ctx.b
    layout = output.layout
    place = output.indexing(indices)
    for index, size in zip(place, layout.axes, strict=True):
        position = b.position(index)
        if position is None or position.extent[0] < 0 or position.extent[1] >= size:
            raise NotScalarError
    return elements.places(b, layout.new_view(b), layout, place)


def _check_targets(targets: Sequence[View], outputs: Sequence[Destination]) -> bool:
    """Whether there is a reduction. Raises if the order of the points could matter otherwise."""
    moving = {tuple(map(bool, target.strides)) for target in targets}
    covered = all(t.footprint == prod(x.layout.axes) for t, x in zip(targets, outputs, strict=True))
    if len(moving) != 1 or not all(target.is_injective for target in targets):
        raise NotScalarError
    if len(targets) > 1 and not covered:
        raise NotScalarError
    return targets[0].footprint < targets[0].size


def _rearranged(scope: OpenBlock, write: Write, layout: Layout) -> View | None:
    """The view that does a nest's work, if that is a fill, a broadcast or a strided read."""
    inner = {op.result for op in scope.scalar_ops}
    target = write.target
    source = scope.loaded.get(write.value)
    if write.accumulator or target.size != layout.size or min(target.strides, default=0) < 0:
        return None
    if any(isinstance(op, Compute) and op.fault for op in scope.scalar_ops):
        return None
    if write.value not in inner:
        return View(write.value).repeated(layout.shape)
    if source is None or source.base is IOTA or source.shift in inner:
        return None
    order = sorted(range(len(target.shape)), key=lambda loop: -target.strides[loop])
    return source.take_axes(order).reshaped(layout.shape)


def _as_loops(
    ctx: Context,
    sizes: Shape,
    outputs: Sequence[Destination],
    body: Body,
    indices: Indices,
    tensors: Items,
) -> Items:
    b = ctx.b
    layouts = [output.layout for output in outputs]
    if len(indices) < len(sizes):
        limits = [b.constant(n) for n in (0, sizes[len(indices)], 1)]

        def turn(index: Value, items: Items) -> Items:
            return _as_loops(ctx, sizes, outputs, body, [*indices, index], items)

        return count(b, limits, tensors, layouts, turn)
    places = [
        (as_view(b, tensor), output.layout, output.indexing(indices))
        for tensor, output in zip(tensors, outputs, strict=True)
    ]
    results = body(indices, [elements.read(ctx, *place) for place in places])
    return [elements.write(ctx, *place, x) for place, x in zip(places, results, strict=True)]
