"""The rules, by family: an op's operands and attributes enter one, and its results leave.

Importing a module enters its rules in the table of `../registry.py`. Start with `binary.py`.
"""

from lusc.importers.tflite.ops import (
    activations,
    binary,
    buffers,
    control,
    conversions,
    convolution,
    filter_banks,
    gathering,
    generating,
    linear,
    logic,
    lstm,
    pooling,
    rearranging,
    reductions,
    resizing,
    shapes,
    sigmoids,
    softmax,
    spectra,
    svdf,
    unary,
)
from lusc.importers.tflite.registry import RULES

FAMILIES = (
    *(convolution, linear, pooling, reductions, resizing, softmax),
    *(activations, binary, conversions, logic, sigmoids, unary),
    *(gathering, generating, rearranging, shapes, control),
    *(buffers, filter_banks, lstm, spectra, svdf),
)

__all__ = ["FAMILIES", "RULES"]
