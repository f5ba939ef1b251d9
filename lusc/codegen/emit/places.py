"""The C expression for each value of a routine."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import count

from xdsl.ir import Attribute

from lusc.codegen import c
from lusc.codegen.emit.sites import Sites
from lusc.codegen.emit.variables import CVariable, Define
from lusc.codegen.ir.ops import Op
from lusc.codegen.ir.values import DType, Value, View
from lusc.codegen.storage.allocation import Allocation
from lusc.codegen.storage.coalesce import Coalesced
from lusc.codegen.storage.memory import STATE, Buffer
from lusc.codegen.writing import scalars
from lusc.codegen.writing.unit import Unit


class Places:
    """Gives each value its variable or its buffer, as emission comes to it."""

    def __init__(
        self,
        unit: Unit,
        allocation: Allocation,
        slots: Sequence[Buffer],
        ports: Mapping[Value, c.Expr],
    ) -> None:
        self.unit = unit
        self.allocation = allocation
        self.liveness = self.allocation.liveness
        self.mixes_types = True
        """Whether the node's routines keep several types in the same bytes."""
        self.sites: Sites | None = None
        """Where the C is to be profiled."""
        self.origin: Attribute | None = None
        """Of the op being written."""
        self.time = 0
        """Of the op or the yield being written."""
        self.scratch_buffers: list[Buffer] = []
        self.variables: dict[Coalesced | Value, c.Expr] = {}
        self._groups = self.allocation.groups
        self._slots = dict(zip(allocation.routine.state, slots, strict=True))
        self.ports = ports
        self._numbers = count()
        self._buffers: dict[Coalesced, Buffer] = {}
        self._constants: dict[Value, c.Expr] = {}

    def identity(self, value: Value) -> Coalesced | Value:
        """A key that is equal for values in the same place."""
        return self._groups.get(value, value)

    def variable(self, dtype: DType, in_memory: Callable[[], c.Expr]) -> CVariable:
        return CVariable(c.Name(f"v_{next(self._numbers)}"), c.storage_type(dtype), in_memory)

    def temporary(self, like: Value, until: int | None = None) -> c.Expr:
        """Makes a variable or a pointer for use now; a variable may last `until` a later time.

        A pointer's memory has no fence, so it may be reached only through `memcpy`.
        """
        if not like.is_scalar:
            buffer = Buffer(like.dtype, max(1, like.size), self.time, self.time + 1, is_fenced=True)
            self.scratch_buffers.append(buffer)
            return buffer.pointer
        buffer = Buffer(like.dtype, 1, self.time, until or self.time + 1)
        return self.variable(like.dtype, partial(self._spill, buffer))

    def _spill(self, buffer: Buffer) -> c.Expr:
        self.scratch_buffers.append(buffer)
        return buffer.element

    def _buffer(self, group: Coalesced) -> Buffer:
        if group not in self._buffers:
            self._buffers[group] = self.allocation.new_buffer(group)
            self._buffers[group].origin = self._buffers[group].origin or self.origin
            if not group.members[0].is_scalar:
                self.scratch_buffers.append(self._buffers[group])
        self._buffers[group].touch(self.time)
        return self._buffers[group]

    def scalar(self, value: Value) -> c.Expr:
        if value.data is not None:
            return scalars.constant(value)
        place = self.identity(value)
        if isinstance(place, Coalesced) and not place.pinned:
            buffer = self._buffer(place)
            if place not in self.variables:
                self.variables[place] = self.variable(value.dtype, partial(self._spill, buffer))
        return self.variables[place]

    def define(self, value: Value, source: c.Term) -> c.Statement:
        variable = self.scalar(value)
        group = self._groups[value]
        if isinstance(variable, CVariable) and len(group.members) == 1:
            return Define(variable, source)
        return c.Assign(variable, source)

    def pointer(self, value: Value) -> c.Expr:
        """A pointer to a tensor's elements, or to a copy of a scalar."""
        if not value.size:
            return c.Name("NULL")
        if value.is_scalar:
            type = f"const {c.storage_type(value.dtype)}[]"
            return c.Cast(type, c.Braces([self.scalar(value)]))
        if value.data is not None:
            if value not in self._constants:
                self._constants[value] = self.unit.pool.pointer(value.data, value.origin)
            return self._constants[value]
        if value not in self._groups:
            return self.ports[value]
        group, offset = self.allocation.lodging(value)
        if group.pinned is None:
            return self._buffer(group).pointer + offset
        if group.pinned in self.ports:
            return self.ports[group.pinned] + offset
        return self._slots[group.pinned].pointer + offset

    def fence(self, op: Op) -> list[c.Statement]:
        """What keeps an op's writes apart from the reads of another type in the same bytes."""
        if not self.mixes_types or not self.allocation.fenced_types(op):
            return []
        self.unit.include("arena.h")
        return [c.Do(c.call("lus_reuse", STATE))]

    def address(self, view: View, with_shift: bool = True) -> c.Expr:
        """A pointer to a view's first element."""
        pointer = self.pointer(view.base)
        if view.shift and with_shift:
            return pointer + (self.scalar(view.shift) + view.offset)
        return pointer + view.offset
