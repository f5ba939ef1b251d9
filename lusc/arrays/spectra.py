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


def inverse_real_transform(spectrum: Parts, length: int) -> Tensor:
    """Returns the `length` samples that have a one-sided spectrum along the last axis."""
    real, imaginary = spectrum
    bins = by_kind(np.result_type(real.dtype, np.complex64), f="complex.create")(real, imaginary)
    return composite("irfft", [bins], real.dtype, [*real.shape[:-1], length])
