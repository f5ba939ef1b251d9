"""What needs what within one cycle of a node, as a graph. An edge runs to what needs it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import networkx as nx
from xdsl.ir import BlockArgument, Operation, OpResult, SSAValue

from clocks.clock import Clock
from clocks.recorded import NodeClocks, equations
from lus.base.regions import inputs_of
from lus.ops import DelayOp, FbyOp, InstanceOp, NodeOp, PreOp, StatefulOp, SubclockOp

Vertex = Operation | SSAValue | Clock | NodeOp
"""An op stands for its results, a subclock for its ticks, and the node for its own reset."""


@dataclass(frozen=True)
class Needs:
    """What one output of a node needs in the same cycle."""

    inputs: Sequence[int]
    reset: bool


Summary = Sequence[Needs]


def opaque_summary(node: NodeOp) -> Summary:
    ports = node.function_type
    return [Needs(range(len(ports.inputs)), True)] * len(ports.outputs)


def instant_inputs(op: Operation) -> Sequence[SSAValue]:
    """The operands, resets and captured values that an op needs before it gives its results."""
    if isinstance(op, FbyOp):
        return (op.init, *op.resets)
    if isinstance(op, DelayOp):
        return (op.init, *op.amount_and_resets)
    return () if isinstance(op, PreOp) else inputs_of(op)


def is_written_in_order(node: NodeOp) -> bool:
    """Whether a node has one clock and each op follows what it needs, which rules a loop out."""
    defined: set[SSAValue] = set(node.inputs)
    for op in node.block.ops:
        if isinstance(op, SubclockOp) or not defined.issuperset(instant_inputs(op)):
            return False
        defined.update(op.results)
    return True


class Dependences:
    """Without `summaries`, an instance is a single op. With them, each result stands alone."""

    def __init__(
        self, node: NodeOp, clocks: NodeClocks, summaries: Mapping[str, Summary] | None = None
    ) -> None:
        self.node = node
        self.clocks = clocks
        self._summaries = summaries
        self._subclocks: set[Clock] = set()
        self.graph: nx.DiGraph[Vertex] = nx.DiGraph()
        for op in equations(node):
            if (clock := clocks.of_op(op)) is not None:
                self.graph.add_edges_from(self._edges(op, clock))

    def vertex(self, value: SSAValue) -> Vertex:
        if not isinstance(value, OpResult):
            return value
        is_split = self._summaries is not None and isinstance(value.op, InstanceOp)
        return value if is_split else value.op

    def _edges(self, op: Operation, clock: Clock) -> Iterator[tuple[Vertex, Vertex]]:
        if isinstance(op, InstanceOp) and self._summaries is not None:
            arguments = op.data
            for result, needs in zip(op.results, self._summaries[op.callee_name], strict=True):
                yield from ((self.vertex(arguments[n]), result) for n in needs.inputs)
                if needs.reset:
                    yield from ((self.vertex(reset), result) for reset in op.resets)
                    yield from self._reset_ticks(op, result)
                    yield self.node, result
                yield from self._ticks(self.clocks.of_value(result) or clock, result)
            return
        for value in instant_inputs(op):
            yield self.vertex(value), op
        if isinstance(op, StatefulOp | PreOp):
            yield self.node, op
        if isinstance(op, StatefulOp):
            yield from self._reset_ticks(op, op)
        yield from self._ticks(clock, op)

    def _reset_ticks(self, op: StatefulOp, user: Vertex) -> Iterator[tuple[Vertex, Vertex]]:
        """An input brings no need of its carriers with it where the caller gives a static value."""
        for reset in op.resets:
            if isinstance(reset, BlockArgument) and (clock := self.clocks.of_value(reset)):
                yield from self._ticks(clock, user)

    def _ticks(self, clock: Clock, user: Vertex) -> Iterator[tuple[Vertex, Vertex]]:
        while clock.parent is not None and clock.case is not None:
            yield clock, user
            if clock in self._subclocks:
                return
            self._subclocks.add(clock)
            # Only a clock mismatch leaves a carrier on another clock, and it has been reported.
            if self.clocks.of_value(clock.case.carrier) in (clock.parent, None):
                yield self.vertex(clock.case.carrier), clock
            clock, user = clock.parent, clock

    def loops(self) -> list[set[Vertex]]:
        """The groups of vertices that all need each other."""
        graph = self.graph
        if nx.is_directed_acyclic_graph(graph):
            return []
        groups = nx.strongly_connected_components(graph)
        return [g for g in groups if len(g) > 1 or any(graph.has_edge(v, v) for v in g)]

    def summary(self) -> Summary:
        """The graph must have no loop."""
        count = len(self.node.inputs)
        masks: dict[Vertex, int] = {value: 1 << n for n, value in enumerate(self.node.inputs)}
        masks[self.node] = 1 << count
        for vertex in nx.topological_sort(self.graph):
            if not isinstance(vertex, BlockArgument | NodeOp):
                masks[vertex] = 0
                for source in self.graph.predecessors(vertex):
                    masks[vertex] |= masks[source]
        needed = (masks.get(self.vertex(value), 0) for value in self.node.outputs)
        return [Needs(_bits(mask & ~(1 << count)), bool(mask >> count)) for mask in needed]


def _bits(mask: int) -> list[int]:
    return [n for n, digit in enumerate(reversed(f"{mask:b}")) if digit == "1"]
