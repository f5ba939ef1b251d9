"""The ops that keep past samples: `CIRCULAR_BUFFER`, and the `Signal…` ops that frame and delay.

Where one says that its output is not valid yet, tflite-micro does not write that output. Here it
holds what has come so far.
"""

from collections.abc import Hashable
from math import prod

from lus.base.multiples import ceil_div
from lusc.arrays import arithmetic as a
from lusc.arrays.layout import along, broadcast, concat, move_axis, pad_axis, reshape, restride
from lusc.arrays.loops import Tensors, scan
from lusc.arrays.quantization import INT32
from lusc.arrays.refusals import Unsupported, require
from lusc.arrays.tensor import Tensor, constant, full
from lusc.importers.tflite.custom_options import custom_option
from lusc.importers.tflite.fixed_point import saturate
from lusc.importers.tflite.records import OpRecord
from lusc.importers.tflite.registry import Edge, OpCall, rule

_UNSTRIDED_SLOTS = ((5,), (13,), (25,))
"""If a circular buffer states no period, tflite-micro gives it 1 at these lengths, or else 2."""


def after_past(op: OpCall, key: Hashable, new: Tensor, count: int, start: int = 0) -> Tensor:
    """Puts the `count` rows that came last before some new ones. It becomes a `lus.window`."""
    if not count:
        return new
    first = full([count, *new.shape[1:]], start, new.dtype)
    rows = concat([op.variables.read(key, first), new], 0)
    op.variables.write(key, along(rows, 0, range(new.shape[0], rows.shape[0])), start)
    return rows


def _is_due(op: OpCall, wait: int, period: int) -> Tensor:
    """Gives false for `wait` runs, and then true once in each `period`."""
    if (wait, period) == (0, 1):
        return constant(True)
    key = op.record, "wait"
    left = op.variables.read(key, constant(wait, INT32, "wait"))
    is_due = a.compare("eq", left, 0)
    op.variables.write(key, a.where(is_due, period - 1, a.subtract(left, 1)), wait)
    return is_due


def _samples(op: OpCall, x: Edge) -> Tensor:
    """Makes a row of each sample, with a column for each signal."""
    op.require_one_type("int16", x)
    require(x.shape and x.value.size, "its input has no samples")
    return move_axis(reshape(x.value, [prod(x.shape[:-1]), x.shape[-1]]), 1, 0)


@rule("SignalDelay")
def delay(op: OpCall, x: Edge) -> Tensor:
    samples = after_past(op, op.record, _samples(op, x), custom_option(op.record, "delay_length"))
    return reshape(move_axis(along(samples, 0, range(x.shape[-1])), 0, 1), x.shape)


@rule("SignalFramer")
def framer(op: OpCall, x: Edge) -> list[Tensor]:
    new = _samples(op, x)
    size = custom_option(op.record, "frame_size", 1)
    step = custom_option(op.record, "frame_step", 1, size)
    count, rest = divmod(x.shape[-1], step)
    require(rest == 0, f"its input is no whole number of steps of {step}")
    is_prefilled = custom_option(op.record, "prefill")
    steps_missing = 0 if is_prefilled else (size - 1) // step
    samples = after_past(op, op.record, new, size - step if is_prefilled else steps_missing * step)
    frames = restride(samples, [0, 0], [(new.shape[1], 1, 1), (count, 0, step), (size, 0, 1)])
    is_valid = _is_due(op, ceil_div(steps_missing, count), 1)
    return [reshape(frames, [*x.shape[:-1], count, size]), is_valid]


@rule("SignalStacker")
def stacker(op: OpCall, x: Edge) -> list[Tensor]:
    op.require_one_type("int16", x)
    channels = custom_option(op.record, "num_channels", 1)
    require(x.shape == (channels,), f"its input is no vector of {channels} channels")
    left = custom_option(op.record, "stacker_left_context")
    right = custom_option(op.record, "stacker_right_context")
    step = custom_option(op.record, "stacker_step", 1, left + right + 1)
    new = reshape(x.value, [1, channels])
    if left:  # The first frame stands in for those before it.
        past = op.variables.read(op.record, full([left + right, channels], 0, new.dtype))
        is_first = op.variables.read((op.record, "first"), constant(True, name="is_first"))
        op.variables.write((op.record, "first"), constant(False), True)
        op.variables.write(op.record, a.where(is_first, broadcast(new, past.shape), past))
    frames = after_past(op, op.record, new, left + right)
    return [reshape(frames, [frames.size]), _is_due(op, right, step)]


@rule("SignalOverlapAdd")
def overlap_add(op: OpCall, x: Edge) -> Tensor:
    op.require_one_type("float32 int16", x)
    require(x.value.rank >= 2 and x.value.size, "its input has no frames")
    *batch, count, size = x.shape
    step = custom_option(op.record, "frame_step", 1, size)
    if step == size:
        return reshape(x.value, [*batch, count * step])

    def add_frame(carried: Tensors, frames: Tensors) -> tuple[Tensors, Tensors]:
        total = saturating_sum(pad_axis(carried[0], 1, 0, step), frames[0])
        return [along(total, 1, range(step, size))], [along(total, 1, range(step))]

    tail = op.variables.read(op.record, full([prod(batch), size - step], 0, x.value.dtype))
    frames = move_axis(reshape(x.value, [prod(batch), count, size]), 1, 0)
    [tail], [finished] = scan(add_frame, [tail], [frames])
    op.variables.write(op.record, tail)
    return reshape(move_axis(finished, 0, 1), [*batch, count * step])


def saturating_sum(x: Tensor, y: Tensor) -> Tensor:
    """Adds floats, or 16-bit integers without wrapping."""
    if x.kind == "f":
        return a.add(x, y)
    return saturate(a.add(a.astype(x, INT32), a.astype(y, INT32)), x.dtype)


@rule("CIRCULAR_BUFFER")
def circular_buffer(op: OpCall, x: Edge) -> list[Tensor]:
    op.require_one_type("int8", x)
    shape = op.result.shape
    fits = len(shape) == 4 and shape[1] and x.shape == (shape[0], 1, *shape[2:])
    require(fits, f"its input, {list(x.shape)}, is no slot of its output, {list(shape)}")
    if shape[0] != 1:
        raise Unsupported("it has a batch, of which tflite-micro would fill only the first item")
    slots = shape[1]
    period = period_of(op.record)
    new = reshape(x.value, [1, x.value.size])
    rows = reshape(after_past(op, op.record, new, slots - 1, op.result.zero_point), shape)
    op.variables.write(op.result, rows, op.result.zero_point)
    if len(op.record.outputs) == 2:
        return [rows, _is_due(op, period - 1, period)]
    if period > 1:
        raise Unsupported("it would end a run early from inside a subgraph")
    return [rows]


def period_of(buffer: OpRecord) -> int:
    """Returns the number of runs in which a `CIRCULAR_BUFFER` is ready once."""
    stated = custom_option(buffer, "cycles_max", -(2**31)) if buffer.custom_options else 0
    if stated > 0:
        return stated
    return 1 if buffer.outputs[0].shape[1:2] in _UNSTRIDED_SLOTS else 2
