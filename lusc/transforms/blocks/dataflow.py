"""The ops of a flattened node that a block must run, and who reads whom."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TypeAlias

import networkx as nx
from xdsl.ir import Operation, OpResult, SSAValue

from clocks.clock import Clock
from clocks.recorded import equations, is_static
from clocks.signatures import signature_of
from lus.base.regions import inputs_of
from lus.ops import FbyOp, MergeOp, NodeOp, OnClockOp, StatefulOp, WhenOp
from lusc.transforms.blocks.eligibility import NoBlock
from lusc.transforms.blocks.tempo import Tempo

OpGraph: TypeAlias = "nx.DiGraph[Operation]"


class BlockFlow:
    """Leaves out static ops and those of the timetable, whose results a block has as constants."""

    def __init__(self, node: NodeOp, tempo: Tempo) -> None:
        self.node = node
        self.tempo = tempo
        clocked = [op for op in equations(node) if tempo.clocks.of_op(op) is not None]
        self.stateful = [op for op in clocked if isinstance(op, StatefulOp)]
        """In the order in which the scheduler lays out the state of `@f_step`."""
        self.ops = [op for op in clocked if op not in tempo.table.ops]
        self._position = {op: n for n, op in enumerate(self.ops)}
        self.users: dict[SSAValue, list[Operation]] = {v: [node.terminator] for v in node.outputs}
        for op in self.ops:
            for value in self.streams_of(op):
                self.users.setdefault(value, []).append(op)
        for counter in tempo.table.start:
            for reset in counter.resets:
                self.users.setdefault(reset, []).append(counter)

    def require_plain_ports(self) -> None:
        """Requires that a block can tell the ticks of each port."""
        signature = signature_of(self.node)
        ports = (*self.node.inputs, *self.node.outputs)
        if signature.escapes or not self.node.outputs:
            raise NoBlock(None, "it has no output, or none that says when another ticks")
        for value, stated in zip(ports, signature.port_clocks, strict=True):
            steps = self.tempo.of_value(value).steps
            if len(steps) != len(stated) or any(is_static(case.carrier) for case in steps):
                raise NoBlock(None, "a static value is a port on a subclock, or its carrier")

    def streams_of(self, op: Operation) -> list[SSAValue]:
        """What an op reads that is not static, the carriers of its clock included."""
        carriers = (case.carrier for case in self.tempo.of_op(op).steps)
        return [
            value for value in dict.fromkeys((*inputs_of(op), *carriers)) if not is_static(value)
        ]

    def maker(self, value: SSAValue) -> Operation | None:
        return value.op if isinstance(value, OpResult) and value.op in self._position else None

    @cached_property
    def graph(self) -> OpGraph:
        """Has an edge from each op to those that read it."""
        graph: OpGraph = nx.DiGraph()
        graph.add_nodes_from(self.ops)
        for op in self.ops:
            for value in self.streams_of(op):
                if source := self.maker(value):
                    graph.add_edge(source, op)
                    # What an input clocks stays in one stage, which runs it on its ticks only.
                    if not self.tempo.is_known(self.tempo.of_value(value)):
                        graph.add_edge(op, source)
        return graph

    def on_loops(self) -> set[Operation]:
        """The ops that read their own results, however late."""
        loops = (ops for ops in nx.strongly_connected_components(self.graph) if len(ops) > 1)
        return set(nx.nodes_with_selfloops(self.graph)).union(*loops)

    def position(self, op: Operation) -> int:
        return self._position[op]

    def in_order(self, ops: Iterable[Operation]) -> list[Operation]:
        return sorted(ops, key=self.position)

    def clock_around(self, ops: Iterable[Operation]) -> Clock:
        """The innermost known clock on whose ticks some ops can be stepped."""
        clocks: list[Clock] = []
        for op in ops:
            clocks.append(self.tempo.of_op(op))
            clocks += map(self.tempo.of_value, op.resets if isinstance(op, StatefulOp) else ())
        return self.tempo.around(clocks)

    def ports(self, ops: Sequence[Operation]) -> tuple[list[SSAValue], list[SSAValue]]:
        """The streams that come into some ops from outside, and those that leave them.

        The carriers of the clock around the ops are left out, unless an op computes with them.
        """
        inside = set(ops)
        depth = self.clock_around(ops).depth
        read: dict[SSAValue, None] = {}
        for op in ops:
            operands = [op.value] if isinstance(op, OnClockOp) else inputs_of(op)
            streams = [value for value in operands if not is_static(value)]
            for clock in (self.tempo.of_op(op), *map(self.tempo.of_value, streams)):
                streams = [*(case.carrier for case in clock.steps[depth:]), *streams]
            read |= dict.fromkeys(streams)
        inputs = [value for value in read if value.owner not in inside and not is_static(value)]
        made = (result for op in ops for result in op.results)
        return inputs, [v for v in made if not inside.issuperset(self.users.get(v, ()))]

    def is_on_known_clocks(self, op: Operation) -> bool:
        """Whether a block knows when it runs, and which branch a merge takes."""
        clock = self.tempo.of_op(op)
        branches = [clock.on(case) for case in op.cases] if isinstance(op, MergeOp) else []
        return all(map(self.tempo.is_known, (clock, *branches)))

    def has_own_resets(self, op: StatefulOp) -> bool:
        """Whether each of its resets is a stream on its own clock."""
        clock = self.tempo.of_op(op)
        return all(self.tempo.clocks.of_value(reset) is clock for reset in op.resets)

    def held_by(self, ops: Sequence[Operation]) -> tuple[FbyOp, MergeOp] | None:
        """The delay and the merge, if some ops are what a `lus.current` expands to."""
        match ops:
            case [FbyOp() as delay, WhenOp() as idle, MergeOp() as merge]:
                is_loop = delay.value is merge.result and idle.value is delay.result
                is_private = self.users[delay.result] == [idle] and self.users[idle.result] == [
                    merge
                ]
                is_plain = is_static(delay.init) and not delay.resets and not merge.is_enumerated
                if is_loop and is_private and is_plain and merge.if_false is idle.result:
                    return (delay, merge) if self.is_on_known_clocks(merge) else None
        return None
