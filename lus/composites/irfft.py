"""`irfft`: the inverse of `rfft`. The result type says whether the length is even or odd."""

from collections.abc import Sequence

from xdsl.dialects.builtin import f64
from xdsl.ir import Attribute, SSAValue

from lus.base.types import element_of, shape_of, tensor
from lus.builder import Builder
from lus.composites._base import Composite
from lus.composites._fourier import REAL_OF, fourier_sums, is_real_bin
from lus.composites._use import Use


class Irfft(Composite):
    name = "irfft"

    def infer(self, use: Use) -> Attribute:
        (type,) = use.operands
        *batch, _ = use.shape()
        if element_of(type) not in REAL_OF:
            raise use.error(f"takes a tensor of complex numbers, not {type}")
        return tensor([*batch, _length(use)], REAL_OF[element_of(type)])

    def build(self, b: Builder, use: Use, operands: Sequence[SSAValue]) -> SSAValue:
        length = _length(use)
        real = REAL_OF[element_of(use.operands[0])]

        def terms(
            b: Builder, z: SSAValue, bin: SSAValue, cos: SSAValue, sin: SSAValue
        ) -> Sequence[SSAValue]:
            re, im = (b.cast(b.value(f"complex.{part}", [z], real), f64) for part in ("re", "im"))
            even = b.mul(re, cos)
            term = b.sub(even, b.mul(im, sin))
            # Every other bin stands for its mirror image too.
            return [b.select(is_real_bin(b, bin, length), even, b.add(term, term))]

        (total,) = fourier_sums(b, operands[0], length, length, 1, terms)
        return b.cast(b.div(total, b.like(float(length), total)), real)


def _length(use: Use) -> int:
    bins = use.shape()[-1]
    declared = () if use.declared is None else shape_of(use.declared)
    length = declared[-1] if declared else max(2 * bins - 2, 1)
    if length == 0:
        raise use.error("must give at least one sample along the last axis")
    if length // 2 + 1 != bins:
        message = f"needs {length // 2 + 1} bins to give {length} samples, but is given {bins}"
        raise use.error(message, "n samples have n // 2 + 1 bins")
    return length


COMPOSITE = Irfft()
