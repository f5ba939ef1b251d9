"""A node's ports, as traces, headers and the Python API see them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from math import prod
from typing import Any, Self

import numpy as np
from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseArrayBase,
    FunctionType,
    IntegerAttr,
    IntegerType,
    Signedness,
    StringAttr,
    i1,
)
from xdsl.ir import Attribute, Operation

from lus.arrays import Array, dtype_of
from lus.base import tags
from lus.base.cases import Case, on_base
from lus.base.locations import IR_NOTATION, Notation
from lus.base.spelled import notation_of, spelled_port_case, spelled_type
from lus.base.types import byte_size, shape_of, with_element
from lus.ops.port_attributes import UNSIGNED, PortAttributes, enum_in, quantization_in, unpacked
from lus.ops.rate import rate_in


class Condition(Case[int]):
    """One step of a port's clock, whose carrier is a position in `Interface.ports`.

    Its value is as users see that port, so it is never negative for an unsigned one.
    """

    @property
    def port(self) -> int:
        return self.carrier

    @property
    def polarity(self) -> bool | int:
        return self.value


@dataclass(frozen=True)
class Port:
    label: str
    type: Attribute
    """As the node's ops see it, where integers have no sign."""
    clock: tuple[Condition, ...] = ()
    unsigned: bool = False
    scale: float | None = None
    zero_point: int | None = None
    """If the port is quantized, its integer `n` stands for `(n - zero_point) * scale`."""
    enum: tuple[str, ...] = ()
    """If the port is an enumeration, the names of its values 0, 1 and so on."""
    notation: Notation = field(default=IR_NOTATION, compare=False, repr=False)

    @classmethod
    def of(
        cls,
        label: str,
        type: Attribute,
        clock: Sequence[Case[int]],
        attributes: Mapping[str, Attribute],
        notation: Notation,
    ) -> Self:
        """A port from what the IR records: see `lus.ops.port_attributes`."""
        conditions = tuple(Condition(case.carrier, case.value) for case in clock)
        scale, zero_point = quantization_in(attributes)
        unsigned = UNSIGNED in attributes
        names = enum_in(attributes)
        return cls(label, type, conditions, unsigned, scale, zero_point, names, notation)

    @property
    def spelled(self) -> str:
        """The label, as the program's source spells it."""
        return self.notation.value_prefix + self.label

    @property
    def type_text(self) -> str:
        """`shown_type`, as the program's source spells it, or the cases of a Lustre enumeration."""
        if self.enum and self.notation != IR_NOTATION:
            return f"enum {{ {', '.join(self.enum)} }}{list(self.shape) or ''}"
        return spelled_type(self.shown_type, self.notation)

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return shape_of(self.type)

    @cached_property
    def size(self) -> int:
        """The number of elements in one value."""
        return prod(self.shape)

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        """The dtype of the values that users give and get."""
        dtype = dtype_of(self.type)
        return np.dtype(f"u{dtype.itemsize}") if self.unsigned else dtype

    @property
    def shown_type(self) -> Attribute:
        """The type for messages and views, where an unsigned `i8` is `ui8`."""
        if not self.unsigned:
            return self.type
        return with_element(self.type, IntegerType(8 * self.dtype.itemsize, Signedness.UNSIGNED))

    def inward(self, value: Array) -> Array:
        """The bits of a user's value, as the node's ops hold them."""
        return value.view(dtype_of(self.type)) if self.unsigned else value

    def number_inside(self, number: int) -> int:
        """As `inward`, for one integer or truth value."""
        return self.inward(np.array(number, self.dtype)).item()

    def outward(self, value: Array) -> Array:
        """The inverse of `inward`."""
        return value.view(self.dtype) if self.unsigned else value


@dataclass(frozen=True)
class Interface:
    name: str
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    escaped: tuple[Port, ...] = ()
    """Local carriers that the outputs' clocks need. Users see them only as presence."""
    rate: Fraction | None = None
    """Cycles a second, if the node states them."""
    notation: Notation = field(default=IR_NOTATION, compare=False, repr=False)

    @property
    def spelled(self) -> str:
        """The name, as the program's source spells it."""
        return self.notation.symbol_prefix + self.name

    @property
    def ports(self) -> tuple[Port, ...]:
        return self.inputs + self.outputs + self.escaped

    def clock_text(self, port: Port) -> str:
        """Spells a port's clock, as in `base on not %c`."""
        steps = ((case, self.ports[case.carrier]) for case in port.clock)
        return on_base(
            spelled_port_case(case.over(carrier.label), carrier.enum, self.notation)
            for case, carrier in steps
        )

    def clock_inside(self, port: Port) -> list[Case[int]]:
        """A port's clock, with each value as the node's ops hold it."""
        ports = self.ports
        return [Case(n, ports[n].number_inside(value)) for n, value in port.clock]

    @classmethod
    def of(
        cls,
        name: str,
        labels: Sequence[Sequence[str]],
        types: Sequence[Attribute],
        clocks: Sequence[Sequence[Case[int]]],
        attributes: PortAttributes,
        rate: Fraction | None,
        notation: Notation,
    ) -> Self:
        """From the labels of inputs, outputs and escaped carriers, and the rest in that order."""
        every_label = [label for group in labels for label in group]

        def outward(case: Case[int]) -> Case[int]:
            if UNSIGNED not in attributes.get(every_label[case.carrier], {}):
                return case
            return Case(case.carrier, case.value % 256 ** byte_size(types[case.carrier]))

        rest = zip(types, ([outward(case) for case in clock] for clock in clocks), strict=True)
        groups = [
            tuple(
                Port.of(label, type, clock, attributes.get(label, {}), notation)
                for label, (type, clock) in zip(group, rest, strict=False)
            )
            for group in labels
        ]
        return cls(name, *groups, rate=rate, notation=notation)

    @classmethod
    def of_step(cls, step: Operation) -> Self:
        """The interface that a lowered `@f_step` states."""
        name = step.attributes[tags.NODE]
        count = step.attributes[tags.STATE_COUNT]
        signature = step.properties["function_type"]
        assert isinstance(name, StringAttr) and isinstance(count, IntegerAttr)
        assert isinstance(signature, FunctionType)
        states = count.value.data
        labels = [
            [label.data for label in _array(step, key, StringAttr)]
            for key in (tags.INPUTS, tags.OUTPUTS, tags.ESCAPED)
        ]
        types = signature.inputs.data[states:] + signature.outputs.data[states:]
        clocks = _stated_clocks(step, types)
        attributes = unpacked(step.attributes.get(tags.PORT_ATTRIBUTES))
        rate = rate_in(step.attributes)
        return cls.of(name.data, labels, types, clocks, attributes, rate, notation_of(step))


def _stated_clocks(step: Operation, types: Sequence[Attribute]) -> list[list[Case[int]]]:
    """Reads `tags.PORT_CLOCKS` and `tags.PORT_CASES`."""

    def case(number: int, value: int) -> Case[int]:
        position = abs(number) - 1
        return Case(position, number > 0 if types[position] == i1 else value)

    clocks = _array(step, tags.PORT_CLOCKS, DenseArrayBase)
    has_cases = tags.PORT_CASES in step.attributes
    values = _array(step, tags.PORT_CASES, DenseArrayBase) if has_cases else clocks
    rows = zip(clocks, values, strict=True)
    return [list(map(case, clock.get_values(), row.get_values())) for clock, row in rows]


def _array(op: Operation, key: str, kind: type[Attribute]) -> list[Any]:
    array = op.attributes[key]
    assert isinstance(array, ArrayAttr) and all(isinstance(item, kind) for item in array)
    return list(array)
