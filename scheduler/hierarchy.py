"""Who instantiates whom: no recursion, and no depth past the limit."""

import networkx as nx
from xdsl.dialects.builtin import ModuleOp

from lus.analysis.symbols import callees_first, instances_in, nodes_of
from lus.base import limits
from lus.base.damage import Damage
from lus.base.locations import symbol_span
from lus.base.spelled import phrases_for, spelled_symbol
from lus.diagnostics import Code, Diagnostic, Label
from lus.ops import InstanceOp, NodeOp


def check_hierarchy(module: ModuleOp, damage: Damage) -> list[Diagnostic]:
    """The instances at fault join `damage`, which leaves the rest a shallow hierarchy."""
    nodes = nodes_of(module)
    instances = {
        name: [op for op in instances_in(node) if op not in damage.ops]
        for name, node in nodes.items()
    }
    graph: nx.DiGraph[str] = nx.DiGraph()
    for name, ops in instances.items():
        graph.add_edges_from((name, op.callee_name, {"op": op}) for op in reversed(ops))
    diagnostics: list[Diagnostic] = []
    position = {name: n for n, name in enumerate(nodes)}
    for group in nx.strongly_connected_components(graph):
        first = min(group, key=position.__getitem__)
        if len(group) > 1 or graph.has_edge(first, first):
            diagnostics.append(_recursion(graph, first, group))
            damage.ops.update(op for n in group for op in instances[n] if op.callee_name in group)
    return diagnostics + _too_deep(callees_first(module), damage)


def _recursion(graph: "nx.DiGraph[str]", start: str, group: set[str]) -> Diagnostic:
    callee = start if graph.has_edge(start, start) else next(n for n in graph[start] if n in group)
    path = [start, *nx.shortest_path(graph, callee, start)]
    op: InstanceOp = graph[start][callee]["op"]
    shown = {name: spelled_symbol(name, op) for name in path}
    steps = [
        (symbol_span(graph[a][b]["op"], b), f"{shown[a]} instantiates {shown[b]}")
        for a, b in nx.utils.pairwise(path)
    ]
    through = f", through {shown[callee]}" if callee != start else ""
    return Diagnostic(
        Code.RECURSION,
        f"{shown[start]} instantiates itself{through}",
        *steps[0],
        tuple(Label(span, text) for span, text in steps[1:12] if span),
        ("each instance has a state of its own, so this node's state would have no end",),
        f"to use a node's own earlier results, delay them with {phrases_for(op).op.format('fby')}",
    )


def _too_deep(nodes: list[NodeOp], damage: Damage) -> list[Diagnostic]:
    depths: dict[str, int] = {}
    too_deep: list[InstanceOp] = []
    for node in nodes:
        depth = 0
        for op in instances_in(node):
            if op not in damage.ops:
                depth = max(depth, 1 + depths.get(op.callee_name, 0))
                if depths.get(op.callee_name, 0) >= limits.INSTANCE_DEPTH:
                    too_deep.append(op)
        depths[node.sym_name.data] = depth
    damage.ops.update(too_deep)
    message = f"instances are nested more than {limits.INSTANCE_DEPTH} deep here"
    return [Diagnostic(Code.LIMIT, message, symbol_span(op, op.callee_name)) for op in too_deep[:1]]
