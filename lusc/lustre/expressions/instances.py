"""Uses of nodes and functions."""

from collections.abc import Sequence

from xdsl.ir import Attribute, Operation, SSAValue

from lus.base.locations import Part
from lus.base.types import element_of, is_tensor
from lus.diagnostics import Code, Error, Label
from lus.ops import InstanceOp
from lusc.lustre.core.conversions import conformed
from lusc.lustre.core.environment import Environment, evaluate_each
from lusc.lustre.core.frames import DeclaredNode
from lusc.lustre.core.sampling import (
    block_condition,
    case_position,
    case_values,
    has_open_clock,
    merge,
    on_block_clock,
    sample,
)
from lusc.lustre.core.statics import as_type, constant_of, require_constant, type_of
from lusc.lustre.core.terms import Flow, Term, known_array, zeros
from lusc.lustre.expressions.faults import arrow, as_a_whole, unguarded
from lusc.lustre.expressions.folding import folded_call
from lusc.lustre.expressions.tuples import arguments_of
from lusc.lustre.expressions.unclocked import with_input
from lusc.lustre.inference import StaticInference, spread_over_channels
from lusc.lustre.nodes import StaticArguments, use_of
from lusc.lustre.ports import NodeUse, use_of_ir
from lusc.lustre.syntax import tree


def instantiate(
    env: Environment, call: tree.CallExpr, node: DeclaredNode | Operation
) -> list[Term]:
    is_function = isinstance(node, DeclaredNode) and node.declaration.is_function
    if env.constant_role and isinstance(node, DeclaredNode) and is_function:
        terms = arguments_of(env.within(ranks=()), call.arguments)
        return folded_call(env, call, node, _statics(env, call, node, terms), terms)
    use, flows = prepare(as_a_whole(env) if is_function else unguarded(env), call, node)
    if not use.outputs and has_open_clock(env, call):
        use, flows = with_input(env, use, flows, call.extent)
        flows = [on_block_clock(env, flows[0]), *flows[1:]]
    env = restarted(env, call)
    if is_function and use.may_fault and env.guard and not use.has_clocks:
        return [*_on_demand(env, call, use, flows)]
    return [*add_instance(env, call, use, flows)]


def restarted(env: Environment, call: tree.CallExpr) -> Environment:
    """Returns the place of the callee, under the reset of `(restart f every r)` if there is one."""
    if call.restart is None:
        return env
    flag = block_condition(unguarded(env), call.restart, "a restart's condition")
    return env.within(resets=(*env.resets, env.value(flag)))


def prepare(
    env: Environment, call: tree.CallExpr, node: DeclaredNode | Operation
) -> tuple[NodeUse, list[Flow]]:
    """Evaluates a call's arguments. Returns the copy of the node for them, and its inputs."""
    name = call.callee.text
    place = env.within(ranks=_input_ranks(env, call, node), is_condition=False)
    terms = _arguments(place, call, node)
    if isinstance(node, DeclaredNode):
        statics = _statics(env, call, node, terms)
        use = use_of(env.body.program, node, statics, (env, call.extent))
        declaration = node.declaration
        streams = [(p, t) for p, t in zip(declaration.inputs, terms, strict=True) if not p.is_const]
        terms = [
            spread_over_channels(env, term, declaration, port, typed.type)
            for (port, term), typed in zip(streams, use.inputs, strict=True)
        ]
    else:
        if (use := use_of_ir(name, node)) is None:
            message = f"a port of {name} has a type that Lustre lacks"
            raise env.error(Code.UNSUPPORTED, message, call.callee)
        _require_counts(env, call, 0, len(use.inputs), len(terms))
    if use.has_state or env.constant_role:
        env.require_memory(call.callee)
    flows: list[Flow] = []
    for port, term in zip(use.inputs, terms, strict=True):
        try:
            flows.append(conformed(env, term, port.type, f"the input {port.label} of {name}"))
        except Error as problem:
            env.report(problem)
    if len(flows) < len(terms):
        raise Error([])
    if isinstance(node, DeclaredNode):
        flows = _sampled_by_constants(env, node.declaration, flows)
    return use, flows


def _sampled_by_constants(env: Environment, node: tree.NodeDecl, flows: list[Flow]) -> list[Flow]:
    """Samples each input whose clock a constant decides, since no `when` could name that clock."""
    ports = [port for port in node.inputs if not port.is_const]
    given = {port.name.text: flow for port, flow in zip(ports, flows, strict=True)}
    sampled: list[Flow] = []
    for port, flow in zip(ports, flows, strict=True):
        last = port.clock.steps[-1] if port.clock and port.clock.steps else None
        carrier = last and given.get(last.carrier.text)
        if last and carrier and known_array(carrier) is not None:
            value = case_values(carrier.type)[case_position(env, carrier, last.label)]
            flow = sample(env, flow, carrier, value, flow.extent)
        sampled.append(flow)
    return sampled


def _arguments(env: Environment, call: tree.CallExpr, node: DeclaredNode | Operation) -> list[Term]:
    """Evaluates the arguments. For a `const` input, the functions in one are computed at once."""
    ports = node.declaration.inputs if isinstance(node, DeclaredNode) else ()
    if len(ports) != len(call.arguments) or not any(port.is_const for port in ports):
        return arguments_of(env, call.arguments)
    places = [
        env.within(constant_role=f"the input {port.name.text} of {call.callee.text}", guard=None)
        if port.is_const
        else env
        for port in ports
    ]
    groups = evaluate_each(*zip(places, call.arguments, strict=True))
    return [term for group in groups for term in group]


def _input_ranks(
    env: Environment, call: tree.CallExpr, node: DeclaredNode | Operation
) -> tuple[int, ...]:
    """Returns the rank of each input, or none where the arguments could decide them."""
    if not isinstance(node, DeclaredNode) or node.declaration.is_generic:
        return ()
    try:
        use = use_of(env.body.program, node, {}, (env, call.extent))
    except Error:
        return ()
    return tuple(len(port.type.shape) for port in use.inputs)


def _require_counts(
    env: Environment,
    call: tree.CallExpr,
    statics: int,
    inputs: int,
    given: int,
    labels: Sequence[Label] = (),
) -> None:
    name = call.callee.text
    if len(call.statics) > statics:
        message = f"{name} takes {statics} between `<<` and `>>`, but is given {len(call.statics)}"
        raise env.error(Code.TYPE, message, call.statics[statics], labels=labels)
    if given != inputs:
        message = f"{name} takes {inputs} input{'s' * (inputs != 1)}, but is given {given}"
        raise env.error(Code.TYPE, message, call, labels=labels)


def _statics(
    env: Environment, call: tree.CallExpr, node: DeclaredNode, terms: list[Term]
) -> StaticArguments:
    """Works out the sizes, types and `const` inputs."""
    declaration = node.declaration
    place = declaration.name.extent
    labels = [Label(node.source.span(place.start, place.stop), "declared here")]
    _require_counts(
        env, call, len(declaration.statics), len(declaration.inputs), len(terms), labels
    )
    if not declaration.is_generic:
        return {}
    inference = StaticInference(env, node, call.extent)
    for parameter, written in zip(declaration.statics, call.statics, strict=False):
        if parameter.kind is tree.StaticKind.TYPE:
            inference.give(parameter, type_of(env, as_type(env, written)))
        else:
            inference.give(parameter, constant_of(env, written, parameter.name.text))
    pairs = list(zip(declaration.inputs, terms, strict=True))
    for port, term in sorted(pairs, key=lambda pair: _weakness(pair[1])):
        if isinstance(term, Flow):
            inference.learn(port.type, term.type)
        else:
            inference.learn_from_numbers(port.type, term.type)
    role = "the input {} of " + call.callee.text
    return inference.complete(
        {p: require_constant(env, t, role.format(p.name.text)) for p, t in pairs if p.is_const}
    )


def _weakness(term: Term) -> tuple[bool, bool, bool]:
    """A term with a type of its own decides first, a tensor before a scalar, and then a real."""
    if isinstance(term, Flow):
        return False, False, not term.type.shape
    return True, term.type.kind != "f", not term.type.shape


def add_instance(
    env: Environment, call: tree.CallExpr, use: NodeUse, flows: Sequence[Flow]
) -> list[Flow]:
    env.body.has_clocks |= use.has_clocks
    env.body.may_fault |= use.may_fault
    types = [port.ir for port in use.outputs]
    with env.building(call.extent, flows):
        values = [_as(env, env.value(x), p.ir) for x, p in zip(flows, use.inputs, strict=True)]
        if use.is_call:
            results = env.body.emitter.builder.call(use.symbol, values, types)
        else:
            op = InstanceOp(use.symbol, values, types, env.resets if use.has_state else ())
            results = env.add(
                op, call.extent, flows, {(Part.SYMBOL, use.symbol): call.callee.extent}
            )
        pairs = zip(results, use.outputs, strict=True)
        return [env.flow(_as(env, y, p.type.ir), p.type, call.extent) for y, p in pairs]


def _as(env: Environment, value: SSAValue, type: Attribute) -> SSAValue:
    """Converts to or from the types that only IR has: `index`, and tensors without axes."""
    builder = env.body.emitter.builder
    if is_tensor(value.type) != is_tensor(type):
        value = builder.splat(value, ()) if is_tensor(type) else builder.extract(value)
    return value if value.type == type else builder.cast(value, element_of(type))


def _on_demand(
    env: Environment, call: tree.CallExpr, use: NodeUse, flows: Sequence[Flow]
) -> list[Flow]:
    """Runs a function that could fault only where its result is used. It has no state to miss."""
    assert env.guard is not None
    extent = call.extent
    with env.building(extent):
        wanted = Flow(env.guard.as_a_whole().taken(), extent)
        if env.guard.is_after_first:  # As in `protected`, for the initialization check.
            wanted, *flows = (
                Flow(arrow(env, zeros(x.type, extent), x, extent), x.extent, x.enumeration)
                for x in (wanted, *flows)
            )
    results = add_instance(env, call, use, [sample(env, x, wanted, True, x.extent) for x in flows])
    return [merge(env, wanted, [y, zeros(y.type, extent)], extent) for y in results]
