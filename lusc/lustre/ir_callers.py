"""Lets IR use Lustre nodes that have sizes: an instance's types and attributes give them."""

from collections.abc import Sequence

import numpy as np
from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IntegerAttr,
    StringAttr,
    SymbolRefAttr,
    i1,
    i64,
)
from xdsl.ir import Attribute, Operation, OpResult, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from lus.arrays import to_array
from lus.base.damage import Unknown
from lus.base.locations import Source, origin_of
from lus.diagnostics import Code, Error
from lus.ops import InstanceOp, NodeOp, WeightsOp
from lusc.lustre.core.body import NodeBody
from lusc.lustre.core.conversions import conformed
from lusc.lustre.core.environment import Environment
from lusc.lustre.core.frames import DeclaredNode
from lusc.lustre.core.terms import Flow, Numeral
from lusc.lustre.inference import StaticInference
from lusc.lustre.loading import constant_from, loaded_constant
from lusc.lustre.namespaces import TopNames
from lusc.lustre.nodes import use_of
from lusc.lustre.ports import type_from
from lusc.lustre.syntax import tree


def resolve_ir_instances(names: TopNames, ir_ops: Sequence[Operation]) -> None:
    """Points each instance of a Lustre node at the copy that fits it."""
    damage = names.program.damage
    for top in ir_ops:
        for op in top.walk() if isinstance(top, NodeOp) else ():
            if not isinstance(op, InstanceOp) or op in damage.ops or not _is_well_formed(op):
                continue
            node = names.find_node(op.callee_name)
            if not isinstance(node, DeclaredNode):
                continue
            origin = origin_of(op.location)
            source = origin.source if origin else Source("<module>", "")
            env = Environment(NodeBody(names.program), source, names)
            try:
                _resolve(
                    env, op, node, range(origin.start, origin.name_end) if origin else range(0)
                )
            except Error as problem:
                env.report(problem)
                damage.ops.add(op)
                damage.bodies.add(top)


def _is_well_formed(op: InstanceOp) -> bool:
    count = op.properties.get("argument_count")
    return isinstance(op.properties.get("callee"), SymbolRefAttr) and isinstance(count, IntegerAttr)


def _resolve(env: Environment, op: InstanceOp, node: DeclaredNode, extent: range) -> None:
    declaration = node.declaration
    inference = StaticInference(env, node, extent)
    for parameter in declaration.statics:
        if (name := parameter.name.text) in op.attributes:
            inference.give(parameter, _constant(env, name, op.attributes.pop(name), extent))
    operands = _operands_by_port(env, op, declaration, extent)
    constants = {
        port: _constant_input(env, op, port, operands.get(port), extent)
        for port in declaration.inputs
        if port.is_const or port not in operands
    }
    for port, value in [*operands.items(), *zip(declaration.outputs, op.results, strict=False)]:
        if type := type_from(value.type, {}):
            inference.learn(port.type, type)
    for port, term in constants.items():
        inference.learn(port.type, term.type)
    statics = inference.complete({port: term for port, term in constants.items() if port.is_const})
    use = use_of(env.body.program, node, statics, (env, extent))
    op.callee = SymbolRefAttr(use.symbol)
    if constants:
        streams = [port for port in declaration.inputs if not port.is_const]
        for port, typed in zip(streams, use.inputs, strict=True):
            if port in constants:
                role = f"the input {typed.label} of {declaration.name.text}"
                operands[port] = env.value(conformed(env, constants[port], typed.type, role))
        _give_operands(env, op, [operands[port] for port in streams])


def _operands_by_port(
    env: Environment, op: InstanceOp, node: tree.NodeDecl, extent: range
) -> dict[tree.VariableDecl, SSAValue]:
    """The operands are the inputs that no attribute gives, in their order."""
    ports = [port for port in node.inputs if port.name.text not in op.attributes]
    if len(ports) == len(op.data):
        return dict(zip(ports, op.data, strict=True))
    names = [port.name.text for port in ports]
    message = (
        f"@{node.name.text} takes the inputs ({', '.join(names)}), but is given {len(op.data)}"
    )
    help = None
    if len(op.data) < len(ports):
        missing = next((port for port in ports if port.is_const), ports[-1])
        help = f"a constant one may be an attribute: `{{{missing.name.text} = …}}`"
    raise env.error(Code.TYPE, message, extent, help)


def _constant_input(
    env: Environment,
    op: InstanceOp,
    port: tree.VariableDecl,
    operand: SSAValue | None,
    extent: range,
) -> Flow | Numeral:
    name = port.name.text
    if operand is None:
        return _constant(env, name, op.attributes.pop(name), extent)
    if isinstance(operand, Unknown):
        raise Error([])
    if isinstance(operand, OpResult):
        # Nothing is verified yet, so a property may be missing or of any kind.
        path, key, value = map(operand.op.properties.get, ("path", "key", "value"))
        if isinstance(operand.op, WeightsOp) and isinstance(path, StringAttr):
            entry = key.data if isinstance(key, StringAttr) else None
            return loaded_constant(env, path.data, entry, extent)
        if operand.op.name == "arith.constant" and value is not None:
            return _constant(env, name, value, extent)
    message = f"the input {name} of @{op.callee_name} must be a constant"
    help = f"give it an `arith.constant`, a `lus.weights` or an attribute: `{{{name} = …}}`"
    raise env.error(Code.TYPE, message, extent, help)


def _give_operands(env: Environment, op: InstanceOp, values: Sequence[SSAValue]) -> None:
    """Replaces an instance's inputs, and puts before it the constants that were made for them."""
    block = env.body.emitter.block
    Rewriter.insert_op([block.detach_op(made) for made in block.ops], InsertPoint.before(op))
    op.operands = [*values, *op.resets]
    op.argument_count = IntegerAttr(len(values), i64)


def _constant(env: Environment, name: str, given: Attribute, extent: range) -> Flow | Numeral:
    if isinstance(given, IntegerAttr | FloatAttr):
        number = bool(given.value.data) if given.type == i1 else given.value.data
        return constant_from(env, np.array(number), extent, has_width=False)
    if isinstance(given, DenseIntOrFPElementsAttr):
        return constant_from(env, np.asarray(to_array(given)), extent, has_width=True)
    raise env.error(Code.TYPE, f"the attribute {name} is a number, or a dense tensor", extent)
