"""Short cuts for `rfft` and `irfft`, whose decompositions take quadratic time."""

import numpy as np
from xdsl.ir import Operation

from lus import composites
from lus.arrays import dtype_of
from lus.base.types import shape_of
from lus.diagnostics import Error
from lusc.numerics.execution import Kernel


def fits(name: str, op: Operation) -> bool:
    """Tells whether an op is the built-in transform of this name.

    A composite of the user's own may have one of our names, and other types.
    """
    if name not in ("rfft", "irfft") or (composite := composites.builtin(name)) is None:
        return False
    try:
        composite.verify(op.operand_types, op.result_types, {})
    except Error:
        return False
    return True


def prepare(name: str, op: Operation) -> Kernel:
    type = op.results[0].type
    dtype = dtype_of(type)
    length = shape_of(type)[-1]
    if name == "rfft":
        return lambda x: np.fft.rfft(x.astype(float)).astype(dtype)
    return lambda z: np.fft.irfft(z.astype(complex), length).astype(dtype)
