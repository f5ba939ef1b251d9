"""From one kind of number to another."""

from lusc.arrays import arithmetic as a
from lusc.arrays.dtypes import FLOAT, DType
from lusc.arrays.layout import aligned, axis_of
from lusc.arrays.quantization import INT8, requantize
from lusc.arrays.refusals import require
from lusc.arrays.tensor import Tensor, constant
from lusc.importers.tflite.quantized import bounded
from lusc.importers.tflite.registry import Edge, OpCall, rule

_QUANTIZED = (
    "float32 -> int8, float32 -> uint8, float32 -> int16, "
    "int8 -> int8, int8 -> uint8, int8 -> int16, int8 -> int32, uint8 -> int8, uint8 -> uint8, "
    "int16 -> int8, int16 -> int16, int16 -> int32, int32 -> int8, int32 -> int16"
)


@rule("QUANTIZE")
def quantize(op: OpCall, x: Edge) -> Tensor:
    result = op.result
    op.require_types(_QUANTIZED, x)
    if x.type == "float32":
        steps = a.add(a.real("round")(a.divide(x.value, result.scale)), result.zero_point)
        return a.astype(bounded(steps, *a.extremes(result.dtype)), result.dtype)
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


@rule("DEQUANTIZE")
def dequantize(op: OpCall, x: Edge) -> Tensor:
    sources = ("int4", "int8", "uint8", "int16", "float16")
    op.require_types(", ".join(f"{source} -> float32" for source in sources), x)
    real = a.astype(x.value, FLOAT)
    record = x.record
    if x.type == "float16":
        return real
    if record.scales.size <= 1:
        return a.multiply(a.subtract(real, x.zero_point) if x.zero_point else real, x.scale)
    axis = axis_of(record.axis, real.rank) if real.rank > 1 else 0
    require(record.scales.size == real.shape[axis], "it needs a scale for each channel")
    if record.zero_points.any():
        real = a.subtract(real, aligned(constant(record.zero_points, FLOAT), axis, real.rank))
    return a.multiply(real, aligned(constant(record.scales, FLOAT), axis, real.rank))


@rule("CAST")
def cast(op: OpCall, x: Edge) -> Tensor:
    if op.result.type == "bool":
        return a.compare("ne", x.value, 0)
    return a.astype(x.value, op.result.dtype)


def _flipped(x: Tensor, dtype: DType) -> Tensor:
    """Moves bytes by 128, from signed to unsigned or back."""
    return a.reinterpret(a.xor(a.reinterpret(x, INT8), -128), dtype)
