"""`quantize`: floats as the nearest steps of a scale, with ties to even, as in ONNX."""

from collections.abc import Sequence

from xdsl.dialects.builtin import f32, i8, i16
from xdsl.ir import Attribute, SSAValue

from lus.base.types import element_of, with_element
from lus.builder import Builder
from lus.composites._base import Composite
from lus.composites._scales import map_along, read_scaling
from lus.composites._use import Use
from lus.composites._zero_points import extremes


class Quantize(Composite):
    name = "quantize"
    attribute_names = ("scale", "zero_point", "axis")

    def infer(self, use: Use) -> Attribute:
        (type,) = use.operands
        element = i8 if use.declared is None else element_of(use.declared)
        if element_of(type) != f32 or element not in (i8, i16):
            raise use.error(f"turns f32 into i8 or i16, not {element_of(type)} into {element}")
        read_scaling(use, element)
        return with_element(type, element)

    def build(self, b: Builder, use: Use, operands: Sequence[SSAValue]) -> SSAValue:
        element = element_of(self.infer(use))
        scaling = read_scaling(use, element)

        def step(b: Builder, x: SSAValue, scale: SSAValue, zero_point: SSAValue) -> SSAValue:
            least, greatest = (b.like(float(end), x) for end in extremes(element))
            steps = b.add(b.apply("math.roundeven", b.div(x, scale)), zero_point)
            steps = b.select(b.compare("gt", steps, least), steps, least)  # So too for a NaN.
            return b.cast(b.select(b.compare("lt", steps, greatest), steps, greatest), element)

        return map_along(b, operands[0], scaling.axis, scaling.columns, element, step)


COMPOSITE = Quantize()
