"""What rules share. A rule is `rule(builder, site, *operands) -> results`.

Operands of rank 0 are scalars. A result of rank 0 may be a scalar or a tensor.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

from xdsl.dialects.builtin import ComplexType
from xdsl.ir import Attribute, Operation, SSAValue

from lus.arrays import Array, to_array
from lus.base.types import element_of, is_tensor, shape_of, tensor
from lus.builder import Builder, Values
from lus.composites import to_attributes
from lus.ops import CompositeOp
from lusc.importers.stablehlo.source import HloOp, HloValue
from lusc.importers.stablehlo.types import our_type

Rule = Callable[..., SSAValue | Values]
Region = Callable[..., Values]
"""Writes out a region of the op, given a builder and the region's arguments."""


@dataclass(frozen=True)
class Site:
    """The op being translated."""

    op: HloOp
    regions: Sequence[Region]
    translated: Callable[[HloValue], SSAValue]
    """For a value that is defined before the op."""

    def __getitem__(self, attribute: str) -> Any:
        return self.op[attribute]

    def get(self, attribute: str, default: Any = None) -> Any:
        return self.op.attributes.get(attribute, default)

    @property
    def types(self) -> list[Attribute]:
        return [our_type(result.type) for result in self.op.results]

    @property
    def type(self) -> Attribute:
        return our_type(self.op.type)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.op.type.shape

    def is_unsigned(self, operand: int = 0) -> bool:
        return self.op.operands[operand].type.is_unsigned


def known(x: SSAValue) -> Array | None:
    """The value of a constant."""
    op = x.owner
    if isinstance(op, Operation) and op.name in ("arith.constant", "complex.constant"):
        return to_array(op.properties["value"])
    return None


def is_complex(x: SSAValue) -> bool:
    return isinstance(element_of(x.type), ComplexType)


def parts_of(b: Builder, x: SSAValue) -> tuple[SSAValue, SSAValue]:
    """The real and the imaginary part of any number."""
    element = element_of(x.type)
    if not isinstance(element, ComplexType):
        return x, b.like(0, x)
    real = element.element_type
    return b.apply("complex.re", x, element=real), b.apply("complex.im", x, element=real)


def make_complex(b: Builder, real: SSAValue, imaginary: SSAValue) -> SSAValue:
    part: Any = element_of(real.type)
    return b.apply("complex.create", real, imaginary, element=ComplexType(part))


def conjugate(b: Builder, x: SSAValue) -> SSAValue:
    return b.apply("complex.conj", x) if is_complex(x) else x


def all_of(b: Builder, *conditions: SSAValue) -> SSAValue:
    return reduce(lambda x, y: b.apply("arith.andi", x, y), conditions)


def any_of(b: Builder, *conditions: SSAValue) -> SSAValue:
    return reduce(lambda x, y: b.apply("arith.ori", x, y), conditions)


def filled(b: Builder, x: SSAValue, shape: Sequence[int]) -> SSAValue:
    """A tensor of one scalar."""
    array = known(x)
    return b.splat(x, shape) if array is None else b.constant(array, tensor(shape, x.type))


def boxed(b: Builder, x: SSAValue) -> SSAValue:
    """A tensor, for the ops that take no scalar."""
    return x if is_tensor(x.type) else filled(b, x, ())


def spread(b: Builder, x: SSAValue, like: SSAValue) -> SSAValue:
    """An operand that StableHLO lets be a scalar, in the shape of the others."""
    return (
        filled(b, x, shape_of(like.type)) if is_tensor(like.type) and not is_tensor(x.type) else x
    )


def composite(
    b: Builder, name: str, operands: Values, type: Attribute, **attributes: Any
) -> SSAValue:
    """A built-in one. An attribute that is `None` is left out."""
    op = CompositeOp(name, operands, [type], to_attributes(**attributes))
    b.block.add_op(op)
    return op.results[0]
