"""The functions of one number, other than activations."""

from math import sqrt

from lusc.arrays import arithmetic as a
from lusc.arrays.tensor import Tensor
from lusc.importers.tflite import fixed_point as fixed
from lusc.importers.tflite.quantized import centred, tabulated, to_result
from lusc.importers.tflite.registry import Edge, OpCall, rule

_ON_FLOATS = {
    "CEIL": a.real("ceil"),
    "COS": a.real("cos"),
    "EXP": a.exp,
    "FLOOR": a.real("floor"),
    "LOG": a.log,
    "ROUND": a.real("roundeven"),
    "SIN": a.real("sin"),
    "SQRT": a.sqrt,
    "SQUARE": a.square,
}
_ROOT_BITS = 20
"""Of fraction, in an inverse square root before it is rescaled."""


@rule(*_ON_FLOATS)
def on_floats(op: OpCall, x: Edge) -> Tensor:
    op.require_one_type("float32", x)
    return _ON_FLOATS[op.record.name](x.value)


@rule("NEG")
def negate(op: OpCall, x: Edge) -> Tensor:
    op.require_one_type("float32 int32 int64", x)
    return a.negate(x.value)


@rule("ABS")
def absolute(op: OpCall, x: Edge) -> Tensor:
    op.require_one_type("float32 int8 int16 int32", x)
    if x.type == "int32" or not x.record.is_quantized:
        return a.absolute(x.value)
    scale = x.scale / op.result.scale
    return tabulated(x, lambda x: to_result(op, a.absolute(centred(x)), scale))


@rule("RSQRT")
def inverse_root(op: OpCall, x: Edge) -> Tensor:
    op.require_one_type("float32 int8 int16", x)
    if x.type == "float32":
        return a.divide(1, a.sqrt(x.value))
    scale = 1 / (sqrt(x.scale) * op.result.scale)

    def inverse(x: Edge) -> Tensor:
        root = fixed.over_root(1, centred(x), _ROOT_BITS)
        steps = to_result(op, root, scale / 2**_ROOT_BITS)
        return a.where(a.compare("gt", centred(x), 0), steps, a.extremes(steps.dtype)[1])

    return tabulated(x, inverse)
