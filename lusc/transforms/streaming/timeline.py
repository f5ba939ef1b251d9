"""A node in the course of being streamed: what stands for each of its sequences so far."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from lus.base.names import copy_name
from lus.base.regions import inputs_of
from lus.base.types import element_of, tensor
from lus.builder import Builder
from lus.ops import NodeOp, StatefulOp
from lusc.arrays.layout import along, reshape
from lusc.arrays.refusals import Unsupported
from lusc.arrays.tensor import Emitter, Tensor, constant
from lusc.transforms.rewriting import KnownValues
from lusc.transforms.streaming.axes import TimeAxis
from lusc.transforms.streaming.beats import BASE, Beat, Beats
from lusc.transforms.streaming.cadence import Cadence
from lusc.transforms.streaming.flows import Batch, Compute, Reach, SequenceFlow, Supply, steps_taken
from lusc.transforms.streaming.memories import Memories
from lusc.transforms.streaming.pasts import Recall
from lusc.transforms.streaming.resizing import Resizer

WHOLE_SEQUENCE = "it needs the whole sequence"


@dataclass(frozen=True)
class Track:
    """A value of the model over time. The flow's rows have the shape `time.shape_apart`."""

    flow: SequenceFlow
    time: TimeAxis


class Timeline:
    """New ops go into the node's own block. The model's stay there until nothing reads them."""

    def __init__(self, module: ModuleOp, node: NodeOp, slides: bool) -> None:
        self.slides = slides
        self.known = KnownValues(module)
        self.builder = Builder(node.block, before=node.block.first_op)
        self.emitter = Emitter(self.builder)
        self.beats = Beats(self.builder)
        self.memories = Memories(self.emitter, self.beats)
        self.tracks: dict[SSAValue, Track] = {}
        self.varying: set[SSAValue] = {*node.block.args}
        """The values without time that may differ from cycle to cycle."""
        self.varying.update(
            x for op in node.block.ops if isinstance(op, StatefulOp) for x in op.results
        )

    def add_input(self, whole: SSAValue, axis: int, hop: int) -> SSAValue:
        """Adds an input of `hop` positions, before the model's own."""
        block = self.builder.block
        time = TimeAxis(axis)
        type = tensor(time.shape(whole, hop), element_of(whole.type))
        part = block.insert_arg(type, block.args.index(whole))
        copy_name(whole, part)
        supply = Supply(self.emitter.wrap(part), axis, BASE, Cadence((0,), gain=hop))
        self.tracks[whole] = Track(SequenceFlow(supply, time.length(whole)), time)
        self.varying.remove(whole)
        return part

    def turn_to(self, op: Operation) -> None:
        """Builds before this op of the model from now on."""
        self.builder.before = op
        self.builder.location = op.location

    def pass_over(self, op: Operation) -> None:
        """Notes an op that stays as it is."""
        if any(x in self.varying or x in self.tracks for x in inputs_of(op)):
            self.varying.update(op.results)

    def require_one_start(self, reason: str) -> None:
        """Refuses what depends on where the sequence starts, if each window starts it anew."""
        if self.slides:
            raise Unsupported(reason)

    def padded(self, flow: SequenceFlow, count: int, fill: Tensor) -> SequenceFlow:
        if count > 0:
            self.require_one_start("it pads in time")
        return (self.settled(flow) if count > 0 and flow.mirror else flow).padded(count, fill)

    def settled(self, flow: SequenceFlow) -> SequenceFlow:
        """Returns the same positions with no head and no mirror: its supply brings them all."""
        if flow.head:
            raise Unsupported("it mirrors what is padding already")
        if flow.mirror is None:
            return flow
        return self._swept([flow], Reach(), lambda rows, _: rows, [flow.axis])[0]

    def timeless(self, value: SSAValue) -> Tensor:
        """Returns a value that has no time, as a known tensor if it is one."""
        array = self.known.array_of(value)
        return self.emitter.wrap(value) if array is None else constant(array)

    def sampled(self, value: SSAValue, beat: Beat) -> SSAValue:
        """Brings a value that has no time onto a clock."""
        if value in self.tracks:
            raise Unsupported(WHOLE_SEQUENCE)
        return self.beats.moved(value, BASE, beat) if value in self.varying else value

    def resizer(self, count: int, beat: Beat) -> Resizer:
        return Resizer(self.emitter, self.known, count, lambda x: self.sampled(x, beat))

    def finest(self, value: SSAValue) -> Track:
        """Returns a value's track, with what a reshape merged behind time as further positions."""
        track = self.tracks[value]
        if track.time.inner == 1:
            return track
        time = replace(track.time, inner=1)

        def merge(rows: Sequence[Tensor], batch: Batch) -> list[Tensor]:
            return [reshape(rows[0], time.shape_apart(value, batch.steps * track.time.inner))]

        [flow] = self.sweep([track.flow], Reach(yields=track.time.inner), merge, [time.apart])
        return Track(flow, time)

    def along_axis(self, value: SSAValue) -> SequenceFlow:
        """Returns the flow of a value for an op that works along its time axis."""
        track = self.finest(value)
        if track.time.outer > 1:
            raise Unsupported("it works along an axis in which a reshape put time inside another")
        return track.flow

    def sweep(
        self,
        flows: Sequence[SequenceFlow],
        reach: Reach,
        compute: Compute,
        axes: Sequence[int],
        is_alone: bool = False,
    ) -> list[SequenceFlow]:
        """Moves a layer along its sources. `axes` has the time axis of each result.

        `is_alone` says that the layer works on each position alone.
        """
        [first, *others] = flows
        if first.mirror and is_alone and not others:
            # What works on each position alone may as well come before the mirror.
            before = first.mirror.edge - first.shift
            results = self._swept([first.without(before)], reach, compute, axes)
            mirror = first.mirror._replace(edge=0)
            return [
                SequenceFlow(x.supply, x.intact + before, -before, mirror=mirror) for x in results
            ]
        if others and any(flow.head for flow in flows):
            flows = [self.settled(flow) if flow.mirror else flow for flow in flows]
        return self._swept(flows, reach, compute, axes)

    def _swept(
        self, flows: Sequence[SequenceFlow], reach: Reach, compute: Compute, axes: Sequence[int]
    ) -> list[SequenceFlow]:
        if len({flow.arrived.rate for flow in flows}) > 1:
            raise Unsupported("it joins sequences that advance at different rates")
        early, taken = steps_taken(flows, reach)
        heads: Sequence[Tensor | None] = [None] * len(axes)
        if early:
            span = range(reach.span(early))
            fronts = [along(flow.head, flow.axis, span) for flow in flows if flow.head]
            results = compute(fronts, Batch(early, reach.dilation, BASE, None))
            heads = list(map(self._folded, results))

        steps = max(taken.steps().listed)
        beat = self.beats.of(taken.steps().nonzero(), flows[0].supply.beat)
        run = (steps - 1) * reach.stride + 1
        has_gaps = reach.taps > 1 and reach.dilation > run
        offsets = range(0, reach.span(), reach.dilation) if has_gaps else [0]
        starts = (taken.rest() + -steps) * reach.stride
        rows: list[Tensor] = []
        for flow in flows:
            keeps_step = reach.span() == reach.stride == 1 and taken == flow.arrived
            needed = flow.without(early * reach.stride)
            length = run if has_gaps else reach.span(steps)
            recall = Recall(needed, beat, starts + flow.shift, length, offsets, keeps_step)
            rows.append(self.memories.recall(recall))
        stale = taken.at_least(early).steps() * -1 + steps
        results = compute(rows, Batch(steps, run if has_gaps else reach.dilation, beat, stale))

        intact = reach.steps_in(min(flow.intact for flow in flows)) * reach.yields
        return [
            SequenceFlow(Supply(x, axis, beat, taken * reach.yields), intact, head=head)
            for x, axis, head in zip(results, axes, heads, strict=True)
        ]

    def _folded(self, x: Tensor) -> Tensor:
        array = None if x.stored is None else self.known.array_of(x.stored)
        return x if array is None else constant(array.reshape(x.shape))
