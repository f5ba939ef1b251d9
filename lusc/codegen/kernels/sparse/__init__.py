"""The kernel for a contraction with a static factor that is mostly zeros, on every target.

`table` reads the contraction as rows of weights, `layouts` stores what is not zero and weighs that
against a dense kernel, `code` writes the C, and `non_finite` keeps the NaN of zero times infinity.
"""

from functools import partial
from math import prod

from lusc.codegen.ir.contraction import Contraction
from lusc.codegen.kernel_api import Kernel
from lusc.codegen.kernels.sparse.code import write
from lusc.codegen.kernels.sparse.layouts import layout_for
from lusc.codegen.kernels.sparse.table import table_of
from lusc.codegen.targets import Target

__all__ = ["kernel_for"]


def kernel_for(op: Contraction, target: Target) -> Kernel | None:
    """Declines padding, and a table that a dense kernel would be quicker with."""
    table = table_of(op)
    layout = table and layout_for(table, target)
    if not (table and layout):
        return None
    return Kernel(
        name="sparse bands" if layout.is_banded else "sparse entries",
        constants=(layout.weights, layout.places, layout.counts),
        products=layout.weights.size * prod(op.sizes[loop] for loop in table.batch),
        write=partial(write, table, layout),
    )
