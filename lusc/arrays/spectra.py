"""Fourier transforms of real signals, in terms of real tensors."""

import numpy as np

from lusc.arrays.arithmetic import by_kind
from lusc.arrays.computing import composite
from lusc.arrays.tensor import Tensor

Parts = tuple[Tensor, Tensor]
"""The real and the imaginary one."""


def real_transform(x: Tensor) -> Parts:
    """Returns the one-sided spectrum along the last axis."""
    spectrum = composite("rfft", [x], np.result_type(x.dtype, np.complex64))
    real, imaginary = (by_kind(x.dtype, c=f"complex.{part}")(spectrum) for part in ("re", "im"))
    return real, imaginary
