"""Keeps the code for nested resets in step with the program's size.

A reset of an instance reaches all the state below it. If each level of a hierarchy started all of
that afresh, the code would grow as the square of the depth. So a level hands one flag down
instead, joined with its own resets, and each state is started afresh in one place.
"""

from collections.abc import Callable, Sequence

from xdsl.dialects.builtin import i1
from xdsl.ir import Block, SSAValue

from clocks.clock import Clock
from clocks.recorded import NodeClocks
from lus.analysis.symbols import instances_in
from lus.base.names import set_name
from lus.builder import Builder, Values
from lus.ops import InstanceOp, NodeOp, StatefulOp
from scheduler.actions import Variable, false, same


def taking_a_reset(nodes: Sequence[NodeOp]) -> set[str]:
    """The nodes that are reset from above and also reset an instance below, at any distance.

    `nodes` come after those that they instantiate.
    """
    instances = {node.sym_name.data: instances_in(node) for node in nodes}
    resetting: set[str] = set()
    for name, ops in instances.items():
        if any(op.resets or op.callee_name in resetting for op in ops):
            resetting.add(name)
    reset: set[str] = set()
    for name, ops in reversed(instances.items()):
        reset.update(op.callee_name for op in ops if op.resets or name in reset)
    return resetting & reset


class ResetFlags:
    """Joins the resets of a node's ops into flags, each of which is computed once.

    A flag is a value on `base` that no equation defines. `act` adds the actions that assign it,
    and `variables` gains its variable.
    """

    def __init__(
        self,
        clocks: NodeClocks,
        act: Callable[..., object],
        variables: dict[SSAValue, Variable],
        takes_reset: bool,
    ) -> None:
        self._clocks = clocks
        self._act = act
        self._variables = variables
        self._flags: set[SSAValue] = set()
        self._joined: dict[tuple[SSAValue | None, SSAValue], SSAValue] = {}
        self.outer = self._new_flag() if takes_reset else None
        """The flag by which a caller resets the whole node."""

    def of(self, op: StatefulOp) -> SSAValue | None:
        """One value that is present and true in the cycles in which any reset of the op fires."""
        resets = self._resets(op)
        return resets[0] if len(resets) == 1 else self._any_of(op, resets)

    def argument_for(self, op: InstanceOp, clock: Clock) -> SSAValue | None:
        """The flag to hand to an instance's step, unless a reset can fire while that is idle."""
        resets = self._resets(op)
        if all(self.clock_of(reset).is_within(clock) for reset in resets):
            return self._any_of(op, resets)
        return None

    def clock_of(self, reset: SSAValue) -> Clock:
        clock = None if reset in self._flags else self._clocks.of_value(reset)
        return clock or self._clocks.base

    def _resets(self, op: StatefulOp) -> list[SSAValue]:
        """The op's resets, outermost first, which is the order in which inlined ops share them."""
        outer = [] if self.outer is None else [self.outer]
        return [*outer, *reversed(op.resets)]

    def _any_of(self, op: StatefulOp, resets: Sequence[SSAValue]) -> SSAValue | None:
        flag = None
        for reset in resets:
            if (flag, reset) not in self._joined:
                self._joined[flag, reset] = self._join(op, flag, reset)
            flag = self._joined[flag, reset]
        return flag

    def _join(self, op: StatefulOp, earlier: SSAValue | None, reset: SSAValue) -> SSAValue:
        """A flag that is true where `earlier` is, or where `reset` is present and true."""
        base = self._clocks.base
        clock = self.clock_of(reset)
        if earlier is None and clock is base:
            return reset
        sources = [] if earlier is None else [earlier]
        while_absent = None
        if clock is not base:
            while_absent = Variable(i1)
            self._act(op, base, sources, [while_absent], same if sources else false)
        flag = self._new_flag(while_absent)
        self._act(op, clock, [*sources, reset], [self._variables[flag]], _any)
        return flag

    def _new_flag(self, fallback: Variable | None = None) -> SSAValue:
        flag = Block(arg_types=[i1]).args[0]
        set_name(flag, "reset")
        self._flags.add(flag)
        self._variables[flag] = Variable(i1, "reset", fallback)
        return flag


def _any(b: Builder, values: Values) -> Values:
    return values if len(values) == 1 else [b.apply("arith.ori", *values)]
