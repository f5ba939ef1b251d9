"""Scalar linear recurrences as state-space blocks.

Over a span of cycles, the outputs and the next state are matrices times the state and the span's
inputs, so only one small product a span is left waiting for the one before.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from math import ceil

import numpy as np
from xdsl.ir import Operation, SSAValue

from lus.arrays import dtype_of
from lus.base.types import shape_of, tensor
from lus.builder import Builder, Values
from lus.ops import FbyOp
from lusc.numerics.static_values import StaticValues
from lusc.transforms.blocks import rounding
from lusc.transforms.blocks.linear import LinearSystem, Matrix, recurrence_of

_SPANS = (8, 16, 32, 64)
_MOST_STATES = 256
_ROUND_TRIP = 40
"""Processor cycles from one span's state to the next."""
_STEP_LATENCY = 6
_PROBE = 5
"""So many samples in a row tell noise from a ramp or a tone."""
_LEAST_NOISE = 16
"""In roundings of the input."""
_LARGEST_POLE = 0.99991
"""Rounding errors must die away, or the two ways of stepping would drift apart."""


@dataclass(frozen=True)
class Filter:
    span: int
    system: LinearSystem
    """Over one span."""
    slow: Matrix
    """The states of which `a` gives only the change. That keeps the digits of a pole near 1."""
    least_gains: Matrix
    """By output and input. A block of which less passes is stepped."""


def design(
    ops: Sequence[Operation],
    inputs: Sequence[SSAValue],
    outputs: Sequence[SSAValue],
    statics: StaticValues,
    vector_bytes: int,
    cycles: int,
    is_filtered_again: bool,
) -> Filter | None:
    """The ops as a filter, or `None` where blocks would be slower than steps, or less accurate."""
    states = sum(isinstance(op, FbyOp) for op in ops)
    if not (inputs and outputs) or states > _MOST_STATES:
        return None
    dtype = dtype_of(inputs[0].type)
    lanes = vector_bytes // dtype.itemsize

    def cost(span: int) -> float:
        vectors = ceil(states / lanes) + ceil(len(outputs) * span / lanes)
        return ((states + len(inputs) * span) * vectors + _ROUND_TRIP) / span

    span = min((span for span in _SPANS if cycles % span == 0), key=cost, default=None)
    operations = len(ops) - states + sum(op.name == "math.fma" for op in ops)
    if span is None or cost(span) > max(_STEP_LATENCY, operations / 2):
        return None
    wide = np.dtype(np.float64 if dtype == np.float32 else np.longdouble)
    if wide.itemsize == dtype.itemsize:
        return None
    with np.errstate(all="ignore"):
        recurrence = recurrence_of(ops, inputs, outputs, statics, wide)
        if not _forgets(recurrence.system.astype(dtype)):
            return None
        exact = recurrence.system.unrolled(span)
        slow = np.abs(exact.a.diagonal() - 1) < 0.25
        exact = exact._replace(a=exact.a - np.diag(slow))
        gains = rounding.least_gains(recurrence, exact, dtype, slow, is_filtered_again)
        return None if gains is None else Filter(span, exact.astype(dtype), slow, gains)


def _forgets(system: LinearSystem) -> bool:
    if not all(np.isfinite(matrix).all() for matrix in system):
        return False
    return np.abs(np.linalg.eigvals(system.a.astype(np.float64))).max() <= _LARGEST_POLE


def advance(b: Builder, filter: Filter, states: Values, inputs: Values) -> tuple[Values, Values]:
    """The next states and the stacked outputs, over a block of whole spans."""
    system = filter.system
    span = filter.span
    element = states[0].type
    count = len(states)
    (cycles,) = shape_of(inputs[0].type)
    spans = cycles // span

    def times(b: Builder, rows: SSAValue, matrix: Matrix, plus: SSAValue | None = None) -> SSAValue:
        weights = b.constant(matrix, tensor(matrix.shape, element))
        total = plus or b.zero(tensor((shape_of(rows.type)[0], len(matrix)), element))
        maps = [[0, 2], [1, 2], [0, 1]]
        loops = ["parallel", "parallel", "reduction"]
        return b.generic(
            [rows, weights], [total], maps, loops, lambda b, x, w, s: b.add(s, b.mul(x, w))
        )[0]

    given = b.concat([b.reshape(stream, (spans, span)) for stream in inputs], axis=1)
    driven = times(b, given, system.b)

    def one_span(b: Builder, at: SSAValue, state: SSAValue, starts: SSAValue) -> Values:
        following = times(b, state, system.a, b.slice(driven, [at, 0], [1, count]))
        if filter.slow.any():
            kept = b.mul(state, b.constant(filter.slow[None].astype(float), state.type))
            following = b.add(kept, following)
        return [following, b.insert_slice(state, starts, [at, 0])]

    carried = [b.from_elements(states, (1, count)), b.empty(tensor((spans, count), element))]
    last, starts = b.for_(0, spans, 1, carried, one_span)
    outputs = [
        b.reshape(times(b, starts, c, times(b, given, d)), (cycles,))
        for c, d in zip(*(np.split(m, len(m) // span) for m in (system.c, system.d)), strict=True)
    ]
    return [b.extract(last, [0, n]) for n in range(count)], outputs


def is_trusted(
    b: Builder, filter: Filter, inputs: Values, states: Values, outputs: Values
) -> SSAValue:
    """Whether what `advance` made of some inputs may stand. If not, the block must be stepped."""
    # Zero times NaN would reach the cycles before it. Any NaN or infinity ends up in the state.
    total = reduce(b.add, states)
    conditions = [b.compare("ord", b.sub(total, total), total)]
    levels = [_level(b, stream) for stream in inputs]
    for stream, gains in zip(outputs, filter.least_gains, strict=True):
        shares = (b.mul(b.like(gain, x), x) for gain, x in zip(gains, levels, strict=True))
        conditions.append(b.compare("oge", _level(b, stream), reduce(b.add, shares)))
    for stream, level in zip(inputs, levels, strict=True):
        conditions.append(_is_noisy_or_silent(b, stream, level))
    return reduce(lambda x, y: b.apply("arith.andi", x, y), conditions)


def _level(b: Builder, stream: SSAValue) -> SSAValue:
    return b.extract(b.reduce(stream, [0], 0, lambda b, x, s: b.add(s, b.apply("math.absf", x))))


def _is_noisy_or_silent(b: Builder, stream: SSAValue, level: SSAValue) -> SSAValue:
    """Whether a block is all zeros, or has noise at its start, middle or end.

    Without noise the same roundings recur. Those of single steps may then cancel or vanish, while
    those of spans pile up.
    """
    (cycles,) = shape_of(stream.type)
    last = cycles - _PROBE
    verdicts = [b.compare("oeq", level, b.zero(level.type))]
    for start in 0, last // 2, last:
        verdicts.append(_is_noisy(b, [b.extract(stream, [start + n]) for n in range(_PROBE)]))
    return reduce(lambda x, y: b.apply("arith.ori", x, y), verdicts)


def _is_noisy(b: Builder, samples: Values) -> SSAValue:
    """Whether five samples in a row are neither a constant, a ramp, nor one tone on an offset.

    The differences of each of those obey `d[n - 1] + d[n + 1] = c d[n]`, with one `c` for all `n`.
    """
    d0, d1, d2, d3 = (b.sub(later, earlier) for earlier, later in pairwise(samples))
    swing = reduce(b.add, (b.apply("math.absf", d) for d in (d0, d1, d2, d3)))
    # Shares of the swing, so that no product overflows or vanishes.
    share1, share2 = (b.div(d, swing) for d in (d1, d2))
    misfit = b.sub(b.mul(share1, b.add(d1, d3)), b.mul(share2, b.add(d0, d2)))
    size = b.add(b.apply("math.absf", samples[0]), swing)
    least = b.mul(b.like(_LEAST_NOISE * np.finfo(dtype_of(size.type)).eps, size), size)
    return b.compare("oge", b.apply("math.absf", misfit), least)
