"""Checks that nothing needs itself within a cycle, node by node, from the callees' summaries."""

from collections.abc import Mapping

import networkx as nx
from xdsl.dialects.builtin import ModuleOp

from clocks.clock import Clock
from clocks.recorded import NodeClocks
from lus.analysis.symbols import callee_of, callees_first, instances_in, nodes_of
from lus.base.locations import span_of, with_calls
from lus.diagnostics import Diagnostic, Error, Span
from lus.ops import NodeOp
from scheduler.dependences import (
    Dependences,
    Needs,
    Summary,
    Vertex,
    is_written_in_order,
    opaque_summary,
)
from scheduler.loop_telling import LoopTeller, op_of, vertex_name

_SEARCH_BUDGET = 200_000
"""Vertices to visit in search of a tangle's shortest loop. Searching from each is quadratic."""


def check_causality(module: ModuleOp, clocks: Mapping[NodeOp, NodeClocks]) -> list[Diagnostic]:
    """One error for each tangle of loops. Nodes that have no `clocks` are taken on trust."""
    nodes = callees_first(module)
    instantiated = {callee_of(op) for node in nodes for op in instances_in(node)}
    summaries: dict[str, Summary] = {}
    teller = LoopTeller()
    diagnostics = list[Diagnostic]()
    for node in nodes:
        name = node.sym_name.data
        if node.is_external:
            summaries[name] = opaque_summary(node)
            teller.externals.add(name)
        elif node not in clocks:
            summaries[name] = [Needs((), False)] * len(node.function_type.outputs)
        else:
            dependences = Dependences(node, clocks[node], summaries)
            for tangle in dependences.loops():
                loop = teller.explain(dependences, _shortest_loop(dependences, tangle))
                diagnostics.append(with_calls(loop, node))
                inner = [(a, b) for a in tangle for b in dependences.graph[a] if b in tangle]
                dependences.graph.remove_edges_from(inner)
            if name in instantiated:
                summaries[name] = dependences.summary()
                teller.callees[name] = dependences
    return diagnostics


def require_causal(module: ModuleOp) -> None:
    """Raises if a loop has appeared in a clocked module since it was checked."""
    nodes = [node for node in nodes_of(module).values() if not node.is_external]
    if not all(map(is_written_in_order, nodes)):
        clocks = {node: NodeClocks(node) for node in nodes}
        if loops := check_causality(module, clocks):
            raise Error(loops)


def _shortest_loop(dependences: Dependences, tangle: set[Vertex]) -> list[Vertex]:
    """Each vertex needs the next, and the last needs the first, which is no clock."""
    graph: nx.DiGraph[Vertex] = nx.DiGraph()
    starts = sorted(tangle, key=_source_order)
    for vertex in starts:
        sources = dependences.graph.predecessors(vertex)
        graph.add_edges_from((vertex, source) for source in sources if source in tangle)
    best: list[Vertex] | None = None
    for start in starts[: max(1, _SEARCH_BUDGET // len(starts))]:
        if isinstance(start, Clock):
            break
        parents = dict(nx.bfs_predecessors(graph, start))
        loop = [next(v for v in (start, *parents) if graph.has_edge(v, start))]
        while loop[-1] is not start:
            loop.append(parents[loop[-1]])
        if best is None or len(loop) < len(best):
            best = loop[::-1]
    assert best is not None
    return best


def _source_order(vertex: Vertex) -> tuple[bool, int, int, str]:
    if isinstance(vertex, Clock):
        return True, 0, 0, str(vertex)
    span = span_of(op_of(vertex)) or Span("")
    return False, span.line, span.column, vertex_name(vertex)
