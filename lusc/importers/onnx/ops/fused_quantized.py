"""The ops that ONNX Runtime's quantizer writes, where ONNX has none of its own."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np

from lusc.arrays import arithmetic as a
from lusc.arrays.dtypes import FLOAT
from lusc.arrays.layout import concat, move_axis, reshape
from lusc.arrays.refusals import Unsupported
from lusc.arrays.tensor import Tensor, constant
from lusc.importers.onnx.ops import activations as f
from lusc.importers.onnx.ops.pooling import average_pool, global_average_pool
from lusc.importers.onnx.ops.quantization import (
    dequantize,
    quantize,
    quantize_dynamically,
)
from lusc.importers.onnx.ops.quantized_products import matmul_integer, requantized
from lusc.importers.onnx.ops.recurrent import RecurrenceOptions, lstm_layer
from lusc.importers.onnx.registry import RULES, Flag, Node, rule, rules

_DOMAIN = "com.microsoft."


def _through_floats(function: Callable[..., Tensor], count: int, inputs: Sequence[Any]) -> Tensor:
    """Dequantizes the operands, applies a function, and quantizes its result.

    `inputs` are `count` tensors, each with its scale and zero point, then the result's two.
    """
    operands = [dequantize(*inputs[3 * n : 3 * n + 3]) for n in range(count)]
    scale, zero, *_ = (*inputs[3 * count :], None)
    return quantize(function(*operands), scale, zero or constant(0, inputs[0].dtype))


rules({f"{_DOMAIN}{name}": RULES[name].function for name in ("QuantizeLinear", "DequantizeLinear")})
rules(
    {
        f"{_DOMAIN}QLinearAdd": lambda *inputs: _through_floats(a.add, 2, inputs),
        f"{_DOMAIN}QLinearMul": lambda *inputs: _through_floats(a.multiply, 2, inputs),
        f"{_DOMAIN}QLinearSigmoid": lambda *inputs: _through_floats(f.sigmoid, 1, inputs),
    }
)


@rule(f"{_DOMAIN}QLinearLeakyRelu", shares=f.leaky_relu)
def leaky_relu(*inputs: Tensor, **options: Any) -> Tensor:
    return _through_floats(partial(f.leaky_relu, **options), 1, inputs)


@rule(f"{_DOMAIN}QLinearSoftmax")
def softmax(*inputs: Tensor, node: Node, opset: int, axis: int = -1) -> Tensor:
    return _through_floats(
        partial(f.softmax, node=node._replace(opset=opset), axis=axis), 1, inputs
    )


@rule(f"{_DOMAIN}QLinearAveragePool", shares=average_pool)
def pool(*inputs: Tensor, channels_last: Literal[0] = 0, **options: Any) -> Tensor:
    return _through_floats(partial(average_pool, **options), 1, inputs)


@rule(f"{_DOMAIN}QLinearGlobalAveragePool")
def global_pool(*inputs: Tensor, channels_last: Literal[0] = 0) -> Tensor:
    return _through_floats(global_average_pool, 1, inputs)


@rule(f"{_DOMAIN}QLinearConcat")
def concat_(scale: Tensor, zero: Tensor, *parts: Tensor, axis: int) -> Tensor:
    return _through_floats(lambda *xs: concat(xs, axis), len(parts) // 3, [*parts, scale, zero])


@rule(f"{_DOMAIN}QGemm")
def gemm(*inputs: Any, alpha: float = 1.0, transA: Flag = 0, transB: Flag = 0) -> Tensor:
    x, x_scale, x_zero, y, y_scale, y_zero, bias, scale, zero, *_ = (*inputs, None, None, None)
    x, y = (move_axis(m, 1, 0) if flipped else m for m, flipped in ((x, transA), (y, transB)))
    sums = matmul_integer(x, y, x_zero, y_zero)
    sums = a.add(sums, bias) if bias else sums
    factor = a.scaled(a.multiply(x_scale, y_scale), alpha)
    if scale is None:
        return a.multiply(a.astype(sums, FLOAT), factor)
    return requantized(sums, a.divide(factor, scale), zero or constant(0, np.uint8))


@rule(f"{_DOMAIN}MatMulIntegerToFloat")
def matmul_to_float(*inputs: Any) -> Tensor:
    x, y, x_scale, y_scale, x_zero, y_zero, bias, *_ = (*inputs, None, None, None)
    if x_scale.size > 1:
        raise Unsupported("its first input has more than one scale")
    sums = a.astype(matmul_integer(x, y, x_zero, y_zero), x_scale.dtype)
    result = a.multiply(sums, a.multiply(x_scale, y_scale))
    return a.add(result, bias) if bias else result


@rule(f"{_DOMAIN}DynamicQuantizeMatMul")
def dynamic_matmul(x: Tensor, y: Tensor, y_scale: Tensor, *rest: Tensor | None) -> Tensor:
    steps, scale, zero = quantize_dynamically(x)
    return matmul_to_float(steps, y, scale, y_scale, zero, *rest)


def _coarsened(x: Tensor) -> Tensor:
    return dequantize(*quantize_dynamically(x))


def _gate_weights(steps: Tensor, scale: Tensor, zero: Tensor) -> Tensor:
    """Dequantizes the weights of a recurrent layer's gates, and transposes them back.

    They have a scale for each direction, or for each of its rows.
    """
    scale, zero = (reshape(p, [steps.shape[0], 1, p.size // steps.shape[0]]) for p in (scale, zero))
    centred = a.subtract(a.astype(steps, FLOAT), a.astype(zero, FLOAT))
    return move_axis(a.multiply(centred, scale), 2, 1)


@rule(f"{_DOMAIN}DynamicQuantizeLSTM", shares=RecurrenceOptions)
def dynamic_lstm(*inputs: Any, input_forget: Flag = 0, **options: Any) -> tuple[Tensor, ...]:
    """The whole input is rounded to 8 bits at once, and the fed-back state at every step."""
    x, w, r, bias, lengths, h, c, peepholes, w_scale, w_zero, r_scale, r_zero = inputs
    if lengths and np.any(lengths.known("sequence lengths") != x.shape[0]):
        raise Unsupported("its sequences are shorter than its input")
    w = _gate_weights(w, w_scale, w_zero)
    r = _gate_weights(r, r_scale, r_zero)
    layer = lstm_layer(peepholes, input_forget, _coarsened)
    return layer.run(_coarsened(x), w, r, bias, None, [h, c], RecurrenceOptions(**options))
