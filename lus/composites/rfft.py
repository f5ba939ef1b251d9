"""`rfft`: the first n // 2 + 1 bins of the Fourier transform along the last axis, unscaled."""

from collections.abc import Sequence

from xdsl.dialects.builtin import f64
from xdsl.ir import Attribute, SSAValue

from lus.base.types import element_of, tensor
from lus.builder import Builder
from lus.composites._base import Composite
from lus.composites._fourier import COMPLEX_OF, fourier_sums, is_real_bin
from lus.composites._use import Use


class Rfft(Composite):
    name = "rfft"

    def infer(self, use: Use) -> Attribute:
        (type,) = use.operands
        *batch, length = use.shape()
        if element_of(type) not in COMPLEX_OF:
            raise use.error(f"takes a tensor of f32 or f64, not {type}")
        if length == 0:
            raise use.error(f"needs at least one sample along the last axis of {type}")
        return tensor([*batch, length // 2 + 1], COMPLEX_OF[element_of(type)])

    def build(self, b: Builder, use: Use, operands: Sequence[SSAValue]) -> SSAValue:
        *batch, length = use.shape()
        real = element_of(use.operands[0])

        def terms(
            b: Builder, x: SSAValue, _: SSAValue, cos: SSAValue, sin: SSAValue
        ) -> Sequence[SSAValue]:
            x = b.cast(x, f64)
            return [b.mul(x, cos), b.neg(b.mul(x, sin))]

        def bin(b: Builder, re: SSAValue, im: SSAValue) -> SSAValue:
            im = b.select(is_real_bin(b, b.loop_index(len(batch)), length), b.zero(f64), im)
            return b.value("complex.create", [b.cast(re, real), b.cast(im, real)], COMPLEX_OF[real])

        parts = fourier_sums(b, operands[0], length, length // 2 + 1, 2, terms)
        return b.map(parts, COMPLEX_OF[real], bin)


COMPOSITE = Rfft()
