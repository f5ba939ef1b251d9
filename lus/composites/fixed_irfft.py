"""`fixed_irfft`: n integers from the first n / 2 + 1 bins of their Fourier transform."""

from collections.abc import Sequence
from math import prod

from xdsl.ir import Attribute, SSAValue

from lus.base.types import tensor
from lus.builder import Builder
from lus.composites._base import Composite
from lus.composites._fixed_butterflies import Butterflies, FixedComplex, Points
from lus.composites._fixed_fourier import FixedFourier, fraction_element, require_length
from lus.composites._use import Use


class FixedIrfft(Composite):
    name = "fixed_irfft"

    def infer(self, use: Use) -> Attribute:
        shape = use.shape()
        if len(shape) < 2 or shape[-1] != 2:
            raise use.error(f"takes bins of two parts each, not {use.operands[0]}")
        length = 2 * (shape[-2] - 1)
        require_length(use, length)
        return tensor([*shape[:-2], length], fraction_element(use))

    def build(self, b: Builder, use: Use, operands: Sequence[SSAValue]) -> SSAValue:
        """Tangles the bins into the transform of the pairs of samples, and then inverts that."""
        *batch, count, _ = use.shape()
        if 0 in batch:
            return b.empty(self.infer(use))
        half = count - 1
        how = Butterflies(fraction_element(use), is_inverse=True)
        fourier = FixedFourier(b, how, prod(batch), half)

        def outer_bins(first: FixedComplex, last: FixedComplex) -> Points:
            z = FixedComplex(first.re + last.re, first.re - last.re)
            return [how.divided(how.wrapped(z), 2)]

        def inner_bins(low: FixedComplex, high: FixedComplex, root: FixedComplex) -> Points:
            low = how.divided(low, 2)
            high = how.divided(how.wrapped(high.conjugate()), 2)
            evens = low + high
            odds = how.product(low - high, root)
            return evens + odds, (evens - odds).conjugate()

        bins = b.reshape(operands[0], [prod(batch), count, 2])
        first = fourier.entries(bins, [0, half], 1, outer_bins)
        tangled = fourier.put(first, fourier.empty(half), [0, 0])
        tangled = fourier.mirrored(bins, tangled, inner_bins)
        return b.reshape(fourier.transform(tangled), [*batch, 2 * half])


COMPOSITE = FixedIrfft()
