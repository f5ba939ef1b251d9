"""The rules, by family: an op's operands and attributes enter one, and its results leave.

Importing a module enters its rules in the table of `../registry.py`. Start with `binary.py`.
"""

from lusc.importers.tflite.ops import (
    binary,
    control,
    conversions,
    convolution,
    linear,
    pooling,
    shapes,
    sigmoids,
    softmax,
)
from lusc.importers.tflite.registry import RULES

FAMILIES = (binary, control, conversions, convolution, linear, pooling, shapes, sigmoids, softmax)

__all__ = ["FAMILIES", "RULES"]
