"""Cuts a recurrence into sections that fit in the registers, where few streams cross."""

from collections.abc import Sequence
from math import inf

import networkx as nx

from lusc.codegen.ir.values import Value
from lusc.codegen.kernels.cascade.recurrence import LoopTurn

Streams = list[Value]

_TRANSFERS = 3
"""What a section costs apart from its values: it loads factors and state, and stores state."""


def handed_on(found: LoopTurn, parts: Sequence[Streams]) -> list[Streams]:
    """Before each part and after the last, the streams that have been made and are still needed."""
    made = {stream: number for number, part in enumerate(parts) for stream in part}
    last_read = {x: n for stream, n in made.items() for x in found.operands(stream) if x in made}
    return [
        [x for x, last in last_read.items() if made[x] < cut <= last]
        for cut in range(len(parts) + 1)
    ]


class Cutter:
    """Finds the cuts that take the fewest loads and stores."""

    def __init__(self, found: LoopTurn) -> None:
        self._found = found
        self._groups = _loops_in_order(found)
        self._handed = handed_on(found, self._groups)

    def cheapest(self, turns: int, registers: int) -> list[Streams]:
        """The sections. There are none if a group does not fit."""
        found = self._found
        stored = set(found.stores.values())
        best: list[tuple[float, list[Streams]]] = [(0, [])]
        for stop in range(1, len(self._groups) + 1):
            best.append((inf, []))
            section: Streams = []
            factors = set[Value]()
            delays = loads = stores = 0
            for start in reversed(range(stop)):
                group = self._groups[start]
                section = [*group, *section]
                factors.update(x for each in group for x in found.operands(each) if x not in found)
                delays += sum(stream in found.delays for stream in group)
                loads += sum(stream in found.loads for stream in group)
                stores += sum(stream in stored for stream in group)
                if len(factors) + delays > registers:
                    break
                wide = max(len(self._handed[start]) + loads, len(self._handed[stop]) + stores)
                cost = best[start][0] + _TRANSFERS + len(factors) + 2 * delays
                if len(factors) + delays + wide * turns <= registers and cost < best[stop][0]:
                    best[stop] = cost, [*best[start][1], section]
        return best[-1][1]

    def in_order(self, section: Streams, backwards: bool) -> Streams:
        """Its streams for one turn: a group at a time, and each value just ahead of its use.

        Within a group, the next states are made in the order of the delays, or `backwards`.
        """
        found = self._found
        own = set(section)
        roots: Streams = []
        for group in (group for group in self._groups if group[0] in own):
            states = [found.delays[stream] for stream in group if stream in found.delays]
            roots += states[::-1] if backwards else states
        ordered = dict.fromkeys(x for x in found.streams if x in own and x not in found.computes)
        pending = [*roots, *section][::-1]
        while pending:
            stream = pending[-1]
            needed = [x for x in found.operands(stream) if x in own and x not in ordered]
            if stream in own and stream not in ordered and needed:
                pending += reversed(needed)
                continue
            ordered.update([(stream, None)] * (stream in own))
            pending.pop()
        return list(ordered)


def _loops_in_order(found: LoopTurn) -> list[Streams]:
    """The streams that feed back into each other. Each group comes just before its first reader."""
    streams = found.streams
    graph: nx.DiGraph[Value] = nx.DiGraph()
    graph.add_nodes_from(streams)
    graph.add_edges_from((x, user) for user in streams for x in found.operands(user) if x in found)
    groups = nx.condensation(graph)
    depths = {
        n: depth for depth, layer in enumerate(nx.topological_generations(groups)) for n in layer
    }
    order: dict[int, None] = {}
    pending = sorted(groups, key=depths.__getitem__)
    while pending:
        sources = [n for n in groups.pred[pending[-1]] if n not in order]
        if sources:
            pending.append(max(sources, key=lambda n: (depths[n], n)))
        else:
            order[pending.pop()] = None
    place = {stream: number for number, stream in enumerate(streams)}
    return [sorted(groups.nodes[n]["members"], key=place.__getitem__) for n in order]
