"""Cuts a flattened node into stages, each of which runs over a whole block before the next."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

import networkx as nx
from xdsl.ir import Block, Operation, OpResult, SSAValue

from clocks.recorded import NodeClocks, equations, is_static
from lus.base.regions import inputs_of
from lus.base.types import byte_size, is_tensor, shape_of
from lus.builder import Builder
from lus.composites import Use
from lus.composites.conv import read_convolution
from lus.ops import CompositeOp, DelayOp, FbyOp, NodeOp, StatefulOp, WindowOp
from lusc.numerics.static_values import StaticValues
from lusc.transforms.blocks import state_space
from lusc.transforms.blocks.batching import Batcher, Unbatchable, changes_unit_axes
from lusc.transforms.blocks.linear import SUMS, is_linear
from lusc.transforms.blocks.state_space import Filter

_MOST_CYCLES = 256
_FEWEST_CYCLES = 4
_BLOCK_BYTES = 64 * 1024
"""For any one value over a block, so that stages hand their results on within the cache."""
_SHORT_WINDOW = 4
"""In hops. Spelling out such a window for each cycle costs no more than shifting it."""
_WIDEST_DILATION = 64
_WEIGHTS_WORTH_IT = 8
_WEIGHTS_BEHIND_A_WAIT = 1024
"""So many multiply-adds are free in a step that waits for a costly op in its feedback."""
_SCALAR_OPS_WORTH_IT = 8
_COSTLY = ("math.exp", "math.tanh", "math.log", "math.sin", "math.cos", "lus.composite")
_IN_PLACE = {"dot": {"spec"}, "conv": {"layout", "strides", "kernel_dilation"}}
"""The attributes with which a contraction makes no copy of its operands."""


class Kind(Enum):
    BATCHED = auto()
    FILTER = auto()
    STEPPED = auto()


@dataclass(eq=False)
class BlockStage:
    kind: Kind
    ops: list[Operation]
    """In the node's order."""
    filter: Filter | None = None
    weights: int = 0
    """How many elements of static operands its contractions read."""


@dataclass
class BlockPlan:
    cycles: int
    stages: list[BlockStage] = field(default_factory=list)


def hop_of(window: WindowOp) -> int:
    """How many rows it takes in a tick."""
    given = shape_of(window.value.type)
    return given[0] if len(given) == len(shape_of(window.result.type)) else 1


def streams_of(op: Operation, clocks: NodeClocks) -> list[SSAValue]:
    """What an op reads that is not static, the carriers of its clock included."""
    carriers = (carrier for carrier, _ in (clocks.of_op(op) or clocks.base).steps)
    return [value for value in (*inputs_of(op), *carriers) if not is_static(value)]


class Planner:
    def __init__(self, node: NodeOp, statics: StaticValues, vector_bytes: int) -> None:
        self.node = node
        self.clocks = NodeClocks(node)
        self._statics = statics
        self._vector_bytes = vector_bytes
        self.ops = [op for op in equations(node) if self.clocks.of_op(op) is not None]
        self._position = {op: n for n, op in enumerate(self.ops)}
        self._users: dict[SSAValue, list[Operation]] = {v: [node.terminator] for v in node.outputs}
        self._graph: nx.DiGraph[Operation] = nx.DiGraph()
        self._graph.add_nodes_from(self.ops)
        for op in self.ops:
            for value in streams_of(op, self.clocks):
                self._users.setdefault(value, []).append(op)
                if isinstance(value, OpResult):
                    self._graph.add_edge(value.op, op)
                    # Only values on `base` can pass between stages: the others stay in one.
                    if self.clocks.of_value(value) is not self.clocks.base:
                        self._graph.add_edge(op, value.op)

    def ports(self, ops: Sequence[Operation]) -> tuple[list[SSAValue], list[SSAValue]]:
        """The streams that come into some ops from outside, and those that leave them."""
        inside = set(ops)
        read = dict.fromkeys(value for op in ops for value in streams_of(op, self.clocks))
        inputs = [v for v in read if not (isinstance(v, OpResult) and v.op in inside)]
        made = (result for op in ops for result in op.results)
        return inputs, [v for v in made if not inside.issuperset(self._users.get(v, ()))]

    def plan(self) -> BlockPlan | None:
        """Cuts the node into the stages of a block. Gives `None` where that would gain nothing."""
        cycles = self._block_length()
        if cycles < _FEWEST_CYCLES:
            return None
        units = [self._unit(ops) for ops in nx.strongly_connected_components(self._graph)]
        filters = list(self._filters(units, cycles))
        taken = {op for stage in filters for op in stage.ops}
        graph = self._between([*filters, *(unit for unit in units if unit.ops[0] not in taken)])
        self._step_what_lies_between_loops(graph)
        stages = list(self._in_order(graph))
        stepped = (op for stage in stages if stage.kind is Kind.STEPPED for op in stage.ops)
        if any(map(self._needs_single_steps, stepped)) or not _gains(stages):
            return None
        return BlockPlan(cycles, stages)

    def _block_length(self) -> int:
        views = {view for op in self.ops for view in self._fir_views(op)}
        results = (result for op in self.ops for result in op.results if result not in views)
        largest = max((byte_size(value.type) for value in (*self.node.inputs, *results)), default=1)
        return min(_MOST_CYCLES, 1 << (_BLOCK_BYTES // max(largest, 1)).bit_length() >> 1)

    def _unit(self, group: Iterable[Operation]) -> BlockStage:
        ops = sorted(group, key=self._position.__getitem__)
        op = ops[0]
        is_alone = len(ops) == 1 and not self._graph.has_edge(op, op)
        if not is_alone or isinstance(op, DelayOp) or self.clocks.of_op(op) is not self.clocks.base:
            return BlockStage(Kind.STEPPED, ops)
        if isinstance(op, FbyOp | WindowOp):
            is_plain = is_static(op.init) and not op.resets
            is_cheap = not _is_long_window(op) or bool(self._fir_views(op))
            return BlockStage(Kind.BATCHED if is_plain and is_cheap else Kind.STEPPED, ops)
        weights = _try_batching(op)
        return BlockStage(
            Kind.STEPPED if weights is None else Kind.BATCHED, ops, weights=weights or 0
        )

    def _fir_views(self, op: Operation) -> list[SSAValue]:
        """A window that only meets taps, in each of its shapes. A block never spells these out."""
        views: list[SSAValue] = [op.result] if isinstance(op, WindowOp) else []
        for view in views:
            for user in self._users.get(view, ()):
                if changes_unit_axes(user):
                    views.append(user.results[0])
                elif not _applies_taps(user):
                    return []
        return views

    def _needs_single_steps(self, op: Operation) -> bool:
        """Whether the op rules blocks out.

        A block would move state that a step keeps in a ring, or leaves alone while idle.
        """
        is_sampled = self.clocks.of_op(op) is not self.clocks.base
        holds_tensor = isinstance(op, StatefulOp) and is_tensor(op.results[0].type)
        return isinstance(op, DelayOp) or _is_long_window(op) or (is_sampled and holds_tensor)

    def _between(self, stages: Sequence[BlockStage]) -> "nx.DiGraph[BlockStage]":
        owner = {op: stage for stage in stages for op in stage.ops}
        graph: nx.DiGraph[BlockStage] = nx.DiGraph()
        graph.add_nodes_from(sorted(stages, key=self._first))
        edges = ((owner[source], owner[user]) for source, user in self._graph.edges)
        graph.add_edges_from((source, user) for source, user in edges if source is not user)
        return graph

    def _first(self, stage: BlockStage) -> int:
        return self._position[stage.ops[0]]

    def _joined(self, stages: Iterable[BlockStage]) -> list[Operation]:
        return sorted((op for stage in stages for op in stage.ops), key=self._position.__getitem__)

    def _filters(self, units: Sequence[BlockStage], cycles: int) -> Iterator[BlockStage]:
        graph = self._between(units)
        on_base = (
            u for u in units if all(self.clocks.of_op(op) is self.clocks.base for op in u.ops)
        )
        linear = {unit for unit in on_base if all(map(is_linear, unit.ops))}
        for group in _recurrences(graph, linear):
            ops = self._joined(group)
            inputs, outputs = self.ports(ops)
            # What follows may take differences of one output over time, or of several outputs.
            later = [op for unit in _reached(graph, group) - group for op in unit.ops]
            remembers = any(isinstance(op, StatefulOp) for op in later)
            is_filtered_again = remembers or (bool(later) and len(outputs) > 1)
            found = state_space.design(
                ops, inputs, outputs, self._statics, self._vector_bytes, cycles, is_filtered_again
            )
            if found is not None:
                yield BlockStage(Kind.FILTER, ops, found)

    def _step_what_lies_between_loops(self, graph: "nx.DiGraph[BlockStage]") -> None:
        """Marks as stepped what would split a loop in two: only weights or a filter repay that."""
        order = list(nx.topological_sort(graph))

        def led_to(
            stages: Iterable[BlockStage], sources: "nx.DiGraph[BlockStage]"
        ) -> set[BlockStage]:
            """The stages that a loop reaches with no gain on the way."""
            reached: set[BlockStage] = set()
            for stage in stages:
                is_plain = stage.kind is Kind.BATCHED and stage.weights < _WEIGHTS_WORTH_IT
                follows = is_plain and not reached.isdisjoint(sources.pred[stage])
                if stage.kind is Kind.STEPPED or (follows and not _is_long_window(stage.ops[0])):
                    reached.add(stage)
            return reached

        for stage in led_to(order, graph) & led_to(reversed(order), graph.reverse(copy=False)):
            stage.kind = Kind.STEPPED

    def _in_order(self, graph: "nx.DiGraph[BlockStage]") -> Iterator[BlockStage]:
        """Orders the stages. Stepped ones share a loop wherever nothing must come between them."""
        rounds: dict[BlockStage, int] = {}
        for stage in nx.lexicographical_topological_sort(graph, key=self._first):
            leaves_loop = stage.kind is not Kind.STEPPED
            before = (
                rounds[s] + (s.kind is Kind.STEPPED and leaves_loop) for s in graph.pred[stage]
            )
            rounds[stage] = max(before, default=0)
        for round in sorted(set(rounds.values())):
            stages = [stage for stage in rounds if rounds[stage] == round]
            yield from (stage for stage in stages if stage.kind is not Kind.STEPPED)
            if stepped := self._joined(stage for stage in stages if stage.kind is Kind.STEPPED):
                yield BlockStage(Kind.STEPPED, stepped)


def _reached(graph: "nx.DiGraph[BlockStage]", starts: Iterable[BlockStage]) -> set[BlockStage]:
    """The stages that some others lead to, and those themselves."""
    return {stage for layer in nx.bfs_layers(graph, list(starts)) for stage in layer}


def _recurrences(
    graph: "nx.DiGraph[BlockStage]", linear: set[BlockStage]
) -> Iterator[set[BlockStage]]:
    """Connected linear ops with feedback. No path leaves such a group and comes back.

    Sums and delays that come before all feedback are left out. Batched as they are written, they
    keep a difference exact, where a matrix would bury it under the rounding of its terms.
    """
    exits: dict[BlockStage, int] = {}
    for unit in nx.topological_sort(graph):
        before = (exits[u] + (u in linear and unit not in linear) for u in graph.pred[unit])
        exits[unit] = max(before, default=0)
    links: nx.DiGraph[BlockStage] = nx.DiGraph()
    links.add_nodes_from(unit for unit in graph if unit in linear)
    links.add_edges_from(
        (u, v) for u, v in graph.edges if {u, v} <= linear and exits[u] == exits[v]
    )
    loops = {unit for unit in links if unit.kind is Kind.STEPPED}
    ahead = set(links) - _reached(links, loops)
    mixing = (unit for unit in ahead if unit.ops[0].name in (*SUMS, FbyOp.name))
    links.remove_nodes_from(_reached(links.reverse(copy=False), mixing))
    return (group for group in nx.weakly_connected_components(links) if group & loops)


def _applies_taps(op: Operation) -> bool:
    """Whether it is a contraction with weights that reads its one stream where it lies."""
    if isinstance(op, CompositeOp):
        allowed = _IN_PLACE.get(op.composite.data)
        is_in_place = allowed is not None and allowed.issuperset(op.options.data)
        is_in_place = is_in_place and not _skips_most_rows(op)
    else:
        is_in_place = op.name.startswith("linalg.")
    streams = sum(not is_static(value) for value in op.operands)
    return is_in_place and streams == 1 and bool(_try_batching(op))


def _skips_most_rows(op: CompositeOp) -> bool:
    """Whether it is so dilated that a block would copy far more of a window than it reads."""
    if "kernel_dilation" not in op.options.data:
        return False
    use = Use(op.composite.data, op.operand_types, op.options.data, op.result_types[0])
    axes = read_convolution(use).geometry.axes.values()
    return any(axis.kernel_dilation > _WIDEST_DILATION for axis in axes)


def _is_long_window(op: Operation) -> bool:
    return isinstance(op, WindowOp) and shape_of(op.result.type)[0] > _SHORT_WINDOW * hop_of(op)


def _try_batching(op: Operation) -> int | None:
    """How many weights the op reads, or `None` if it has no batched form."""
    batcher = Batcher(Builder(Block()), _FEWEST_CYCLES)
    for value in inputs_of(op):
        if is_static(value):
            batcher.shared[value] = Block(arg_types=[value.type]).args[0]
        else:
            batcher.stacked[value] = Block(arg_types=[batcher.stacked_type(value.type)]).args[0]
    try:
        batcher.add(op)
    except Unbatchable:
        return None
    return batcher.weight_reads


def _gains(stages: Sequence[BlockStage]) -> bool:
    stepped = (op for stage in stages if stage.kind is Kind.STEPPED for op in stage.ops)
    waits = any(op.name in _COSTLY for op in stepped)
    worth_it = _WEIGHTS_BEHIND_A_WAIT if waits else _WEIGHTS_WORTH_IT
    if any(stage.kind is Kind.FILTER or stage.weights >= worth_it for stage in stages):
        return True
    batched = [op for stage in stages if stage.kind is Kind.BATCHED for op in stage.ops]
    scalar = [
        op for op in batched if not any(is_tensor(v.type) for v in (*op.operands, *op.results))
    ]
    if any(op.name in _COSTLY for op in scalar):
        return True
    operations = len(scalar) + sum(op.name == "math.fma" for op in scalar)
    return operations >= _SCALAR_OPS_WORTH_IT and all(s.kind is Kind.BATCHED for s in stages)
