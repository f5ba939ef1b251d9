"""Copies of ops that keep users' names and forward references, which xDSL's clone does not."""

from collections.abc import Iterable

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, Region, SSAValue

from lus.base.names import copy_name

Mapping = dict[SSAValue, SSAValue]


def clone_ops(ops: Iterable[Operation], mapping: Mapping) -> list[Operation]:
    """Copies ops. `mapping` says what stands for values from outside, and gains the results."""
    pairs: list[tuple[Operation, Operation]] = []
    blocks: dict[Block, Block] = {}

    def copy_op(op: Operation) -> Operation:
        copy = type(op).create(
            result_types=op.result_types,
            properties=op.properties,
            attributes=op.attributes,
            location=op.location,
            regions=[Region([copy_block(b) for b in region.blocks]) for region in op.regions],
        )
        copy_values(op.results, copy.results)
        pairs.append((op, copy))
        return copy

    def copy_block(block: Block) -> Block:
        blocks[block] = copy = Block(map(copy_op, block.ops), arg_types=block.arg_types)
        copy_values(block.args, copy.args)
        for argument, new in zip(block.args, copy.args, strict=True):
            new.location = argument.location
        return copy

    def copy_values(old: Iterable[SSAValue], new: Iterable[SSAValue]) -> None:
        for value, copy in zip(old, new, strict=True):
            mapping[value] = copy
            copy_name(value, copy)

    copies = [copy_op(op) for op in ops]
    for op, copy in pairs:
        if op.operands:
            copy.operands = [mapping.get(operand, operand) for operand in op.operands]
        if op.successor_uses:
            copy.successors = [blocks[block] for block in op.successors]
    return copies


def module_of(ops: Iterable[Operation]) -> ModuleOp:
    """Makes a module of copies of some top-level ops."""
    return ModuleOp(clone_ops(ops, {}))
