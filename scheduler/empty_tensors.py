"""Makes a `tensor.empty` a zero wherever it may be read.

After this, nothing reads the elements of one, so a back end may leave any bytes there.
"""

from math import prod

from xdsl.dialects.builtin import IntegerAttr, ModuleOp
from xdsl.ir import Operation, OpResult, SSAValue, Use
from xdsl.ir.affine import AffineDimExpr
from xdsl.pattern_rewriter import PatternRewriter, PatternRewriteWalker, RewritePattern

from lus.base.names import copy_name
from lus.base.types import shape_of
from lus.builder import Builder
from lus.upstream.slices import Slice, slice_of
from lus.upstream.structured import Structured, structured
from scheduler.zeros import has_zero

_MOST_WRITES = 256
"""A longer chain of insertions starts from zeros, which keeps the search short."""

_Box = list[range]
_Counters = dict[SSAValue, range]
"""The values that the counter of each enclosing loop takes."""


def zero_empty_tensors(module: ModuleOp) -> None:
    PatternRewriteWalker(_ZeroWhereRead(), apply_recursively=False).rewrite_module(module)


class _ZeroWhereRead(RewritePattern):
    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        if op.name != "tensor.empty" or op.operands or op.parent is None:
            return
        (empty,) = op.results
        if not has_zero(empty.type) or 0 in shape_of(empty.type):
            return
        reads = [use for use in empty.uses if not _is_unread(use)]
        if not reads:
            return
        zero = Builder(op.parent, op.location, before=op).zero(empty.type)
        assert isinstance(zero, OpResult)
        zero.op.attributes |= op.attributes
        for use in reads:
            use.operation.operands[use.index] = zero
        if empty.first_use is None:
            copy_name(empty, zero)
            rewriter.erase(op)


def _is_unread(use: Use) -> bool:
    """Whether the operand gives only its shape, or is all overwritten before anything reads it."""
    if (form := structured(use.operation)) is not None:
        return _is_ignored(form, use.index)
    shape = shape_of(use.operation.operands[use.index].type)
    written: list[_Box] = []
    while len(written) < _MOST_WRITES and (step := _written(use, {})) is not None:
        result, box = step
        if any(all(map(_overlap, box, other)) for other in written):
            return False
        written.append(box)
        if sum(prod(map(len, each)) for each in written) == prod(shape):
            return True
        if (following := _only_use(result)) is None:
            return False
        use = following
    return False


def _is_ignored(form: Structured, position: int) -> bool:
    if position < len(form.body.args) and form.body.args[position].first_use is not None:
        return False
    if position < len(form.inputs):
        return True
    indices = form.maps[position].results
    loops = [index.position for index in indices if isinstance(index, AffineDimExpr)]
    extents = tuple(form.sizes[loop] for loop in dict.fromkeys(loops))
    return 0 not in form.sizes and extents == tuple(shape_of(form.operands[position].type))


def _written(use: Use, counters: _Counters) -> tuple[SSAValue, _Box] | None:
    """If the op only writes into this operand: its result, and the elements that it writes."""
    op = use.operation
    if op.name == "scf.for" and use.index >= 3:
        return _written_by_loop(op, use.index - 3, counters)
    if op.name not in ("tensor.insert", "tensor.insert_slice") or use.index != 1:
        return None
    ones = (1,) * len(op.operands[2:])
    is_element = op.name == "tensor.insert"
    bounds = Slice(tuple(op.operands[2:]), ones, ones) if is_element else slice_of(op)
    box = _box(bounds, counters)
    return None if box is None else (op.results[0], box)


def _written_by_loop(
    loop: Operation, position: int, counters: _Counters
) -> tuple[SSAValue, _Box] | None:
    start, stop, stride = map(_number, loop.operands[:3])
    if start is None or stop is None or stride is None or not 0 <= start < stop or stride < 1:
        return None
    counter, *carried = loop.regions[0].block.args
    use = _only_use(carried[position])
    step = use and _written(use, {**counters, counter: range(start, stop, stride)})
    end = step and _only_use(step[0])
    if not step or not end or end.operation is not loop.regions[0].block.last_op:
        return None
    return (loop.results[position], step[1]) if end.index == position else None


def _box(bounds: Slice, counters: _Counters) -> _Box | None:
    """What a slice covers over all turns, if that has no gaps. A counter may move one axis."""
    unused = dict(counters)
    box: _Box = []
    for offset, size, stride in zip(*bounds, strict=True):
        if not isinstance(size, int) or stride != 1:
            return None
        if (start := _number(offset)) is not None:
            box.append(range(start, start + size))
        elif isinstance(offset, SSAValue) and offset in unused and unused[offset].step == size:
            starts = unused.pop(offset)
            box.append(range(starts[0], starts[-1] + size))
        else:
            return None
    return box


def _overlap(first: range, second: range) -> bool:
    return max(first.start, second.start) < min(first.stop, second.stop)


def _only_use(value: SSAValue) -> Use | None:
    return value.first_use if value.has_one_use() else None


def _number(value: int | SSAValue) -> int | None:
    if isinstance(value, int):
        return value
    if not isinstance(value, OpResult) or value.op.name != "arith.constant":
        return None
    attribute = value.op.properties["value"]
    return attribute.value.data if isinstance(attribute, IntegerAttr) else None
