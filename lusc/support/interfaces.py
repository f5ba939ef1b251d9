"""Reads a node's `Interface` from clocked IR."""

from clocks.signatures import signature_of
from lus.base.spelled import notation_of
from lus.ops import NodeOp
from lusc.support.ports import Interface


def interface_of(node: NodeOp) -> Interface:
    """Describes the ports of a clocked node."""
    signature = signature_of(node)
    ports = node.function_type
    labels = (signature.input_labels, signature.output_labels, [e.label for e in signature.escapes])
    types = [*ports.inputs, *ports.outputs, *(escape.value.type for escape in signature.escapes)]
    return Interface.of(
        node.sym_name.data,
        labels,
        types,
        signature.port_clocks,
        node.header.attributes,
        node.rate,
        notation_of(node),
    )
