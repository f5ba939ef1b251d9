"""Explains a clash: both clocks, where each came from, a cycle that shows it, and a fix."""

from collections.abc import Iterator
from dataclasses import dataclass

from xdsl.ir import BlockArgument, Operation, OpResult, SSAValue

from clocks.clock import Clock
from clocks.inference import Clash, Inference
from clocks.rules import Role
from clocks.terms import On, head
from lus.diagnostics import Code, Diagnostic, Label, Span
from lus.locations import definition_span, span_of, use_span
from lus.names import name_of, op_name
from lus.ops import CompositeOp, InstanceOp, NodeOp, WhenOp
from lus.regions import inputs_of, nested_ops

Step = tuple[SSAValue, bool]


@dataclass
class _Party:
    """One side of a clash: a value, or what the op wants of it."""

    name: str
    clock: Clock


def explain(clash: Clash, inference: Inference) -> Diagnostic:
    op, (value, wanted, role, _), anchor = clash.op, clash.demand, clash.anchor
    found = _Party(_name(value), inference.clock_of(value))
    expected = _Party(_expectation(clash), inference.resolve(wanted))
    labels = list(_provenance(value, op, inference))
    if role is Role.OPERAND and anchor is not None:
        expected.name = _name(anchor.value)
        message = f"the operands of {_title(op)} are not present on the same cycles"
        labels += _labels(_place(op, anchor.value), f"on {expected.clock}")
        labels += _provenance(anchor.value, op, inference)
        help = _fix_operands(found, expected)
    elif role is Role.RESULT:
        message = f"{found.name} is defined on `{expected.clock}`, but used on `{found.clock}`"
        labels = list(_misuse(value, op, inference))
        found, expected = _Party(found.name, expected.clock), _Party("its use", found.clock)
        help = _fix_value(found, expected.clock) + " before it is fed back"
    else:
        message = f"{expected.name} must be on `{expected.clock}`, but "
        message += f"{found.name} is on `{found.clock}`"
        labels += _reason(clash, inference)
        help = _fix_value(found, expected.clock)
        if role is Role.OUTPUT:
            help += f", or declare the output on `{found.clock}`"
    span = span_of(op) if role is Role.RESULT else _place(op, value, last=role is Role.BRANCH)
    notes = tuple(_notes(found, expected, both_are_values=role is Role.OPERAND and bool(anchor)))
    unique = tuple(dict.fromkeys(labels))
    return Diagnostic(Code.CLOCK_MISMATCH, message, span, f"on {found.clock}", unique, notes, help)


def _name(value: SSAValue) -> str:
    return f"%{name_of(value)}"


def _title(op: Operation) -> str:
    if isinstance(op, InstanceOp):
        return f"@{op.callee_name}"
    return f'"{op.composite.data}"' if isinstance(op, CompositeOp) else op_name(op)


def _expectation(clash: Clash) -> str:
    port = clash.demand.port
    return {
        Role.BRANCH: f"the {port} of {_title(clash.op)}",
        Role.ARGUMENT: f"the input %{port} of {_title(clash.op)}",
        Role.OUTPUT: f"the output %{port}",
    }.get(clash.demand.role, f"this operand of {_title(clash.op)}")


def _place(op: Operation, value: SSAValue, last: bool = False) -> Span | None:
    """Where `op` uses `value`, be it inside a region."""
    user = next((inner for inner in (op, *nested_ops(op)) if value in inner.operands), op)
    return use_span(user, value, last)


def _labels(span: Span | None, message: str) -> list[Label]:
    return [Label(span, message)] if span else []


def _provenance(value: SSAValue, op: Operation, inference: Inference) -> Iterator[Label]:
    """Where a value's clock came from."""
    name, clock = _name(value), inference.clock_of(value)
    root = inference.variables[value].root()
    term = head(root)
    definition = value.op if isinstance(value, OpResult) else None
    if isinstance(root.cause, NodeOp) and isinstance(value, BlockArgument):
        yield from _labels(definition_span(value), f"{name} is declared on {clock}")
    elif isinstance(definition, WhenOp):
        yield from _labels(span_of(definition), f"{name} is sampled here")
    elif not isinstance(term, On):
        what = "an input," if definition is None else "defined here,"
        if definition is not op:
            yield from _labels(definition_span(value), f"{name} is {what} on {clock}")
    elif root.cause is not None and root.cause is not definition:
        yield from _labels(_place(root.cause, value), f"this puts {name} on {clock}")
    elif term.origin is definition:
        yield from _labels(span_of(term.origin), f"{name} is given on {clock} here")
    else:
        source = "signature" if isinstance(term.origin, NodeOp) else op_name(term.origin)
        yield from _labels(span_of(term.origin), f"{name} takes its clock from this {source}")


def _misuse(value: SSAValue, op: Operation, inference: Inference) -> Iterator[Label]:
    """The uses that settled a result's clock before its definition was reached."""
    users = (user for user in inference.node.block.ops if user is not op)
    if user := next((user for user in users if value in inputs_of(user)), None):
        message = f"{_name(value)} is used on {inference.clock_of(value)} here"
        yield from _labels(_place(user, value), message)


def _reason(clash: Clash, inference: Inference) -> Iterator[Label]:
    """Where the clock that the op wants came from."""
    op, anchor = clash.op, clash.anchor
    if clash.demand.role is Role.OUTPUT:
        message = f"the signature declares %{clash.demand.port} on "
        yield from _labels(
            span_of(inference.node), message + str(inference.resolve(clash.demand.clock))
        )
    elif anchor is not None and anchor.value is not clash.demand.value:
        yield from _labels(_place(op, anchor.value), f"on {inference.clock_of(anchor.value)}")
        if inference.clock_of(anchor.value).parent is not None:
            yield from _provenance(anchor.value, op, inference)


def _split(first: Clock, second: Clock) -> tuple[list[Step], list[Step], list[Step]]:
    """The steps that two clocks share, and what remains of each."""
    a, b = first.steps, second.steps
    shared = next((n for n, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), None)
    shared = min(len(a), len(b)) if shared is None else shared
    return a[:shared], a[shared:], b[shared:]


def _notes(first: _Party, second: _Party, both_are_values: bool) -> Iterator[str]:
    shared, rest, other_rest = _split(first.clock, second.clock)
    first_is_present = bool(other_rest)
    if not first_is_present:
        rest, other_rest = other_rest, rest
    case = dict(shared + rest)
    if other_rest:
        case.setdefault(other_rest[0][0], not other_rest[0][1])
    when = " and ".join(
        f"{_name(c)} is {'true' if holds else 'false'}" for c, holds in case.items()
    )
    if both_are_values:
        present, absent = (first, second) if first_is_present else (second, first)
        yield f"when {when}, {present.name} is present and {absent.name} is not"
    elif first_is_present:
        yield f"when {when}, {first.name} is present but must be absent"
    else:
        yield f"when {when}, {first.name} is needed but absent"
    if rest and other_rest and rest[0][0] is not other_rest[0][0]:
        carriers = f"{_name(rest[0][0])} and {_name(other_rest[0][0])}"
        yield f"{carriers} are different carriers, even if their values always agree"


def _sample(name: str, steps: list[Step]) -> str:
    ops = (f"`lus.when {'' if holds else 'not '}{_name(carrier)}`" for carrier, holds in steps)
    return f"sample {name} with {' and then '.join(ops)}"


def _hold(name: str, steps: list[Step]) -> str:
    verb = "hold" if all(holds for _, holds in steps) else "complete"
    ops = (f"`lus.{'current' if holds else 'merge'} {_name(c)}`" for c, holds in reversed(steps))
    return f"{verb} {name} with {' and then '.join(ops)}"


def _are_opposite(first: list[Step], second: list[Step]) -> bool:
    return len(first) == len(second) == 1 and first[0][0] is second[0][0]


def _fix_operands(first: _Party, second: _Party) -> str:
    _, rest, other_rest = _split(first.clock, second.clock)
    if not rest:
        return f"{_sample(first.name, other_rest)}, or {_hold(second.name, other_rest)}"
    if not other_rest:
        return f"{_sample(second.name, rest)}, or {_hold(first.name, rest)}"
    if _are_opposite(rest, other_rest):
        return f"they are never present together: join them with `lus.merge {_name(rest[0][0])}`"
    holds = f"{_hold(first.name, rest)} and {_hold(second.name, other_rest)}"
    return f"sample both with the same carrier, or {holds}"


def _fix_value(found: _Party, wanted: Clock) -> str:
    _, rest, missing = _split(found.clock, wanted)
    if not rest:
        return _sample(found.name, missing)
    if not missing:
        return _hold(found.name, rest)
    if _are_opposite(rest, missing):
        return _sample("the value", missing) + " instead"
    return f"{_hold(found.name, rest)}, then {_sample('it', missing)}"
