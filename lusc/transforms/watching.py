"""Makes inner values of a node show in its trace."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from xdsl.dialects.builtin import ArrayAttr, FunctionType, StringAttr
from xdsl.ir import Attribute, SSAValue

from clocks import recorded
from clocks.recorded import NodeClocks, Recorder
from clocks.signatures import signature_of, stated_signature
from lus.analysis.symbols import nodes_of
from lus.analysis.top_node import extract
from lus.base.locations import span_of
from lus.base.names import UniqueNames, given_name
from lus.base.spelled import spelled_label, spelled_symbol
from lus.base.suggest import did_you_mean
from lus.diagnostics import Code, error
from lus.ops import InstanceOp, NodeOp, OnClockOp
from lus.ops.port_attributes import packed
from lusc.support.checked import Checked


def watch(checked: Checked, node: str, names: Sequence[str]) -> Checked:
    """Copies a program, with some of a node's values as further outputs."""
    module = extract(checked.require(), node)
    expose(nodes_of(module), node, names, {})
    signatures = {name: signature_of(op) for name, op in nodes_of(module).items()}
    return replace(checked, module=module, signatures=signatures)


def expose(
    nodes: Mapping[str, NodeOp],
    top: str,
    names: Sequence[str],
    shown_as: Mapping[SSAValue, Mapping[str, Attribute]],
) -> None:
    """Adds the named values to the outputs of a clocked node that nothing instantiates.

    `shown_as` has port attributes for the values that pass no port.
    """
    node = nodes[top]
    defined = (*node.inputs, *(result for op in node.block.ops for result in op.results))
    values = {name: value for value in defined if (name := given_name(value))}
    header = node.header
    outputs = _pinned_outputs(node)
    ports = dict(zip(header.output_labels, node.outputs, strict=True))
    ports |= zip(header.input_labels, node.inputs, strict=True)
    labels = UniqueNames(*ports)
    attributes = {**shown_as, **_attributes_of_values(nodes, node, ports)}
    for name in dict.fromkeys(name.removeprefix("%") for name in names):
        if name not in values:
            message = (
                f"{spelled_symbol(top, node)} has no value {spelled_label(name, node)} to watch"
            )
            help = did_you_mean(name, values, spelled_label("{}", node))
            raise error(Code.UNDEFINED, message, span_of(node), help)
        if name in header.input_labels or ports.get(name) is not values[name]:
            outputs.append(values[name])
            header.output_labels.append(labels.take(name.replace("#", "_")))
            header.attributes[header.output_labels[-1]] = attributes.get(values[name], {})
    node.port_attributes = packed(header.attributes)
    node.terminator.operands = outputs
    node.output_labels = ArrayAttr(map(StringAttr, header.output_labels))
    node.function_type = FunctionType.from_lists(header.input_types, [v.type for v in outputs])
    # The recorded clocks say all that the signature did, and may have local carriers.
    node.input_clocks = node.output_clocks = None


def _attributes_of_values(
    nodes: Mapping[str, NodeOp], node: NodeOp, ports: Mapping[str, SSAValue]
) -> dict[SSAValue, Mapping[str, Attribute]]:
    """A value that passes a port, the node's or an instance's, is shown as that port would be."""
    found: dict[SSAValue, Mapping[str, Attribute]] = {}
    for op in node.block.ops:
        if isinstance(op, InstanceOp):
            callee = nodes[op.callee_name].header
            for label, result in zip(callee.output_labels, op.results, strict=True):
                found[result] = callee.attributes.get(label, {})
    return found | {ports[label]: stated for label, stated in node.header.attributes.items()}


def _pinned_outputs(node: NodeOp) -> list[SSAValue]:
    """Gives the outputs, each static one pinned to the clock that only the signature gave it."""
    outputs = list(node.outputs)
    stated = stated_signature(node)
    recorder = Recorder(node)
    base = NodeClocks(node).base
    for n, declared in enumerate(stated.outputs if stated else ()):
        if recorded.is_static(outputs[n]) and declared.data:
            clock = base
            for step in declared.data:
                clock = clock.on(step.over(node.port(step.carrier)))
            pin = OnClockOp(outputs[n], clock.steps)
            recorded.set_number(pin, recorder.number(clock))
            node.block.insert_op_before(pin, node.terminator)
            outputs[n] = pin.result
    return outputs
