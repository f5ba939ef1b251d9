"""The rules, by family: an op's operands and attributes enter one, and its results leave.

Importing a module enters its rules in the table of `../registry.py`. Start with `binary.py`.
"""

from lusc.importers.tflite.ops import (
    activations,
    binary,
    control,
    conversions,
    convolution,
    gathering,
    generating,
    linear,
    logic,
    pooling,
    rearranging,
    reductions,
    resizing,
    shapes,
    sigmoids,
    softmax,
    unary,
)
from lusc.importers.tflite.registry import RULES

FAMILIES = (
    *(convolution, linear, pooling, reductions, resizing, softmax),
    *(activations, binary, conversions, logic, sigmoids, unary),
    *(gathering, generating, rearranging, shapes, control),
)

__all__ = ["FAMILIES", "RULES"]
