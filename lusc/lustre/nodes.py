"""Makes a `lus.node` of a declaration, once for each set of static arguments."""

from collections.abc import Hashable, Mapping, Sequence

from xdsl.dialects.builtin import FloatAttr, IntegerAttr, f64, i64
from xdsl.ir import Attribute, Operation, Region

from lus.base import limits
from lus.base.locations import Part, PartKey, note_calls
from lus.builder import function
from lus.diagnostics import Code, Error, Label
from lus.ops import NodeOp, YieldOp
from lus.ops.rate import RATE
from lusc.lustre.control.last import declare_lasts
from lusc.lustre.core.body import Elaboration, NodeBody, StreamVariable, label_for
from lusc.lustre.core.conversions import ORDERED, settled
from lusc.lustre.core.environment import Environment
from lusc.lustre.core.frames import DeclaredNode, NameFrame
from lusc.lustre.core.statics import check_requirements, constant_of, declared_constant
from lusc.lustre.core.terms import Flow, Numeral, known_array
from lusc.lustre.core.types import REAL, DataType
from lusc.lustre.ports import NodeUse, TypedPort, attributes_for, port_clocks
from lusc.lustre.syntax import tree
from lusc.lustre.variables import (
    declare,
    declare_one,
    name_after,
    new_variable,
    require_defined,
    resolve_clocks,
    tie_variables,
)

StaticArgument = Flow | Numeral | DataType
StaticArguments = Mapping[str, StaticArgument]
"""A node's sizes, types and `const` inputs, by name."""

_STEPS_A_NODE = 20


def environment_of(node: DeclaredNode, body: NodeBody, statics: StaticArguments) -> Environment:
    """Returns where a node's header stands."""
    names = NameFrame(node.names)
    for name, argument in statics.items():
        if isinstance(argument, DataType):
            names.types[name] = argument
        else:
            names.values[name] = argument
    return Environment(body, node.source, names, is_repeated=bool(statics))


def use_of(
    program: Elaboration,
    node: DeclaredNode,
    statics: StaticArguments,
    caller: tuple[Environment, range] | None = None,
) -> NodeUse:
    """Returns the node for these arguments, which is elaborated if this is their first use."""
    key = (node, *map(_identity, statics.values()))
    if key not in program.uses:
        name = node.declaration.name.text
        body = NodeBody(program, name if node.declaration.is_function else None)
        symbol = node.prefix + name
        if statics:
            symbol = program.symbols.take(f"{symbol}<<{', '.join(map(_shown, statics.values()))}>>")
        if caller is not None:
            _enter(body, *caller, symbol if statics else None)
        program.uses[key] = None
        program.used.add(node)
        program.bodies.append((node.source, body))
        _elaborate(environment_of(node, body, statics), node.declaration, symbol, key)
    if program.uses[key] is None:
        raise Error([])
    return program.uses[key]


def _enter(body: NodeBody, caller: Environment, call: range, copy: str | None) -> None:
    body.depth = caller.body.depth + 1
    if body.depth > limits.INSTANCE_DEPTH:
        message = f"instances are nested more than {limits.INSTANCE_DEPTH} deep here"
        help = "a node that uses itself needs an `if` on its sizes that ends it" if copy else None
        raise caller.runaway(message, call, help)
    if copy:
        caller.spend(_STEPS_A_NODE, call)
        body.calls = (Label(caller.span(call), f"in {copy}, used here"), *caller.body.calls)


def _identity(argument: StaticArgument) -> Hashable:
    if isinstance(argument, DataType):
        return argument, argument.bounds
    numbers = known_array(argument)
    assert numbers is not None
    return argument.type, tuple(numbers.flat) if numbers.dtype == object else numbers.tobytes()


def _shown(argument: StaticArgument) -> str:
    if isinstance(argument, DataType):
        return str(argument)
    numbers = known_array(argument)
    assert numbers is not None
    type = argument.type
    if type.shape:
        return str(type)
    if type.labels:
        return type.labels[numbers.item() if type.enumeration else not numbers.item()]
    return str(numbers[()])[:24]


def _elaborate(env: Environment, node: tree.NodeDecl, symbol: str, key: Hashable) -> None:
    program = env.body.program
    env.body.statements = node.body or ()
    try:
        check_requirements(env, node)
    except Error as problem:
        env.report(problem)
        del program.uses[key]  # So that each such call is reported.
        raise Error([]) from None
    given = set(env.names.values)
    ports = [port for port in node.inputs if not (port.is_const and port.name.text in given)]
    inputs = [_as_input(env, declare_one(env, port)) for port in ports]
    outputs = [declare_one(env, port) for port in node.outputs]
    resolve_clocks(env, inputs + outputs)
    is_sound = all(port.type for port in inputs + outputs)
    use = NodeUse(
        symbol,
        _typed(inputs),
        _typed(outputs),
        is_call=node.is_function and node.body is None,
        has_state=not node.is_function,
        has_clocks=env.body.has_clocks,
    )
    if is_sound:
        program.uses[key] = use  # Before the body, which may use it: the scheduler reports that.
    if node.body is not None:
        _elaborate_body(env, node, outputs)
        use.may_fault = env.body.may_fault
    if not is_sound:
        program.damage.symbols.add(symbol)
        return
    op = _function(use) if use.is_call else _node(env, node, use, inputs, outputs)
    name = node.name.extent
    parts = _parts(inputs + outputs)
    op.location = env.source.location(name.start, name.stop, node.extent.stop, parts=parts)
    note_calls(op.location, env.body.shown_calls)
    program.ops.append(op)
    if env.body.has_errors:
        program.damage.bodies.add(op)
    if env.body.is_main and not env.source.is_included:
        program.main = op


def _as_input(env: Environment, variable: StreamVariable) -> StreamVariable:
    block = env.body.emitter.block
    variable.is_input = True
    variable.value = block.insert_arg(variable.value.type, len(block.args))
    variable.value.location = env.location(variable.name.extent)
    name_after(variable.value, variable)
    return variable


def _typed(ports: Sequence[StreamVariable]) -> list[TypedPort]:
    return [TypedPort(label_for(p.name.text), p.type, p.type.ir) for p in ports if p.type]


def _parts(ports: Sequence[StreamVariable]) -> dict[PartKey, range]:
    parts: dict[PartKey, range] = {}
    for position, port in enumerate(ports):
        clock = port.declaration and port.declaration.clock
        parts[Part.PORT, position] = port.name.extent
        parts[Part.CLOCK, position] = (clock or port.name).extent
        if port.declaration:
            parts[Part.TYPE, position] = port.declaration.type.extent
    return parts


def _elaborate_body(env: Environment, node: tree.NodeDecl, outputs: list[StreamVariable]) -> None:
    for constant in node.constants:
        name = constant.name
        try:
            if name.text in env.names.values:
                raise env.error(Code.SYNTAX, f"{name.text} is declared twice", name)
            env.names.values[name.text] = declared_constant(env, constant)
        except Error as problem:
            env.report(problem)
            env.names.values[name.text] = new_variable(name, None, ())
    variables = outputs + declare(env, node.variables)
    declare_lasts(env, node.body or ())
    env.elaborate(node.body or ())
    require_defined(env, variables)
    end = YieldOp(*(output.value for output in outputs))
    end.location = env.location(node.name.extent, [o.defined_at or o.name.extent for o in outputs])
    env.body.emitter.block.add_op(end)
    tie_variables(env.body)


def _function(use: NodeUse) -> Operation:
    return function(use.symbol, [p.ir for p in use.inputs], None, [p.ir for p in use.outputs])


def _node(
    env: Environment,
    node: tree.NodeDecl,
    use: NodeUse,
    inputs: Sequence[StreamVariable],
    outputs: Sequence[StreamVariable],
) -> NodeOp:
    op = NodeOp(
        use.symbol,
        None if node.body is None else Region(env.body.emitter.block),
        [port.label for port in use.inputs],
        [port.label for port in use.outputs],
        [port.ir for port in use.outputs],
        input_types=[port.ir for port in use.inputs],
        clocks=port_clocks(inputs, outputs) if env.body.has_clocks else None,
        port_attributes={p.label: attributes_for(p.type) for p in (*use.inputs, *use.outputs)},
    )
    try:
        if node.rate is not None:
            op.attributes[RATE] = _rate(env, node.rate)
    except Error as problem:
        env.report(problem)
    return op


def _rate(env: Environment, written: tree.Expression) -> Attribute:
    rate = settled(env, constant_of(env, written, "a rate"), REAL)
    is_number = rate.type.kind in ORDERED and not rate.type.shape
    if not is_number or not 0 < (hertz := rate.tensor.item("rate")) < 2**63:
        raise env.error(Code.TYPE, "a rate is a positive number of cycles a second", written)
    return IntegerAttr(int(hertz), i64) if hertz == int(hertz) else FloatAttr(hertz, f64)
