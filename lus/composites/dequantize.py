"""`dequantize`: the floats that quantized integers stand for."""

from collections.abc import Sequence

from xdsl.dialects.builtin import f32
from xdsl.ir import Attribute, SSAValue

from lus.base.types import element_of, with_element
from lus.builder import Builder
from lus.composites._base import Composite
from lus.composites._scales import map_along, read_scaling
from lus.composites._use import Use
from lus.composites._zero_points import SIGNED


class Dequantize(Composite):
    name = "dequantize"
    attribute_names = ("scale", "zero_point", "axis")

    def infer(self, use: Use) -> Attribute:
        (type,) = use.operands
        if element_of(type) not in SIGNED:
            raise use.error(f"takes integers, not {type}")
        read_scaling(use, type)
        return with_element(type, f32)

    def build(self, b: Builder, use: Use, operands: Sequence[SSAValue]) -> SSAValue:
        scaling = read_scaling(use, use.operands[0])

        def real(b: Builder, x: SSAValue, scale: SSAValue, zero_point: SSAValue) -> SSAValue:
            steps = b.cast(x, f32)
            return b.mul(b.sub(steps, zero_point) if any(scaling.zero_points) else steps, scale)

        return map_along(b, operands[0], scaling.axis, scaling.columns, f32, real)


COMPOSITE = Dequantize()
