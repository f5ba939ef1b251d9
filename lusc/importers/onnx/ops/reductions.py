"""Reductions, running totals and rankings."""

from collections.abc import Callable, Sequence
from functools import partial
from math import inf

import numpy as np

from lusc.arrays import arithmetic as a
from lusc.arrays.algebra import mean, position_of, reduce, total
from lusc.arrays.computing import composite
from lusc.arrays.dtypes import INT64
from lusc.arrays.indexing import pick
from lusc.arrays.layout import axes_of, axis_of, move_axis, replaced, squeeze
from lusc.arrays.loops import running_totals
from lusc.arrays.refusals import require
from lusc.arrays.statistics import norm
from lusc.arrays.tensor import Tensor, full
from lusc.importers.onnx.ops.shapes import either
from lusc.importers.onnx.registry import Flag, rule, rules

Reducer = Callable[[Tensor, Sequence[int]], Tensor]


def _in_floats(reducer: Reducer) -> Reducer:
    return lambda x, axes: (
        reducer(x, axes) if x.kind == "f" else a.astype(reducer(a.astype(x, "f8"), axes), x.dtype)
    )


def _log_sum_exp(x: Tensor, axes: Sequence[int]) -> Tensor:
    peak = reduce("max", x, axes)
    peak = a.where(a.compare("lt", a.absolute(peak), inf), peak, 0)
    return a.add(a.log(total(a.exp(a.subtract(x, peak)), axes)), peak)


_REDUCERS: dict[str, Reducer] = {
    "Sum": total,
    "Mean": mean,
    "Prod": partial(reduce, "mul"),
    "Max": partial(reduce, "max"),
    "Min": partial(reduce, "min"),
    "SumSquare": lambda x, axes: total(a.square(x), axes),
    "L1": lambda x, axes: total(a.absolute(x), axes),
    "L2": _in_floats(partial(norm, p=2)),
    "LogSum": _in_floats(lambda x, axes: a.log(total(x, axes))),
    "LogSumExp": _in_floats(_log_sum_exp),
}


def _reduce(
    reducer: Reducer,
    x: Tensor,
    listed: Tensor | None = None,
    *,
    axes: Sequence[int] | None = None,
    keepdims: Flag = 1,
    noop_with_empty_axes: Flag = 0,
) -> Tensor:
    axes = either(listed, axes, "axes") or range(0 if noop_with_empty_axes else x.rank)
    result = reducer(x, axes := axes_of(axes, x.rank))
    return result if keepdims else squeeze(result, *axes)


def _position(
    job: str, x: Tensor, *, axis: int = 0, keepdims: Flag = 1, select_last_index: Flag = 0
) -> Tensor:
    result = position_of(job, x, axis_of(axis, x.rank), bool(select_last_index))
    return result if keepdims else squeeze(result, axis)


def _running(
    combine: a.Function,
    start: int,
    x: Tensor,
    along: Tensor,
    *,
    exclusive: Flag = 0,
    reverse: Flag = 0,
) -> Tensor:
    axis = along.item("axis")
    rows = move_axis(x, axis, 0)
    if x.size == 0:
        return x
    first = full(rows.shape[1:], start, x.dtype)
    totals = running_totals(combine, first, rows, bool(exclusive), bool(reverse))
    return move_axis(totals, 0, axis)


rules({f"Reduce{name}": partial(_reduce, f) for name, f in _REDUCERS.items()}, widens=True)
rules({"ArgMax": partial(_position, "max"), "ArgMin": partial(_position, "min")})
rules({"CumSum": partial(_running, a.add, 0), "CumProd": partial(_running, a.multiply, 1)}, True)


# Sorted results also serve where `sorted` leaves the order open.
@rule("TopK")
def top_k(
    x: Tensor,
    count: Tensor | None = None,
    *,
    k: int = 0,
    axis: int = -1,
    largest: Flag = 1,
    sorted: Flag = 1,
) -> tuple[Tensor, Tensor]:
    k = count.item("k") if count else k
    axis = axis_of(axis, x.rank)
    require(0 <= k <= x.shape[axis], f"an axis of {x.shape[axis]} has no top {k}")
    indices = full(replaced(x.shape, axis, k), 0, INT64)
    if indices.size:
        keys = x
        if x.kind == "u":  # With its top bit flipped, it is in order as a signed number.
            top = 2 ** (8 * x.dtype.itemsize - 1)
            keys = a.reinterpret(a.add(x, top), np.dtype(f"i{x.dtype.itemsize}"))
        smallest = None if largest else True
        indices = composite("top_k", [keys], INT64, k=k, axis=axis, smallest=smallest)
    return pick(x, indices.shape, [indices if n == axis else n for n in range(x.rank)]), indices
