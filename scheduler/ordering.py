"""Orders a cycle's actions under as few guards as it can.

This is list scheduling over the tree of clocks. At each level, everything that is ready there runs
before a guard opens, and a guard stays open while anything under it is ready. Among ready guards,
one that waits for nothing else goes first, as it then never opens again; failing that, the one
with the longest chain of further guards behind it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from heapq import heappop, heappush
from itertools import count

import networkx as nx
from xdsl.ir import SSAValue

from clocks.clock import Clock
from lus.base.cases import cases_of
from lus.base.locations import span_of
from lus.base.names import op_name
from lus.diagnostics import Code, error
from lus.ops import AssumeOp, CheckOp
from scheduler.actions import Action, Variable


@dataclass
class Guard:
    """A choice among the subclocks of one carrier."""

    carrier: Variable
    branches: "dict[Clock, Schedule]"
    """For an `i1`, true and then false. For an integer, the cases that have work, rising."""


Schedule = list[Action | Guard]


def order(actions: list[Action], variable_of: Callable[[SSAValue], Variable]) -> Schedule:
    return _Scheduler(actions, variable_of).run()


@dataclass(eq=False)
class _Level:
    """The actions of one clock."""

    gates: "tuple[_Gate, ...]" = ()
    """Those around it, outermost first."""
    ready: list[int] = field(default_factory=list)
    offers: "list[tuple[bool, int, int, int, _Gate]]" = field(default_factory=list)
    """A heap of the gates that could open here, each with the count of its openings then."""


@dataclass(eq=False)
class _Gate:
    """The subclocks of one carrier."""

    carrier: Variable
    level: _Level
    branches: dict[Clock, _Level] = field(default_factory=dict)
    ready: int = 0
    """Actions under it."""
    blocked: int = 0
    """Unmet dependences on actions that are not under it."""
    openings: int = 0


class _Scheduler:
    def __init__(self, actions: list[Action], variable_of: Callable[[SSAValue], Variable]) -> None:
        self._actions = actions
        self._variable_of = variable_of
        self._top = _Level()
        self._gates: dict[tuple[Clock, SSAValue], _Gate] = {}
        self._levels = [self._level(action.clock) for action in actions]
        self._graph: nx.DiGraph[int] = nx.DiGraph()
        self._graph.add_nodes_from(range(len(actions)))
        self._graph.add_edges_from(self._dependences())
        self._place_assertions()
        self._missing = [degree for _, degree in self._graph.in_degree]
        self._heights = [0] * len(actions)
        self._serial = count()
        if self._gates:
            with suppress(nx.NetworkXUnfeasible):  # `run` reports the loop.
                self._measure()

    def _level(self, clock: Clock) -> _Level:
        if clock.parent is None or clock.case is None:
            return self._top
        parent = clock.parent
        case = clock.case
        gate = self._gates.get((parent, case.carrier))
        if gate is None:
            gate = _Gate(self._variable_of(case.carrier), self._level(parent))
            self._gates[parent, case.carrier] = gate
        if clock not in gate.branches:
            for each in [case] if case.is_enumerated else cases_of(case.carrier):
                gate.branches[parent.on(each)] = _Level((*gate.level.gates, gate))
        return gate.branches[clock]

    def _dependences(self) -> Iterator[tuple[int, int]]:
        numbers = {action: n for n, action in enumerate(self._actions)}
        writers: dict[Variable, list[int]] = defaultdict(list)
        for action, n in numbers.items():
            for variable in action.writes:
                writers[variable].append(n)
        for action, n in numbers.items():
            needed = [*action.reads, *(gate.carrier for gate in self._levels[n].gates)]
            needed += (variable.fallback for variable in action.writes if variable.fallback)
            sources = {source for variable in needed for source in writers.get(variable, ())}
            sources.update(numbers[earlier] for earlier in action.after)
            yield from ((source, n) for source in sources)

    def _place_assertions(self) -> None:
        """Puts assumptions first and checks last, each as they are written.

        What else fails in a cycle may follow from a broken assumption, so that is what to report.
        """
        kinds = [type(action.op) for action in self._actions]
        assumptions = [n for n, kind in enumerate(kinds) if kind is AssumeOp]
        checks = [n for n, kind in enumerate(kinds) if kind is CheckOp]
        graph = self._graph
        nx.add_path(graph, assumptions + checks)
        if assumptions:
            last = assumptions[-1]
            later = set(graph) - nx.ancestors(graph, last) - {last}
            graph.add_edges_from((last, n) for n in sorted(later))
        if checks:
            graph.add_edges_from(
                (n, checks[0]) for n, kind in enumerate(kinds) if kind is not CheckOp
            )

    def _entered(self, source: int, target: int) -> tuple[_Gate, ...]:
        """The gates around `target` that are not around `source`."""
        left = self._levels[source].gates
        gates = self._levels[target].gates
        if left is gates:
            return ()
        shared = sum(a is b for a, b in zip(left, gates, strict=False))
        return gates[shared:]

    def _measure(self) -> None:
        for source in reversed(list(nx.topological_sort(self._graph))):
            for target in self._graph.successors(source):
                entered = self._entered(source, target)
                height = self._heights[target] + bool(entered)
                self._heights[source] = max(self._heights[source], height)
                for gate in entered:
                    gate.blocked += 1

    def run(self) -> Schedule:
        for n, missing in enumerate(self._missing):
            if not missing:
                self._release(n)
        schedule: Schedule = []
        self._drain(self._top, schedule)
        if any(self._missing):
            op = self._actions[nx.find_cycle(self._graph)[0][0]].op
            message = f"this {op_name(op)} depends on itself within one cycle"
            help = "the IR has changed since it was checked: run lus-infer-clocks to see the loop"
            raise error(Code.CAUSALITY, message, span_of(op), help)
        return schedule

    def _release(self, n: int) -> None:
        heappush(self._levels[n].ready, n)
        for gate in self._levels[n].gates:
            gate.ready += 1
            self._offer(gate, self._heights[n])

    def _offer(self, gate: _Gate, height: int) -> None:
        offer = (gate.blocked > 0, -height, next(self._serial), gate.openings, gate)
        heappush(gate.level.offers, offer)

    def _drain(self, level: _Level, schedule: Schedule) -> None:
        while level.ready or level.offers:
            if level.ready:
                n = heappop(level.ready)
                schedule.append(self._actions[n])
                self._finish(n)
                continue
            *_, openings, gate = heappop(level.offers)
            if gate.ready and openings == gate.openings:
                schedule.append(self._open(gate))

    def _open(self, gate: _Gate) -> Guard:
        branches: dict[Clock, Schedule] = {clock: [] for clock in gate.branches}
        while gate.ready:
            for clock, level in gate.branches.items():
                self._drain(level, branches[clock])
        gate.openings += 1
        if next(iter(branches)).last_case.is_enumerated:
            busy = sorted(filter(branches.get, branches), key=lambda clock: clock.last_case.value)
            branches = {clock: branches[clock] for clock in busy}
        return Guard(gate.carrier, branches)

    def _finish(self, source: int) -> None:
        for gate in self._levels[source].gates:
            gate.ready -= 1
        for target in self._graph.successors(source):
            for gate in self._entered(source, target):
                gate.blocked -= 1
                if gate.ready and not gate.blocked:
                    self._offer(gate, self._heights[target])
            self._missing[target] -= 1
            if not self._missing[target]:
                self._release(target)
