"""Ops that slide a window along time. Their padding goes to the flow, and they get none."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod

import numpy as np
from xdsl.dialects.builtin import AffineMapAttr, ArrayAttr
from xdsl.ir import Operation
from xdsl.ir.affine import AffineDimExpr, AffineExpr, AffineMap

from lus.base.regions import captured_by
from lus.composites import Use, WindowAxis
from lus.composites.pool import read_pooling
from lus.ops import CompositeOp
from lus.upstream.structured import Structured, structured
from lusc.arrays import arithmetic as a
from lusc.arrays.computing import composite
from lusc.arrays.layout import aligned
from lusc.arrays.refusals import Unsupported
from lusc.arrays.tensor import Tensor, constant
from lusc.transforms.convolutions.form import form_of
from lusc.transforms.streaming.axes import TimeAxis
from lusc.transforms.streaming.flows import Batch, Reach, SequenceFlow
from lusc.transforms.streaming.rules.layout import ones_behind_zeros, thinned
from lusc.transforms.streaming.timeline import WHOLE_SEQUENCE, Timeline, Track


def conv(line: Timeline, op: Operation) -> list[Track]:
    assert isinstance(op, CompositeOp)
    source, kernel = op.operands
    form = form_of(op, line.emitter)
    if kernel in line.tracks or not (digit := form.layout[line.tracks[source].time.axis]).isdigit():
        raise Unsupported(WHOLE_SEQUENCE)
    window = form.axes[digit]
    flow = line.along_axis(source)
    fill = constant(form.padding_value, form.x.dtype)
    axis = form.result_layout.index(digit)

    def swept(flow: SequenceFlow, reach: Reach, moving: WindowAxis) -> SequenceFlow:
        def compute(rows: Sequence[Tensor], batch: Batch) -> list[Tensor]:
            dilation = moving.kernel_dilation if reach.yields > 1 else batch.dilation
            part = moving._replace(size=rows[0].shape[flow.axis], kernel_dilation=dilation)
            weights = line.emitter.wrap(line.sampled(kernel, batch.beat))
            return [replace(form, x=rows[0]).with_axis(digit, part, weights).build()]

        return line.sweep([flow], reach, compute, [axis])[0]

    if window.input_dilation == 1:
        flow = line.padded(flow, window.padding[0], fill)
        flow = swept(flow, _reach_of(window), window._replace(padding=(0, 0)))
        return [Track(flow.cut(window.result_size), TimeAxis(axis))]

    # Transposed: each position gives the results whose last tap lies between it and the next.
    spacing = window.input_dilation
    back = _reach_of(window).span() - 1
    older, overhang = divmod(back, spacing)
    blank = max(-((back - window.padding[0]) // spacing), 0)
    flow = line.padded(flow, older + blank, fill)
    moving = window._replace(stride=1, padding=(overhang, spacing - 1))
    flow = swept(flow, Reach(taps=older + 1, yields=spacing), moving)
    flow = thinned(line, flow.without(back - window.padding[0] + blank * spacing), window.stride)
    return [Track(flow.cut(window.result_size), TimeAxis(axis))]


def _reach_of(window: WindowAxis) -> Reach:
    return Reach(window.window, window.kernel_dilation, window.stride)


def pool(line: Timeline, op: Operation) -> list[Track]:
    assert isinstance(op, CompositeOp)
    use = Use("pool", op.operand_types, op.options.data)
    geometry = read_pooling(use)
    flow = line.along_axis(op.operands[0])
    digit = geometry.layout[flow.axis]
    window = geometry.axes[digit]
    kind = use.string("kind", "max")
    counts_padding = use.flag("count_padding")
    dtype = flow.supply.rows.dtype

    def pooled(x: Tensor, batch: Batch) -> Tensor:
        moving = window._replace(kernel_dilation=batch.dilation, padding=(0, 0))
        axes = list((geometry.axes | {digit: moving}).values())
        return composite(
            "pool",
            [x],
            kind=kind,
            layout=geometry.layout,
            window=[axis.window for axis in axes],
            strides=[axis.stride for axis in axes],
            kernel_dilation=[axis.kernel_dilation for axis in axes],
            padding=[axis.padding for axis in axes],
            count_padding=counts_padding or None,
        )

    def plain(rows: Sequence[Tensor], batch: Batch) -> list[Tensor]:
        return [pooled(rows[0], batch)]

    def without_padding(rows: Sequence[Tensor], batch: Batch) -> list[Tensor]:
        """Divides by the share of the window that is no padding."""
        x = rows[0] if rows[0].kind == "f" else a.astype(rows[0], np.float64)
        share = composite(
            "pool",
            [a.astype(rows[1], x.dtype)],
            kind="mean",
            layout="0",
            window=[window.window],
            strides=[window.stride],
            kernel_dilation=[batch.dilation],
        )
        mean = a.divide(pooled(x, batch), aligned(share, flow.axis, x.rank))
        count = prod(axis.window for axis in geometry.axes.values())
        return [mean if mean.dtype == dtype else a.astype(_ties_away(mean, count), dtype)]

    fill = constant(a.extremes(dtype)[0] if kind == "max" else 0, dtype)
    flows = [line.padded(flow, window.padding[0], fill)]
    is_uneven = kind == "mean" and not counts_padding and window.padding[0] > 0
    if is_uneven:
        flows.append(ones_behind_zeros(line, flow, window.padding[0]))
    compute = without_padding if is_uneven else plain
    [result] = line.sweep(flows, _reach_of(window), compute, [flow.axis])
    return [Track(result.cut(window.result_size), TimeAxis(flow.axis))]


def _ties_away(mean: Tensor, count: int) -> Tensor:
    """Moves a mean of up to `count` integers so that cutting off its fraction rounds it.

    A mean that is no tie lies at least 1 / (2 count) from one, which is far more than its error.
    """
    nudge = constant(0.5 + 0.25 / count, mean.dtype)
    return a.add(mean, a.where(a.compare("lt", mean, 0), a.negate(nudge), nudge))


def nest(line: Timeline, op: Operation) -> list[Track]:
    """A loop nest that reads position `start + stride * i + dilation * j` for its own `i`."""
    loops = structured(op)
    assert loops is not None
    timed = [n for n, x in enumerate(loops.inputs) if x in line.tracks]
    indices = {loops.maps[n].results[line.tracks[loops.inputs[n]].time.axis] for n in timed}
    is_hidden = any(x in line.tracks for x in (*loops.outputs, *captured_by(op)))
    is_counted = any(inner.name == "linalg.index" for inner in op.walk())
    if len(indices) != 1 or is_hidden or is_counted:
        raise Unsupported(WHOLE_SEQUENCE)
    [index] = indices
    start, moving, tap, reach = _sliding(loops, index)
    flows = [line.along_axis(loops.inputs[n]).without(start) for n in timed]
    times: list[TimeAxis | None] = []
    for n, indexing in enumerate(loops.maps):
        others = [x for x in indexing.results if n not in timed or x != index]
        if any(
            moving in x.used_dims() and (n in timed or x != AffineDimExpr(moving)) for x in others
        ):
            raise Unsupported(WHOLE_SEQUENCE)
        is_along = AffineDimExpr(moving) in others
        times.append(TimeAxis(others.index(AffineDimExpr(moving))) if is_along else None)
    results = [time for time in times[len(loops.inputs) :] if time]

    def compute(rows: Sequence[Tensor], batch: Batch) -> list[Tensor]:
        resizer = line.resizer(batch.steps, batch.beat)
        given = dict(zip(timed, map(line.emitter.value, rows), strict=True))
        inputs = [given.get(n) or resizer.value(x, times[n]) for n, x in enumerate(loops.operands)]
        inputs += map(resizer.value, captured_by(op))
        copy = resizer.copy(op, inputs, list(map(resizer.type, op.results, results)))
        place = AffineDimExpr(moving) * reach.stride
        place = place if tap is None else place + AffineDimExpr(tap) * batch.dilation
        maps = list(loops.maps)
        for n, flow in zip(timed, flows, strict=True):
            places = (place if axis == flow.axis else x for axis, x in enumerate(maps[n].results))
            maps[n] = AffineMap(len(loops.sizes), 0, tuple(places))
        copy.properties["indexing_maps"] = ArrayAttr(map(AffineMapAttr, maps))
        return list(map(line.emitter.wrap, copy.results))

    swept = line.sweep(flows, reach, compute, [time.axis for time in results])
    return [Track(flow.cut(loops.sizes[moving]), t) for flow, t in zip(swept, results, strict=True)]


def _sliding(loops: Structured, index: AffineExpr) -> tuple[int, int, int | None, Reach]:
    """Reads an index as its start, the loop over results, that over taps, and their steps."""
    count = len(loops.sizes)
    start = index.eval([0] * count, [])
    steps = [index.eval(unit, []) - start for unit in np.eye(count, dtype=int).tolist()]
    used = [loop for loop in range(count) if steps[loop]]
    outputs = [indexing.results for indexing in loops.maps[len(loops.inputs) :]]
    kept = [x.position for x in outputs[0] if isinstance(x, AffineDimExpr) and x.position in used]
    is_linear = not any(word in str(index) for word in ("mod", "div"))
    if min(steps, default=0) < 0:
        raise Unsupported("it reads time backwards")
    if not is_linear or not kept or len(used) > 2:
        raise Unsupported(WHOLE_SEQUENCE)
    moving = kept[0]
    if not all(AffineDimExpr(moving) in each for each in outputs):
        raise Unsupported(WHOLE_SEQUENCE)
    tap = next((loop for loop in used if loop != moving), None)
    if tap is None:
        return start, moving, None, Reach(stride=steps[moving])
    return start, moving, tap, Reach(loops.sizes[tap], steps[tap], steps[moving])
