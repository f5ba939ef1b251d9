"""The `Signal…` ops that sum a spectrum into channels, and those that work on the channels."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lus.arrays import Array
from lus.composites.fixed_pcan import TABLE_SIZE
from lusc.arrays import arithmetic as a
from lusc.arrays import spectra
from lusc.arrays.computing import composite
from lusc.arrays.layout import along, reshape
from lusc.arrays.quantization import INT16, INT32
from lusc.arrays.refusals import Unsupported, require
from lusc.arrays.tensor import Tensor, full
from lusc.importers.tflite.custom_options import custom_option
from lusc.importers.tflite.fixed_point import shift_right
from lusc.importers.tflite.registry import Edge, OpCall, rule


@rule("SignalFilterBank")
def filter_bank(
    op: OpCall,
    x: Edge,
    weights: Edge,
    unweights: Edge,
    bin_starts: Edge,
    weight_starts: Edge,
    widths: Edge,
) -> Tensor:
    """A channel weighs one band of bins by `unweights`, and the next band by `weights`."""
    tables = weights, unweights, bin_starts, weight_starts, widths
    op.require_types("uint32 int16 int16 int16 int16 int16 -> uint64", x, *tables)
    require(all(edge.value.rank == 1 for edge in (x, *tables)), "its inputs are not all vectors")
    channels = custom_option(
        op.record, "num_channels", 1, min(edge.shape[0] for edge in tables[2:]) - 1
    )
    columns = (edge.value.ints("bands")[: channels + 1] for edge in tables[2:])
    bands = list(zip(*columns, strict=True))

    def spread(table: Edge, band: Sequence[int]) -> Array:
        """Gives the weight of every bin. A band may pad itself with zeros past the last."""
        first_bin, first, width = band
        fits = min(band) >= 0 and first + width <= table.shape[0]
        require(fits, "a band lies outside its weights")
        run = np.trim_zeros(table.value.known("weights")[first : first + width], "b")
        room = x.value.size - first_bin - run.size
        require(room >= 0 or not run.size, "a band lies outside its input")
        return np.pad(run.astype(INT32), (first_bin, max(room, 0)))[: x.value.size]

    rows = [spread(unweights, bands[n]) + spread(weights, bands[n + 1]) for n in range(channels)]
    table = np.array(rows, INT16)
    if not np.array_equal(table, rows):
        raise Unsupported("its bands overlap, and a bin's weights add up to more than int16 holds")
    return spectra.filter_bank(x.value, table, op.result.dtype)


@rule("SignalFilterBankSquareRoot")
def square_root(op: OpCall, x: Edge, places: Edge) -> Tensor:
    op.require_types("uint64 int32 -> uint32", x, places)
    roots = composite("fixed_sqrt", [x.value], op.result.dtype)
    require(places.value.size == 1, "its shift is not one number")
    return shift_right(roots, a.astype(a.and_(reshape(places.value, []), 31), roots.dtype))


@rule("SignalFilterBankSpectralSubtraction")
def spectral_subtraction(op: OpCall, x: Edge) -> list[Tensor]:
    op.require_one_type("uint32", x)
    channels = custom_option(op.record, "num_channels")
    require(x.shape == (channels,), f"its input is no vector of {channels} channels")
    places: dict[str, Any] = {
        "bits": custom_option(op.record, "spectral_subtraction_bits", 0, 63),
        "extra_bits": custom_option(op.record, "smoothing_bits", 0, 31),
    }
    start = full(x.shape, 0, x.value.dtype)
    start.name = "noise"
    noise = composite(
        "fixed_noise",
        [x.value, op.variables.read(op.record, start)],
        gains=_even_and_odd(op, "smoothing"),
        decays=_even_and_odd(op, "one_minus_smoothing"),
        clamp=bool(custom_option(op.record, "clamping")) or None,
        **places,
    )
    op.variables.write(op.record, noise)
    floor = custom_option(op.record, "min_signal_remaining")
    return [composite("fixed_denoise", [x.value, noise], floor=floor, **places), noise]


def _even_and_odd(op: OpCall, name: str) -> list[int]:
    return [custom_option(op.record, name), custom_option(op.record, f"alternate_{name}")]


@rule("SignalPCAN")
def pcan(op: OpCall, x: Edge, noise: Edge, table: Edge) -> Tensor:
    op.require_types("uint32 uint32 int16 -> uint32", x, noise, table)
    is_whole = table.value.rank == 1 and table.value.size >= TABLE_SIZE
    require(is_whole, f"its table is no vector of {TABLE_SIZE} gains")
    operands = [x.value, noise.value, along(table.value, 0, range(TABLE_SIZE))]
    return composite("fixed_pcan", operands, shift=custom_option(op.record, "snr_shift", 0, 63))


@rule("SignalFilterBankLog")
def logarithm(op: OpCall, x: Edge) -> Tensor:
    op.require_types("uint32 -> int16", x)
    shift = custom_option(op.record, "input_correction_bits", 0, 31)
    scale = custom_option(op.record, "output_scale")
    return composite("fixed_log", [x.value], INT16, shift=shift, scale=scale)
