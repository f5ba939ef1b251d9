"""A node's clocks as its callers see them."""

from dataclasses import dataclass, field

from xdsl.ir import Operation, SSAValue

from clocks.clock import Clock
from clocks.recorded import NodeClocks, is_static
from lus.base.cases import Case, on_base
from lus.base.names import UniqueNames, name_of
from lus.base.spelled import notation_of, spelled_port_case
from lus.ops import NodeOp
from lus.ops.attributes import ClockAttr, PortPlace, Side
from lus.ops.port_attributes import PortAttributes, enum_in


@dataclass(frozen=True)
class Escape:
    """A carrier that a port's clock needs, though it is no port, or is static."""

    value: SSAValue
    label: str
    clock: ClockAttr


@dataclass(frozen=True)
class Signature:
    """An escaped carrier counts as one more output, after the real ones."""

    input_labels: tuple[str, ...]
    output_labels: tuple[str, ...]
    inputs: tuple[ClockAttr, ...]
    outputs: tuple[ClockAttr, ...]
    escapes: tuple[Escape, ...] = ()
    attributes: PortAttributes = field(default_factory=dict, compare=False, repr=False)

    def label(self, port: PortPlace) -> str:
        if port.side is Side.INPUT:
            return self.input_labels[port.position]
        escape = self.escape(port)
        return escape.label if escape else self.output_labels[port.position]

    def escape(self, port: PortPlace) -> Escape | None:
        beyond = port.position - len(self.outputs)
        return self.escapes[beyond] if port.side is Side.OUTPUT and beyond >= 0 else None

    def text(self, clock: ClockAttr, op: Operation | None = None) -> str:
        """As in `base on not %c`, for a message about `op`."""
        cases = (case.over(self.label(case.carrier)) for case in clock.data)
        return on_base(
            spelled_port_case(case, enum_in(self.attributes.get(case.carrier, {})), notation_of(op))
            for case in cases
        )

    @property
    def port_clocks(self) -> list[list[Case[int]]]:
        """Of the inputs, outputs and escaped carriers, over positions in that same order."""

        def position(port: PortPlace) -> int:
            return port.position + (len(self.inputs) if port.side is Side.OUTPUT else 0)

        clocks = (*self.inputs, *self.outputs, *(escape.clock for escape in self.escapes))
        return [[case.over(position(case.carrier)) for case in clock.data] for clock in clocks]


_BASE = ClockAttr(())


def stated_signature(node: NodeOp) -> Signature | None:
    """What the node's header says; `None` where it is left to the body."""
    header = node.header
    inputs = tuple(header.input_labels)
    outputs = tuple(header.output_labels)
    if header.clocks is not None:
        clocks = tuple(header.clocks[0]), tuple(header.clocks[1])
        return Signature(inputs, outputs, *clocks, attributes=header.attributes)
    if node.is_external:
        return Signature(inputs, outputs, (_BASE,) * len(inputs), (_BASE,) * len(outputs))
    return None


def signature_of(node: NodeOp, clocks: NodeClocks | None = None) -> Signature:
    """Of a checked node. `clocks` saves reading them again."""
    return stated_signature(node) or _derive(node, clocks or NodeClocks(node))


def _derive(node: NodeOp, clocks: NodeClocks) -> Signature:
    header = node.header
    outputs = node.outputs
    # Later entries win: an input before an output, and the first of equal outputs.
    ports = {v: (Side.OUTPUT, n) for n, v in reversed(list(enumerate(outputs))) if not is_static(v)}
    ports |= {value: (Side.INPUT, n) for n, value in enumerate(node.inputs)}
    labels = UniqueNames(*header.input_labels, *header.output_labels)
    escapes: list[Escape] = []
    escaped: dict[tuple[SSAValue, Clock], tuple[Side, int]] = {}

    def index(clock: Clock | None) -> ClockAttr:
        if clock is None or clock.parent is None or clock.case is None:
            return _BASE
        before = index(clock.parent)
        carrier = clock.case.carrier
        key = (carrier, clock.parent)
        port = ports.get(carrier) or escaped.get(key)
        if port is None:
            port = escaped[key] = (Side.OUTPUT, len(outputs) + len(escapes))
            label = labels.take(name_of(carrier).replace("#", "_"))
            escapes.append(Escape(carrier, label, before))
        return ClockAttr((*before.data, clock.case.over(PortPlace(*port))))

    return Signature(
        tuple(header.input_labels),
        tuple(header.output_labels),
        tuple(index(clocks.of_value(value)) for value in node.inputs),
        tuple(index(clocks.of_value(value)) for value in outputs),
        tuple(escapes),
        header.attributes,
    )
