"""Activation functions. Recurrent cells use them too."""

from math import pi, prod, sqrt
from typing import Literal

from lusc.arrays import arithmetic as a
from lusc.arrays.algebra import position_of, reduce, total
from lusc.arrays.computing import composite
from lusc.arrays.layout import axis_of, reshape
from lusc.arrays.refusals import require
from lusc.arrays.tensor import Tensor
from lusc.importers.onnx.registry import Node, rule

_expm1 = a.real("expm1")


@rule("Relu")
def relu(x: Tensor) -> Tensor:
    return a.maximum(x, 0)


@rule("Sigmoid")
def sigmoid(x: Tensor) -> Tensor:
    return composite("sigmoid", [x])


def _if_negative(x: Tensor, instead: Tensor) -> Tensor:
    return a.where(a.compare("lt", x, 0), instead, x)


@rule("LeakyRelu", widens=True)
def leaky_relu(x: Tensor, *, alpha: float = 0.01) -> Tensor:
    return _if_negative(x, a.multiply(x, alpha))


@rule("PRelu")
def prelu(x: Tensor, slope: Tensor) -> Tensor:
    require(a.common_shape(x.shape, slope.shape) == x.shape, "the slope is larger than the input")
    return _if_negative(x, a.multiply(x, slope))


@rule("ThresholdedRelu", widens=True)
def thresholded_relu(x: Tensor, *, alpha: float = 1.0) -> Tensor:
    return a.where(a.compare("gt", x, alpha), x, 0)


@rule("Elu", widens=True)
def elu(x: Tensor, *, alpha: float = 1.0) -> Tensor:
    return _if_negative(x, a.scaled(_expm1(x), alpha))


@rule("Selu", widens=True)
def selu(
    x: Tensor, *, alpha: float = 1.6732632423543772, gamma: float = 1.0507009873554805
) -> Tensor:
    return a.scaled(elu(x, alpha=alpha), gamma)


@rule("Celu", widens=True)
def celu(x: Tensor, *, alpha: float = 1.0) -> Tensor:
    return _if_negative(x, a.scaled(_expm1(a.divide(x, alpha)), alpha))


@rule("HardSigmoid", widens=True)
def hard_sigmoid(x: Tensor, *, alpha: float = 0.2, beta: float = 0.5) -> Tensor:
    return a.clamp(a.add(a.multiply(x, alpha), beta), 0, 1)


@rule("HardSwish", widens=True)
def hard_swish(x: Tensor) -> Tensor:
    return a.multiply(x, hard_sigmoid(x, alpha=1 / 6))


@rule("Softplus", widens=True)
def softplus(x: Tensor) -> Tensor:
    return a.add(relu(x), a.real("log1p")(a.exp(a.negate(a.absolute(x)))))


@rule("Softsign", widens=True)
def softsign(x: Tensor) -> Tensor:
    return a.divide(x, a.add(a.absolute(x), 1))


@rule("Mish", widens=True)
def mish(x: Tensor) -> Tensor:
    return a.multiply(x, a.tanh(softplus(x)))


@rule("Gelu", widens=True)
def gelu(x: Tensor, *, approximate: Literal["none", "tanh"] = "none") -> Tensor:
    if approximate == "tanh":
        cubic = a.multiply(x, a.add(a.multiply(a.square(x), 0.044715), 1))
        step = a.tanh(a.multiply(cubic, sqrt(2 / pi)))
    else:
        step = a.real("erf")(a.multiply(x, sqrt(0.5)))
    return a.multiply(a.multiply(x, 0.5), a.add(step, 1))


@rule("Shrink", widens=True)
def shrink(x: Tensor, *, bias: float = 0.0, lambd: float = 0.5) -> Tensor:
    real = x if x.kind == "f" else a.astype(x, "float64")
    upper = a.where(a.compare("gt", real, lambd), a.subtract(real, bias), 0)
    return a.astype(a.where(a.compare("lt", real, -lambd), a.add(real, bias), upper), x.dtype)


def _lanes(x: Tensor, axis: int | None, node: Node) -> tuple[Tensor, int]:
    """Gives the tensor and the one axis to work along.

    Before opset 13, `axis` and all those after it count as one.
    """
    if node.opset >= 13:
        return x, axis_of(-1 if axis is None else axis, x.rank)
    axis = axis_of(1 if axis is None else axis, x.rank)
    return reshape(x, [*x.shape[:axis], prod(x.shape[axis:])]), axis


@rule("Softmax")
def softmax(x: Tensor, *, node: Node, axis: int | None = None) -> Tensor:
    lanes, axis = _lanes(x, axis, node)
    return reshape(composite("softmax", [lanes], axis=axis), x.shape)


@rule("LogSoftmax", widens=True)
def log_softmax(x: Tensor, *, node: Node, axis: int | None = None) -> Tensor:
    lanes, axis = _lanes(x, axis, node)
    shifted = a.subtract(lanes, reduce("max", lanes, [axis]))
    # The peak's own 1 is kept out of the sum, where it would swallow the small terms.
    is_peak = a.compare("eq", shifted, 0)
    ties = a.subtract(total(a.astype(is_peak, x.dtype), [axis]), 1)
    others = a.add(total(a.where(is_peak, 0, a.exp(shifted)), [axis]), ties)
    return reshape(a.subtract(shifted, a.real("log1p")(others)), x.shape)


@rule("Hardmax")
def hardmax(x: Tensor, *, node: Node, axis: int | None = None) -> Tensor:
    lanes, axis = _lanes(x, axis, node)
    is_first = a.compare("eq", a.iota(lanes.shape, axis), position_of("max", lanes, axis))
    return reshape(a.astype(is_first, x.dtype), x.shape)
