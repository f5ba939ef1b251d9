"""Fourier transforms of real signals, in terms of real tensors, and sums of their bins."""

import numpy as np

from lus.arrays import Array
from lusc.arrays.arithmetic import by_kind
from lusc.arrays.computing import composite
from lusc.arrays.dtypes import DType
from lusc.arrays.tensor import Tensor, constant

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


def filter_bank(bins: Tensor, table: Array, dtype: DType) -> Tensor:
    """Weighs bins by each row of a table. The zeros at the ends of a row are not kept."""
    runs = [np.trim_zeros(row) for row in table]
    index_type = np.dtype(np.int16 if bins.size < 2**15 else np.int32)
    operands = [
        bins,
        constant(np.concatenate(runs), name="weights"),
        constant(np.argmax(table != 0, axis=1), index_type, "starts"),
        constant([run.size for run in runs], index_type, "widths"),
    ]
    return composite("filter_bank", operands, dtype)
