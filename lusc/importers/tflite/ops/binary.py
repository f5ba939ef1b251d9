"""Elementwise arithmetic on two or more tensors, which broadcast."""

from functools import reduce

from lusc.arrays import arithmetic as a
from lusc.arrays.quantization import INT32, fixed_point
from lusc.arrays.refusals import Unsupported
from lusc.arrays.tensor import Tensor, constant
from lusc.importers.tflite import fixed_point as fixed
from lusc.importers.tflite.quantized import activated, centred, f32, into_result, to_result
from lusc.importers.tflite.registry import Edge, OpCall, rule

_HEADROOM = {"int8": 20, "int16": 15}
"""The bits of fraction that the terms of a sum gain before they are rescaled."""


def _is_plain(op: OpCall, *inputs: Edge) -> bool:
    """Checks an arithmetic op's types, and tells whether they are computed with as they are."""
    op.require_one_type("float32 int8 int16 int32 int64", *inputs)
    return op.result.type not in _HEADROOM


def _on_scale(x: Edge, scale: float, bits: int) -> Tensor:
    """Counts `x` in units of `scale / 2**bits`."""
    return fixed.rescale(a.multiply(centred(x), 2**bits), x.scale / scale)


@rule("ADD", "SUB")
def add(op: OpCall, x: Edge, y: Edge) -> Tensor:
    combine = a.add if op.record.name == "ADD" else a.subtract
    if op.record.name == "ADD" and x.type == "int32" and op.options["fused_activation_function"]:
        raise Unsupported("on int32, LiteRT applies its fused activation and tflite-micro does not")
    if _is_plain(op, x, y):
        return activated(op, combine(x.value, y.value))
    bits = _HEADROOM[x.type]
    common = 2 * max(x.scale, y.scale)
    total = combine(_on_scale(x, common, bits), _on_scale(y, common, bits))
    return to_result(op, total, common / (2**bits * op.result.scale))


@rule("ADD_N")
def add_all(op: OpCall, first: Edge, *others: Edge) -> Tensor:
    op.require_one_type("float32 int8 int32", first, *others)
    if first.type != "int8":
        return reduce(a.add, (x.value for x in (first, *others)))
    bits = _HEADROOM["int8"]
    common = 2 * first.scale
    # tflite-micro starts from what the integer 0 stands for, which is not zero.
    start = constant(-first.zero_point * 2 ** (bits - 1), INT32)
    total = reduce(a.add, (_on_scale(x, common, bits) for x in (first, *others)), start)
    return to_result(op, total, common / (2**bits * op.result.scale))


@rule("MUL")
def multiply(op: OpCall, x: Edge, y: Edge) -> Tensor:
    if _is_plain(op, x, y):
        return activated(op, a.multiply(x.value, y.value))
    return to_result(op, a.multiply(centred(x), centred(y)), x.scale * y.scale / op.result.scale)


@rule("DIV")
def divide(op: OpCall, x: Edge, y: Edge) -> Tensor:
    if _is_plain(op, x, y):
        return activated(op, a.divide(x.value, y.value))
    divisor = centred(y)
    dividend = a.where(a.compare("lt", divisor, 0), a.negate(centred(x)), centred(x))
    inverse, excess = fixed.reciprocal(a.maximum(a.absolute(divisor), 1), 31)
    magnitude = a.xor(dividend, fixed.shift_right(dividend, 31))
    headroom = a.subtract(fixed.leading_zeros(magnitude), 1)
    quotient = fixed.high_product(fixed.shift_left(dividend, headroom), inverse)
    multiplier, shift = fixed_point(f32(x.scale / f32(y.scale * op.result.scale)))
    spare_bits = a.clamp(a.subtract(a.add(excess, headroom), shift), 0, 62)
    steps = fixed.halved(fixed.high_product(quotient, multiplier), spare_bits)
    return activated(op, into_result(op, steps))


@rule("SQUARED_DIFFERENCE")
def squared_difference(op: OpCall, x: Edge, y: Edge) -> Tensor:
    if _is_plain(op, x, y):
        return a.square(a.subtract(x.value, y.value))
    bits = 7 if x.type == "int8" else 0
    common = 2 * max(x.scale, y.scale)
    difference = a.subtract(_on_scale(x, common, bits), _on_scale(y, common, bits))
    return to_result(op, a.square(difference), common * common / (4**bits * op.result.scale))


@rule("MAXIMUM", "MINIMUM")
def extreme(op: OpCall, x: Edge, y: Edge) -> Tensor:
    op.require_one_type("float32 int8 int16 int32 int64", x, y)
    return (a.maximum if op.record.name == "MAXIMUM" else a.minimum)(x.value, y.value)


@rule("POW")
def power(op: OpCall, x: Edge, y: Edge) -> Tensor:
    op.require_one_type("float32", x, y)
    return a.real("powf")(x.value, y.value)


@rule("FLOOR_DIV")
def floor_divide(op: OpCall, x: Edge, y: Edge) -> Tensor:
    op.require_one_type("float32 int32", x, y)
    if x.type == "int32":
        return a.by_kind(i="arith.floordivsi")(x.value, y.value)
    quotient = a.divide(a.astype(x.value, "float64"), a.astype(y.value, "float64"))
    return a.astype(a.real("floor")(quotient), x.value.dtype)


@rule("FLOOR_MOD")
def floor_remainder(op: OpCall, x: Edge, y: Edge) -> Tensor:
    op.require_one_type("float32 int32 int64", x, y)
    rest = a.remainder(x.value, y.value)
    signs_differ = a.xor(a.compare("lt", rest, 0), a.compare("lt", y.value, 0))
    return a.where(a.and_(signs_differ, a.compare("ne", rest, 0)), a.add(rest, y.value), rest)
