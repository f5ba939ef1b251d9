"""A node's ports, between Lustre's types and the IR's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from xdsl.dialects.builtin import ArrayAttr, IntegerAttr, StringAttr, UnitAttr, i64
from xdsl.ir import Attribute, Operation

from lus.analysis.symbols import function_type
from lus.arrays import dtype_of
from lus.base.types import is_data, shape_of
from lus.ops import NodeOp
from lus.ops.attributes import ClockAttr, PortPlace, Side
from lus.ops.port_attributes import ENUM, RANGE, UNSIGNED, enum_in
from lusc.lustre.core.body import StreamVariable
from lusc.lustre.core.types import INT, DataType, Enumeration


@dataclass(frozen=True)
class TypedPort:
    label: str
    type: DataType
    ir: Attribute
    """Differs from `type.ir` for an `index` or a tensor without axes, which only IR has."""


@dataclass
class NodeUse:
    """What a caller needs of a node, once its sizes and constants are filled in."""

    symbol: str
    inputs: Sequence[TypedPort]
    outputs: Sequence[TypedPort]
    is_call: bool = False
    """Whether it is a `func.func`, and no node."""
    has_state: bool = True
    has_clocks: bool = False
    """Whether a port may be on a subclock."""
    may_fault: bool = False


def attributes_for(type: DataType) -> dict[str, Attribute]:
    """Returns what a port must say of a type, beyond its bits."""
    attributes: dict[str, Attribute] = {}
    if type.kind == "u":
        attributes[UNSIGNED] = UnitAttr()
    if type.enumeration:
        attributes[ENUM] = ArrayAttr(map(StringAttr, type.enumeration.cases))
    if type.bounds and type.bounds[1] < 2**63:
        attributes[RANGE] = ArrayAttr(IntegerAttr(bound, i64) for bound in type.bounds)
    return attributes


def type_from(ir: Attribute, attributes: Mapping[str, Attribute]) -> DataType | None:
    """Returns the type that Lustre sees in a port of IR, if it has one."""
    if not is_data(ir) or 0 in shape_of(ir):
        return None
    dtype = dtype_of(ir)
    if UNSIGNED in attributes and dtype.kind == "i":
        dtype = np.dtype(f"u{dtype.itemsize}")
    cases = enum_in(attributes) if dtype == INT else ()
    enumeration = Enumeration(f"enum {{ {', '.join(cases)} }}", cases) if cases else None
    return DataType(dtype, shape_of(ir), enumeration)


def use_of_ir(name: str, op: Operation) -> NodeUse | None:
    """Describes a node or function of IR, unless a port has a type that Lustre lacks."""
    signature = function_type(op)
    types = [*signature.inputs, *signature.outputs]
    labels = [str(n + 1) for n in range(len(types))]
    attributes: Mapping[str, Mapping[str, Attribute]] = {}
    if isinstance(op, NodeOp):
        labels = op.header.input_labels + op.header.output_labels
        attributes = op.header.attributes
    ports: list[TypedPort] = []
    for label, ir in zip(labels, types, strict=False):
        if (type := type_from(ir, attributes.get(label, {}))) is None:
            return None
        ports.append(TypedPort(label, type, ir))
    count = len(signature.inputs)
    is_node = isinstance(op, NodeOp)
    return NodeUse(name, ports[:count], ports[count:], not is_node, is_node, has_clocks=is_node)


def port_clocks(
    inputs: Sequence[StreamVariable], outputs: Sequence[StreamVariable]
) -> tuple[list[ClockAttr], list[ClockAttr]]:
    """Returns the ports' declared clocks, with each carrier as a position."""
    places = {
        port.value: PortPlace(side, position)
        for side, ports in ((Side.INPUT, inputs), (Side.OUTPUT, outputs))
        for position, port in enumerate(ports)
    }

    def clock(port: StreamVariable) -> ClockAttr:
        return ClockAttr.of(*(case.over(places[case.carrier]) for case in port.clock))

    return [*map(clock, inputs)], [*map(clock, outputs)]
