"""The `tensor` dialect. Slices and reshapes are views; the rest write in place."""

from collections.abc import Callable, Sequence

from xdsl.ir import Operation

from lus.arrays import to_array
from lus.base import tags
from lus.upstream.attributes import integer_of
from lus.upstream.slices import Slice, padding_of, slice_of
from lusc.codegen.ir.builder import OpenBlock
from lusc.codegen.ir.ops import Write
from lusc.codegen.ir.primitives import Prim
from lusc.codegen.ir.values import BOOL, Shape, View
from lusc.codegen.translate import elements
from lusc.codegen.translate.context import Context, Handler
from lusc.codegen.translate.flow import Items, branch
from lusc.codegen.translate.items import Item, Layout, as_view, parts_of
from lusc.codegen.translate.structured import Destination, Indices, iterate


def _result(op: Operation) -> Layout:
    return Layout.of(op.results[0].type)


def _constant(ctx: Context, op: Operation) -> Items:
    return [ctx.b.constants.view(to_array(op.properties["value"]))]


def _extract(ctx: Context, op: Operation) -> Items:
    source, *indices = op.operands
    place = [ctx.scalar(index) for index in indices]
    return [elements.read(ctx, ctx.view(source), Layout.of(source.type), place)]


def _insert(ctx: Context, op: Operation) -> Items:
    element, into, *indices = op.operands
    place = [ctx.scalar(index) for index in indices]
    return [elements.write(ctx, ctx.view(into), _result(op), place, ctx.items[element])]


_ELEMENTS_AT_ONCE = 64


def _from_elements(ctx: Context, op: Operation) -> Items:
    b = ctx.b
    layout = _result(op)
    result = None
    parts = [part for value in op.operands for part in parts_of(b, ctx.items[value])]
    if len(parts) == 1:
        return [View.of(parts[0], layout.shape)]
    for start in range(0, len(parts), _ELEMENTS_AT_ONCE):
        fresh = b.value(layout.dtype, layout.size)
        some = enumerate(parts[start : start + _ELEMENTS_AT_ONCE], start)
        writes = [Write(View(fresh, offset=offset), part) for offset, part in some]
        (result,) = b.nest(OpenBlock(loops=()), writes, result)
    return [View.of(result, layout.shape) if result else layout.placeholder(b)]


def _tabulate(ctx: Context, layout: Layout, element: Callable[[Indices], Item]) -> Items:
    output = Destination(layout.placeholder(ctx.b), layout)
    return iterate(ctx, layout.axes, [output], lambda indices, _: [element(indices)])


def _region_at(ctx: Context, op: Operation, indices: Indices) -> Item:
    return ctx.run(op.regions[0].block, [View(index) for index in indices])[0]


def _generate(ctx: Context, op: Operation) -> Items:
    return _tabulate(ctx, _result(op), lambda indices: _region_at(ctx, op, indices))


def _region(ctx: Context, view: View, offsets: Indices, sizes: Shape, steps: Sequence[int]) -> View:
    """A box of `view`, with any axis of complex parts left whole."""
    rank = len(sizes)
    strides = [stride * step for stride, step in zip(view.strides, steps, strict=False)]
    box = view.with_axes((*sizes, *view.shape[rank:]), (*strides, *view.strides[rank:]))
    for axis, offset in enumerate(offsets):
        start = elements.checked(ctx, offset, view.shape[axis], (sizes[axis] - 1) * steps[axis])
        box = ctx.b.shifted(box, start, view.strides[axis])
    return box


def _sizes(bounds: Slice) -> Shape:
    return tuple(size for size in bounds.sizes if isinstance(size, int))


def _static_steps(ctx: Context, bounds: Slice) -> list[int] | None:
    steps = [ctx.scalar(step).number for step in bounds.strides]
    return None if None in steps else steps


def _stepped(ctx: Context, bounds: Slice, shape: Shape, indices: Indices) -> Indices:
    """Where the element at `indices` of a slice is in the whole tensor."""
    b = ctx.b
    place = []
    for offset, size, step, extent, index in zip(*bounds, shape, indices, strict=True):
        # A step that is bounded cannot wrap round to an index in range.
        message = "a slice's stride is out of range"
        step = (
            ctx.scalar(0) if size == 1 else ctx.within(ctx.scalar(step), -extent, extent, message)
        )
        place.append(b.compute(Prim.ADD, ctx.scalar(offset), b.compute(Prim.MUL, index, step)))
    return place


def _with_axes(layout: Layout, sizes: Shape) -> Layout:
    return Layout(layout.dtype, (*sizes, 2) if layout.is_complex else sizes, layout.is_complex)


def _extract_slice(ctx: Context, op: Operation) -> Items:
    b = ctx.b
    bounds = slice_of(op)
    layout = _result(op)
    source = ctx.view(op.operands[0])
    whole = Layout.of(op.operands[0].type)
    if not layout.size:
        return [layout.placeholder(b)]
    if (steps := _static_steps(ctx, bounds)) is not None:
        offsets = [ctx.scalar(offset) for offset in bounds.offsets]
        part = _region(
            ctx, source if source.size else whole.placeholder(b), offsets, _sizes(bounds), steps
        )
    else:
        (part,) = _tabulate(
            ctx,
            _with_axes(layout, _sizes(bounds)),
            lambda at: elements.read(ctx, source, whole, _stepped(ctx, bounds, whole.axes, at)),
        )
    view = b.reshape(as_view(b, part), layout.shape)
    return [View.of(b.whole(view), view.shape) if tags.COPIED in op.attributes else view]


def _insert_slice(ctx: Context, op: Operation) -> Items:
    b = ctx.b
    bounds = slice_of(op)
    layout = _result(op)
    sizes = _sizes(bounds)
    into = ctx.view(op.operands[1])
    if 0 in sizes:
        return [into]
    small = _with_axes(layout, sizes)
    part = b.reshape(ctx.view(op.operands[0]), small.shape)
    steps = _static_steps(ctx, bounds)
    if steps is not None and 0 not in steps:
        offsets = [ctx.scalar(offset) for offset in bounds.offsets]
        region = _region(ctx, layout.new_view(b), offsets, sizes, steps)
        return [elements.overwrite(b, into, region, part) if layout.size else into]
    output = Destination(into, layout, lambda at: _stepped(ctx, bounds, layout.axes, at))
    return iterate(ctx, sizes, [output], lambda at, _: [elements.read(ctx, part, small, at)])


def _pad(ctx: Context, op: Operation) -> Items:
    b = ctx.b
    layout = _result(op)
    source = ctx.view(op.operands[0])
    inner = Layout.of(op.operands[0].type)
    lows = []
    for low, high, size, padded in zip(*padding_of(op), inner.axes, layout.axes, strict=True):
        message = "the padding does not fit the result"
        low = ctx.within(ctx.scalar(low), 0, padded - size, message)
        ctx.guard(
            b.compute(Prim.EQ, b.compute(Prim.ADD, low, ctx.scalar(high)), padded - size),
            low,
            message,
        )
        lows.append(low)
    if inner.shape == layout.shape or not layout.size:
        return [source if layout.size else layout.placeholder(b)]
    if any(index.first_use for index in op.regions[0].block.args):
        return _tabulate(ctx, layout, lambda indices: _padded_element(ctx, op, lows, indices))
    background = as_view(b, _region_at(ctx, op, lows)).repeated(layout.axes)
    if not source.size:
        return [background]
    region = _region(ctx, layout.new_view(b), lows, inner.axes, [1] * len(lows))
    return [elements.overwrite(b, background, region, source)]


def _padded_element(ctx: Context, op: Operation, lows: Indices, indices: Indices) -> Item:
    b = ctx.b
    source = op.operands[0]
    inner = Layout.of(op.operands[0].type)
    place = [b.compute(Prim.SUB, *pair) for pair in zip(indices, lows, strict=True)]
    inside = b.constant(True, BOOL)
    for index, size in zip(place, inner.axes, strict=True):
        inside = b.compute(Prim.AND, inside, b.compute(Prim.ULT, index, size))
    arms = (
        lambda: [elements.read(ctx, ctx.view(source), inner, place)],
        lambda: [_region_at(ctx, op, indices)],
    )
    return branch(b, inside, arms, [_with_axes(inner, ())])[0]


def _reshape(ctx: Context, op: Operation) -> Items:
    return [ctx.b.reshape(ctx.view(op.operands[0]), _result(op).shape)]


def _concat(ctx: Context, op: Operation) -> Items:
    return [ctx.b.concat([ctx.view(part) for part in op.operands], integer_of(op, "dim"))]


VIEWS: dict[str, Handler] = {
    "arith.constant": _constant,
    "complex.constant": _constant,
    "tensor.empty": lambda ctx, op: [_result(op).placeholder(ctx.b)],
    "tensor.splat": lambda ctx, op: [ctx.view(op.operands[0]).repeated(_result(op).axes)],
    "tensor.extract_slice": _extract_slice,
}
"""Ops that compute nothing, so that folding them would gain nothing."""

HANDLERS: dict[str, Handler] = {
    **VIEWS,
    "tensor.extract": _extract,
    "tensor.insert": _insert,
    "tensor.from_elements": _from_elements,
    "tensor.generate": _generate,
    "tensor.insert_slice": _insert_slice,
    "tensor.pad": _pad,
    "tensor.concat": _concat,
    "tensor.collapse_shape": _reshape,
    "tensor.expand_shape": _reshape,
}
