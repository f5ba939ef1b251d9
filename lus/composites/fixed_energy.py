"""`fixed_energy`: the squared magnitude of each 16-bit bin, as an unsigned `i32`."""

from collections.abc import Sequence

from xdsl.dialects.builtin import i16, i32
from xdsl.ir import Attribute, SSAValue

from lus.base.types import tensor
from lus.builder import Builder
from lus.composites._base import Composite
from lus.composites._use import Use
from lus.composites._words import FixedWord, each, require_elements


class FixedEnergy(Composite):
    name = "fixed_energy"

    def infer(self, use: Use) -> Attribute:
        require_elements(use, i16)
        *bins, parts = use.shape()
        if parts != 2:
            raise use.error(f"needs a last axis of 2, for real and imaginary parts, not {parts}")
        return tensor(bins, i32)

    def build(self, b: Builder, use: Use, operands: Sequence[SSAValue]) -> SSAValue:
        *bins, _ = use.shape()
        origin = [0] * len(bins)
        parts = [b.slice(operands[0], [*origin, n], [*bins, 1], shape=bins) for n in range(2)]
        return each(b, parts, i32, lambda re, im: _square(re) + _square(im))


def _square(x: FixedWord) -> FixedWord:
    wide = x.to(i32)
    return wide * wide


COMPOSITE = FixedEnergy()
