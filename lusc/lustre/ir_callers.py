"""Lets IR use Lustre nodes that have sizes: an instance's types and attributes give them."""

from collections.abc import Sequence

import numpy as np
from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IntegerAttr,
    SymbolRefAttr,
    i1,
)
from xdsl.ir import Attribute, Operation

from lus.arrays import to_array
from lus.base.locations import Source, origin_of
from lus.diagnostics import Code, Error
from lus.ops import InstanceOp, NodeOp
from lusc.lustre.core.body import NodeBody
from lusc.lustre.core.environment import Environment
from lusc.lustre.core.frames import DeclaredNode
from lusc.lustre.core.terms import Flow, Numeral
from lusc.lustre.inference import StaticInference
from lusc.lustre.loading import constant_from
from lusc.lustre.namespaces import TopNames
from lusc.lustre.nodes import use_of
from lusc.lustre.ports import type_from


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
    fixed = [port for port in declaration.inputs if port.is_const]
    given: dict[str, Flow | Numeral] = {}
    for name in (parameter.name.text for parameter in (*declaration.statics, *fixed)):
        if name in op.attributes:
            given[name] = _constant(env, name, op.attributes.pop(name), extent)
    for parameter in declaration.statics:
        if parameter.name.text in given:
            inference.give(parameter, given[parameter.name.text])
    streams = [port for port in declaration.inputs if not port.is_const]
    pairs = [
        *zip(streams, op.data, strict=False),
        *zip(declaration.outputs, op.results, strict=False),
    ]
    for port, value in pairs:
        if type := type_from(value.type, {}):
            inference.learn(port.type, type)
    for port in fixed:
        if (name := port.name.text) not in given:
            message = f"@{declaration.name.text} needs its constant input {name}"
            raise env.error(
                Code.TYPE, message, extent, f"give it as an attribute: `{{{name} = …}}`"
            )
        inference.learn(port.type, given[name].type)
    statics = inference.complete({port: given[port.name.text] for port in fixed})
    op.callee = SymbolRefAttr(use_of(env.body.program, node, statics, (env, extent)).symbol)


def _constant(env: Environment, name: str, given: Attribute, extent: range) -> Flow | Numeral:
    if isinstance(given, IntegerAttr | FloatAttr):
        number = bool(given.value.data) if given.type == i1 else given.value.data
        return constant_from(env, np.array(number), extent, has_width=False)
    if isinstance(given, DenseIntOrFPElementsAttr):
        return constant_from(env, np.asarray(to_array(given)), extent, has_width=True)
    raise env.error(Code.TYPE, f"the attribute {name} is a number, or a dense tensor", extent)
