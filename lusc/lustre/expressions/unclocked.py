"""Lets an instance that has no port run on a subclock, for the sake of its properties."""

from xdsl.dialects.builtin import i1
from xdsl.ir import Block, Region

from lus.builder import Builder
from lus.ops import InstanceOp, NodeOp, YieldOp
from lusc.arrays.tensor import constant
from lusc.lustre.core.environment import Environment
from lusc.lustre.core.terms import Flow
from lusc.lustre.core.types import BOOLEAN
from lusc.lustre.ports import NodeUse, TypedPort


def with_input(
    env: Environment, use: NodeUse, flows: list[Flow], extent: range
) -> tuple[NodeUse, list[Flow]]:
    """Wraps a node that has no input in one that has, whose only job is to take a clock."""
    if flows:
        return use, flows
    program = env.body.program
    symbol = program.symbols.take(f"{use.symbol}.on_clock")
    block = Block(arg_types=[i1])
    if use.is_call:
        Builder(block).call(use.symbol, [], [])
    else:
        block.add_op(InstanceOp(use.symbol, [], []))
    block.add_op(YieldOp())
    wrapper = NodeOp(symbol, Region(block), ["tick"], [])
    for op in wrapper.walk():
        op.location = env.location(extent)
    program.ops.append(wrapper)
    tick = TypedPort("tick", BOOLEAN, i1)
    wrapped = NodeUse(symbol, [tick], [], has_state=use.has_state, may_fault=use.may_fault)
    return wrapped, [Flow(constant(True), extent)]
