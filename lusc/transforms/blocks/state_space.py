"""Scalar linear recurrences as state-space blocks.

One cycle is `state' = A state + B input` and `output = C state + D input`. Unrolled over a span of
cycles, the outputs and the next state are again matrices times the state and the span's inputs, so
only one small product a span is left waiting for the one before.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from xdsl.dialects.builtin import f32, f64
from xdsl.ir import Operation, OpResult, SSAValue

from clocks.recorded import is_static
from lus.analysis.symbols import postorder
from lus.arrays import dtype_of
from lus.base.types import shape_of, tensor
from lus.builder import Builder, Values
from lus.ops import FbyOp
from lusc.numerics.static_values import StaticValues

Matrix = NDArray[Any]

_SPANS = (8, 16, 32, 64)
_MOST_STATES = 256
_ROUND_TRIP = 40
"""Processor cycles from one span's state to the next."""
_STEP_LATENCY = 6
_TRIALS = (2048, 4096, 8192, 16384, 32768)
"""In cycles. Errors build up for as long as a filter remembers, so a trial must outlast that."""
_FORGOTTEN = 0.05
_ERROR_IN_ULPS = 64
"""Of the largest output: what a block may always be off by. Else twice what stepping is."""


def is_linear(op: Operation) -> bool:
    """In its operands that are not static."""
    if len(op.results) != 1 or op.results[0].type not in (f32, f64):
        return False
    static = tuple(map(is_static, op.operands))
    return static in _LINEAR.get(op.name, ())


_LINEAR = {
    "arith.addf": [(False, False)],
    "arith.subf": [(False, False)],
    "arith.negf": [(False,)],
    "arith.mulf": [(True, False), (False, True)],
    "arith.divf": [(False, True)],
    "math.fma": [(True, False, False), (False, True, False)],
    "lus.on_clock": [(False,)],
    "lus.fby": [(True, False)],
}
"""For each op, which of its operands may be static."""

_FUNCTIONS = {
    "arith.addf": np.add,
    "arith.subf": np.subtract,
    "arith.negf": np.negative,
    "arith.mulf": np.multiply,
    "arith.divf": np.divide,
    "math.fma": lambda x, y, z: x * y + z,
    "lus.on_clock": np.positive,
}


class System(NamedTuple):
    """Inputs and outputs are columns: for each stream in turn, its cycles in order."""

    a: Matrix
    b: Matrix
    c: Matrix
    d: Matrix

    def unrolled(self, span: int) -> "System":
        states, inputs = self.b.shape
        # Each quantity is a row of factors, for the first state and then each input and cycle.
        unit = np.eye(states + inputs * span)
        state, outputs = unit[:states], []
        for cycle in range(span):
            given = unit[states + cycle :: span]
            outputs.append(self.c @ state + self.d @ given)
            state = self.a @ state + self.b @ given
        rows = np.stack(outputs, axis=1).reshape(-1, len(unit))
        return System(state[:, :states], state[:, states:], rows[:, :states], rows[:, states:])

    def respond(self, signal: Matrix, dtype: np.dtype[Any]) -> Matrix:
        """The outputs, a stream a row, when all is rounded to `dtype`."""
        a, b, c, d = (matrix.astype(dtype) for matrix in self)
        span, state, outputs = b.shape[1] // len(signal), np.zeros(len(a), dtype), []
        for given in np.split(signal.astype(dtype), signal.shape[1] // span, axis=1):
            outputs.append((c @ state + d @ given.ravel()).reshape(-1, span))
            state = a @ state + b @ given.ravel()
        return np.concatenate(outputs, axis=1)


@dataclass(frozen=True)
class Filter:
    delays: Sequence[FbyOp]
    inputs: Sequence[SSAValue]
    outputs: Sequence[SSAValue]
    span: int
    system: System
    """Over one span."""


def design(
    ops: Sequence[Operation],
    inputs: Sequence[SSAValue],
    outputs: Sequence[SSAValue],
    statics: StaticValues,
    vector_bytes: int,
    cycles: int,
) -> Filter | None:
    """`None` where blocks would be slower than steps, or less accurate."""
    delays = [op for op in ops if isinstance(op, FbyOp)]
    if not (inputs and outputs) or len(delays) > _MOST_STATES:
        return None
    dtype = dtype_of(inputs[0].type)
    lanes = vector_bytes // dtype.itemsize

    def cost(span: int) -> float:
        state_vectors, output_vectors = ceil(len(delays) / lanes), ceil(len(outputs) * span / lanes)
        products = (len(delays) + len(inputs) * span) * (state_vectors + output_vectors)
        return (products + _ROUND_TRIP) / span

    span = min((span for span in _SPANS if cycles % span == 0), key=cost, default=None)
    if span is None or cost(span) > max(_STEP_LATENCY, (len(ops) - len(delays)) / 2):
        return None
    with np.errstate(all="ignore"):
        one_cycle = _system(ops, delays, inputs, outputs, statics)
        if (trial := _trial_cycles(one_cycle)) is None:
            return None
        system = one_cycle.unrolled(span)
        accurate = _is_accurate(one_cycle, system, dtype, trial)
    return Filter(delays, inputs, outputs, span, system) if accurate else None


def _trial_cycles(one_cycle: System) -> int | None:
    """`None` unless rounding errors die away: the two ways of stepping would drift apart."""
    if not all(np.isfinite(matrix).all() for matrix in one_cycle):
        return None
    radius = np.abs(np.linalg.eigvals(one_cycle.a)).max()
    return next((cycles for cycles in _TRIALS if radius**cycles <= _FORGOTTEN), None)


def _system(
    ops: Sequence[Operation],
    delays: Sequence[FbyOp],
    inputs: Sequence[SSAValue],
    outputs: Sequence[SSAValue],
    statics: StaticValues,
) -> System:
    """Runs one cycle on rows of factors instead of numbers."""
    unknowns = [*(delay.result for delay in delays), *inputs]
    rows: dict[SSAValue, Matrix] = dict(zip(unknowns, np.eye(len(unknowns)), strict=True))

    def sources(op: Operation) -> list[Operation]:
        owners = (x.op for x in op.operands if isinstance(x, OpResult) and not is_static(x))
        return [owner for owner in owners if owner.results[0] not in rows and owner in members]

    members = set(ops)
    for op in postorder((op for op in ops if not isinstance(op, FbyOp)), sources):
        operands = [float(statics[x]) if is_static(x) else rows[x] for x in op.operands]
        rows[op.results[0]] = _FUNCTIONS[op.name](*operands)
    following = np.array([rows[delay.value] for delay in delays])
    shown, states = np.array([rows[value] for value in outputs]), len(delays)
    return System(
        following[:, :states], following[:, states:], shown[:, :states], shown[:, states:]
    )


def _is_accurate(one_cycle: System, system: System, dtype: np.dtype[Any], cycles: int) -> bool:
    """Tries both on noise with an offset, against wider arithmetic."""
    noise = np.random.default_rng(0).uniform(-1, 1, (one_cycle.b.shape[1], cycles))
    signal = (noise + 0.5).astype(dtype)
    exact = one_cycle.respond(signal, np.dtype(np.longdouble))

    def error(tried: System) -> Matrix:
        return np.abs(tried.respond(signal, dtype) - exact).max(axis=1)

    floor = _ERROR_IN_ULPS * np.finfo(dtype).eps * np.abs(exact).max(axis=1)
    return bool((error(system) <= np.maximum(floor, 2 * error(one_cycle))).all())


def advance(b: Builder, filter: Filter, states: Values, inputs: Values) -> tuple[Values, Values]:
    """The next states and the stacked outputs, over a block of whole spans."""
    system, span, element = filter.system, filter.span, states[0].type
    count, (cycles,) = len(states), shape_of(inputs[0].type)
    spans = cycles // span

    def times(b: Builder, rows: SSAValue, matrix: Matrix, plus: SSAValue | None = None) -> SSAValue:
        weights = b.constant(matrix, tensor(matrix.shape, element))
        total = plus or b.zero(tensor((shape_of(rows.type)[0], len(matrix)), element))
        maps, loops = [[0, 2], [1, 2], [0, 1]], ["parallel", "parallel", "reduction"]
        return b.generic(
            [rows, weights], [total], maps, loops, lambda b, x, w, s: b.add(s, b.mul(x, w))
        )[0]

    given = b.concat([b.reshape(stream, (spans, span)) for stream in inputs], axis=1)
    driven = times(b, given, system.b)

    def one_span(b: Builder, at: SSAValue, state: SSAValue, starts: SSAValue) -> Values:
        following = times(b, state, system.a, b.slice(driven, [at, 0], [1, count]))
        return [following, b.insert_slice(state, starts, [at, 0])]

    carried = [b.from_elements(states, (1, count)), b.empty(tensor((spans, count), element))]
    last, starts = b.for_(0, spans, 1, carried, one_span)
    outputs = [
        b.reshape(times(b, starts, c, times(b, given, d)), (cycles,))
        for c, d in zip(
            *(np.split(m, len(filter.outputs)) for m in (system.c, system.d)), strict=True
        )
    ]
    return [b.extract(last, [0, n]) for n in range(count)], outputs
