"""Scalar linear ops as matrices.

One cycle is `state' = A state + B input` and `output = C state + D input`. Unrolled over a span of
cycles, the outputs and the next state are again matrices times the state and the span's inputs.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from xdsl.dialects.builtin import f32, f64
from xdsl.ir import Operation, OpResult, SSAValue

from clocks.recorded import is_static
from lus.analysis.symbols import postorder
from lus.ops import FbyOp, OnClockOp
from lusc.numerics.static_values import StaticValues

Matrix = NDArray[Any]

SUMS = ("arith.addf", "arith.subf", "math.fma")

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


def is_linear(op: Operation) -> bool:
    """Whether it is linear in its operands that are not static."""
    if len(op.results) != 1 or op.results[0].type not in (f32, f64):
        return False
    static = tuple(map(is_static, _data(op)))
    return static in _LINEAR.get(op.name, ())


def _data(op: Operation) -> Sequence[SSAValue]:
    """Its operands, without resets or the carriers of a stated clock."""
    if isinstance(op, OnClockOp):
        return [op.value]
    return op.data if isinstance(op, FbyOp) else op.operands


class LinearSystem(NamedTuple):
    """Inputs and outputs are columns: for each stream in turn, its cycles in order."""

    a: Matrix
    b: Matrix
    c: Matrix
    d: Matrix

    def astype(self, dtype: np.dtype[Any]) -> "LinearSystem":
        return LinearSystem(*(matrix.astype(dtype) for matrix in self))

    def unrolled(self, span: int) -> "LinearSystem":
        """From one cycle to `span` of them."""
        driven = [self.b]
        shown = [self.c]
        for _ in range(span - 1):
            driven.append(self.a @ driven[-1])
            shown.append(shown[-1] @ self.a)
        impulse = np.array([self.d, *(c @ self.b for c in shown)])
        lags = np.subtract.outer(range(span), range(span))
        d = np.where(lags[..., None, None] < 0, 0, impulse[lags])
        return LinearSystem(
            np.linalg.matrix_power(self.a, span),
            np.stack(driven[::-1], axis=2).reshape(len(self.a), -1),
            np.stack(shown, axis=1).reshape(-1, len(self.a)),
            d.transpose(2, 0, 3, 1).reshape(len(self.c) * span, -1),
        )


class Recurrence(NamedTuple):
    """One cycle, as single steps compute it."""

    system: LinearSystem
    sums: LinearSystem
    """The same, with each of its sums as an output."""
    slips: LinearSystem
    """The same, with an error in each of its sums as an input."""


def recurrence_of(
    ops: Sequence[Operation],
    inputs: Sequence[SSAValue],
    outputs: Sequence[SSAValue],
    statics: StaticValues,
    dtype: np.dtype[Any],
) -> Recurrence:
    """Runs one cycle on rows of factors instead of numbers."""
    delays = [op for op in ops if isinstance(op, FbyOp)]
    sums = [op.results[0] for op in ops if op.name in SUMS]
    given = [*(delay.result for delay in delays), *inputs]
    unit = np.eye(len(given) + len(sums), dtype=dtype)
    rows: dict[SSAValue, Matrix] = dict(zip(given, unit, strict=False))
    errors = dict(zip(sums, unit[len(given) :], strict=True))

    def sources(op: Operation) -> list[Operation]:
        streams = (x for x in _data(op) if isinstance(x, OpResult) and not is_static(x))
        return [x.op for x in streams if x not in rows]

    for op in postorder((op for op in ops if not isinstance(op, FbyOp)), sources):
        operands = [float(statics[x]) if is_static(x) else rows[x] for x in _data(op)]
        (result,) = op.results
        rows[result] = _FUNCTIONS[op.name](*operands) + errors.get(result, 0)

    def factors(values: Sequence[SSAValue]) -> list[Matrix]:
        """Of the states, of the inputs, and of the errors."""
        matrix = np.array([rows[value] for value in values]).reshape(len(values), len(unit))
        return np.split(matrix, [len(delays), len(given)], axis=1)

    a, b, errors_in_states = factors([delay.value for delay in delays])
    c, d, errors_in_outputs = factors(outputs)
    return Recurrence(
        LinearSystem(a, b, c, d),
        LinearSystem(a, b, *factors(sums)[:2]),
        LinearSystem(a, errors_in_states, c, errors_in_outputs),
    )
