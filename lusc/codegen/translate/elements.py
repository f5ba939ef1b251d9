"""Reading and writing one element of a tensor, at indices that are checked unless known good."""

from collections.abc import Sequence

from lusc.codegen.ir.builder import OpBuilder, OpenBlock
from lusc.codegen.ir.ops import Write
from lusc.codegen.ir.values import Value, View
from lusc.codegen.translate.context import Context
from lusc.codegen.translate.items import Item, Layout, from_parts, part_views, parts_of


def checked(ctx: Context, index: Value, size: int, reach: int = 0) -> Value:
    """An index such that both it and `index + reach` lie on an axis of this size."""
    message = f"an index is out of range for an axis of size {size}"
    return ctx.within(index, max(0, -reach), size - 1 - max(0, reach), message)


def places(b: OpBuilder, view: View, layout: Layout, indices: Sequence[Value]) -> list[View]:
    """Where each part of the element at `indices` is, over the enclosing nest's loops."""
    found: list[View] = []
    for part in part_views(view, layout):
        place = part.take_axes(()).repeated(b.scope.loops or ())
        for index, stride in zip(indices, part.strides, strict=True):
            place = b.shifted(place, index, stride)
        found.append(place)
    return found


def read(ctx: Context, view: View, layout: Layout, indices: Sequence[Value]) -> Item:
    b = ctx.b
    indices = [checked(ctx, *pair) for pair in zip(indices, layout.axes, strict=True)]
    source = view if view.size else layout.placeholder(b)
    return from_parts([b.load(place) for place in places(b, source, layout, indices)])


def write(ctx: Context, view: View, layout: Layout, indices: Sequence[Value], item: Item) -> Item:
    b = ctx.b
    indices = [checked(ctx, *pair) for pair in zip(indices, layout.axes, strict=True)]
    if not layout.size:
        return view
    parts = parts_of(b, item)
    if layout.size == len(parts) and not layout.axes:
        return item
    kept = _kept(b, view) if layout.size > len(parts) else None
    targets = places(b, layout.new_view(b), layout, indices)
    with b.inside(OpenBlock(loops=())) as body:
        writes = [Write(*pair) for pair in zip(targets, parts, strict=True)]
    return View.of(b.nest(body, writes, kept)[0], layout.shape)


def _kept(b: OpBuilder, into: View) -> Value | None:
    """What an update must keep: nothing of a `tensor.empty`, which is written before it is read."""
    return None if into.base.placeholder else b.whole(into)


def overwrite(b: OpBuilder, into: View, region: View, source: View) -> View:
    """`into` with `source` in `region`, which is a view of a new value of the same shape."""
    if region.size == into.size and region.is_whole:
        return b.reshape(source, into.shape)
    kept = _kept(b, into) if region.size < into.size else None
    return View.of(b.copy(source, region, kept), into.shape)
