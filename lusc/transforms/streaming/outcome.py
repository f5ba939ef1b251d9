"""What streaming a node gives: the new node, and what there is to say about it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from math import prod

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, OpResult, Region, SSAValue
from xdsl.rewriter import Rewriter

from lus.analysis.state import state_entries
from lus.analysis.symbols import postorder
from lus.base.names import UniqueNames
from lus.base.regions import inputs_of
from lus.base.types import byte_size
from lus.composites import Use, read_einsum
from lus.composites.conv import read_convolution
from lus.ops import CompositeOp, NodeOp
from lusc.transforms.matching import uniform
from lusc.transforms.rewriting import is_builtin
from lusc.transforms.streaming.beats import Beat
from lusc.transforms.streaming.timeline import Timeline


@dataclass(frozen=True)
class StreamedOutput:
    """An output of the model, as the node gives it."""

    value: SSAValue
    beat: Beat
    axis: int = -1
    """Along which its values are joined, or -1 if each is whole."""
    intact: int = 0
    """How many positions of the imported model's result the stream has too."""


@dataclass(frozen=True)
class StreamReport:
    """What a streamed node costs."""

    latency: int
    """How many positions of input pass before the cycle that brings their result."""
    state_bytes: int
    multiply_adds: Fraction
    """For a position of input."""
    model_multiply_adds: Fraction
    """The same for the model: on its whole sequence, or on a whole window at each hop."""
    recomputed: str | None = None
    """The first layer that each window computes anew, and why."""

    def lines(self) -> list[str]:
        own, model = (f"{float(n):,.0f}" for n in (self.multiply_adds, self.model_multiply_adds))
        return [
            f"latency: {self.latency:,} position{'s' * (self.latency != 1)}",
            f"state: {self.state_bytes:,} bytes",
            f"multiply-adds a position: {own} (the model: {model})",
            *([f"recomputed from {self.recomputed}"] if self.recomputed else []),
        ]


@dataclass(frozen=True)
class Streamed:
    node: NodeOp
    outputs: list[StreamedOutput]
    report: StreamReport
    stride: int = 1
    """The least number of input positions that gives every layer a whole number."""
    layers: Sequence[tuple[Operation, Hashable]] = ()
    """For each op over time, what must not depend on the model's length."""
    shortest: int = 0
    """The fewest positions that any of the model's sequences has."""


def multiply_adds(op: Operation) -> int:
    """Counts those of an op's convolutions and dots, less the zeros that a transposed one skips."""
    inner = sum(multiply_adds(each) for r in op.regions for b in r.blocks for each in b.ops)
    if op.name == "scf.for" and (trips := uniform(op.operands[1])) is not None:
        return inner * int(trips)
    if not isinstance(op, CompositeOp):
        return inner
    use = Use(op.composite.data, op.operand_types, op.options.data)
    if is_builtin(op, "dot"):
        einsum = read_einsum(use)
        sizes = zip((*einsum.lhs, *einsum.rhs), (*use.shape(0), *use.shape(1)), strict=True)
        return prod(dict(sizes).values())
    if is_builtin(op, "conv"):
        conv = read_convolution(use)
        filter_size = prod(use.shape(1)) // max(use.shape(1)[conv.kernel_layout.index("o")], 1)
        spacing = prod(axis.input_dilation for axis in conv.geometry.axes.values())
        return prod(conv.result_shape) * filter_size // spacing
    return 0


def work_a_cycle(line: Timeline, op: Operation) -> Fraction:
    """Counts the multiply-adds of an op that is now streamed. Stale rows cost as much as any."""
    result = next((x for x in op.results if x in line.tracks), None)
    if result is None:
        return Fraction(0)
    track = line.tracks[result]
    ticks = track.flow.supply.beat.ticks
    share = Fraction(sum(ticks.listed[ticks.lead :]), ticks.period)
    return multiply_adds(op) * share * track.flow.supply.count / track.time.length(result)


def finish(line: Timeline, node: NodeOp, outputs: Sequence[StreamedOutput]) -> NodeOp:
    """Puts a node with the new ports in the old one's place, without the ops that are left over."""
    ports = node.header
    names = UniqueNames(*ports.input_labels, *ports.output_labels)
    values = [output.value for output in outputs]
    labels = list(ports.output_labels)
    for label, output in zip(ports.output_labels, outputs, strict=True):
        if output.beat.carrier is not None:
            values.append(output.beat.carrier)
            labels.append(names.take(f"{label}_valid"))
    node.terminator.operands = values
    line.memories.build()
    block = node.block
    needed = set(postorder([node.terminator], _sources))
    for op in [op for op in block.ops if op not in needed]:
        block.detach_op(op)
        op.drop_all_references()
    for whole in [x for x in block.args if x in line.tracks]:
        block.erase_arg(whole)
    new = NodeOp(
        node.sym_name.data,
        Region(node.body.detach_block(block)),
        ports.input_labels,
        labels,
        port_attributes=ports.attributes,
    )
    new.attributes = dict(node.attributes)
    Rewriter.replace_op(node, new)
    return new


def _sources(op: Operation) -> list[Operation]:
    return [x.op for x in inputs_of(op) if isinstance(x, OpResult)]


def state_bytes(module: ModuleOp, node: NodeOp) -> int:
    return sum(byte_size(entry.type) for entry in state_entries(module, node.sym_name.data))
