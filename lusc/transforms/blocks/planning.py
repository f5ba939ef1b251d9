"""Cuts a flattened node into stages, each of which runs over a whole block before the next."""

from collections.abc import Iterable, Iterator, Sequence
from math import gcd, prod

import networkx as nx
from xdsl.dialects.builtin import i1
from xdsl.ir import Operation, SSAValue

from clocks.clock import Clock
from clocks.recorded import is_static
from lus.base.multiples import ceil_div
from lus.base.types import byte_size, is_tensor, shape_of
from lus.ops import DelayOp, FbyOp, MergeOp, StatefulOp, WhenOp, WindowOp
from lusc.numerics.static_values import StaticValues
from lusc.transforms.blocks import state_space, windows
from lusc.transforms.blocks.dataflow import BlockFlow, OpGraph
from lusc.transforms.blocks.eligibility import NoBlock
from lusc.transforms.blocks.linear import SUMS, is_linear
from lusc.transforms.blocks.lines import lag_of
from lusc.transforms.blocks.long_filters import partitioned_call
from lusc.transforms.blocks.stages import BlockPlan, BlockStage, Kind, Stages
from lusc.transforms.blocks.tempo import MOST_PHASES

_MOST_CYCLES = 256
_FEWEST_CYCLES = 4
_BLOCK_BYTES = 64 * 1024
"""For any one value over a block, so that stages hand their results on within the cache."""
_SHORTEST_LAG = 16
"""In ticks. Feedback through a shorter delay is stepped, and not worth a shorter block."""
_LARGEST_ROW = 1024
_LARGEST_HELD = 64
"""In bytes. A block repeats a held value for each tick, where a step leaves it in place."""
_SIDE_BY_SIDE = 8
"""So many recurrences in one loop hide each other's latency. More would leave the registers."""
_WEIGHTS_WORTH_IT = 8
_WEIGHTS_BEHIND_A_WAIT = 1024
"""So many multiply-adds are free in a step that waits for a costly op in its feedback."""
_SCALAR_OPS_WORTH_IT = 8
_COSTLY = ("math.exp", "math.tanh", "math.log", "math.sin", "math.cos", "lus.composite")


class Planner:
    """Plans the block step of one node, and sets the block's length in the flow's tempo."""

    def __init__(self, flow: BlockFlow, statics: StaticValues, vector_bytes: int) -> None:
        self._flow = flow
        self._tempo = flow.tempo
        self._statics = statics
        self._vector_bytes = vector_bytes
        self._readers = {
            op: windows.readers_of(op, flow)
            for op in flow.ops
            if isinstance(op, WindowOp) and self._is_plain(op)
        }
        self._tapped = [window for window, readers in self._readers.items() if readers.taps]
        self._partitioned = {op: call for op in flow.ops if (call := partitioned_call(op))}
        self._lags = dict(self._lines())
        self._fed_back = flow.on_loops().intersection(self._lags)
        self._tempo.cycles = self._block_length()
        self._graph = self._without_long_delays()

    def plan(self) -> BlockPlan:
        """Raises `NoBlock` where a block would gain nothing."""
        units = [self._unit(ops) for ops in nx.strongly_connected_components(self._graph)]
        filters = list(self._filters(units))
        taken = {op for stage in filters for op in stage.ops}
        units = [unit for unit in units if unit.ops[0] not in taken]
        graph = self._between([*filters, *units])
        stepped = [unit for unit in graph if unit.kind is Kind.STEPPED]
        self._step_what_lies_between_loops(graph)

        resets = self._unwatched_resets(graph)
        makers = {self._flow.maker(reset) for reset in resets}
        ahead = _reached(graph.reverse(copy=False), (s for s in graph if makers & set(s.ops)))
        first = list(self._in_order(graph.subgraph(ahead)))
        stages = [*first, *self._in_order(graph.subgraph(set(graph) - ahead))]
        self._require_inputs_in_step(first)
        for stage in stages:
            self._require_cheap_steps(stage)
        if not self._gains(stages):
            raise NoBlock(None, "nothing would be gained")
        return BlockPlan(stages, resets, len(first), stepped)

    def _gains(self, stages: Sequence[BlockStage]) -> bool:
        cuts_a_loop = any(s.kind is Kind.LINE and s.ops[0] in self._fed_back for s in stages)
        return cuts_a_loop or _gains(stages)

    def _is_plain(self, op: FbyOp | WindowOp | DelayOp) -> bool:
        """Whether it starts from a static value, and a block knows when it ticks or is reset."""
        clocks = [self._tempo.clocks.of_value(value) for value in (op.result, *op.resets)]
        return is_static(op.init) and all(each and self._tempo.is_known(each) for each in clocks)

    def _is_kept(self, op: Operation) -> bool:
        return isinstance(op, FbyOp) and op.value is op.result and self._is_plain(op)

    def _lines(self) -> Iterator[tuple[Operation, int]]:
        """The delays and the taps of windows, each with how many ticks late its result is."""
        for op in self._flow.ops:
            if isinstance(op, DelayOp) and self._is_plain(op):
                yield op, op.ticks
        for window, readers in self._readers.items():
            yield from ((tap, lag_of(window, rows)) for tap, rows in readers.taps.items())

    def _ticks(self, op: Operation) -> int:
        return self._tempo.rows(self._tempo.of_op(op))

    def _block_length(self) -> int:
        """Whole periods, as many as fit in the cache and in each long delay that feeds back."""
        tempo = self._tempo
        period = tempo.table.period
        unspelled = {
            x for each in self._readers.values() for x in set(each.views) - each.spelled_out
        }
        for op, call in self._partitioned.items():
            unspelled.update(call.memory, op.results[1:])
        changing = (op for op in self._flow.ops if not self._is_kept(op))
        results = (x for op in changing for x in op.results if x not in unspelled)
        sizes = {
            value: byte_size(value.type) * tempo.rows(tempo.of_value(value))
            for value in (*self._flow.node.inputs, *results)
        }
        wanted = [1, _MOST_CYCLES // period]
        for op, call in self._partitioned.items():
            wanted.append(call.sizes.period // gcd(call.sizes.period, self._ticks(op)))
        most = min(max(wanted), _BLOCK_BYTES // max((*sizes.values(), 1)))
        if most * period < _FEWEST_CYCLES:
            owner = max(sizes, key=sizes.__getitem__).owner
            place = owner if isinstance(owner, Operation) else self._flow.node
            raise NoBlock(place, "has a value that is too large for a block to stay cached")
        for op, lag in self._lags.items():
            if op in self._fed_back and lag >= max(_SHORTEST_LAG, self._ticks(op)):
                most = min(most, lag // self._ticks(op))
        return period << (most.bit_length() - 1)

    def _without_long_delays(self) -> OpGraph:
        """The flow's graph, in which a line waits for its operand only if it is short."""
        graph = self._flow.graph.copy()
        for op in (*(op for op in self._lags if isinstance(op, DelayOp)), *self._tapped):
            graph.remove_edges_from(list(graph.in_edges(op)))
        for op, lag in self._lags.items():
            line = op if isinstance(op, DelayOp) else op.operands[0].owner
            assert isinstance(line, DelayOp | WindowOp)
            if lag < self._ticks(op):
                sources = filter(None, map(self._flow.maker, self._flow.streams_of(line)))
                graph.add_edges_from((source, op) for source in sources)
        return graph

    def _unit(self, group: Iterable[Operation]) -> BlockStage:
        ops = self._flow.in_order(group)
        op = ops[0]
        if self._flow.held_by(ops) and byte_size(op.results[0].type) <= _LARGEST_HELD:
            return BlockStage(Kind.HELD, ops)
        if not all(map(self._flow.is_on_known_clocks, ops)):
            return BlockStage(Kind.STEPPED, ops, reason="its clock has no short, fixed period")
        if self._is_partitioned(ops):
            return BlockStage(Kind.PARTITIONED, ops)
        if len(ops) == 1 and self._is_kept(op):
            return BlockStage(Kind.KEPT, ops)
        if len(ops) > 1 or self._graph.has_edge(op, op):
            return BlockStage(Kind.STEPPED, ops, reason="it feeds back within a block")
        if op in self._lags or op in self._tapped:
            return BlockStage(Kind.LINE, ops)
        if isinstance(op, FbyOp | WindowOp | DelayOp):
            reason = self._why_stepped(op)
            return BlockStage(Kind.STEPPED if reason else Kind.BATCHED, ops, reason=reason)
        weights = 0 if isinstance(op, WhenOp | MergeOp) else windows.try_batching(op, self._flow)
        if weights is None:
            return BlockStage(Kind.STEPPED, ops, reason="it has no form for many cycles")
        return BlockStage(Kind.BATCHED, ops, weights=weights)

    def _is_partitioned(self, ops: Sequence[Operation]) -> bool:
        """Whether they are a long filter and its memory alone, and a block has whole periods."""
        call = self._partitioned.get(ops[-1])
        if call is None or len(ops) != 1 + len(call.memory):
            return False
        return self._ticks(ops[-1]) % call.sizes.period == 0

    def _why_stepped(self, op: FbyOp | WindowOp | DelayOp) -> str:
        if not is_static(op.init):
            return "its first value is not static"
        if not self._is_plain(op):
            return "its reset has a clock with no short, fixed period"
        if isinstance(op, WindowOp) and windows.is_long(op):
            return "" if self._readers[op].is_cheap else "its window is read whole"
        if isinstance(op, WindowOp) and op.resets:
            return "it is reset"
        return "" if self._flow.has_own_resets(op) else "its reset is on another clock"

    def _unwatched_resets(self, stages: Iterable[BlockStage]) -> list[SSAValue]:
        """The resets of counters, windows and lines, which only single steps carry out."""
        table = self._tempo.table
        resets = [x for counter in table.start for x in counter.resets if not table.has(x)]
        for stage in stages:
            op = stage.ops[0]
            is_stored = isinstance(op, WindowOp | DelayOp) or stage.kind is Kind.KEPT
            if isinstance(op, StatefulOp) and is_stored and stage.kind is not Kind.STEPPED:
                resets += op.resets
        return list(dict.fromkeys(resets))

    def _require_inputs_in_step(self, ahead: Iterable[BlockStage]) -> None:
        """Until no reset is known to fire, an input may have fewer ticks than the timetable's."""
        tempo = self._tempo
        inputs = self._flow.node.inputs
        sampled = {x for x in inputs if tempo.frame(tempo.of_value(x)) is not tempo.base}
        if any(tempo.rows(tempo.of_value(x)) * prod(shape_of(x.type)) == 1 for x in sampled):
            raise NoBlock(None, "an input would tick only once in a block")
        for op in (op for stage in ahead for op in stage.ops):
            if sampled.intersection(self._flow.streams_of(op)):
                raise NoBlock(op, "reads an input on a subclock, and a reset depends on that")

    def _require_cheap_steps(self, stage: BlockStage) -> None:
        """A loop would move the state that a step keeps in a ring, or leaves alone while idle."""
        for op in stage.ops:
            if isinstance(op, DelayOp) and byte_size(op.result.type) > _LARGEST_ROW:
                raise NoBlock(op, "delays rows so large that a block would only copy them")
        if stage.kind is not Kind.STEPPED:
            return
        clock = self._flow.clock_around(stage.ops)
        for op in stage.ops:
            is_tap = op in self._lags and not isinstance(op, DelayOp)
            if is_tap or windows.is_long(op) or op in self._partitioned:
                raise NoBlock(op, f"has a long window that {self._why_kept_whole(op)}")
            holds_tensor = isinstance(op, StatefulOp) and is_tensor(op.results[0].type)
            if holds_tensor and self._tempo.of_op(op) is not clock:
                raise NoBlock(op, "keeps a tensor on a clock with no short, fixed period")

    def _why_kept_whole(self, op: Operation) -> str:
        """Why a long window, or a tap of one, would be in a loop over ticks."""
        found = self._readers.get(op) if isinstance(op, WindowOp) else None
        views = found.views if found else ()
        readers = [user for view in views for user in self._flow.users.get(view, ())]
        clocks = (self._tempo.of_value(x) for each in (op, *readers) for x in each.results)
        if not all(map(self._tempo.is_known, clocks)):
            return "is filled or read on a clock with no short, fixed period"
        for reader in (each for each in readers if not isinstance(each, WhenOp)):
            has_table = any(map(self._tempo.table.has, reader.operands))
            if has_table and self._tempo.phases(self._tempo.of_op(reader)) > MOST_PHASES:
                return f"meets more than {MOST_PHASES} sets of taps in turn"
        return "is neither a FIR filter nor a long delay"

    def _between(self, stages: Sequence[BlockStage]) -> Stages:
        owner = {op: stage for stage in stages for op in stage.ops}
        graph: Stages = nx.DiGraph()
        graph.add_nodes_from(sorted(stages, key=self._first))
        edges = ((owner[source], owner[user]) for source, user in self._graph.edges)
        graph.add_edges_from((source, user) for source, user in edges if source is not user)
        return graph

    def _first(self, stage: BlockStage) -> int:
        return self._flow.position(stage.ops[0])

    def _joined(self, stages: Iterable[BlockStage]) -> list[Operation]:
        return self._flow.in_order(op for stage in stages for op in stage.ops)

    def _is_linear(self, op: Operation) -> bool:
        has_own_resets = not isinstance(op, StatefulOp) or self._flow.has_own_resets(op)
        return is_linear(op) and self._flow.is_on_known_clocks(op) and has_own_resets

    def _filters(self, units: Sequence[BlockStage]) -> Iterator[BlockStage]:
        graph = self._between(units)
        linear = {u for u in units if u.kind is not Kind.KEPT and all(map(self._is_linear, u.ops))}
        for group in _recurrences(graph, linear):
            ops = self._joined(group)
            inputs, outputs = self._flow.ports(ops)
            signals = [value for value in inputs if value.type != i1]
            # What follows may take differences of one output over time, or of several outputs.
            later = set().union(*nx.bfs_layers(self._flow.graph, ops)).difference(ops)
            # A long loop around it would pile up its matrices' rounding, which is always the same.
            if not later.isdisjoint(map(self._flow.maker, signals)):
                continue
            remembers = any(isinstance(op, StatefulOp) for op in later)
            is_filtered_again = remembers or (bool(later) and len(outputs) > 1)
            ticks = self._ticks(ops[0])
            found = state_space.design(
                ops, signals, outputs, self._statics, self._vector_bytes, ticks, is_filtered_again
            )
            if found is not None:
                yield BlockStage(Kind.FILTER, ops, found)
                continue
            for unit in group:
                unit.reason = "as a matrix, this filter would be slower or less accurate"

    def _clock(self, stage: BlockStage) -> Clock:
        return self._flow.clock_around(stage.ops)

    def _step_what_lies_between_loops(self, graph: Stages) -> None:
        """Marks as stepped what would split a loop in two: only weights or a filter repay that."""
        order = list(nx.topological_sort(graph))
        views = {x for op, each in self._readers.items() if windows.is_long(op) for x in each.views}

        def is_plain(stage: BlockStage) -> bool:
            op = stage.ops[0]
            is_light = stage.kind is Kind.BATCHED and stage.weights < _WEIGHTS_WORTH_IT
            return is_light and not windows.is_long(op) and views.isdisjoint(op.operands)

        def led_to(stages: Iterable[BlockStage], sources: Stages) -> set[BlockStage]:
            """The stages that a loop on their clock reaches with no gain on the way."""
            reached: set[BlockStage] = set()
            for stage in stages:
                before = (self._clock(each) for each in sources.pred[stage] if each in reached)
                if stage.kind is Kind.STEPPED or (is_plain(stage) and self._clock(stage) in before):
                    reached.add(stage)
            return reached

        for stage in led_to(order, graph) & led_to(reversed(order), graph.reverse(copy=False)):
            stage.kind = Kind.STEPPED

    def _in_order(self, graph: Stages) -> Iterator[BlockStage]:
        """Orders the stages. Stepped ones share a loop wherever nothing must come between them."""
        loops = {stage: self._clock(stage) for stage in graph if stage.kind is Kind.STEPPED}
        rounds: dict[BlockStage, int] = {}
        for stage in nx.lexicographical_topological_sort(graph, key=self._first):
            before = (
                rounds[s] + (s in loops and loops[s] is not loops.get(stage))
                for s in graph.pred[stage]
            )
            rounds[stage] = max(before, default=0)
        for round in sorted(set(rounds.values())):
            stages = [stage for stage in rounds if rounds[stage] == round]
            yield from (stage for stage in stages if stage not in loops)
            for clock in dict.fromkeys(loops[stage] for stage in stages if stage in loops):
                together = (stage for stage in stages if loops.get(stage) is clock)
                yield from self._loops(graph.subgraph(together))

    def _loops(self, stepped: Stages) -> Iterator[BlockStage]:
        """Shares out the parts that do not read each other, a few to a loop."""
        parts = [self._joined(part) for part in nx.weakly_connected_components(stepped)]
        parts.sort(key=lambda ops: self._flow.position(ops[0]))
        count = ceil_div(len(parts), _SIDE_BY_SIDE)
        for number in range(count):
            ops = (op for part in parts[number::count] for op in part)
            yield BlockStage(Kind.STEPPED, self._flow.in_order(ops))


def _reached(graph: Stages, starts: Iterable[BlockStage]) -> set[BlockStage]:
    """The stages that some others lead to, and those themselves."""
    return {stage for layer in nx.bfs_layers(graph, list(starts)) for stage in layer}


def _recurrences(graph: Stages, linear: set[BlockStage]) -> Iterator[set[BlockStage]]:
    """Connected linear ops with feedback. No path leaves such a group and comes back.

    Sums and delays that come before all feedback are left out. Batched as they are written, they
    keep a difference exact, where a matrix would bury it under the rounding of its terms.
    """
    exits: dict[BlockStage, int] = {}
    for unit in nx.topological_sort(graph):
        before = (exits[u] + (u in linear and unit not in linear) for u in graph.pred[unit])
        exits[unit] = max(before, default=0)
    links: Stages = nx.DiGraph()
    links.add_nodes_from(unit for unit in graph if unit in linear)
    links.add_edges_from(
        (u, v) for u, v in graph.edges if {u, v} <= linear and exits[u] == exits[v]
    )
    loops = {unit for unit in links if unit.kind is Kind.STEPPED}
    ahead = set(links) - _reached(links, loops)
    mixing = (unit for unit in ahead if unit.ops[0].name in (*SUMS, FbyOp.name))
    links.remove_nodes_from(_reached(links.reverse(copy=False), mixing))
    return (group for group in nx.weakly_connected_components(links) if group & loops)


def _gains(stages: Sequence[BlockStage]) -> bool:
    stepped = (op for stage in stages if stage.kind is Kind.STEPPED for op in stage.ops)
    waits = any(op.name in _COSTLY for op in stepped)
    worth_it = _WEIGHTS_BEHIND_A_WAIT if waits else _WEIGHTS_WORTH_IT
    if any(
        stage.kind in (Kind.FILTER, Kind.PARTITIONED) or stage.weights >= worth_it
        for stage in stages
    ):
        return True
    batched = [
        op for stage in stages if stage.kind in (Kind.BATCHED, Kind.LINE) for op in stage.ops
    ]
    scalar = [
        op for op in batched if not any(is_tensor(v.type) for v in (*op.operands, *op.results))
    ]
    if any(op.name in _COSTLY for op in scalar):
        return True
    operations = len(scalar) + sum(op.name == "math.fma" for op in scalar)
    return operations >= _SCALAR_OPS_WORTH_IT and all(s.kind is not Kind.STEPPED for s in stages)
