"""Finds the FIR filters that are long enough for an FFT, and gives each the memory for it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from xdsl.dialects.builtin import ModuleOp, UnitAttr, f32, i1
from xdsl.ir import Block, Operation, OpResult, SSAValue

from clocks import recorded
from clocks.recorded import is_static
from lus.analysis.symbols import reachable, symbols_of
from lus.analysis.top_node import top_node
from lus.arrays import Array
from lus.base.cloning import module_of
from lus.base.names import UniqueNames
from lus.base.types import element_of, is_tensor, shape_of
from lus.builder import Builder, Values, function
from lus.diagnostics import Error
from lus.ops import FbyOp, NodeOp, WindowOp
from lusc.numerics import Evaluator
from lusc.numerics.static_values import StaticValues
from lusc.transforms.blocks import eligibility
from lusc.transforms.blocks.contractions import loops_of
from lusc.transforms.blocks.flattening import flattened, replace_contents
from lusc.transforms.blocks.lines import hop_of
from lusc.transforms.blocks.partitions import Memory, Partitions, Taps
from lusc.transforms.blocks.rows import count_of
from lusc.transforms.blocks.sliding import is_view
from scheduler.passes import Stage
from scheduler.state_labels import label_derived

FEWEST_TAPS = 1024
_PARTITIONED = "lus.partitioned"
"""On the call of such a filter's step."""


@dataclass(frozen=True)
class PartitionLongFilters(Stage):
    """Computes long FIR filters with static taps by FFT, with no added latency."""

    name = "lus-partition-long-filters"

    node: str | None = None

    def transform(self, module: ModuleOp) -> None:
        if not any(map(_is_long, module.walk())):
            return
        name = top_node(module, self.node).sym_name.data
        if eligibility.size_of(reachable(module, name)) > eligibility.MOST_OPS:
            return
        trial = module_of(module.ops)
        node = flattened(trial, name)
        statics = StaticValues(Evaluator(trial))
        filters = [found for op in recorded.equations(node) if (found := _filter_of(op, statics))]
        flags: dict[WindowOp, SSAValue] = {}
        for found in filters:
            _partition(trial, node, found, flags)
        if filters:
            replace_contents(module, trial)


class PartitionedCall(NamedTuple):
    """The operands of the call that `PartitionLongFilters` leaves."""

    window: WindowOp
    is_fresh: SSAValue
    """False until the memory has been made from the window."""
    taps: Taps
    memory: Memory
    """The results of delays."""

    @property
    def sizes(self) -> Partitions:
        return Partitions.of(self.window.result, self.taps)


def partitioned_call(op: Operation) -> PartitionedCall | None:
    if _PARTITIONED not in op.attributes or not isinstance(
        window := op.operands[0].owner, WindowOp
    ):
        return None
    return PartitionedCall(window, op.operands[1], *_split(op.operands[2:]))


def _split(values: Values) -> tuple[Taps, Memory]:
    count = len(Taps._fields)
    return Taps(*values[:count]), Memory(*values[count:])


class _LongFilter(NamedTuple):
    op: Operation
    window: WindowOp
    taps: Array
    """By channel, with the oldest sample's first."""


def _is_long(op: Operation) -> bool:
    if not isinstance(op, WindowOp) or element_of(op.result.type) != f32:
        return False
    return (
        hop_of(op) == 1 and count_of(op.result) >= FEWEST_TAPS and 0 not in shape_of(op.value.type)
    )


def _filter_of(op: Operation, statics: StaticValues) -> _LongFilter | None:
    """Reads an op as static taps on a whole window. Either may have the result's channels."""
    if recorded.STATIC in op.attributes or len(op.operands) < 2 or len(op.results) != 1:
        return None
    signal, weights = sorted(range(2), key=lambda n: is_static(op.operands[n]))
    window = _window_behind(op.operands[signal])
    types = {element_of(value.type) for value in (*op.operands, *op.results)}
    if window is None or not is_static(op.operands[weights]) or types != {f32}:
        return None
    try:
        labels = _axis_labels(op, statics)
        taps = statics[op.operands[weights]]
    except Error:  # The stage that needs the value reports it.
        return None
    if labels is None or not np.isfinite(taps).all():
        return None
    (time, *of_signal), of_taps, channels = labels[signal], labels[weights], labels[2]
    others = [label for label in of_taps if label != time]
    if time in channels or len(others) + 1 != len(of_taps):
        return None
    if of_signal not in ([], channels) or others not in ([], channels):
        return None
    by_channel = np.moveaxis(taps.squeeze(), of_taps.index(time), -1)
    return _LongFilter(op, window, by_channel.reshape(-1, count_of(window.result)))


def _window_behind(value: SSAValue) -> WindowOp | None:
    while isinstance(value, OpResult) and value.op.name.endswith("_shape") and is_view(value.op):
        value = value.op.operands[0]
    return value.owner if isinstance(value.owner, WindowOp) and _is_long(value.owner) else None


def _axis_labels(op: Operation, statics: StaticValues) -> list[list[object]] | None:
    """Of a plain sum of products: the loop of each long axis of its factors and its result."""
    terms = loops_of(op)
    if terms is None or any(statics[start].any() for start in op.operands[2:]):
        return None
    shapes = [shape_of(value.type) for value in (*op.operands[:2], *op.results)]
    pairs = zip(terms, shapes, strict=True)
    return [[x for x, size in zip(*pair, strict=True) if size != 1] for pair in pairs]


def _partition(
    module: ModuleOp, node: NodeOp, found: _LongFilter, flags: dict[WindowOp, SSAValue]
) -> None:
    """Replaces the filter's op with a call, and the delays that keep its memory."""
    op, window, array = found
    b = Builder(Block(), op.location)
    length, *row = shape_of(window.result.type)
    sizes = Partitions(length, int(np.prod(row)), len(array))
    if window not in flags:
        flag = FbyOp(b.constant(False, i1), b.constant(True, i1), window.resets)
        label_derived(window, flag)
        flags[window] = _placed(b, flag)
    blanks = [b.zero(type) for type in sizes.memory_types]
    delays = [FbyOp(blank, blank) for blank in blanks]
    operands = [window.result, flags[window], *sizes.constants(b, array)]
    operands += [_placed(b, delay) for delay in delays]

    def body(b: Builder, rows: SSAValue, is_fresh: SSAValue, *rest: SSAValue) -> Values:
        return sizes.step(b, rows, is_fresh, *_split(rest))

    name = UniqueNames(*symbols_of(module)).take("lus.partitioned.impl")
    step = function(name, [x.type for x in operands], body, private=True, location=op.location)
    module.body.block.add_op(step)
    output, *following = b.call(name, operands, step.function_type.outputs.data)
    assert isinstance(output, OpResult)
    output.op.attributes[_PARTITIONED] = UnitAttr()
    for delay, value in zip(delays, following, strict=True):
        delay.operands[1] = value
    (old,) = op.results
    result = (
        b.reshape(output, shape_of(old.type)) if is_tensor(old.type) else b.extract(output, [0, 0])
    )

    for new in list(b.block.ops):
        recorded.set_number(new, None if new.name == "arith.constant" else recorded.number_of(op))
        node.block.insert_op_before(b.block.detach_op(new), op)
    old.replace_all_uses_with(result)
    unread = [op]
    for each in unread:
        sources = [x.op for x in each.operands if isinstance(x, OpResult) and is_view(x.op)]
        node.block.erase_op(each)
        unread += [source for source in sources if not source.results[0].first_use]


def _placed(b: Builder, delay: FbyOp) -> SSAValue:
    delay.location = b.location or delay.location
    b.place(delay)
    return delay.result
