"""Rewrites of a routine, in the order of `optimize`."""

from lusc.codegen.ir.constants import Constants
from lusc.codegen.ir.ops import Routine
from lusc.codegen.passes.biases import absorb_biases
from lusc.codegen.passes.fuse import fuse
from lusc.codegen.passes.multiply_add import form_multiply_adds
from lusc.codegen.passes.prune import prune
from lusc.codegen.passes.widen import widen_factors
from lusc.codegen.targets import Target


def optimize(routine: Routine, target: Target, has_twin: bool) -> None:
    """A cycle and a block of cycles are twins: they must round alike, though their loops differ."""
    prune(routine.body)
    if target.vector_bytes:
        widen_factors(routine.body, lone_sums_too=has_twin)
    fuse(routine.body, Constants(), keeps_sums_apart=has_twin)
    prune(routine.body)
    absorb_biases(routine.body)
    if not has_twin:
        form_multiply_adds(routine.body)
