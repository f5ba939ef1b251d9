"""The rules, by family. Importing a module enters its rules in the table."""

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
