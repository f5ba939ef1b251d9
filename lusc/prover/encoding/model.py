"""A node as terms: its state, its ports, and the goals to prove of it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import inf, prod
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute

from lus.analysis.symbols import function_type, reachable, symbols_of
from lus.base import tags
from lus.base.locations import span_of
from lus.diagnostics import Span
from lus.ops import AssertionOp, AssumeOp, CheckOp
from lus.ops.port_attributes import range_in, unpacked
from lusc.prover.encoding.context import EncodingContext, Stop, bits_of
from lusc.prover.encoding.execution import Execution
from lusc.prover.encoding.preparation import lowered_for_proof
from lusc.prover.encoding.values import Symbolic, VastTensor, elements_of, is_vast, packed
from lusc.prover.logic import terms as t
from lusc.prover.logic.system import Step
from lusc.prover.logic.terms import Role, Sort, Term
from lusc.prover.logic.walking import subterms
from lusc.support.deadlines import cut_short_at
from lusc.support.ports import Interface, Port
from scheduler.step_functions import init_name, step_name


class Goal(NamedTuple):
    """A check, or a fault that must not happen, in all instances of its node."""

    name: str
    span: Span | None
    is_fault: bool

    @property
    def message(self) -> str:
        """What a run says when it stops here."""
        return self.name if self.is_fault else CheckOp.FAILURE.format(self.name)


@dataclass
class EncodedNode:
    goals: list[Goal]
    """The checks, and then the faults. A goal's number is its position."""
    starts: dict[Term, Term]
    step: Step
    interface: Interface
    """With the node's variables as further outputs."""
    ports: list[Symbolic]
    """For each of `interface.ports`."""
    from_outside: set[Term]
    """The variables that stand for the results of externals."""


def assertions_in(module: ModuleOp, node: str, kind: type[AssertionOp]) -> list[AssertionOp]:
    """Lists a node's own checks or assumptions, and then those of the nodes that it uses."""
    definitions = reversed(reachable(module, node))
    return [op for each in definitions for op in each.walk() if isinstance(op, kind)]


def checks_of(module: ModuleOp, node: str) -> list[Goal]:
    checks = assertions_in(module, node, CheckOp)
    return list(dict.fromkeys(Goal(op.label.data, span_of(op), False) for op in checks))


def encode(module: ModuleOp, node: str, is_ideal: bool, deadline: float = inf) -> EncodedNode:
    """Models a node of clocked IR. Past the deadline, it raises `TimeoutError`."""
    with cut_short_at(deadline):
        lowered = lowered_for_proof(module, node, is_ideal)
    function = symbols_of(lowered)[step_name(node)]
    interface = Interface.of_step(function)
    context = EncodingContext(is_ideal)
    execution = Execution(lowered, context, deadline)

    initial = execution.call(init_name(node), [])
    types = function_type(function).inputs.data[: len(initial)]
    states = [context.any_value(type, Role.STATE) for type in types]
    stated = unpacked(function.attributes.get(tags.PORT_ATTRIBUTES))
    inputs = [_input(context, port, stated.get(port.label, {})) for port in interface.inputs]
    results = execution.call(step_name(node), [*states, *inputs])

    nexts = dict(_paired(states, results))
    assumptions = {op.failure for op in assertions_in(module, node, AssumeOp)}
    broken = t.any_of(stop.when for stop in context.stops if stop.message in assumptions)
    stops = [stop for stop in context.stops if stop.message not in assumptions]
    goals, holds = _goals(checks_of(module, node), stops, context)
    step = Step(nexts, t.not_(broken), holds, context.poisons)
    return EncodedNode(
        goals,
        dict(_paired(states, initial)),
        step.substituted(execution.rules.floats.linear.regrouped(nexts)),
        interface,
        [*inputs, *results[len(states) :]],
        {term for value in execution.from_outside for term in elements_of(value)},
    )


def _paired(states: Sequence[Symbolic], values: Sequence[Symbolic]) -> Iterator[tuple[Term, Term]]:
    for state, value in zip(states, values, strict=False):
        if not isinstance(state, VastTensor):
            yield from zip(elements_of(state), elements_of(value), strict=True)


def _input(context: EncodingContext, port: Port, attributes: Mapping[str, Attribute]) -> Symbolic:
    """Makes any value that a port may be given."""
    bounds = (0, len(port.enum) - 1) if port.enum else range_in(attributes)
    bits = bits_of(port.type)
    if port.unsigned and not bounds:
        bounds = (0, inf if context.is_ideal else (1 << bits) - 1)

    def element(index: Sequence[Term] = ()) -> Term:
        role = Role.INPUT if all(n.is_constant for n in index) else Role.OPAQUE
        if bounds is None:
            return context.variable(role, port.type)
        number = t.variable(role, Sort.INT, *bounds)
        return number if context.is_ideal else t.wrap(number, bits)

    if is_vast(port.type):
        return VastTensor(port.shape, element)
    return packed([element() for _ in range(prod(port.shape))], port.type)


def _goals(
    checks: Sequence[Goal], stops: Sequence[Stop], context: EncodingContext
) -> tuple[list[Goal], dict[int, Term]]:
    """Gathers the stops by their place. One that a fault comes before is never reached."""
    tainted: dict[Term, Term] = {}
    if context.poisons:
        for term in subterms(stop.when for stop in stops):
            tainted[term] = context.poisons.get(term) or t.any_of(tainted[x] for x in term.args)
    by_message = {check.message: check for check in checks}
    by_place = {(check.message, check.span): check for check in checks}
    failures = dict.fromkeys(checks, t.FALSE)
    for stop in stops:
        check = by_place.get((stop.message, stop.span)) or by_message.get(stop.message)
        goal = check or Goal(stop.message, stop.span, is_fault=True)
        if not goal.is_fault or not (context.is_ideal or stop.when is t.FALSE):
            is_reached = t.not_(tainted.get(stop.when, t.FALSE))
            failures[goal] = t.or_(failures.get(goal, t.FALSE), t.and_(stop.when, is_reached))
    return list(failures), dict(enumerate(map(t.not_, failures.values())))
