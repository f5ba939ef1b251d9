"""Values that lowering has to make up."""

from xdsl.dialects.builtin import AnyFloat, IntegerType, TensorType, UnrealizedConversionCastOp
from xdsl.ir import Attribute, SSAValue

from lus.builder import Builder
from lus.types import element_of, is_data, shape_of


def has_zero(type: Attribute) -> bool:
    is_number = isinstance(element_of(type), IntegerType | AnyFloat)
    return is_data(type) or (is_number and min(shape_of(type), default=0) >= 0)


def unspecified(builder: Builder, type: Attribute) -> SSAValue:
    """What stands in for an absent value. Nothing reads it."""
    if isinstance(type, TensorType) and min(shape_of(type), default=0) >= 0:
        return builder.empty(type)
    if has_zero(type):
        return builder.zero(type)
    cast = UnrealizedConversionCastOp.get([], [type])
    builder.block.add_op(cast)
    return cast.results[0]
