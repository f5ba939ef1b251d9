"""Tuned C for the few problems that take most of the time: an op enters, and its statements leave.

Read `lusc/codegen/kernel_api.py` first. A family of contraction kernels is a folder here, and a row
of `FAMILIES`. It reads the target's table and names no target.
"""

from lusc.codegen.kernel_api import Family
from lusc.codegen.kernels import dots, fir, fpu, halves, helium, integer, sparse, tiled

FAMILIES: tuple[Family, ...] = tuple(
    each.kernel_for for each in (sparse, fir, fpu, halves, dots, helium, integer, tiled)
)
"""The most specialized first. What all decline becomes plain loops."""
