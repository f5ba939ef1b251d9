"""`pool` on integers, as a nest for each part of the result whose windows have the same taps.

So no padded or widened copy is made. Floats, whose sums depend on their order, are left to the
decomposition, as is a border of too many parts.
"""

from functools import reduce
from itertools import groupby, product
from math import prod
from typing import NamedTuple

from xdsl.ir import Operation

from lus.composites import Use, WindowAxis
from lus.composites.pool import read_pooling
from lusc.codegen.ir.builder import OpBuilder, OpenBlock
from lusc.codegen.ir.ops import Write
from lusc.codegen.ir.primitives import Prim
from lusc.codegen.ir.ranges import limits
from lusc.codegen.ir.values import I8, I16, I32, Value, View
from lusc.codegen.translate.context import Context
from lusc.codegen.translate.flow import Items
from lusc.codegen.translate.items import Layout

_MOST_PARTS = 25
_MOST_UNROLLED_TAPS = 9
_MOST_TAPS = 2**15
"""Their sum fits in 32 bits."""


class _Stretch(NamedTuple):
    """Outputs along one axis, and the taps that all of them find outside the padding."""

    outputs: range
    taps: range


def pool(ctx: Context, op: Operation, use: Use) -> Items | None:
    geometry = read_pooling(use)
    layout = Layout.of(op.results[0].type)
    window = prod(axis.window for axis in geometry.axes.values())
    if layout.dtype not in (I8, I16) or not layout.size or window > _MOST_TAPS:
        return None
    axes = {geometry.layout.index(digit): axis for digit, axis in geometry.axes.items()}
    stretches = [_stretches(axis) for axis in axes.values()]
    has_empty_window = any(not each.taps for along in stretches for each in along)
    if has_empty_window or prod(map(len, stretches)) > _MOST_PARTS:
        return None

    b = ctx.b
    is_mean = use.string("kind", "max") == "mean"
    result = None
    for part in product(*stretches):
        windows = ctx.view(op.operands[0])
        target = View.of(b.value(layout.dtype, layout.size), layout.shape)
        for (number, axis), stretch in zip(axes.items(), part, strict=True):
            windows = _with_taps(windows, number, axis, stretch)
            target = target.narrowed(number, stretch.outputs.start, len(stretch.outputs))
        count = window if use.flag("count_padding") else windows.size // target.size
        result = _pooled(b, windows, target, count if is_mean else None, result)
    assert result is not None
    return [View.of(result, layout.shape)]


def _stretches(axis: WindowAxis) -> list[_Stretch]:
    def taps(output: int) -> range:
        start = output * axis.stride - axis.padding[0]
        first = max(-(start // axis.kernel_dilation), 0)
        return range(first, min((axis.size - 1 - start) // axis.kernel_dilation + 1, axis.window))

    runs = ((key, list(outputs)) for key, outputs in groupby(range(axis.result_size), taps))
    return [_Stretch(range(outputs[0], outputs[-1] + 1), key) for key, outputs in runs]


def _with_taps(view: View, number: int, axis: WindowAxis, stretch: _Stretch) -> View:
    """Has an axis count the stretch's outputs, and adds a last one for their taps."""
    step = view.strides[number]
    shape = [*view.shape, len(stretch.taps)]
    strides = [*view.strides, step * axis.kernel_dilation]
    shape[number] = len(stretch.outputs)
    strides[number] = step * axis.stride
    first = stretch.outputs.start * axis.stride + stretch.taps.start * axis.kernel_dilation
    return view.with_axes(shape, strides, step * (first - axis.padding[0]))


def _pooled(
    b: OpBuilder, windows: View, target: View, count: int | None, kept: Value | None
) -> Value:
    """Writes the mean of `count` elements, or without a count the maximum."""
    kind = Prim.MAX if count is None else Prim.ADD
    rank = len(target.shape)
    parts: list[View] = []
    if windows.size > _MOST_UNROLLED_TAPS * target.size:
        parts.append(_reduced(b, windows, rank, kind))
    else:
        for tap in product(*map(range, windows.shape[rank:])):
            skip = sum(n * step for n, step in zip(tap, windows.strides[rank:], strict=True))
            parts.append(windows.with_axes(target.shape, windows.strides[:rank], skip))

    def element() -> Value:
        terms = (_widened(b, b.load(part)) for part in parts)
        total = reduce(lambda x, y: b.compute(kind, x, y), terms)
        if count is not None and count > 1:
            is_negative = b.compute(Prim.LT, total, 0)
            nudges = (b.constant(sign * (count // 2), I32) for sign in (-1, 1))
            nudged = b.compute(Prim.ADD, total, b.compute(Prim.SELECT, is_negative, *nudges))
            total = b.compute(Prim.DIV, nudged, count)
        return b.compute(Prim.CONVERT, total, dtype=target.dtype)

    return b.fill(target, element, kept)


def _reduced(b: OpBuilder, windows: View, rank: int, kind: Prim) -> View:
    """Combines the taps in a loop. The first `rank` axes are the result's."""
    shape = windows.shape[:rank]
    dtype = windows.dtype if kind is Prim.MAX else I32
    totals = View.of(b.value(dtype, prod(shape)), shape)
    spread = totals.with_axes(windows.shape, totals.strides + (0,) * (len(windows.shape) - rank))
    start = b.constant(limits(dtype)[0] if kind is Prim.MAX else 0, dtype)
    with b.inside(OpenBlock(loops=windows.shape)) as body:
        so_far = b.value(dtype)
        tap = b.load(windows)
        following = b.compute(kind, so_far, tap if kind is Prim.MAX else _widened(b, tap))
    (result,) = b.nest(body, [Write(spread, following, so_far, start)])
    return View.of(result, shape)


def _widened(b: OpBuilder, x: Value) -> Value:
    return x if x.dtype == I32 else b.compute(Prim.CONVERT, x, dtype=I32)
