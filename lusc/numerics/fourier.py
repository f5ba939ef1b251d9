"""Short cuts for `rfft` and `irfft`, whose decompositions take quadratic time."""

import numpy as np
from xdsl.ir import Operation

from lus.arrays import dtype_of
from lus.types import shape_of
from lusc.numerics.program import Kernel

NAMES = ("rfft", "irfft")


def prepare(name: str, op: Operation) -> Kernel:
    type = op.results[0].type
    dtype, length = dtype_of(type), shape_of(type)[-1]
    if name == "rfft":
        return lambda x: np.fft.rfft(x.astype(float)).astype(dtype)
    return lambda z: np.fft.irfft(z.astype(complex), length).astype(dtype)
