"""The rules, by family: an op's operands and attributes enter one, and its results leave.

Importing a module enters its rules in the table of `../registry.py`. Start with `elementwise.py`.
"""

from lusc.importers.onnx.ops import (
    activations,
    control,
    convolution,
    draws,
    elementwise,
    fused,
    fused_quantized,
    gathering,
    linear,
    normalization,
    pooling,
    quantization,
    quantized_products,
    recurrent,
    reductions,
    resizing,
    sequences,
    shapes,
    signal,
)
from lusc.importers.onnx.registry import RULES

FAMILIES = (
    *(elementwise, activations, shapes, gathering, reductions, linear, convolution, pooling),
    *(normalization, recurrent, signal, quantization, resizing, control, sequences),
    *(quantized_products, fused, fused_quantized, draws),
)

EXPANDED = frozenset(
    {
        *("Attention", "CausalConvWithState", "RotaryEmbedding", "GeGLU", "SwiGLU", "Swish"),
        *("BlackmanWindow", "HammingWindow", "HannWindow", "CenterCropPad"),
        *("GroupedMatMul", "LinearAttention", "LogCumSumExp"),
    }
)
"""The ops that have no rule, since ONNX's own definition in simpler ops serves as well."""

__all__ = ["EXPANDED", "FAMILIES", "RULES"]
