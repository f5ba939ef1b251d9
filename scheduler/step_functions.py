"""Replaces each node `@f` with `@f_init` and `@f_step`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseArrayBase,
    IntegerAttr,
    ModuleOp,
    StringAttr,
    SymbolRefAttr,
    UnitAttr,
    i1,
    i8,
    i64,
)
from xdsl.ir import Attribute, Block, Operation, SSAValue

from clocks import recorded
from clocks.recorded import NodeClocks, static_cone
from clocks.signatures import Signature, signature_of
from lus.analysis.symbols import (
    callee_of,
    callees_first,
    instances_in,
    is_declaration,
    is_function,
    symbols_of,
)
from lus.base import limits, tags
from lus.base.cases import Case
from lus.base.cloning import Mapping, clone_ops
from lus.base.locations import span_of
from lus.base.names import UniqueNames, copy_name, set_name
from lus.base.spelled import spelled_symbol
from lus.base.types import tensor
from lus.builder import Builder, function
from lus.diagnostics import Code, error
from lus.ops import NodeOp, StatefulOp
from lus.ops.rate import RATE
from scheduler.actions import Callee
from scheduler.cycle import Cycle, mover
from scheduler.emission import emit
from scheduler.ordering import order
from scheduler.outlining import Library
from scheduler.resets import taking_a_reset


def init_name(node: str) -> str:
    return f"{node}_init"


def step_name(node: str) -> str:
    return f"{node}_step"


def lower_nodes(module: ModuleOp) -> None:
    """The module is clocked, has no sugar, weights or composites, and no instance on a loop."""
    nodes = callees_first(module)
    require_few_states(nodes)
    _free_names(module, nodes)
    lowering = _Lowering(Library(module), UniqueNames(*symbols_of(module)), taking_a_reset(nodes))
    body = module.body.block
    for node in nodes:
        body.insert_ops_before(lowering.lower(node), node)
        body.detach_op(node).drop_all_references()
    for op in module.ops:
        if is_function(op) and is_declaration(op):  # MLIR refuses a public declaration.
            op.properties["sym_visibility"] = StringAttr("private")


def require_few_states(nodes: Sequence[NodeOp]) -> None:
    """`nodes` come after those that they instantiate."""
    counts: dict[str, int] = {}
    for node in nodes:
        ops = () if node.is_external else node.block.ops
        count = sum(counts.get(callee_of(op) or "", 1) for op in ops if isinstance(op, StatefulOp))
        counts[node.sym_name.data] = count + bool(node.state_bytes)
        if count > limits.STATE_VARIABLES:
            name = spelled_symbol(node.sym_name.data, node)
            message = f"{name} has more than {limits.STATE_VARIABLES:,} state variables"
            raise error(Code.LIMIT, message, span_of(node), "keep like states in one tensor")


def _free_names(module: ModuleOp, nodes: Sequence[NodeOp]) -> None:
    """Renames the user's functions that have the name of a step function."""
    symbols = symbols_of(module)
    wanted = [name(node.sym_name.data) for node in nodes for name in (init_name, step_name)]
    names = UniqueNames(*symbols, *wanted)
    renamed = dict[str | None, str]()
    for name in wanted:
        op = symbols.get(name)
        if op is None or isinstance(op, NodeOp):
            continue
        if not is_function(op) or is_declaration(op):
            message = (
                f"{spelled_symbol(name, op)} is also the name of a function that lowering makes"
            )
            raise error(Code.UNSUPPORTED, message, span_of(op), "rename it, or the node")
        renamed[name] = names.take(name)
        op.properties["sym_name"] = StringAttr(renamed[name])
    for op in module.walk() if renamed else ():
        if op.name == "func.call" and callee_of(op) in renamed:
            op.properties["callee"] = SymbolRefAttr(renamed[callee_of(op)])


@dataclass
class _Lowering:
    library: Library
    names: UniqueNames
    taking_a_reset: set[str]
    callees: dict[str, Callee] = field(default_factory=dict)

    def lower(self, node: NodeOp) -> list[Operation]:
        name = node.sym_name.data
        ports = node.function_type
        calls_out = any(self.callees[op.callee_name].calls_out for op in instances_in(node))
        init = step = resetting = None
        helpers: list[Operation] = []
        unset: list[int] = []
        if node.is_external:
            signature = signature_of(node)
            calls_out = True
            states = [tensor([node.state_bytes], i8)] if node.state_bytes else []
            labels = [""] * len(states)
        else:
            clocks = NodeClocks(node)
            signature = signature_of(node, clocks)
            takes_reset = name in self.taking_a_reset
            cycle = Cycle(node, clocks, self.callees, self.library.window, takes_reset)
            incoming = [variable for state in cycle.states for variable in state.incoming]
            states = [variable.type for variable in incoming]
            labels = [variable.label for variable in incoming]
            unset = [n for n, variable in enumerate(incoming) if variable.is_unset]
            init = _init_body(node, cycle)
            step = _step_body(node, cycle, signature)
            if takes_reset:
                resetting = self.names.take(f"{name}_step.resetting")
                helpers.append(_resetting_step(resetting, node, step))
                step = _without_reset(resetting, node, step)
        self.callees[name] = Callee(
            init_name(name), step_name(name), states, labels, calls_out, resetting, unset
        )
        tag = {tags.NODE: node.sym_name}
        port_tags = _port_tags(node, signature, len(states))
        if unset:
            port_tags[tags.UNSET] = DenseArrayBase.from_list(i64, unset)
        kept = {key: value for key, value in node.attributes.items() if key in (tags.BLOCK, RATE)}
        return [
            function(init_name(name), [], init, states, attributes=tag, location=node.location),
            *helpers,
            function(
                step_name(name),
                [*states, *ports.inputs],
                step,
                [*states, *ports.outputs],
                attributes=tag | port_tags | _label_tags(labels) | kept,
                location=node.location,
            ),
        ]


def _resetting_step(name: str, node: NodeOp, body: Block) -> Operation:
    tagged = {tags.NODE: node.sym_name, tags.RESETTING: UnitAttr()}
    return function(
        name, body.arg_types, body, private=True, attributes=tagged, location=node.location
    )


def _without_reset(name: str, node: NodeOp, resetting: Block) -> Block:
    """A body that calls the resetting step `name`, whose body is given, and resets nothing."""
    builder = Builder(Block(arg_types=resetting.arg_types[:-1]), node.location)
    for original, argument in zip(resetting.args, builder.block.args, strict=False):
        copy_name(original, argument)
    assert resetting.last_op is not None
    arguments = [*builder.block.args, builder.constant(False, i1)]
    builder.return_(*builder.call(name, arguments, resetting.last_op.operand_types))
    return builder.block


def _port_tags(node: NodeOp, signature: Signature, states: int) -> dict[str, Attribute]:
    def table(number: Callable[[Case[int]], int]) -> Attribute:
        rows = ([number(case) for case in clock] for clock in clocks)
        return ArrayAttr(DenseArrayBase.from_list(i64, row) for row in rows)

    clocks = signature.port_clocks
    port_tags: dict[str, Attribute] = {
        tags.STATE_COUNT: IntegerAttr(states, i64),
        tags.INPUTS: ArrayAttr(map(StringAttr, signature.input_labels)),
        tags.OUTPUTS: ArrayAttr(map(StringAttr, signature.output_labels)),
        tags.ESCAPED: ArrayAttr(StringAttr(escape.label) for escape in signature.escapes),
        tags.PORT_CLOCKS: table(
            lambda case: (case.carrier + 1) * (-1 if case.value is False else 1)
        ),
    }
    if any(case.is_enumerated for clock in clocks for case in clock):
        port_tags[tags.PORT_CASES] = table(lambda case: int(case.value))
    if node.port_attributes is not None:
        port_tags[tags.PORT_ATTRIBUTES] = node.port_attributes
    return port_tags


def _label_tags(labels: Sequence[str]) -> dict[str, Attribute]:
    return {tags.STATE_LABELS: ArrayAttr(map(StringAttr, labels))} if any(labels) else {}


def _init_body(node: NodeOp, cycle: Cycle) -> Block:
    builder = Builder(Block(), node.location)
    copies = Mapping()
    needed = (value for state in cycle.states for value in state.initial_reads)
    for op in clone_ops(static_cone(needed), copies):
        recorded.forget(op)
        builder.block.add_op(op)
    initial: list[SSAValue] = []
    for state in cycle.states:
        builder.location = state.op.location
        initial += state.initial(builder, [copies[value] for value in state.initial_reads])
    builder.location = node.location
    builder.return_(*initial)
    return builder.block


def _step_body(node: NodeOp, cycle: Cycle, signature: Signature) -> Block:
    given = [variable for state in cycle.states for variable in state.incoming]
    given += map(cycle.variable, node.inputs)
    if cycle.resets.outer is not None:
        given.append(cycle.variable(cycle.resets.outer))
    results = [variable for state in cycle.states for variable in state.outgoing]
    results += map(cycle.variable, (*node.outputs, *(escape.value for escape in signature.escapes)))
    schedule = order(cycle.actions, cycle.variable)

    builder = Builder(Block(arg_types=[variable.type for variable in given]), node.location)
    values = dict(zip(given, builder.block.args, strict=True))
    for variable, argument in values.items():
        if variable.name:
            set_name(argument, variable.name)
    for op in static_cone(cycle.statics):
        mover(op, ())(builder, ())
    statics = {variable: value for value, variable in cycle.statics.items()}
    outgoing = emit(builder, schedule, {**values, **statics}, results)
    builder.location = node.location
    builder.return_(*outgoing)
    return builder.block
