"""The `Signal…` ops between samples and spectra. They store a bin as two neighbouring numbers."""

from lusc.arrays import arithmetic as a
from lusc.arrays.computing import composite
from lusc.arrays.layout import along, pad_axis, reshape, row, stack
from lusc.arrays.quantization import INT32
from lusc.arrays.refusals import require
from lusc.arrays.spectra import inverse_real_transform, real_transform
from lusc.arrays.tensor import Tensor
from lusc.importers.tflite.custom_options import custom_option
from lusc.importers.tflite.fixed_point import shift_left
from lusc.importers.tflite.registry import Edge, OpCall, rule

_LONGEST_TRANSFORM = 2**20


@rule("SignalWindow")
def window(op: OpCall, x: Edge, weights: Edge) -> Tensor:
    op.require_one_type("int16", x, weights)
    size = weights.value.size
    require(size and x.value.size % size == 0, f"its input is no whole number of {size} samples")
    frames = reshape(x.value, [x.value.size // size, size])
    shift = custom_option(op.record, "shift", 0, 31)
    return reshape(composite("fixed_window", [frames, weights.value], shift=shift), x.shape)


@rule("SignalFftAutoScale")
def auto_scale(op: OpCall, x: Edge) -> list[Tensor]:
    op.require_one_type("int16", x)
    places = composite("fixed_headroom", [x.value], INT32)
    # The mask changes nothing, but spares the code a test of the shift for each sample.
    scaled = shift_left(a.astype(x.value, INT32), a.and_(places, 15))
    return [a.astype(scaled, x.value.dtype), places]


@rule("SignalRfft")
def rfft(op: OpCall, x: Edge) -> Tensor:
    length = _transform_length(op, x)
    *batch, count = x.shape
    require(count <= length, f"it has {count} samples for a transform of {length}")
    samples = pad_axis(x.value, len(batch), 0, length - count)
    if x.type == "float32":
        bins = stack(real_transform(samples), len(batch) + 1)
    else:
        bins = composite("fixed_rfft", [samples])
    return reshape(bins, [*batch, length + 2])


@rule("SignalIrfft")
def irfft(op: OpCall, x: Edge) -> Tensor:
    length = _transform_length(op, x)
    *batch, count = x.shape
    require(count == length + 2, f"it has {count} numbers for {length // 2 + 1} bins")
    bins = reshape(x.value, [*batch, count // 2, 2])
    if x.type != "float32":
        return composite("fixed_irfft", [bins])
    parts_axis = len(batch) + 1
    return inverse_real_transform((row(bins, 0, parts_axis), row(bins, 1, parts_axis)), length)


def _transform_length(op: OpCall, x: Edge) -> int:
    op.require_one_type("float32 int16 int32", x)
    require(x.shape, "its input is a scalar")
    length = custom_option(op.record, "fft_length", 2, _LONGEST_TRANSFORM)
    require(length % 2 == 0, f"its `fft_length`, {length}, is odd")
    return length


@rule("SignalEnergy")
def energy(op: OpCall, x: Edge) -> Tensor:
    """Gives 0 outside its range of bins, where tflite-micro leaves memory as it finds it."""
    op.require_types("int16 -> uint32", x)
    require(x.value.rank == 1 and x.value.size % 2 == 0, "its input is no vector of bins")
    count = x.value.size // 2
    end = custom_option(op.record, "end_index", 0, count)
    start = custom_option(op.record, "start_index", 0, end)
    bins = along(reshape(x.value, [count, 2]), 0, range(start, end))
    return pad_axis(composite("fixed_energy", [bins], op.result.dtype), 0, start, count - end)
