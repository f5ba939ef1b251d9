"""The `scf` dialect."""

from collections.abc import Callable

from xdsl.ir import Operation

from lus.arrays import Array, dtype_of
from lus.base.regions import captured_by
from lus.upstream.attributes import integers_of
from lusc.numerics.execution import Kernel, OpSequence, Preparer, Routine, Trap
from lusc.numerics.integers import signed, unsigned, wrap


def _programs(op: Operation, preparer: Preparer) -> list[OpSequence]:
    """Prepares each region of an op. All take every value that the op captures."""
    captured = captured_by(op)
    return [
        OpSequence.of_block(region.block, captured, preparer)
        if region.blocks
        else OpSequence([], captured, [], preparer)
        for region in op.regions
    ]


def _if(op: Operation, preparer: Preparer) -> Kernel:
    then, otherwise = _programs(op, preparer)

    def kernel(condition: Array, *captured: Array) -> Routine:
        return (yield (then if condition else otherwise).run(*captured))

    return kernel


def _index_switch(op: Operation, preparer: Preparer) -> Kernel:
    default, *branches = _programs(op, preparer)
    cases = dict(zip(integers_of(op, "cases"), branches, strict=True))

    def kernel(index: Array, *captured: Array) -> Routine:
        return (yield cases.get(int(index), default).run(*captured))

    return kernel


def _for(op: Operation, preparer: Preparer) -> Kernel:
    (body,) = _programs(op, preparer)
    count = len(op.results)
    read = unsigned if "unsignedCmp" in op.properties else signed
    dtype = dtype_of(op.operands[0].type)

    def kernel(lower: Array, upper: Array, step: Array, *rest: Array) -> Routine:
        carried = rest[:count]
        captured = rest[count:]
        start = read(lower)
        stop = read(upper)
        stride = read(step)
        if stride <= 0:
            raise Trap(f"the step {stride} is not positive")
        for i in range(int(start), int(stop), int(stride)):
            carried = yield body.run(wrap(start.dtype.type(i), dtype), *carried, *captured)
        return carried

    return kernel


def _while(op: Operation, preparer: Preparer) -> Kernel:
    before, after = _programs(op, preparer)
    count = len(op.operands)

    def kernel(*inputs: Array) -> Routine:
        carried = inputs[:count]
        captured = inputs[count:]
        while True:
            goes_on, *forwarded = yield before.run(*carried, *captured)
            if not goes_on:
                return forwarded
            carried = yield after.run(*forwarded, *captured)

    return kernel


PREPARERS: dict[str, Callable[[Operation, Preparer], Kernel]] = {
    "scf.if": _if,
    "scf.index_switch": _index_switch,
    "scf.for": _for,
    "scf.while": _while,
}
