"""Plans blocks for a microcontroller without vectors, where only filters gain from them.

A block is as long as the registers have room for, so it takes little RAM and leaves few cycles of
a call over. Nothing is regrouped over time: it has the bits of single steps.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import ceil

from xdsl.dialects.builtin import f32
from xdsl.ir import Operation

from lus.base.types import byte_size, is_tensor
from lus.ops import FbyOp, OnClockOp
from lusc.transforms.blocks import windows
from lusc.transforms.blocks.eligibility import NoBlock
from lusc.transforms.blocks.planning import Planner
from lusc.transforms.blocks.stages import BlockPlan, BlockStage, Kind, Stages

_CYCLES = 16
_FILTER_OUTPUTS = 8
"""A filter on a slow clock needs so many at once to share its loads."""
_MOST_CYCLES = 32
_BLOCK_BYTES = 512
"""For any one value over a block."""
_TAPS_WORTH_IT = 5
_DELAYS_WORTH_IT = 2
_MOST_SCALAR_OPS = 400
_INSTRUCTIONS = {
    *(f"arith.{name}f" for name in ("add", "sub", "mul", "div", "neg")),
    *("math.fma", "math.absf"),
}


class ShortPlanner(Planner):
    """Takes FIR filters in tiles, and leaves all scalar arithmetic to one loop."""

    def plan(self) -> BlockPlan:
        plan = super().plan()
        # A loop of plain scalars gets a kernel, so it is nothing to report.
        stepped = [stage for stage in plan.stepped if not all(map(_is_plain, stage.ops))]
        return replace(plan, stepped=stepped, keeps_windows_whole=True)

    def _block_length(self) -> int:
        tempo = self._tempo
        period = tempo.table.period
        views = {x for each in self._readers.values() for x in set(each.views) - each.spelled_out}
        filters = {op for x in views for op in self._flow.users.get(x, ()) if op.results}
        fewest = min(map(self._ticks, filters), default=period)
        wanted = min(ceil(_FILTER_OUTPUTS / fewest), _MOST_CYCLES // period)
        periods = max(wanted, _CYCLES // period, 2 if fewest == 1 else 1)
        if periods * period > _MOST_CYCLES:
            raise NoBlock(None, "its clocks have too long a period for a short block")
        results = (x for op in self._flow.ops if not self._is_kept(op) for x in op.results)
        for value in (x for x in (*self._flow.node.inputs, *results) if x not in views):
            if byte_size(value.type) * tempo.rows(tempo.of_value(value)) * periods > _BLOCK_BYTES:
                place = value.owner if isinstance(value.owner, Operation) else self._flow.node
                raise NoBlock(place, "has a value that would take too much RAM in a block")
        return periods * period

    def _filters(self, units: Sequence[BlockStage]) -> Iterator[BlockStage]:
        """None: matrices take more operations than steps do."""
        return iter(())

    def _step_what_lies_between_loops(self, graph: Stages) -> None:
        """Where scalars are delayed, all their arithmetic is stepped, and so stays in registers."""
        scalar = [x for x in graph if x.kind is not Kind.KEPT and all(map(_is_plain, x.ops))]
        if any(isinstance(op, FbyOp) for stage in scalar for op in stage.ops):
            for stage in scalar:
                stage.kind = Kind.STEPPED
        super()._step_what_lies_between_loops(graph)

    def _gains(self, stages: Sequence[BlockStage]) -> bool:
        """Whether there is a FIR filter, or else nothing but a cascade of recurrences."""
        if any(stage.kind is Kind.LINE for stage in stages):
            return False
        batched = [stage for stage in stages if stage.kind is Kind.BATCHED]
        if any(windows.is_long(stage.ops[0]) for stage in batched):
            return any(stage.weights >= _TAPS_WORTH_IT for stage in batched)
        stepped = [op for stage in stages if stage.kind is Kind.STEPPED for op in stage.ops]
        delays = sum(isinstance(op, FbyOp) for op in stepped)
        is_cascade = all(map(_is_plain, stepped)) and len(stepped) <= _MOST_SCALAR_OPS
        is_light = all(_is_scalar(op) for stage in batched for op in stage.ops)
        return is_cascade and is_light and delays >= _DELAYS_WORTH_IT


def _is_scalar(op: Operation) -> bool:
    return not any(is_tensor(x.type) for x in op.results)


def _is_plain(op: Operation) -> bool:
    """Whether it only passes an `f32` on, or is one instruction of the FPU."""
    is_known = isinstance(op, FbyOp | OnClockOp) or op.name in _INSTRUCTIONS
    return is_known and all(x.type == f32 for x in (*op.operands, *op.results))
