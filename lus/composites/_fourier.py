"""The discrete Fourier transform as its defining sum, in f64. Back ends bring the fast one."""

from collections.abc import Callable, Sequence
from math import tau

from xdsl.dialects.builtin import f32, f64
from xdsl.ir import Attribute, SSAValue

from lus.base.types import c64, c128, shape_of, tensor
from lus.builder import Builder

COMPLEX_OF: dict[Attribute, Attribute] = {f32: c64, f64: c128}
REAL_OF = {complex_: real for real, complex_ in COMPLEX_OF.items()}

Terms = Callable[[Builder, SSAValue, SSAValue, SSAValue, SSAValue], Sequence[SSAValue]]
"""From the element at `j`, `j`, and the cosine and sine of 2πjk/length, a term of each sum."""


def fourier_sums(
    b: Builder, x: SSAValue, length: int, size: int, count: int, terms: Terms
) -> Sequence[SSAValue]:
    """Builds `count` tensors in which `size` sums over `j`, one for each `k`, are the last axis."""
    *batch, _ = shape_of(x.type)
    cosines, sines = _unit_circle(b, length)
    rows = range(len(batch))
    k = len(batch)
    j = len(batch) + 1

    def body(b: Builder, element: SSAValue, *totals: SSAValue) -> Sequence[SSAValue]:
        position = b.loop_index(j)
        turn = b.apply("arith.remui", b.mul(position, b.loop_index(k)), b.index(length))
        addends = terms(b, element, position, b.extract(cosines, [turn]), b.extract(sines, [turn]))
        return [b.add(total, addend) for total, addend in zip(totals, addends, strict=True)]

    zeros = [b.zero(tensor([*batch, size], f64))] * count
    maps = [[*rows, j], *[[*rows, k]] * count]
    return b.generic([x], zeros, maps, ["parallel"] * j + ["reduction"], body)


def _unit_circle(b: Builder, length: int) -> Sequence[SSAValue]:
    """Builds tables of the cosines and sines of `length` equal steps around a circle."""

    def point(b: Builder, *_: SSAValue) -> Sequence[SSAValue]:
        # Going backwards for the second half keeps the angle, and so its error, small.
        step = b.cast(b.loop_index(0), f64)
        whole = b.constant(float(length), f64)
        is_past_half = b.compare("gt", b.add(step, step), whole)
        step = b.select(is_past_half, b.sub(step, whole), step)
        angle = b.mul(b.div(step, whole), b.constant(tau, f64))
        return [b.apply("math.cos", angle), b.apply("math.sin", angle)]

    tables = [b.empty(tensor([length], f64)) for _ in range(2)]
    return b.generic([], tables, [[0], [0]], ["parallel"], point)


def is_real_bin(b: Builder, bin: SSAValue, length: int) -> SSAValue:
    """Tests for the bin of 0 or of half the sample rate, which is its own mirror image."""
    return b.compare("eq", b.apply("arith.remui", b.add(bin, bin), b.index(length)), b.index(0))
