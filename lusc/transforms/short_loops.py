"""Unrolls short loops, such as that of a recurrent layer over one step.

The body's ops then stand in the node, where blocks of cycles can take them together.
"""

from dataclasses import dataclass
from math import prod

from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from lus.base.cloning import Mapping, clone_ops
from lus.base.regions import inputs_of
from lus.base.types import shape_of
from lus.builder import Builder, Values
from lus.upstream.faults import DIVISIONS, index_operands
from lus.upstream.slices import Mixed, slice_of
from lusc.transforms.rewriting import KnownValues, Replacement, RewritePass


@dataclass(frozen=True)
class UnrollShortLoops(RewritePass):
    """Unrolls each scf.for with static bounds that makes at most `trips` trips."""

    name = "lus-unroll-short-loops"
    trigger = "scf.for"

    trips: int = 1

    def pattern(self, module: ModuleOp) -> RewritePattern:
        return _Unroll(KnownValues(module), self.trips)


@dataclass
class _Unroll(RewritePattern):
    known: KnownValues
    most_trips: int

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: scf.ForOp, rewriter: PatternRewriter) -> None:
        bounds = self._numbers(tuple(op.operands[:3]))
        # Below zero, bounds may be unsigned ones. A step of zero is a fault.
        if bounds is None or min(bounds) < 0 or bounds[2] == 0:
            return
        counters = range(*bounds)
        if not 0 < len(counters) <= self.most_trips or not self.known.purity.holds_for(op):
            return

        replacement = Replacement(op)
        carried = op.operands[3:]
        for counter in counters:
            carried = self._trip(replacement.builder, op, counter, carried)
        if any(map(self._always_faults, replacement.block.ops)):
            replacement.discard()
        else:
            replacement.commit(rewriter, carried)

    def _trip(self, b: Builder, loop: scf.ForOp, counter: int, carried: Values) -> Values:
        """Copies the body for one value of the counter, and returns what that yields."""
        body = loop.body.block
        arguments = [b.constant(counter, body.args[0].type), *carried]
        copies: Mapping = dict(zip(body.args, arguments, strict=True))
        *ops, end = body.ops
        for op in ops:
            [copy] = clone_ops([op], copies)
            if (fixed := self._fixed_slice(b, copy)) is None:
                b.place(copy)
            else:
                copies[op.results[0]] = fixed
                copy.erase()
        return [copies.get(value, value) for value in end.operands]

    def _fixed_slice(self, b: Builder, op: Operation) -> SSAValue | None:
        """Builds a slice again with numbers for offsets, if it is now known to lie in range."""
        is_read = op.name == "tensor.extract_slice"
        if not (is_read or op.name == "tensor.insert_slice") or not index_operands(op):
            return None
        offsets, sizes, strides = map(self._numbers, slice_of(op))
        if offsets is None or sizes is None or strides is None or min(*sizes, *strides) < 1:
            return None
        whole = shape_of(op.operands[0 if is_read else 1].type)
        axes = zip(offsets, sizes, strides, whole, strict=True)
        if not all(0 <= at < room - (size - 1) * step for at, size, step, room in axes):
            return None
        source = op.operands[0]
        shape = shape_of(op.results[0].type)
        if prod(sizes) == prod(whole):
            return b.reshape(source, shape)
        if is_read:
            return b.slice(source, offsets, sizes, strides, shape)
        return b.insert_slice(source, op.operands[1], offsets, sizes, strides)

    def _numbers(self, values: Mixed) -> list[int] | None:
        """Returns some integers, if all of them are known."""
        found = [x if isinstance(x, int) else self.known.array_of(x) for x in values]
        numbers = [int(x) for x in found if x is not None]
        return numbers if len(numbers) == len(values) else None

    def _always_faults(self, op: Operation) -> bool:
        """Tells an op that would be static and fault, even if the loop's clock never ticked."""
        may_fault = any(inner.name in DIVISIONS or index_operands(inner) for inner in op.walk())
        if not may_fault or not op.results:
            return False
        is_static = all(self.known.array_of(x) is not None for x in inputs_of(op))
        return is_static and self.known.array_of(op.results[0]) is None
