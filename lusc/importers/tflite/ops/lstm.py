"""`UNIDIRECTIONAL_SEQUENCE_LSTM`.

On integers it follows tflite-micro, which has only the plain cell. On floats it follows LiteRT,
which adds a coupled input gate, peepholes, a projection and layer normalization.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import log2

import numpy as np

from lusc.arrays import arithmetic as a
from lusc.arrays.algebra import mean
from lusc.arrays.computing import composite
from lusc.arrays.layout import move_axis, reshape
from lusc.arrays.loops import Tensors, scan
from lusc.arrays.quantization import INT16, INT32, requantize
from lusc.arrays.refusals import Unsupported, require
from lusc.arrays.tensor import Tensor
from lusc.importers.tflite.fixed_point import shift_right
from lusc.importers.tflite.ops.buffers import saturating_sum
from lusc.importers.tflite.ops.sigmoids import logistic_int16, tanh_int16
from lusc.importers.tflite.recurrent import (
    TANH,
    activation,
    dequantized,
    projected,
    require_state,
)
from lusc.importers.tflite.registry import Edge, OpCall, rule

_TYPES = "float32 float32 float32 -> float32, int8 int8 int16 -> int8, int16 int16 int16 -> int16"
_ARGUMENT_POWER = -12
"""A gate's argument is an `int16` in units of 2 to this power."""
_GATE_UNIT = 2.0**-15


@dataclass(frozen=True)
class Gate:
    weights: Edge
    recurrent_weights: Edge
    bias: Edge
    peephole: Edge | None
    normalization: Edge | None


@dataclass(frozen=True)
class Lstm:
    """The op's inputs, by their jobs. Without an input gate, it is 1 less the forget gate."""

    op: OpCall
    input_gate: Gate | None
    forget_gate: Gate
    cell_gate: Gate
    output_gate: Gate
    projection: Edge | None
    projection_bias: Edge | None

    def float_step(self, x: Edge, hidden: Edge, cell: Edge) -> tuple[Tensor, Tensor]:
        """Returns the next hidden state and the next cell."""

        def argument(gate: Gate, seen: Tensor) -> Tensor:
            recurrent = projected(self.op, hidden, gate.recurrent_weights)
            total = a.add(projected(self.op, x, gate.weights), recurrent)
            if gate.peephole:
                total = a.add(total, a.multiply(seen, dequantized(gate.peephole)))
            if gate.normalization:
                total = a.multiply(_standardized(total), dequantized(gate.normalization))
            return a.add(total, gate.bias.value)

        def opening(gate: Gate, seen: Tensor) -> Tensor:
            return composite("sigmoid", [argument(gate, seen)])

        squash = activation(self.op)
        kept = opening(self.forget_gate, cell.value)
        taken = opening(self.input_gate, cell.value) if self.input_gate else a.subtract(1, kept)
        offered = squash(argument(self.cell_gate, cell.value))
        memory = a.add(a.multiply(kept, cell.value), a.multiply(taken, offered))
        memory = self._clipped(memory, "cell_clip")
        output = a.multiply(opening(self.output_gate, memory), squash(memory))
        if self.projection:
            wide = replace(hidden, value=output)
            output = projected(self.op, wide, self.projection, self.projection_bias)
            output = self._clipped(output, "proj_clip")
        return output, memory

    def integer_step(self, x: Edge, hidden: Edge, cell: Edge) -> tuple[Tensor, Tensor]:
        """As `float_step`. The gates are `int16` in units of `_GATE_UNIT`."""
        units = replace(cell.record, scales=np.exp2([_ARGUMENT_POWER]), zero_points=np.zeros(1))

        def argument(gate: Gate | None) -> Tensor:
            assert gate is not None
            direct = projected(self.op, x, gate.weights, gate.bias, units)
            recurrent = projected(self.op, hidden, gate.recurrent_weights, None, units)
            return _in_thirds(saturating_sum(direct, recurrent), _ARGUMENT_POWER)

        kept = logistic_int16(argument(self.forget_gate))
        taken = logistic_int16(argument(self.input_gate))
        offered = tanh_int16(argument(self.cell_gate))
        old = requantize(_product(kept, cell.value), INT16, _GATE_UNIT, "double")
        new = requantize(_product(taken, offered), INT16, _GATE_UNIT**2 / cell.scale, "double")
        memory = saturating_sum(old, new)
        if (clip := self.op.options["cell_clip"]) > 0:
            limit = int(min(clip / cell.scale, 2**15 - 1))
            memory = a.clamp(memory, -limit, limit)
        squashed = tanh_int16(_in_thirds(memory, round(log2(cell.scale))))
        output = _product(logistic_int16(argument(self.output_gate)), squashed)
        scale = _GATE_UNIT**2 / hidden.scale
        dtype = hidden.value.dtype
        return requantize(output, dtype, scale, "double", zero_point=hidden.zero_point), memory

    def _clipped(self, x: Tensor, option: str) -> Tensor:
        limit = self.op.options[option]
        return a.clamp(x, -limit, limit) if limit > 0 else x


@rule("UNIDIRECTIONAL_SEQUENCE_LSTM")
def lstm(op: OpCall, x: Edge, *others: Edge | None) -> Tensor:
    require(19 <= len(others) <= 23, f"it cannot have {1 + len(others)} inputs")
    hidden, cell = others[17:19]
    require(hidden and cell, "it has no state")
    assert hidden is not None and cell is not None
    op.require_types(_TYPES, x, hidden, cell)
    require(x.value.rank == 3, f"its input has rank {x.value.rank}, not 3")
    layer = _read(op, [*others, *[None] * 4], is_float=x.type == "float32")
    step = layer.float_step if x.type == "float32" else layer.integer_step

    time_axis = 0 if op.options["time_major"] else 1
    batch = x.shape[1 - time_axis]
    cells = layer.forget_gate.bias.value.size
    outputs = layer.projection.shape[0] if layer.projection else cells
    require_state(hidden, batch * outputs)
    require_state(cell, batch * cells)

    def advance(state: Tensors, rows: Tensors) -> tuple[Tensors, Tensors]:
        values = zip((x, hidden, cell), (*rows, *state), strict=True)
        output, memory = step(*(replace(edge, value=value) for edge, value in values))
        return [output, memory], [output]

    first = [reshape(hidden.value, [batch, outputs]), reshape(cell.value, [batch, cells])]
    if x.shape[time_axis] == 1:
        last, [output] = advance(first, [reshape(x.value, [batch, x.shape[2]])])
        result = reshape(output, [*x.shape[:2], outputs])
    else:
        last, [output] = scan(advance, first, [move_axis(x.value, time_axis, 0)])
        result = move_axis(output, 0, time_axis)
    for state, value in zip((hidden, cell), last, strict=True):
        op.variables.write(state.record, reshape(value, state.shape), state.zero_point)
    return result


def _read(op: OpCall, inputs: Sequence[Edge | None], is_float: bool) -> Lstm:
    """Sorts the inputs after the first. Gates come in the order input, forget, cell, output."""
    peepholes = [*inputs[8:10], None, inputs[10]]
    columns = inputs[:4], inputs[4:8], inputs[11:15], peepholes, inputs[19:23]
    input_gate, forget_gate, cell_gate, output_gate = map(_gate, *columns)
    require(forget_gate and cell_gate and output_gate, "it lacks the weights of a gate")
    assert forget_gate and cell_gate and output_gate
    projection, projection_bias = inputs[15:17]
    require(not projection or projection.value.rank == 2, "its projection is no matrix")
    gates = filter(None, (input_gate, cell_gate, output_gate))
    require(all(g.bias.shape == forget_gate.bias.shape for g in gates), "its gates differ in size")
    if op.options["diagonal_recurrent_tensors"]:
        raise Unsupported("diagonal recurrent weights are not supported")
    is_plain = input_gate and not any([projection, *peepholes, *inputs[19:23]])
    if not is_float and not (is_plain and op.options["fused_activation_function"] == TANH):
        extras = "a coupled input gate, peepholes, a projection, normalization or no tanh"
        raise Unsupported(f"on integers it cannot have {extras}, as in tflite-micro")
    return Lstm(op, input_gate, forget_gate, cell_gate, output_gate, projection, projection_bias)


def _gate(
    weights: Edge | None,
    recurrent_weights: Edge | None,
    bias: Edge | None,
    peephole: Edge | None,
    normalization: Edge | None,
) -> Gate | None:
    if not weights:
        return None
    require(recurrent_weights and bias, "a gate lacks its recurrent weights or its bias")
    assert recurrent_weights and bias
    cells = weights.shape[:1]
    fits = all(x.shape == cells for x in (bias, peephole, normalization) if x)
    require(fits and recurrent_weights.shape[:1] == cells, "a gate's weights differ in size")
    return Gate(weights, recurrent_weights, bias, peephole, normalization)


def _standardized(x: Tensor) -> Tensor:
    centred = a.subtract(x, mean(x, [1]))
    return a.divide(centred, a.sqrt(a.add(mean(a.square(centred), [1]), 1e-8)))


def _product(x: Tensor, y: Tensor) -> Tensor:
    return a.multiply(a.astype(x, INT32), a.astype(y, INT32))


def _in_thirds(x: Tensor, power: int) -> Tensor:
    """Turns `int16` in units of `2**power` into what `tanh_int16` and `logistic_int16` take."""
    places = power - _ARGUMENT_POWER
    require(-31 < places < 15, f"its cell has the scale 2**{power}")
    wide = a.multiply(a.astype(x, INT32), 3 << max(places, 0))
    return wide if places >= 0 else shift_right(a.add(wide, 1 << (-places - 1)), -places)
