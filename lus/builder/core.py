"""Placing ops, and constants."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from xdsl.dialects.builtin import (
    ComplexType,
    LocationAttr,
)
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from lus.base.types import index
from lus.upstream.classes import op_class
from lus.upstream.elements import number_attr

Values = Sequence[SSAValue]
Body = Callable[..., SSAValue | Values]
Properties = Mapping[str, Attribute]


class Core(ABC):
    """Appends ops to `block`, or puts them before one of its ops. All get `location`."""

    def __init__(
        self, block: Block, location: LocationAttr | None = None, before: Operation | None = None
    ) -> None:
        self.block = block
        self.location = location
        self.before = before

    def op(
        self,
        name: str,
        operands: Values = (),
        result_types: Sequence[Attribute] = (),
        properties: Properties | None = None,
        regions: Sequence[Region] = (),
        attributes: Properties | None = None,
    ) -> Operation:
        """Builds any upstream op from its generic form. Nothing is verified."""
        op = op_class(name).create(
            operands=operands,
            result_types=result_types,
            properties=properties or {},
            attributes=attributes or {},
            regions=regions,
            location=self.location,
        )
        self.place(op)
        return op

    def place(self, op: Operation) -> None:
        """Puts an op that is already built where the next one goes."""
        if self.before is None:
            self.block.add_op(op)
        else:
            self.block.insert_op_before(op, self.before)

    def value(
        self, name: str, operands: Values, type: Attribute, **properties: Attribute
    ) -> SSAValue:
        """Builds an op that has one result, and returns that."""
        return self.op(name, operands, [type], properties).results[0]

    @abstractmethod
    def region(
        self, argument_types: Sequence[Attribute], body: Body, terminator: str
    ) -> Region: ...

    def constant(self, value: Any, type: Attribute) -> SSAValue:
        """Builds a constant from an array, an attribute or a number, which fills a tensor."""
        if isinstance(value, int | float | complex):
            value = number_attr(value, type)
        elif not isinstance(value, Attribute):
            from lus.arrays import to_attr  # Slow to import, and numbers do without.

            value = to_attr(value, type)
        name = "complex.constant" if isinstance(type, ComplexType) else "arith.constant"
        return self.value(name, (), type, value=value)

    def like(self, value: Any, other: SSAValue) -> SSAValue:
        """Builds a constant of the type of `other`."""
        return self.constant(value, other.type)

    def zero(self, type: Attribute) -> SSAValue:
        return self.constant(0, type)

    def index(self, value: int) -> SSAValue:
        return self.constant(int(value), index)

    def empty(self, type: Attribute) -> SSAValue:
        return self.value("tensor.empty", (), type)
