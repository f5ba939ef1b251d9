"""`fixed_rfft`: the first n / 2 + 1 bins of the Fourier transform of n integers, divided by n."""

from collections.abc import Sequence
from math import prod

from xdsl.ir import Attribute, SSAValue

from lus.base.types import tensor
from lus.builder import Builder
from lus.composites._base import Composite
from lus.composites._fixed_butterflies import Butterflies, FixedComplex, Points
from lus.composites._fixed_fourier import FixedFourier, fraction_element, require_length
from lus.composites._use import Use


class FixedRfft(Composite):
    name = "fixed_rfft"

    def infer(self, use: Use) -> Attribute:
        *batch, length = use.shape()
        require_length(use, length)
        return tensor([*batch, length // 2 + 1, 2], fraction_element(use))

    def build(self, b: Builder, use: Use, operands: Sequence[SSAValue]) -> SSAValue:
        """Takes pairs of samples for complex numbers, and then untangles their transform."""
        *batch, length = use.shape()
        if 0 in batch:
            return b.empty(self.infer(use))
        half = length // 2
        how = Butterflies(fraction_element(use), is_inverse=False)
        fourier = FixedFourier(b, how, prod(batch), half)

        def outer_bins(z: FixedComplex) -> Points:
            z = how.divided(z, 2)
            zero = z.re.like(0)
            return FixedComplex(z.re + z.im, zero), FixedComplex(z.re - z.im, zero)

        def inner_bins(low: FixedComplex, high: FixedComplex, root: FixedComplex) -> Points:
            low = how.divided(low, 2)
            high = how.divided(how.wrapped(high.conjugate()), 2)
            evens = low + high
            odds = how.wrapped(how.product(low - high, root))
            doubled = evens + odds, FixedComplex(evens.re - odds.re, odds.im - evens.im)
            return [z.each(lambda part: part >> 1) for z in doubled]

        tangled = fourier.transform(b.reshape(operands[0], [prod(batch), half, 2]))
        ends = fourier.entries(tangled, [0], 2, outer_bins)
        bins = fourier.put(ends[:2], fourier.empty(half + 1), [0, 0])
        bins = fourier.put(ends[2:], bins, [0, half])
        return b.reshape(fourier.mirrored(tangled, bins, inner_bins), [*batch, half + 1, 2])


COMPOSITE = FixedRfft()
