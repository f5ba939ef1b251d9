"""Inferred clocks that a caller could not know."""

from collections.abc import Iterator

from xdsl.ir import SSAValue

from clocks.recorded import is_static
from clocks.signatures import Signature
from lus.base.locations import definition_span, span_in, span_of, use_span
from lus.base.names import name_of
from lus.diagnostics import Code, Diagnostic, Label, Severity
from lus.ops import InstanceOp, NodeOp
from lus.ops.attributes import ClockAttr, Sampling, Side


def input_escapes(node: NodeOp, signature: Signature) -> Iterator[Diagnostic]:
    """One error for each carrier, other than an input, that the clock of an input needs."""
    blamed: set[SSAValue] = set()
    for value, clock in zip(node.inputs, signature.inputs, strict=True):
        step = next((step for step in clock.data if step.side is Side.OUTPUT), None)
        if step is None:
            continue
        escape = signature.escape(step)
        carrier = escape.value if escape else node.port(step)
        if carrier in blamed:
            continue
        blamed.add(carrier)
        name, carrier_name = f"%{name_of(value)}", f"%{name_of(carrier)}"
        sample = f"lus.when {'' if step.polarity else 'not '}{carrier_name} {name}"
        yield Diagnostic(
            Code.CLOCK_ESCAPE,
            f"the input {name} would be on `{_text(signature, clock)}`, "
            f"but {carrier_name} is no input",
            definition_span(value) or span_of(node),
            f"on {_text(signature, clock)}",
            _carrier_label(carrier),
            (f"a caller could not know in which cycles to give {name}",),
            f"sample it in the node with `{sample}`, or make {carrier_name} an input",
        )


def output_escapes(node: NodeOp, signature: Signature) -> Iterator[Diagnostic]:
    """One warning for each local carrier, at the first output that needs it."""
    blamed: set[SSAValue] = set()
    for position, clock in enumerate(signature.outputs):
        carrier = _escaped_carrier(signature, clock)
        if carrier is None or carrier in blamed:
            continue
        blamed.add(carrier)
        yield Diagnostic(
            Code.CLOCK_ESCAPE,
            f"the output %{signature.output_labels[position]} is on `{_text(signature, clock)}`, "
            f"but %{name_of(carrier)} is {'static' if is_static(carrier) else 'no port'}",
            use_span(node.terminator, node.outputs[position]),
            f"on {_text(signature, clock)}",
            _carrier_label(carrier),
            (f"@{node.sym_name.data} can be the top of a program, but cannot be instantiated",),
            _fix(carrier),
            Severity.WARNING,
        )


def instance_escape(op: InstanceOp, signature: Signature) -> Diagnostic:
    position, clock, carrier = next(
        (position, clock, carrier)
        for position, clock in enumerate(signature.outputs)
        if (carrier := _escaped_carrier(signature, clock))
    )
    label = signature.output_labels[position]
    return Diagnostic(
        Code.CLOCK_ESCAPE,
        f"@{op.callee_name} cannot be instantiated: the clock of its output %{label} escapes",
        span_in(op, f"@{op.callee_name}"),
        f"%{label} is on {_text(signature, clock)}",
        _carrier_label(carrier),
        (f"this node could not know in which cycles %{label} is present",),
        _fix(carrier, f" of @{op.callee_name}"),
    )


def _text(signature: Signature, clock: ClockAttr) -> str:
    """With the carriers' own names, where the signature has made up labels for them."""

    def name(step: Sampling) -> str:
        escape = signature.escape(step)
        return f"%{name_of(escape.value) if escape else signature.label(step)}"

    return clock.text(name)


def _escaped_carrier(signature: Signature, clock: ClockAttr) -> SSAValue | None:
    return next((escape.value for step in clock.data if (escape := signature.escape(step))), None)


def _carrier_label(carrier: SSAValue) -> tuple[Label, ...]:
    span = definition_span(carrier)
    kind = "static" if is_static(carrier) else "computed here"
    return (Label(span, f"%{name_of(carrier)} is {kind}"),) if span else ()


def _fix(carrier: SSAValue, owner: str = "") -> str:
    name = f"%{name_of(carrier)}"
    if is_static(carrier):
        return f"give {name} a clock with `lus.on_clock`, and output that as the carrier"
    return f"make the carrier {name} an output{owner} too"
