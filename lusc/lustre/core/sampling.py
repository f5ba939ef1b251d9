"""Builds the ops that move flows between clocks."""

from collections.abc import Sequence

from xdsl.ir import SSAValue

from lus.base.cases import Case
from lus.base.suggest import did_you_mean
from lus.diagnostics import Code, Error
from lus.ops import MergeOp, OnClockOp, WhenOp
from lusc.lustre.core.body import StreamVariable
from lusc.lustre.core.conversions import conformed, mismatch
from lusc.lustre.core.environment import Environment
from lusc.lustre.core.terms import Flow
from lusc.lustre.core.types import BOOLEAN, DataType
from lusc.lustre.syntax import tree
from lusc.lustre.syntax.walking import names_read

CaseValue = bool | int


def case_values(type: DataType) -> Sequence[CaseValue]:
    """Returns what a carrier holds in each of its cases, in the order of `type.labels`."""
    return range(len(type.labels)) if type.enumeration else (True, False)


def find_variable(env: Environment, name: tree.NameExpr, role: str) -> StreamVariable:
    found = env.names.find(name.text)
    if found is None:
        help = env.suggestion(name.text, "value")
        raise env.error(Code.UNDEFINED, f"there is no variable {name.text}", name, help)
    if not isinstance(found, StreamVariable):
        raise env.error(Code.TYPE, f"{role} is a variable, but {name.text} is a constant", name)
    return found


def carrier_of(env: Environment, name: tree.NameExpr) -> Flow:
    """Reads the variable that decides a clock."""
    variable = find_variable(env, name, "what decides a clock")
    if variable.type is None:
        raise Error([])
    return require_cases(env, env.flow(variable.value, variable.type, name.extent))


def require_cases(env: Environment, carrier: Flow) -> Flow:
    if not carrier.type.labels:
        raise mismatch(env, carrier, "a bool or an enumeration is needed here")
    return carrier


def case_position(env: Environment, carrier: Flow, label: tree.Lexeme) -> int:
    """Finds a label among the cases of a carrier."""
    labels = carrier.type.labels
    text = label.text
    if not carrier.enumeration and text in ("True", "False"):
        text = text.lower()
    if text in labels:
        return labels.index(text)
    message = f"{env.quote(carrier)} is {carrier.type}, which has no case {text}"
    help = did_you_mean(text, labels) or f"its cases are {', '.join(labels[:8])}"
    raise env.error(Code.TYPE, message, label, help)


def branch_positions(
    env: Environment, carrier: Flow, labels: Sequence[tree.Lexeme], place: tree.Lexeme
) -> list[int]:
    """Tells for each case of a carrier which of the labels covers it. `_` covers those left."""
    covered: dict[int | None, int] = {}
    for position, label in enumerate(labels):
        case = None if label.text == "_" else case_position(env, carrier, label)
        if covered.setdefault(case, position) != position:
            raise env.error(Code.TYPE, f"the case {label.text} comes twice", label)
    names = carrier.type.labels
    missing = [name for case, name in enumerate(names) if case not in covered]
    if missing and None not in covered:
        message = f"this `{place.text}` has no case for {', '.join(missing[:8])}"
        raise env.error(Code.TYPE, message, place)
    return [covered[case if case in covered else None] for case in range(len(names))]


def case_of(env: Environment, sampler: tree.Sampler) -> tuple[Flow, Case[SSAValue]]:
    carrier = carrier_of(env, sampler.carrier)
    value = case_values(carrier.type)[case_position(env, carrier, sampler.label)]
    return carrier, Case(env.value(carrier), value)


def sample(env: Environment, flow: Flow, carrier: Flow, value: CaseValue, extent: range) -> Flow:
    """Returns `flow` on the ticks where `carrier` has the value."""
    env.body.has_clocks = True
    op = WhenOp(env.value(carrier), env.value(flow), value)
    return env.flow(env.add(op, extent, [carrier, flow])[0], flow.type, extent)


def merge(env: Environment, carrier: Flow, branches: Sequence[Flow], extent: range) -> Flow:
    """Joins a flow for each case of the carrier, in the order of its labels."""
    env.body.has_clocks = True
    values = [env.value(branch) for branch in branches]
    if carrier.enumeration:
        op = MergeOp.enumerated(env.value(carrier), dict(enumerate(values)))
    else:
        op = MergeOp(env.value(carrier), *values)
    return env.flow(env.add(op, extent, [carrier, *branches])[0], branches[0].type, extent)


def has_open_clock(env: Environment, written: tree.Expression) -> bool:
    """Whether an expression in a branch reads no variable, which would tie it there."""
    if not env.clock:
        return False
    return not any(isinstance(env.names.find(n), StreamVariable) for n in names_read([written]))


def block_condition(env: Environment, written: tree.Expression, role: str) -> Flow:
    """Evaluates a condition whose user takes any clock. If it has none, it gets its block's."""
    flag = conformed(env, env.scalar().single(written), BOOLEAN, role)
    return on_block_clock(env, flag) if has_open_clock(env, written) else flag


def on_block_clock(env: Environment, flow: Flow) -> Flow:
    (pinned,) = env.add(OnClockOp(env.value(flow), env.clock), flow.extent, [flow])
    return env.flow(pinned, flow.type, flow.extent)
