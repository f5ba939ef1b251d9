"""Puts each op on the slowest clock that serves all who read it.

So the ops of a branch are on its case, and so are the ops outside that only the branch needs.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple, TypeGuard

from xdsl.ir import Block, Operation, SSAValue

from lus.analysis.statics import Purity
from lus.analysis.symbols import postorder
from lus.base.cases import Case
from lus.base.regions import inputs_of
from lus.ops import NodeOp
from lusc.transforms.branches.conditions import Conditions, Path

_DEEPEST = 16
"""A branch on a clock this deep stays a region, so that glue may still put the node on clocks."""

Arms = dict[Case[SSAValue], Block]


class Read(NamedTuple):
    """A value is needed on a clock."""

    clock: Path
    reader: Operation


class ClockPlacement:
    """The clocks of the ops of a node that has no subclocks yet."""

    def __init__(
        self, node: NodeOp, purity: Purity, conditions: Conditions, ports: Sequence[Path]
    ) -> None:
        """`ports` has the clock of each input, then of each output."""
        self.clocks: dict[Operation, Path] = {}
        """Of each op that is needed and not static."""
        self.branches: dict[Operation, Arms] = {}
        """The branches that become clocks, each with the arms that can be taken."""
        self.statics: set[SSAValue] = set()
        self.reads: dict[SSAValue, list[Read]] = defaultdict(list)
        self.pinned = dict.fromkeys(
            op for op in node.block.ops if op is not node.terminator and not purity.holds_for(op)
        )
        """The ops that must run on every cycle, such as those with a memory."""
        self._survey(node.block, conditions)
        end = node.terminator
        for clock in ports:
            for depth, case in enumerate(clock):
                self.reads[case.carrier].append(Read(clock[:depth], end))
        for output, clock in zip(node.outputs, ports[len(node.inputs) :], strict=True):
            self.reads[output].append(Read(clock, end))
        for op in self.pinned:
            self._put(op, ())
        self._place(node.block)

    def _survey(self, block: Block, conditions: Conditions) -> None:
        """Finds the static values and the branches."""
        for op in self._in_order(block):
            if self.statics.issuperset(inputs_of(op)):
                self.statics.update(op.results)
            elif op.operands and op.operands[0] not in self.statics:
                if arms := conditions.arms(op):
                    self.branches[op] = arms
                for arm in arms.values():
                    self._survey(arm, conditions)

    def _in_order(self, block: Block) -> list[Operation]:
        """Lists a block's ops that are free to move, each after those whose results it reads."""

        def is_free(op: Operation | Block) -> TypeGuard[Operation]:
            return op.parent is block and op not in self.pinned

        def sources(op: Operation) -> Iterable[Operation]:
            return filter(is_free, (value.owner for value in inputs_of(op)))

        return list(postorder(filter(is_free, block.ops), sources))

    def _place(self, block: Block) -> None:
        """Goes backwards, so that an op's readers come before it."""
        for op in reversed(self._in_order(block)):
            clocks = {read.clock for result in op.results for read in self.reads[result]}
            if not clocks or op.results[0] in self.statics:
                continue
            clock = common_clock(clocks)
            if op in self.branches and len(clock) < _DEEPEST:
                self._put_branch(op, clock)
            else:
                self.branches.pop(op, None)
                self._put(op, clock)

    def _put(self, op: Operation, clock: Path) -> None:
        self.clocks[op] = clock
        for value in inputs_of(op):
            self.reads[value].append(Read(clock, op))

    def _put_branch(self, op: Operation, clock: Path) -> None:
        self.clocks[op] = clock
        arms = self.branches[op]
        if settled := [case for case in arms if case in clock]:
            arms = self.branches[op] = {settled[0]: arms[settled[0]]}
        else:
            self.reads[next(iter(arms)).carrier].append(Read(clock, op))
        for case, arm in arms.items():
            inner = clock if settled else (*clock, case)
            for result, value in zip(op.results, yielded(arm), strict=True):
                if any(self.case_at(op, r.clock) in (case, None) for r in self.reads[result]):
                    self.reads[value].append(Read(inner, op))
            self._place(arm)

    def case_at(self, branch: Operation, clock: Path) -> Case[SSAValue] | None:
        """Returns the case that a branch takes on all ticks of a clock, if that shows in it."""
        known = clock[: len(self.clocks[branch]) + 1]
        return next((case for case in known if case in self.branches[branch]), None)


def common_clock(clocks: Collection[Path]) -> Path:
    """Returns the slowest clock of which each of some clocks is a part."""
    shortest = min(clocks, key=len)
    while any(clock[: len(shortest)] != shortest for clock in clocks):
        shortest = shortest[:-1]
    return shortest


def yielded(arm: Block) -> Sequence[SSAValue]:
    assert arm.last_op is not None
    return arm.last_op.operands
