"""Explains a clash: both clocks, where each came from, a cycle that shows it, and a fix."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from xdsl.ir import BlockArgument, Operation, OpResult, SSAValue

from clocks.implied import explain_implied
from clocks.inference import Clash, Inference
from clocks.remedies import Party, counterexample, fix_operands, fix_value, namesakes
from clocks.rules import DemandRole
from clocks.terms import On, head
from lus.base.cases import cases_of
from lus.base.locations import Part, definition_span, part_span, span_of, use_span
from lus.base.names import meaning_of
from lus.base.regions import inputs_of
from lus.base.spelled import (
    is_ir,
    is_named,
    phrases_for,
    spelled,
    spelled_case,
    spelled_case_value,
    spelled_in_code,
    spelled_label,
    spelled_op,
    spelled_symbol,
    spelled_use,
)
from lus.diagnostics import Code, Diagnostic, Label, Span
from lus.ops import CompositeOp, InstanceOp, MergeOp, NodeOp, OnClockOp, WhenOp


def explain(clash: Clash, inference: Inference, symbols: Mapping[str, Operation]) -> Diagnostic:
    found = explain_implied(clash, inference) or _explain_written(clash, inference, symbols)
    clocks = inference.clock_of(clash.demand.value), inference.resolve(clash.demand.clock)
    carriers = namesakes(*clocks)
    if carriers is None:
        return found
    name = spelled(carriers[0])
    places = zip(carriers, (f"one {name}", f"another {name}"), strict=True)
    labels = [label for x, text in places for label in _labels(definition_span(x), text)]
    return replace(
        found,
        message=f"{found.message}: two variables are called {name}",
        labels=(*found.labels, *labels),
        notes=(f"a local {name} hides the outer one, and each makes a clock of its own",),
        help="give the local one another name",
    )


def _explain_written(
    clash: Clash, inference: Inference, symbols: Mapping[str, Operation]
) -> Diagnostic:
    op = clash.op
    value, wanted, role, _ = clash.demand
    anchor = clash.anchor
    found = Party(spelled_use(op, value), inference.clock_of(value))
    expected = Party(_expectation(clash), inference.resolve(wanted))
    labels = list(_provenance(value, op, inference))
    if role is DemandRole.OPERAND and anchor is not None:
        expected.name = spelled_use(op, anchor.value)
        message = f"the operands of {_title(op)} are not present on the same cycles"
        labels += _labels(use_span(op, anchor.value), f"on {expected.clock}")
        labels += _provenance(anchor.value, op, inference)
        help = _fix_branching(op, (value, anchor.value), inference) or fix_operands(found, expected)
    elif role is DemandRole.RESULT:
        message = f"{found.name} is defined on `{expected.clock}`, but used on `{found.clock}`"
        labels = list(_misuse(value, op, inference))
        found, expected = Party(found.name, expected.clock), Party("its use", found.clock)
        help = fix_value(found, expected.clock) + " before it is fed back"
    else:
        message = f"{expected.name} must be on `{expected.clock}`, but "
        message += f"{found.name} is on `{found.clock}`"
        labels += _reason(clash, inference, symbols)
        help = _fix_merge(clash, inference) or fix_value(found, expected.clock)
        if role is DemandRole.OUTPUT:
            help += f", or declare the output on `{found.clock}`"
    span = (
        span_of(op)
        if role is DemandRole.RESULT
        else use_span(op, value, last=role is DemandRole.BRANCH)
    )
    notes = tuple(
        counterexample(found, expected, both_are_values=role is DemandRole.OPERAND and bool(anchor))
    )
    unique = tuple(dict.fromkeys(labels))
    return Diagnostic(Code.CLOCK_MISMATCH, message, span, f"on {found.clock}", unique, notes, help)


def _title(op: Operation) -> str:
    if isinstance(op, InstanceOp):
        return spelled_symbol(op.callee_name, op)
    if isinstance(op, CompositeOp) and is_ir(op):
        return f'"{op.composite.data}"'
    return spelled_op(op)


def _expectation(clash: Clash) -> str:
    is_automaton = isinstance(clash.op, MergeOp) and meaning_of(clash.op.carrier).is_state
    if is_automaton and clash.demand.role is DemandRole.BRANCH:
        # A state's variables have been blamed at their equations, which leaves its transitions.
        return f"a condition in the {clash.demand.port}"
    port = spelled_label(clash.demand.port, clash.op)
    return {
        DemandRole.BRANCH: f"the {clash.demand.port} of {_title(clash.op)}",
        DemandRole.ARGUMENT: f"the input {port} of {_title(clash.op)}",
        DemandRole.OUTPUT: f"the output {port}",
    }.get(clash.demand.role, f"this operand of {_title(clash.op)}")


def _labels(span: Span | None, message: str) -> list[Label]:
    return [Label(span, message)] if span else []


def _provenance(value: SSAValue, op: Operation, inference: Inference) -> Iterator[Label]:
    """Where a value's clock came from."""
    name = spelled_use(op, value)
    clock = inference.clock_of(value)
    root = inference.variables[value].root()
    term = head(root)
    definition = value.op if isinstance(value, OpResult) else None
    if isinstance(root.cause, NodeOp) and isinstance(value, BlockArgument):
        yield from _labels(definition_span(value), f"{name} is declared on {clock}")
    elif isinstance(definition, WhenOp):
        yield from _labels(span_of(definition), f"{name} is sampled here")
    elif isinstance(root.cause, OnClockOp) and not is_ir(op) and is_named(value):
        yield from _labels(span_of(root.cause), f"{name} is declared on {clock}")
    elif not isinstance(term, On):
        what = "an input," if definition is None else "defined here,"
        if user := _tying_use(value, op, inference):
            yield from _labels(use_span(user, value), f"this use puts {name} on {clock}")
        elif definition is not op and (is_named(value) or definition is None):
            yield from _labels(definition_span(value), f"{name} is {what} on {clock}")
    elif root.cause is op and isinstance(op, MergeOp):
        branch = "an earlier" if op.is_enumerated else "the first"
        message = f"{branch} branch puts {name} on {clock}"
        yield from _labels(span_of(op), message)
    elif root.cause is not None and root.cause is not definition:
        yield from _labels(use_span(root.cause, value), f"this puts {name} on {clock}")
    elif term.origin is definition:
        yield from _labels(span_of(term.origin), f"{_title(term.origin)} gives {name} on {clock}")
    else:
        source = "signature" if isinstance(term.origin, NodeOp) else spelled_op(term.origin)
        yield from _labels(span_of(term.origin), f"{name} takes its clock from this {source}")


def _tying_use(value: SSAValue, op: Operation, inference: Inference) -> Operation | None:
    """For a value whose definition would suit any clock, another op that shares its clock."""
    if not isinstance(value, OpResult) or any(map(inference.has_clock, inputs_of(value.op))):
        return None
    root = inference.variables[value].root()
    for user in (use.operation for use in value.uses if use.operation is not op):
        others = (other for other in user.operands if other is not value)
        if any(inference.variables[other].root() is root for other in others):
            return user
    return None


def _misuse(value: SSAValue, op: Operation, inference: Inference) -> Iterator[Label]:
    """The uses that settled a result's clock before its definition was reached."""
    users = (use.operation for use in value.uses if not op.is_ancestor(use.operation))
    if user := min(users, key=_position, default=None):
        message = f"{spelled(value)} is used on {inference.clock_of(value)} here"
        yield from _labels(use_span(user, value), message)


def _position(op: Operation) -> tuple[int, int]:
    span = span_of(op) or Span("")
    return span.line, span.column


def _reason(
    clash: Clash, inference: Inference, symbols: Mapping[str, Operation]
) -> Iterator[Label]:
    """Where the clock that the op wants came from."""
    op = clash.op
    anchor = clash.anchor
    if clash.demand.role is DemandRole.OUTPUT:
        message = f"the signature declares {spelled_label(clash.demand.port, op)} on "
        yield from _labels(
            span_of(inference.node), message + str(inference.resolve(clash.demand.clock))
        )
    elif anchor is not None and anchor.value is not clash.demand.value:
        clock = inference.clock_of(anchor.value)
        if clock.parent is not None:
            yield from _labels(use_span(op, anchor.value), f"on {clock}")
            yield from _provenance(anchor.value, op, inference)
    if isinstance(op, InstanceOp):
        signature = inference.signature_of(op)
        port = clash.demand.port
        position = signature.input_labels.index(port)
        clock = signature.text(signature.inputs[position], op)
        span = part_span(symbols[op.callee_name], (Part.PORT, position))
        yield from _labels(span, f"{_title(op)} takes {spelled_label(port, op)} on {clock}")


def _fix_merge(clash: Clash, inference: Inference) -> str | None:
    """For branches that are swapped, and for a merge that is used as a select."""
    if not isinstance(op := clash.op, MergeOp):
        return None
    carrier = spelled(op.carrier)
    clock = inference.clock_of(op.carrier)
    if op.is_enumerated:
        found = inference.clock_of(clash.demand.value)
        if found.parent is clock and found.case and found.case.carrier is op.carrier:
            name = spelled(clash.demand.value)
            branch = spelled_case_value(found.case)
            return f"give {name} as the branch {branch}, or sample it on this case"
        return None
    first = inference.clock_of(op.if_true)
    second = inference.clock_of(op.if_false)
    if [second, first] == [clock.on(case) for case in cases_of(op.carrier)]:
        return f"swap the branches: the one that is on {carrier} comes first"
    is_unsampled = first is clock or inference.variables[op.if_true].root().cause is op
    if first is second and is_unsampled and all(map(inference.has_clock, op.operands)):
        phrases = phrases_for(op)
        samples = (phrases.sample.format(spelled_case(case)) for case in cases_of(op.carrier))
        return (
            f"sample the branches with {' and '.join(samples)}\n"
            f"or, to choose between values that are both present, use {phrases.select}"
        )
    return None


def _fix_branching(op: Operation, values: tuple[SSAValue, ...], inference: Inference) -> str | None:
    """For an `scf.if` that tests a carrier in order to read what that carrier samples."""
    cases = (inference.clock_of(value).case for value in values)
    is_choice = op.name == "scf.if" or (op.name == "arith.select" and not is_ir(op))
    if not is_choice or not any(case and case.carrier is op.operands[0] for case in cases):
        return None
    return phrases_for(op).branching.format(spelled_in_code(op.operands[0]))
