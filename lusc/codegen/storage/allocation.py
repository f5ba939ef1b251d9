"""Which buffer each value of a routine has, and where the arena needs a fence."""

from collections.abc import Iterator

from lusc.codegen.ir.ops import Branch, Op, Routine
from lusc.codegen.ir.values import BOOL, DType, Value
from lusc.codegen.storage.coalesce import Coalesced, coalesce
from lusc.codegen.storage.joining import Joins, Lodging
from lusc.codegen.storage.liveness import Liveness
from lusc.codegen.storage.memory import Buffer
from lusc.codegen.targets import Target

_VECTORS_IN_REGISTERS = 4
"""A C compiler may pass so short a tensor from op to op in registers, but not across a fence."""


class Allocation:
    """The buffers of one routine."""

    def __init__(self, routine: Routine, target: Target) -> None:
        self.liveness = Liveness(routine)
        self.groups = coalesce(routine, self.liveness)
        self.joins = Joins(routine, self.liveness, self.groups)
        self.routine = routine
        self._short_bytes = 0 if target.spares_memory else _VECTORS_IN_REGISTERS * target.alignment
        self._unwritten = {self.lodging(flags).host for flags in _unwritten_flags(routine)}

    def lodging(self, value: Value) -> Lodging:
        """The outermost buffer that a value lies in, and where."""
        group = self.groups[value]
        offset = 0
        while outer := self.joins.lodgings.get(group):
            group = outer.host
            offset += outer.offset
        return Lodging(group, offset)

    def new_buffer(self, group: Coalesced) -> Buffer:
        """Scratch for a group that is neither state nor a port, nor inside another."""
        value = group.members[0]
        first, last = self.joins.span(group)
        origin = next((x.origin for x in group.members if x.origin is not None), None)
        return Buffer(value.dtype, value.size, first, last, self._is_fenced(group), origin)

    def fenced_types(self, op: Op) -> set[DType]:
        """The types that an op starts to hold in bytes that may have had another."""
        kept = op.updated()
        results = list(op.defines())
        if kept and self.groups.get(kept) is self.groups[results[0]]:
            del results[0]
        fresh = [value for value in (*results, *op.scratch()) if value.size > 1]
        return {value.dtype for value in fresh if self._is_fenced(self.lodging(value).host)}

    @property
    def all_fenced_types(self) -> set[DType]:
        return {dtype for op in self.routine.ops for dtype in self.fenced_types(op)}

    def _is_fenced(self, group: Coalesced) -> bool:
        value = group.members[0]
        is_short = value.is_scalar or value.size * value.dtype.itemsize <= self._short_bytes
        return not (is_short or group.pinned or group in self._unwritten)


def _unwritten_flags(routine: Routine) -> Iterator[Value]:
    """The tensors of `bool` that may be copied while absent, so must never hold other bytes."""
    for op in routine.ops:
        if isinstance(op, Branch):
            for result, *yields in zip(
                op.results, op.then.yields, op.otherwise.yields, strict=True
            ):
                if result.dtype == BOOL and any(value.placeholder for value in yields):
                    yield result
