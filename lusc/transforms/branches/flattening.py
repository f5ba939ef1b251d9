"""Takes the ops out of a node's branches, and samples and merges values between their clocks."""

from collections.abc import Mapping, Sequence

from xdsl.ir import Block, BlockArgument, Operation, OpResult, SSAValue

from lus.analysis.statics import Purity
from lus.base.cases import Case
from lus.base.names import copy_name
from lus.base.regions import inputs_of
from lus.builder import Builder
from lus.ops import MergeOp, NodeOp, WhenOp
from lusc.transforms.branches.conditions import Path
from lusc.transforms.branches.placement import ClockPlacement, common_clock, yielded
from lusc.transforms.branches.ports import PortClocks
from lusc.transforms.branches.states import slow_down_states


def branches_to_clocks(node: NodeOp, purity: Purity, on: Mapping[str, Case[str]]) -> None:
    """Rewrites a model's node, which has no clocks yet. `on` puts ports on others, by label.

    Raises an `Error` if the model reads such an input where it would be absent. Dead ops may stay.
    """
    ports = PortClocks(node, on)
    placement = ClockPlacement(node, purity, ports.conditions, ports.clocks)
    if on:
        ports.require_guarded(placement)
        ports.declare()
    if on or placement.branches:
        _Flattening(node, placement, ports.clocks).run()
        slow_down_states(node)


class _Flattening:
    def __init__(self, node: NodeOp, placement: ClockPlacement, ports: Sequence[Path]) -> None:
        self._node = node
        self._placement = placement
        self._ports = ports
        self._builder = Builder(node.block)
        self._moved: dict[tuple[SSAValue, Path], SSAValue] = {}
        """Each value of the model on the other clocks that it has been brought to."""

    def run(self) -> None:
        placement = self._placement
        end = self._node.terminator
        ops = self._hoisted(self._node.block)
        # All merges come first, since a delay or a clock may need one from further down.
        merges = {op: self._merges_for(op) for op in ops if op in placement.branches}
        for op in ops:
            if op in merges:
                self._connect(op, merges[op])
            elif op not in placement.pinned:
                self._sample_inputs(op, before=op)
        for op in placement.pinned:
            self._sample_inputs(op, before=end)
        self._builder.before = end
        clocks = self._ports[len(self._node.inputs) :]
        end.operands = list(map(self._on, end.operands, clocks))
        for op in merges:
            self._node.block.detach_op(op).drop_all_references()

    def _hoisted(self, block: Block) -> list[Operation]:
        """Moves each arm's ops in front of their branch. Lists the ops that have a clock."""
        placement = self._placement
        ops: list[Operation] = []
        for op in list(block.ops):
            if op not in placement.clocks:
                continue
            for arm in placement.branches.get(op, {}).values():
                ops += self._hoisted(arm)
                for inner in list(arm.ops)[:-1]:
                    block.insert_op_before(arm.detach_op(inner), op)
            ops.append(op)
        return ops

    def _merges_for(self, branch: Operation) -> dict[OpResult, MergeOp]:
        """Makes a merge, not yet connected, for each result that is read under several cases."""
        placement = self._placement
        arms = placement.branches[branch]
        merges: dict[OpResult, MergeOp] = {}
        for result in branch.results:
            if any(placement.case_at(branch, r.clock) is None for r in placement.reads[result]):
                merge = merges[result] = _merge(dict.fromkeys(arms, result))
                merge.location = branch.location
                copy_name(result, merge.result)
                self._moved[result, placement.clocks[branch]] = merge.result
        return merges

    def _connect(self, branch: Operation, merges: Mapping[OpResult, MergeOp]) -> None:
        clock = self._placement.clocks[branch]
        arms = self._placement.branches[branch]
        self._builder.before = branch
        for result, merge in merges.items():
            values = (self._on(yielded(arms[c])[result.index], (*clock, c)) for c in merge.cases)
            merge.operands = [self._on(merge.carrier, clock), *values]
            self._builder.place(merge)

    def _sample_inputs(self, op: Operation, before: Operation) -> None:
        self._builder.before = before
        clock = self._placement.clocks[op]
        sampled = {value: self._on(value, clock) for value in inputs_of(op)}
        for user in op.walk():
            user.operands = [sampled.get(operand, operand) for operand in user.operands]

    def _on(self, value: SSAValue, clock: Path) -> SSAValue:
        """Returns what stands for a value of the model on a clock where it is read."""
        placement = self._placement
        while isinstance(value, OpResult) and value.op in placement.branches:
            if (case := placement.case_at(value.op, clock)) is None:
                break
            value = yielded(placement.branches[value.op][case])[value.index]
        if value in placement.statics:
            return value
        if (value, clock) not in self._moved:
            self._moved[value, clock] = self._brought_to(value, clock)
        return self._moved[value, clock]

    def _brought_to(self, value: SSAValue, clock: Path) -> SSAValue:
        if isinstance(value, BlockArgument):
            home = self._ports[value.index]
        else:
            assert isinstance(value, OpResult)
            home = self._placement.clocks[value.op]
        if clock == home:
            return value
        if common_clock([clock, home]) == clock:
            # An input, on its way to a clock that implies its own. Nothing reads the zeros.
            case = home[len(clock)]
            present = self._on(value, (*clock, case))
            carrier = self._on(case.carrier, clock)
            absent = self._builder.zero(value.type)
            op = _merge({case.over(carrier): present, Case(carrier, not case.value): absent})
        else:
            outer = clock[:-1]
            case = clock[-1]
            op = WhenOp(self._on(case.carrier, outer), self._on(value, outer), case.value)
        self._builder.place(op)
        return op.result


def _merge(branches: Mapping[Case[SSAValue], SSAValue]) -> MergeOp:
    carrier = next(iter(branches)).carrier
    if any(case.is_enumerated for case in branches):
        return MergeOp.enumerated(carrier, {case.value: x for case, x in branches.items()})
    return MergeOp(carrier, branches[Case(carrier, True)], branches[Case(carrier, False)])
