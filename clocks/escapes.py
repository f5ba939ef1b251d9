"""Inferred clocks that a caller could not know."""

from collections.abc import Iterator

from xdsl.ir import Operation, SSAValue

from clocks.recorded import is_static
from clocks.signatures import Signature
from lus.base.locations import definition_span, span_of, symbol_span, use_span
from lus.base.spelled import phrases_for, spelled, spelled_case, spelled_label, spelled_symbol
from lus.diagnostics import Code, Diagnostic, Label, Severity
from lus.ops import InstanceOp, NodeOp
from lus.ops.attributes import ClockAttr, PortPlace, Side


def input_escapes(node: NodeOp, signature: Signature) -> Iterator[Diagnostic]:
    """One error for each carrier, other than an input, that the clock of an input needs."""
    blamed: set[SSAValue] = set()
    for value, clock in zip(node.inputs, signature.inputs, strict=True):
        step = next((step for step in clock.data if step.carrier.side is Side.OUTPUT), None)
        if step is None:
            continue
        escape = signature.escape(step.carrier)
        carrier = escape.value if escape else node.port(step.carrier)
        if carrier in blamed:
            continue
        blamed.add(carrier)
        name = spelled(value)
        carrier_name = spelled(carrier)
        sample = phrases_for(node).sampled.format(case=spelled_case(step.over(carrier)), value=name)
        yield Diagnostic(
            Code.CLOCK_ESCAPE,
            f"the input {name} would be on `{_text(signature, clock, node)}`, "
            f"but {carrier_name} is no input",
            definition_span(value) or span_of(node),
            f"on {_text(signature, clock, node)}",
            _carrier_label(carrier),
            (f"a caller could not know in which cycles to give {name}",),
            f"sample it in the node with {sample}, or make {carrier_name} an input",
        )


def output_escapes(node: NodeOp, signature: Signature) -> Iterator[Diagnostic]:
    """One warning for each local carrier, at the first output that needs it."""
    blamed: set[SSAValue] = set()
    for position, clock in enumerate(signature.outputs):
        carrier = _escaped_carrier(signature, clock)
        if carrier is None or carrier in blamed:
            continue
        blamed.add(carrier)
        label = spelled_label(signature.output_labels[position], node)
        name = spelled_symbol(node.sym_name.data, node)
        yield Diagnostic(
            Code.CLOCK_ESCAPE,
            f"the output {label} is on `{_text(signature, clock, node)}`, "
            f"but {spelled(carrier)} is {'static' if is_static(carrier) else 'no port'}",
            use_span(node.terminator, node.outputs[position]),
            f"on {_text(signature, clock, node)}",
            _carrier_label(carrier),
            (f"{name} can be the top of a program, but cannot be instantiated",),
            _fix(carrier),
            Severity.WARNING,
        )


def instance_escape(op: InstanceOp, signature: Signature) -> Diagnostic:
    position, clock, carrier = next(
        (position, clock, carrier)
        for position, clock in enumerate(signature.outputs)
        if (carrier := _escaped_carrier(signature, clock))
    )
    label = spelled_label(signature.output_labels[position], op)
    callee = spelled_symbol(op.callee_name, op)
    return Diagnostic(
        Code.CLOCK_ESCAPE,
        f"{callee} cannot be instantiated: the clock of its output {label} escapes",
        symbol_span(op, op.callee_name),
        f"{label} is on {_text(signature, clock, op)}",
        _carrier_label(carrier),
        (f"this node could not know in which cycles {label} is present",),
        _fix(carrier, f" of {callee}"),
    )


def _text(signature: Signature, clock: ClockAttr, op: Operation) -> str:
    """With the carriers' own names, where the signature has made up labels for them."""

    def name(port: PortPlace) -> str:
        escape = signature.escape(port)
        return spelled(escape.value) if escape else spelled_label(signature.label(port), op)

    return clock.text(name)


def _escaped_carrier(signature: Signature, clock: ClockAttr) -> SSAValue | None:
    escapes = filter(None, map(signature.escape, clock.carriers))
    return next((escape.value for escape in escapes), None)


def _carrier_label(carrier: SSAValue) -> tuple[Label, ...]:
    span = definition_span(carrier)
    kind = "static" if is_static(carrier) else "computed here"
    return (Label(span, f"{spelled(carrier)} is {kind}"),) if span else ()


def _fix(carrier: SSAValue, owner: str = "") -> str:
    name = spelled(carrier)
    if is_static(carrier):
        return phrases_for(carrier).pin.format(name)
    return f"make the carrier {name} an output{owner} too"
