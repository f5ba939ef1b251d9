"""Rewrites of a routine, in the order of `optimize`."""

from lusc.codegen.ir.constants import Constants
from lusc.codegen.ir.ops import Routine
from lusc.codegen.passes.biases import absorb_biases
from lusc.codegen.passes.fuse import fuse
from lusc.codegen.passes.multiply_add import form_multiply_adds
from lusc.codegen.passes.prune import prune
from lusc.codegen.passes.widen import widen_factors
from lusc.codegen.targets import Target


def optimize(routine: Routine, target: Target) -> None:
    prune(routine.body)
    if target.vector_bytes:
        widen_factors(routine.body)
    fuse(routine.body, Constants())
    prune(routine.body)
    absorb_biases(routine.body)
    form_multiply_adds(routine.body)
