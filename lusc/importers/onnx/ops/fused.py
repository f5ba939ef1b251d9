"""The ops that ONNX Runtime's optimizer leaves in the models that it saves."""

from collections.abc import Sequence
from typing import Any, Literal

from lusc.arrays import arithmetic as a
from lusc.arrays.algebra import matmul
from lusc.arrays.layout import move_axis
from lusc.arrays.tensor import Tensor
from lusc.importers.onnx.ops import activations as f
from lusc.importers.onnx.ops.convolution import conv, conv_options
from lusc.importers.onnx.ops.linear import gemm
from lusc.importers.onnx.ops.normalization import layer_normalization
from lusc.importers.onnx.registry import Flag, rule

Activation = Literal["", "Relu", "Tanh", "Sigmoid", "LeakyRelu", "HardSigmoid", "Clip"]

_ACTIVATIONS: dict[Activation, a.Function] = {
    "": lambda x: x,
    "Relu": f.relu,
    "Tanh": a.tanh,
    "Sigmoid": f.sigmoid,
    "LeakyRelu": lambda x, alpha: f.leaky_relu(x, alpha=alpha),
    "HardSigmoid": lambda x, alpha, beta: f.hard_sigmoid(x, alpha=alpha, beta=beta),
    "Clip": a.clamp,
}


@rule("com.microsoft.FusedConv", widens=True, shares=conv_options)
def fused_conv(
    x: Tensor,
    kernel: Tensor,
    bias: Tensor | None = None,
    residual: Tensor | None = None,
    *,
    activation: Activation = "",
    activation_params: Sequence[float] = (),
    **geometry: Any,
) -> Tensor:
    y = conv(x, kernel, bias, **geometry)
    y = a.add(y, residual) if residual else y
    return _ACTIVATIONS[activation](y, *activation_params)


@rule("com.microsoft.FusedGemm", widens=True, shares=gemm)
def fused_gemm(
    *inputs: Tensor,
    activation: Activation,
    activation_alpha: float | None = None,
    activation_beta: float | None = None,
    **options: Any,
) -> Tensor:
    settings = (value for value in (activation_alpha, activation_beta) if value is not None)
    return _ACTIVATIONS[activation](gemm(*inputs, **options), *settings)


@rule("com.microsoft.FusedMatMul", widens=True)
def fused_matmul(
    x: Tensor,
    y: Tensor,
    *,
    alpha: float = 1.0,
    transA: Flag = 0,
    transB: Flag = 0,
    transBatchA: Literal[0] = 0,
    transBatchB: Literal[0] = 0,
) -> Tensor:
    x = move_axis(x, -1, -2) if transA and x.rank > 1 else x
    return a.scaled(matmul(x, y, transposed=bool(transB)), alpha)


@rule("com.microsoft.Gelu", "com.microsoft.BiasGelu", widens=True)
def bias_gelu(x: Tensor, bias: Tensor | None = None) -> Tensor:
    return f.gelu(a.add(x, bias) if bias else x)


@rule("com.microsoft.FastGelu", widens=True)
def fast_gelu(x: Tensor, bias: Tensor | None = None) -> Tensor:
    return f.gelu(a.add(x, bias) if bias else x, approximate="tanh")


@rule("com.microsoft.QuickGelu", widens=True)
def quick_gelu(x: Tensor, *, alpha: float = 1.702) -> Tensor:
    return a.multiply(x, f.sigmoid(a.scaled(x, alpha)))


@rule("com.microsoft.SkipLayerNormalization", widens=True)
def skip_layer_normalization(
    x: Tensor,
    skip: Tensor,
    scale: Tensor,
    shift: Tensor | None = None,
    bias: Tensor | None = None,
    *,
    epsilon: float = 1e-12,
) -> tuple[Tensor | None, ...]:
    joined = a.add(a.add(x, skip), bias) if bias else a.add(x, skip)
    return layer_normalization(joined, scale, shift, epsilon=epsilon)[0], None, None, joined
