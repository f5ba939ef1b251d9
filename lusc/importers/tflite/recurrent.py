"""What the recurrent layers share: their matrix products, activations and variable tensors."""

from collections.abc import Callable
from dataclasses import replace

from lusc.arrays import arithmetic as a
from lusc.arrays.dtypes import FLOAT, DType
from lusc.arrays.quantization import ZeroPoints, integer_dot
from lusc.arrays.refusals import require
from lusc.arrays.tensor import Tensor
from lusc.importers.tflite.quantized import clamped, fused_bounds
from lusc.importers.tflite.records import OpOptions, TensorRecord
from lusc.importers.tflite.registry import Edge, OpCall
from lusc.importers.tflite.weighted import Weighted

TANH = 4
"""The schema's number for that fused activation."""


def projected(
    op: OpCall, x: Edge, weights: Edge, bias: Edge | None = None, result: TensorRecord | None = None
) -> Tensor:
    """Multiplies rows by a matrix as `FULLY_CONNECTED` does, into the numbers of `result`."""

    def contract(rows: Tensor, dtype: DType, zero_points: ZeroPoints) -> Tensor:
        return integer_dot("mk,nk->mn", rows, weights.value, dtype, zero_points)

    is_asymmetric = op.options["asymmetric_quantize_inputs"]
    layer = Weighted(contract, is_asymmetric, is_matrix=True)
    record = replace(op.record, options=OpOptions(), outputs=[result or op.result])
    return layer.apply(replace(op, record=record), x, weights, bias)


def activation(op: OpCall) -> Callable[[Tensor], Tensor]:
    """Returns an op's fused activation on floats, which here may be the hyperbolic tangent."""
    if op.options["fused_activation_function"] == TANH:
        return a.tanh
    bounds = fused_bounds(op)
    return lambda x: clamped(x, bounds)


def dequantized(weights: Edge) -> Tensor:
    """Gives weights as floats. Those that are integers stay so in memory."""
    if weights.type == "float32":
        return weights.value
    return a.multiply(a.astype(weights.value, FLOAT), weights.scale)


def require_state(state: Edge, size: int) -> None:
    name = state.record.name
    require(state.record.is_variable, f"its state, `{name}`, is not a variable")
    require(state.value.size == size, f"its state, `{name}`, does not have {size} elements")
