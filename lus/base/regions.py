"""What an op reads, once its regions are taken into account."""

from collections.abc import Iterator, Sequence

from xdsl.ir import Operation, SSAValue


def nested_ops(op: Operation) -> Iterator[Operation]:
    """Yields the ops inside `op`'s regions, at any depth."""
    for region in op.regions:
        yield from region.walk()


def captured_by(op: Operation) -> list[SSAValue]:
    """Lists the outer values that `op`'s regions use, in order of first use."""
    defined: set[SSAValue] = set()
    for block in op.walk_blocks():
        defined.update(block.args)
        for inner in block.ops:
            defined.update(inner.results)
    used = (value for inner in nested_ops(op) for value in inner.operands)
    return list(dict.fromkeys(value for value in used if value not in defined))


def inputs_of(op: Operation) -> Sequence[SSAValue]:
    """Lists all that an op reads: its operands, then the values that it captures."""
    return (*op.operands, *captured_by(op)) if op.regions else tuple(op.operands)
