"""`filter_bank`: a weighted sum of a run of bins for each channel. Only the runs are stored."""

from collections.abc import Sequence

from xdsl.dialects.builtin import f32, f64, i16, i32, i64
from xdsl.ir import Attribute, SSAValue

from lus.base.types import element_of, index, tensor
from lus.builder import Builder, Values
from lus.composites._base import Composite
from lus.composites._use import Use

_SUMS: dict[tuple[Attribute, Attribute], Attribute] = {
    (i32, i16): i64,
    (f32, f32): f32,
    (f64, f64): f64,
}
"""By the elements of the bins and of the weights."""


class FilterBank(Composite):
    name = "filter_bank"
    operand_names = ("input", "weights", "starts", "widths")

    def infer(self, use: Use) -> Attribute:
        bins, weights, starts, widths = use.operands
        if any(len(use.shape(operand)) != 1 for operand in range(4)):
            raise use.error(f"takes vectors, not ({', '.join(map(str, use.operands))})")
        if starts != widths or element_of(starts) not in (i16, i32):
            wanted = "`starts` and `widths` of one type, with i16 or i32"
            raise use.error(f"needs {wanted}, not {starts} and {widths}")
        elements = element_of(bins), element_of(weights)
        if elements not in _SUMS:
            help = "it weighs i32 by i16, f32 by f32, and f64 by f64"
            raise use.error(f"cannot weigh {bins} by {weights}", help)
        return tensor(use.shape(2), _SUMS[elements])

    def build(self, b: Builder, use: Use, operands: Sequence[SSAValue]) -> SSAValue:
        bins, weights, starts, widths = operands
        type = self.infer(use)
        element = element_of(type)

        # Positions are counted in 32 bits, since an `index` has 64 even on a microcontroller.
        def channel(b: Builder, number: SSAValue, sums: SSAValue, first: SSAValue) -> Values:
            start, width = (b.cast(b.extract(table, [number]), i32) for table in (starts, widths))
            end = b.add(first, width)
            lead = b.sub(start, first)

            def add_bin(b: Builder, position: SSAValue, total: SSAValue) -> SSAValue:
                energy = _entry(b, bins, b.add(position, lead))
                weight = b.cast(_entry(b, weights, position), element)
                return b.add(total, b.mul(b.cast(energy, element, signed=False), weight))

            (total,) = b.for_(first, end, b.constant(1, i32), [b.zero(element)], add_bin)
            return b.insert(total, sums, [number]), end

        if not use.shape(2)[0]:
            return b.empty(type)
        return b.for_(0, use.shape(2)[0], 1, [b.empty(type), b.zero(i32)], channel)[0]


def _entry(b: Builder, vector: SSAValue, position: SSAValue) -> SSAValue:
    """Reads at an `i32`. Taken as unsigned, it is checked by one comparison of 32 bits."""
    return b.extract(vector, [b.cast(position, index, signed=False)])


COMPOSITE = FilterBank()
