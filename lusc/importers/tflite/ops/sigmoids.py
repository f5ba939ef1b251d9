"""The logistic function and the hyperbolic tangent."""

from math import floor

from lusc.arrays import arithmetic as a
from lusc.arrays.computing import composite
from lusc.arrays.quantization import INT8, fixed_point
from lusc.arrays.tensor import Tensor
from lusc.importers.tflite import fixed_point as fixed
from lusc.importers.tflite.quantized import centred, tabulated
from lusc.importers.tflite.registry import Edge, OpCall, rule

_INTEGER_BITS = 4


@rule("LOGISTIC")
def logistic(op: OpCall, x: Edge) -> Tensor:
    op.require_one_type("float32 int8", x)
    if x.type == "float32":
        return composite("sigmoid", [x.value])

    def steps(argument: Tensor) -> Tensor:
        return a.subtract(fixed.halved(fixed.logistic(argument, _INTEGER_BITS), 23), 128)

    return tabulated(x, lambda x: _saturating(x, steps(_argument(x))))


@rule("TANH")
def tanh(op: OpCall, x: Edge) -> Tensor:
    op.require_one_type("float32 int8", x)
    if x.type == "float32":
        return a.tanh(x.value)

    def steps(argument: Tensor) -> Tensor:
        return fixed.halved(fixed.tanh(argument, _INTEGER_BITS), 24)

    return tabulated(x, lambda x: _saturating(x, steps(_argument(x))))


def _gain(x: Edge) -> float:
    return x.scale * 2 ** (31 - _INTEGER_BITS)


def _argument(x: Edge) -> Tensor:
    return fixed.rescale(centred(x), _gain(x))


def _saturating(x: Edge, steps: Tensor) -> Tensor:
    """Narrows a result to `int8`. It is an extreme wherever the argument did not fit in Q4."""
    _, shift = fixed_point(_gain(x))
    radius = floor(fixed.in_q(2**_INTEGER_BITS - 1, _INTEGER_BITS) / 2.0**shift)
    steps = a.where(a.compare("ge", centred(x), radius), 127, steps)
    return fixed.saturate(a.where(a.compare("le", centred(x), -radius), -128, steps), INT8)
