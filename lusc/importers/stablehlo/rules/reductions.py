"""Reductions over whole axes and over windows."""

from collections.abc import Sequence
from math import prod

import numpy as np
from xdsl.dialects.builtin import i1, i32
from xdsl.ir import SSAValue
from xdsl.ir.affine import AffineDimExpr

from lus.base.types import element_of, index, is_tensor, shape_of, tensor
from lus.builder import Body, Builder, Values
from lusc.importers.stablehlo.rules.base import Rule, Site, all_of, any_of, boxed, filled
from lusc.importers.stablehlo.rules.conversions import convert
from lusc.importers.stablehlo.rules.shapes import pad


def _promoted(b: Builder, site: Site, operands: Values) -> tuple[Values, Values]:
    """Converts the inputs and their initial values to the results' elements."""
    triples = zip(operands, site.op.operands, site.op.results * 2, strict=True)
    values = [convert(b, x, source.type, result.type) for x, source, result in triples]
    return values[: len(values) // 2], values[len(values) // 2 :]


def _totals_first(site: Site) -> Body:
    """The op's region as a loop's body, whose totals come after the elements."""
    count = len(site.op.results)
    return lambda b, *xs: site.regions[0](b, *xs[-count:], *xs[:count])


def _reduce(b: Builder, site: Site, *operands: SSAValue) -> Values:
    inputs, starts = _promoted(b, site, operands)
    shape = shape_of(inputs[0].type)
    axes = site["dimensions"]
    totals = [filled(b, start, site.shape) for start in starts]
    if 0 in shape:
        return totals
    kept = [axis for axis in range(len(shape)) if axis not in axes]
    maps = [range(len(shape))] * len(inputs) + [kept] * len(totals)
    loops = ["reduction" if axis in axes else "parallel" for axis in range(len(shape))]
    return b.generic([boxed(b, x) for x in inputs], totals, maps, loops, _totals_first(site))


def _geometry(site: Site, name: str) -> list[int]:
    return site.get(name) or [1] * len(site.shape)


def _padded(b: Builder, site: Site, x: SSAValue, fill: SSAValue) -> SSAValue:
    if not is_tensor(x.type):
        return boxed(b, x)
    low, high = zip(*site.get("padding", [(0, 0)] * len(site.shape)), strict=True)
    return pad(b, x, fill, low, high, [n - 1 for n in _geometry(site, "base_dilations")])


def _over_windows(b: Builder, site: Site, inputs: Values, totals: Values, body: Body) -> Values:
    """Reduces each window of the padded inputs into the totals.

    `body` gets an element of each input, one more to ignore, and the totals.
    """
    window = _geometry(site, "window_dimensions")
    rank = len(site.shape)
    strides = _geometry(site, "window_strides")
    dilations = _geometry(site, "window_dilations")
    wide = [axis for axis in range(rank) if window[axis] > 1]
    indexing = [AffineDimExpr(axis) * strides[axis] for axis in range(rank)]
    for loop, axis in enumerate(wide, rank):
        indexing[axis] += AffineDimExpr(loop) * dilations[axis]
    # As in linalg's own pooling ops, an operand that is never read gives the window its size.
    extent = b.zero(tensor([window[axis] for axis in wide], i1))
    maps = [*[indexing] * len(inputs), range(rank, rank + len(wide)), *[range(rank)] * len(totals)]
    loops = ["parallel"] * rank + ["reduction"] * len(wide)
    return b.generic([*inputs, extent], totals, maps, loops, body)


def _reduce_window(b: Builder, site: Site, *operands: SSAValue) -> Values:
    inputs, starts = _promoted(b, site, operands)
    if (scan := _as_scan(site, shape_of(inputs[0].type))) is not None:
        return _scan(b, site, inputs, starts, *scan)
    padded = [_padded(b, site, x, start) for x, start in zip(inputs, starts, strict=True)]
    totals = [filled(b, start, site.shape) for start in starts]
    return _over_windows(b, site, padded, totals, _totals_first(site))


def _as_scan(site: Site, shape: Sequence[int]) -> tuple[int, bool] | None:
    """The axis, and whether it runs backwards, of a running total such as JAX's `cumsum`.

    Those are written as windows that hold a whole axis, which would take quadratic time.
    """
    window = _geometry(site, "window_dimensions")
    padding = site.get("padding")
    wide = [axis for axis, size in enumerate(window) if size > 1]
    steps = [_geometry(site, n) for n in ("window_strides", "base_dilations", "window_dilations")]
    if len(wide) != 1 or window[wide[0]] != shape[wide[0]] or np.any(np.not_equal(steps, 1)):
        return None
    if padding == [[size - 1, 0] for size in window]:
        return wide[0], False
    return (wide[0], True) if padding == [[0, size - 1] for size in window] else None


def _scan(
    b: Builder, site: Site, inputs: Values, starts: Values, axis: int, backwards: bool
) -> Values:
    (combine,) = site.regions
    count = len(inputs)
    length = site.shape[axis]
    sizes = [1 if other == axis else size for other, size in enumerate(site.shape)]
    is_flat = prod(sizes) == 1

    def joined(b: Builder, *xs: SSAValue) -> Values:
        elements = xs[:count]
        totals = xs[count:]
        return combine(b, *elements, *totals) if backwards else combine(b, *totals, *elements)

    def step(b: Builder, counter: SSAValue, *carried: SSAValue) -> Values:
        at = b.sub(b.index(length - 1), counter) if backwards else counter
        corner = [at if other == axis else 0 for other in range(len(sizes))]
        if is_flat:
            totals = joined(b, *(b.extract(x, corner) for x in inputs), *carried[:count])
        else:
            rows = [b.slice(x, corner, sizes) for x in inputs]
            maps = [range(len(sizes))] * 2 * count
            totals = b.generic(rows, carried[:count], maps, ["parallel"] * len(sizes), joined)
        write = b.insert if is_flat else b.insert_slice
        return [
            *totals,
            *(write(x, into, corner) for x, into in zip(totals, carried[count:], strict=True)),
        ]

    firsts = starts if is_flat else [filled(b, start, sizes) for start in starts]
    return b.for_(0, length, 1, [*firsts, *map(b.zero, site.types)], step)[count:]


def _select_and_scatter(
    b: Builder, site: Site, x: SSAValue, source: SSAValue, start: SSAValue
) -> SSAValue:
    """The gradient of pooling: each window picks a place, to which its `source` is added."""
    prefers_first, combine = site.regions
    size = prod(site.shape)
    windows = shape_of(source.type)
    source = convert(b, source, site.op.operands[1].type, site.op.type)
    result = filled(b, convert(b, start, site.op.operands[2].type, site.op.type), [size])
    if 0 in windows:
        return b.reshape(result, site.shape)
    nowhere = b.constant(-1, i32)
    zero = b.zero(element_of(x.type))
    places = b.reshape(b.iota([size], 0, i32), site.shape)

    def pick(b: Builder, new: SSAValue, at: SSAValue, _: SSAValue, *best: SSAValue) -> Values:
        wins = any_of(
            b, b.compare("eq", best[1], nowhere), b.not_(prefers_first(b, best[0], new)[0])
        )
        wins = all_of(b, wins, b.compare("ne", at, nowhere))
        return [b.select(wins, new, best[0]), b.select(wins, at, best[1])]

    padded = [_padded(b, site, x, zero), _padded(b, site, places, nowhere)]
    picks = _over_windows(b, site, padded, [filled(b, v, windows) for v in (zero, nowhere)], pick)
    chosen, amounts = (b.reshape(v, [prod(windows)]) for v in (picks[1], source))

    def add(b: Builder, window: SSAValue, result: SSAValue) -> Values:
        def write(b: Builder) -> SSAValue:
            at = [b.cast(place, index)]
            (total,) = combine(b, b.extract(result, at), b.extract(amounts, [window]))
            return b.insert(total, result, at)

        place = b.extract(chosen, [window])
        return b.if_(b.compare("ne", place, nowhere), write, lambda _: result)

    return b.reshape(b.for_(0, prod(windows), 1, [result], add)[0], site.shape)


RULES: dict[str, Rule] = {
    "reduce": _reduce,
    "reduce_window": _reduce_window,
    "select_and_scatter": _select_and_scatter,
}
