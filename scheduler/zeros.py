"""Values that lowering has to make up."""

from xdsl.dialects.builtin import AnyFloat, IntegerType, TensorType, UnrealizedConversionCastOp
from xdsl.ir import Attribute, SSAValue

from lus.base.types import element_of, is_data, shape_of
from lus.builder import Builder
from lus.upstream.checks import REALS


def has_zero(type: Attribute) -> bool:
    """Whether `arith.constant` can give one."""
    element = element_of(type)
    if not isinstance(element, IntegerType | AnyFloat) or is_data(type):
        return is_data(type)
    fits = 0 < element.bitwidth <= 64 and min(shape_of(type), default=0) >= 0
    return fits and (isinstance(type, TensorType) or REALS.holds(type))


def unspecified(builder: Builder, type: Attribute) -> SSAValue:
    """What stands in for an absent value. Nothing reads it."""
    if isinstance(type, TensorType) and min(shape_of(type), default=0) >= 0:
        return builder.empty(type)
    if has_zero(type):
        return builder.zero(type)
    cast = UnrealizedConversionCastOp.get([], [type])
    builder.block.add_op(cast)
    return cast.results[0]
