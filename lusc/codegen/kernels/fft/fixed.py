"""`fixed_rfft` of 16-bit samples, with instructions that take both parts of a number at once.

The passes are those of the composite's decomposition. `include/fixed_fft.h` has their C.
"""

from math import pi

import numpy as np
from xdsl.dialects.builtin import i16

from lus.composites._fixed_butterflies import Butterflies
from lusc.codegen import c
from lusc.codegen.ir.values import I16
from lusc.codegen.writing.unit import Unit

_ROUNDING = Butterflies(i16, is_inverse=False)


def forward(
    unit: Unit, length: int, source: c.Expr, destination: c.Expr, scratch: c.Expr
) -> list[c.Statement]:
    """Transforms a power of two of samples, at least 16. `scratch` has room for as many."""
    unit.include("fixed_fft.h")
    points = length // 2

    def table(roots: list[tuple[int, int]]) -> c.Expr:
        return unit.pool.pointer(np.array(roots, I16))

    fours, twos = divmod(points.bit_length() - 1, 2)
    statements: list[c.Statement] = []
    done = 1
    for passes_left in reversed(range(fours + twos)):
        target = scratch if passes_left % 2 else destination
        if done == 1 and twos:
            statements.append(c.Do(c.call("lus_fixed_twos", source, target, points)))
            done = 2
        else:
            left = points // done // 4
            roots = [_ROUNDING.root(k * q * left, points) for k in range(done) for q in (1, 2, 3)]
            call = c.call("lus_fixed_fours", source, target, table(roots), points, done)
            statements.append(c.Do(call))
            done *= 4
        source = target
    roots = [_ROUNDING.phasor(-pi * (k / points + 0.5)) for k in range(1, points // 2 + 1)]
    return [*statements, c.Do(c.call("lus_fixed_untangle", destination, table(roots), points))]
