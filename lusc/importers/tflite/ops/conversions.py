"""From one kind of number to another."""

from lusc.arrays import arithmetic as a
from lusc.arrays.dtypes import DType
from lusc.arrays.quantization import INT8, requantize
from lusc.arrays.tensor import Tensor
from lusc.importers.tflite.registry import Edge, OpCall, rule

_REQUANTIZED = (
    "int8 -> int8, int8 -> uint8, int8 -> int16, int8 -> int32, uint8 -> int8, uint8 -> uint8, "
    "int16 -> int8, int16 -> int16, int16 -> int32, int32 -> int8, int32 -> int16"
)


@rule("QUANTIZE")
def quantize(op: OpCall, x: Edge) -> Tensor:
    result = op.result
    op.require_types(_REQUANTIZED, x)
    is_unsigned = result.type == "uint8"
    steps = requantize(
        _flipped(x.value, INT8) if x.type == "uint8" else x.value,
        INT8 if is_unsigned else result.dtype,
        x.scale / result.scale,
        "double",
        input_zero_point=x.zero_point - 128 * (x.type == "uint8"),
        zero_point=result.zero_point - 128 * is_unsigned,
    )
    return _flipped(steps, result.dtype) if is_unsigned else steps


def _flipped(x: Tensor, dtype: DType) -> Tensor:
    """Moves bytes by 128, from signed to unsigned or back."""
    return a.reinterpret(a.xor(a.reinterpret(x, INT8), -128), dtype)
