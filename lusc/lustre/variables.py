"""Declares and defines variables, and ties each reader to the definition in the end."""

from collections.abc import Iterable, Sequence

from xdsl.dialects.builtin import i1
from xdsl.ir import OpResult, SSAValue

from lus.analysis.symbols import postorder
from lus.base import limits
from lus.base.damage import Unknown
from lus.base.names import Meaning, given_name, set_meaning, set_name
from lus.diagnostics import Code, Error, Label
from lus.ops import OnClockOp
from lusc.lustre.core.body import DeclaredClock, NodeBody, Steps, StreamVariable, label_for
from lusc.lustre.core.conversions import conformed
from lusc.lustre.core.environment import Environment
from lusc.lustre.core.sampling import case_of, find_variable
from lusc.lustre.core.statics import type_of
from lusc.lustre.core.terms import Term
from lusc.lustre.core.types import DataType
from lusc.lustre.syntax import tree


def new_variable(
    name: tree.Lexeme, type: DataType | None, clock: Steps, label: str | None = None
) -> StreamVariable:
    """Makes a variable that can be read at once, and defined later."""
    stand_in = Unknown(i1 if type is None else type.ir)
    variable = StreamVariable(name, type, stand_in, clock, label=label or label_for(name.text))
    name_after(stand_in, variable)
    return variable


def name_after(value: SSAValue, variable: StreamVariable) -> None:
    """Gives a value a variable's name in the IR, and in messages."""
    set_name(value, variable.label)
    enumeration = variable.type and variable.type.enumeration
    cases = enumeration.cases if enumeration else ()
    is_state = bool(enumeration and enumeration.is_states)
    is_declared = variable.declaration is not None
    is_unsigned = variable.type is not None and variable.type.kind == "u"
    set_meaning(value, Meaning(variable.name.text, cases, is_state, is_declared, is_unsigned))


def declare(env: Environment, declarations: Sequence[tree.VariableDecl]) -> list[StreamVariable]:
    """Adds variables to the innermost frame, with their types and clocks."""
    variables = [declare_one(env, declaration) for declaration in declarations]
    resolve_clocks(env, variables)
    return variables


def declare_one(env: Environment, declaration: tree.VariableDecl) -> StreamVariable:
    """Adds a variable to the innermost frame, on the clock of its block for now."""
    name = declaration.name
    try:
        type = type_of(env, declaration.type)
    except Error as problem:
        env.report(problem)
        type = None
    variable = new_variable(name, type, env.clock)
    variable.declaration = declaration
    env.body.variables.append(variable)
    first = env.names.values.setdefault(name.text, variable)
    if first is not variable:
        place = first.name if isinstance(first, StreamVariable) else first
        labels = [Label(env.span(place), "first declared here")]
        env.report(env.error(Code.SYNTAX, f"{name.text} is declared twice", name, labels=labels))
        variable.type = None
    return variable


def resolve_clocks(env: Environment, variables: Sequence[StreamVariable]) -> None:
    """Puts variables on their declared clocks. They may name each other in any order."""
    waiting = {v: v.declaration.clock for v in variables if v.declaration and v.declaration.clock}

    def resolve(variable: StreamVariable, path: list[StreamVariable]) -> None:
        written = waiting.pop(variable, None)
        if written is None:
            return
        env.body.has_clocks = True
        try:
            for sampler in written.steps:
                carrier = find_variable(env, sampler.carrier, "what decides a clock")
                if carrier is variable or carrier in path:
                    message = f"the clock of {variable.name.text} depends on itself"
                    raise env.error(Code.BAD_SIGNATURE, message, sampler)
                if max(len(path), len(carrier.clock)) >= limits.CLOCK_DEPTH:
                    message = f"clocks are nested more than {limits.CLOCK_DEPTH} deep here"
                    raise env.error(Code.LIMIT, message, sampler)
                resolve(carrier, [*path, variable])
                outer = variable.clock if written.is_full else carrier.clock
                variable.clock = (*outer, case_of(env, sampler)[1])
        except Error as problem:
            env.report(problem)
            variable.type = None

    for variable in variables:
        resolve(variable, [])


def claim(env: Environment, target: tree.NameExpr) -> StreamVariable:
    """Finds the variable that an equation defines. No other equation may."""
    variable = find_variable(env, target, "what an equation defines")
    if variable.is_input:
        raise env.error(Code.SYNTAX, f"{target.text} is an input, so it has no equation", target)
    if variable.defined_at is not None:
        labels = [Label(env.span(variable.defined_at), "first defined here")]
        raise env.error(Code.SYNTAX, f"{target.text} is defined twice", target, labels=labels)
    variable.defined_at = target.extent
    if variable.declaration is None:
        env.body.variables.append(variable)
    return variable


def define(env: Environment, variable: StreamVariable, term: Term) -> None:
    """Gives a variable its value."""
    if variable.type is None:
        raise Error([])
    flow = conformed(env, term, variable.type, variable.name.text)
    value = env.value(flow)
    is_copy = flow.tensor.array is not None or not isinstance(value, OpResult)
    is_copy = is_copy or given_name(value) is not None
    op = OnClockOp(value, variable.clock)
    env.add(op, variable.defined_at or variable.name.extent, [flow])
    name_after(op.result if is_copy else value, variable)
    env.body.pins.append(DeclaredClock(variable, op, is_copy))


def require_defined(env: Environment, variables: Iterable[StreamVariable]) -> None:
    for variable in variables:
        if variable.defined_at is None and variable.type is not None and not env.body.has_gaps:
            name = variable.name
            env.report(env.error(Code.UNDEFINED, f"{name.text} has no equation", name))


def tie_variables(body: NodeBody) -> None:
    """Replaces each variable's stand-in with its value, and drops the pins that say nothing.

    A pin stands beside the value that it holds, since an instance's result may be the carrier of
    another. Only a copy goes through its pin, which makes it a carrier of its own.
    """
    for pin in body.pins:
        pin.variable.value.replace_all_uses_with(pin.op.result if pin.is_copy else pin.op.value)
    if not body.has_clocks:
        _drop_pins(body)


def _drop_pins(body: NodeBody) -> None:
    """Drops a copy's pin after that of what it copies, so that no use is moved twice."""
    pins = {pin.op: pin for pin in body.pins}

    def sources(op: OnClockOp) -> list[OnClockOp]:
        owner = op.value.op if isinstance(op.value, OpResult) else None
        return [owner] if isinstance(owner, OnClockOp) and owner in pins else []

    for op in list(postorder(pins, sources)):
        if op.value is not op.result:  # A loop of copies stays, to be reported.
            if given_name(op.value) is None:
                name_after(op.value, pins[op].variable)
            op.result.replace_all_uses_with(op.value)
            body.emitter.block.erase_op(op)
