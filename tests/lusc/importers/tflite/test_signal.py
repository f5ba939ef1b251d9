"""The `Signal…` ops, against tflite-micro."""

import numpy as np
import pytest
from flatbuffers import flexbuffers

import lusc
from tests.lusc.importers.tflite.harness import (
    Sketch,
    assert_agrees,
    random_inputs,
    run_imported,
    run_micro,
    schema,
)

BOTH = ("reference", "native")


def signal(m, name, inputs, *results, **options):
    """Adds an op. Each result is a shape and a type."""
    outputs = [m.tensor(shape, type, None) for shape, type in results]
    m.op(f"Signal{name}", inputs, outputs, custom=flexbuffers.Dumps(options))
    return outputs


def of_every_size(rng, shape, dtype):
    """Draws unsigned integers with any number of leading zeros."""
    bits = np.iinfo(dtype).bits
    values = rng.integers(0, 2**bits, shape, dtype)
    return values >> rng.integers(0, bits, shape).astype(dtype)


def loud_and_soft(rng, shape, dtype):
    """Draws cycles of silence, of the extremes, and of noise at each level."""
    limits = np.iinfo(dtype)
    rows = [np.full(shape, value) for value in (0, limits.min, limits.max)]
    rows += [rng.choice([limits.min, limits.max], shape) for _ in range(6)]
    rows += [np.resize([limits.min, limits.min, limits.max, limits.max], shape)]
    rows += [rng.integers(limits.min, limits.max + 1, shape) >> n for n in range(limits.bits)]
    return np.array(rows, dtype)


def transforms(m, name, type, lengths):
    outputs = []
    for length in lengths:
        batch = m.choice([], [2], [1, 3])
        samples = m.choice(length, m.between(1, length))
        sizes = (samples, length + 2) if name == "Rfft" else (length + 2, length)
        x = m.input([*batch, sizes[0]], type, None)
        code = getattr(schema.TensorType, type.upper())
        outputs += signal(m, name, [x], ([*batch, sizes[1]], type), T=code, fft_length=length)
    return m.finish(*outputs)


@pytest.mark.parametrize("name", ["Rfft", "Irfft"])
@pytest.mark.parametrize("type", ["int16", "int32"])
def test_fixed_point_transforms_of_every_radix(name, type):
    for lengths, backends in ([4, 6, 16, 50, 36, 512], BOTH[:1]), ([240], BOTH):
        m = Sketch(len(name))
        data = transforms(m, name, type, lengths)
        shapes = [m.graph.tensors[index].shape for index in m.graph.inputs]
        assert_agrees(data, [loud_and_soft(m.rng, s, type) for s in shapes], backends=backends)


@pytest.mark.parametrize("name", ["Rfft", "Irfft"])
def test_float_transforms(name):
    assert_agrees(transforms(Sketch(), name, "float32", [4, 30, 64]))


@pytest.mark.parametrize("shift", [0, 12, 15])
def test_window(shift):
    m = Sketch(shift)
    weights = m.constant(m.rng.integers(-(2**15), 2**15, 20), "int16")
    x = m.input([2, 3, 20], "int16", None)
    data = m.finish(*signal(m, "Window", [x, weights], (x.shape, "int16"), shift=shift))
    assert_agrees(data, [loud_and_soft(m.rng, x.shape, "int16")])


def test_auto_scale_forgets_what_precedes_the_lowest_sample():
    m = Sketch()
    x = m.input([6], "int16", None)
    data = m.finish(*signal(m, "FftAutoScale", [x], ([6], "int16"), ([], "int32")))
    plain = loud_and_soft(m.rng, [6], "int16")
    spiked = np.tile(plain, (10, 1))
    spiked[np.arange(len(spiked)), m.rng.integers(0, 6, len(spiked))] = -(2**15)
    _, places = assert_agrees(data, [np.concatenate([plain, spiked])], backends=BOTH)
    assert places[len(plain) :].any()


def test_energy_is_zero_outside_its_range():
    m = Sketch()
    x = m.input([24], "int16", None)
    data = m.finish(*signal(m, "Energy", [x], ([12], "uint32"), start_index=2, end_index=9))
    inputs = [loud_and_soft(m.rng, [24], "int16")]
    [expected] = run_micro(data, inputs)
    expected[:, :2] = expected[:, 9:] = 0
    np.testing.assert_array_equal(run_imported(data, inputs)[0], expected)


@pytest.mark.parametrize("seed", range(4))
def test_filter_banks_whose_bands_overlap_or_leave_gaps(seed):
    m = Sketch(seed)
    channels = m.between(1, 9)
    weights = m.rng.integers(-9999, 9999, (2, 50)) * (m.rng.random((2, 50)) < 0.7)
    bands = [m.rng.integers(0, top, channels + 1) for top in (24, 43, 8)]
    x = m.input([30], "uint32", None)
    inputs = [x, *(m.constant(table, "int16") for table in (*weights, *bands))]
    data = m.finish(*signal(m, "FilterBank", inputs, ([channels], "uint64"), num_channels=channels))
    assert_agrees(data, [of_every_size(m.rng, [9, 30], "uint32")])


def test_square_roots_on_each_side_of_every_kind_of_tie():
    m = Sketch()
    roots = of_every_size(m.rng, 4000, "uint32").astype("uint64")
    roots[:32] = 2 ** np.arange(1, 33, dtype="uint64") - 1
    near = [roots * roots + step for step in (0, 1, roots, roots + 1, 2 * roots)]
    values = np.array([*near, of_every_size(m.rng, 4000, "uint64")] * 2)
    inputs = [m.input([4000], "uint64", None), m.input([], "int32", None)]
    data = m.finish(*signal(m, "FilterBankSquareRoot", inputs, ([4000], "uint32")))
    assert_agrees(data, [values, np.int32([0] * 6 + [1, 2, 3, 7, 14, 15])], backends=BOTH)


def subtraction_options(m, channels):
    bits = m.between(8, 16)
    even, odd = (m.between(0, 2**bits) for _ in range(2))
    return {
        "num_channels": channels,
        "smoothing": even,
        "one_minus_smoothing": 2**bits - even,
        "alternate_smoothing": odd,
        "alternate_one_minus_smoothing": 2**bits - odd,
        "smoothing_bits": m.between(0, 12),
        "spectral_subtraction_bits": bits,
        "min_signal_remaining": m.between(0, 2**bits // 4),
    }


@pytest.mark.parametrize("seed", range(4))
def test_spectral_subtraction(seed):
    m = Sketch(seed)
    x = m.input([7], "uint32", None)
    options = subtraction_options(m, 7) | {"clamping": seed % 2 == 1}
    outputs = signal(m, "FilterBankSpectralSubtraction", [x], *[([7], "uint32")] * 2, **options)
    assert_agrees(m.finish(*outputs), [of_every_size(m.rng, [60, 7], "uint32")])


@pytest.mark.parametrize("shift", [0, 6, 20])
def test_pcan(shift):
    m = Sketch(shift)
    inputs = [m.input([999], "uint32", None) for _ in range(2)]
    table = m.constant(m.rng.integers(-9999, 2**15, 125), "int16")
    data = m.finish(*signal(m, "PCAN", [*inputs, table], ([999], "uint32"), snr_shift=shift))
    assert_agrees(data, list(of_every_size(m.rng, [2, 4, 999], "uint32")))


@pytest.mark.parametrize(("shift", "scale"), [(0, 1), (3, 64), (0, 1600), (1, 70000)])
def test_logarithm(shift, scale):
    m = Sketch(shift)
    x = m.input([9999], "uint32", None)
    options = {"input_correction_bits": shift, "output_scale": scale}
    data = m.finish(*signal(m, "FilterBankLog", [x], ([9999], "int16"), **options))
    assert_agrees(data, [of_every_size(m.rng, [4, 9999], "uint32")])


@pytest.mark.parametrize(("shape", "length"), [([5], 0), ([5], 3), ([2, 3, 4], 9)])
def test_delay(shape, length):
    m = Sketch()
    x = m.input(shape, "int16", None)
    assert_agrees(m.finish(*signal(m, "Delay", [x], (shape, "int16"), delay_length=length)))


def assert_agrees_where_valid(data):
    inputs = random_inputs(data, 12)
    expected, is_valid = run_micro(data, inputs)
    ours, flags = run_imported(data, inputs)
    assert flags.tolist() == is_valid.tolist() and is_valid.any()
    np.testing.assert_array_equal(ours[is_valid], expected[is_valid])


@pytest.mark.parametrize("seed", range(12))
def test_framer(seed):
    m = Sketch(seed)
    batch = m.choice([], [2])
    step, count = m.between(1, 4), m.between(1, 3)
    size = m.between(step, 4 * step)
    x = m.input([*batch, count * step], "int16", None)
    options = {"frame_size": size, "frame_step": step, "prefill": seed % 3 == 0}
    results = ([*batch, count, size], "int16"), ([], "bool")
    data = m.finish(*signal(m, "Framer", [x], *results, **options))
    assert_agrees_where_valid(data)


@pytest.mark.parametrize("seed", range(12))
def test_stacker(seed):
    m = Sketch(seed)
    left, right = m.between(0, 3), m.between(0, 2)
    options = {"num_channels": 3, "stacker_step": m.between(1, left + right + 1)}
    options |= {"stacker_left_context": left, "stacker_right_context": right}
    results = ([3 * (left + right + 1)], "int16"), ([], "bool")
    outputs = signal(m, "Stacker", [m.input([3], "int16", None)], *results, **options)
    assert_agrees_where_valid(m.finish(*outputs))


@pytest.mark.parametrize("type", ["int16", "float32"])
@pytest.mark.parametrize(("shape", "step"), [([1, 8], 2), ([2, 3, 7], 3), ([2, 4], 4)])
def test_overlap_add(type, shape, step):
    m = Sketch()
    result = [*shape[:-2], shape[-2] * step], type
    options = {"T": getattr(schema.TensorType, type.upper()), "frame_step": step}
    outputs = signal(m, "OverlapAdd", [m.input(shape, type, None)], result, **options)
    assert_agrees(m.finish(*outputs), cycles=8)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (b"", "options give no `delay_length`"),
        (b"\xff" * 9, "options give no `delay_length`"),
        (flexbuffers.Dumps({"length": 3}), "options give no `delay_length`"),
        (flexbuffers.Dumps({"delay_length": -1}), "`delay_length` is -1"),
    ],
)
def test_bad_options_are_named(options, message):
    m = Sketch()
    x = m.input([4], "int16", None)
    with pytest.raises(lusc.Error, match=message):
        lusc.import_model(m.finish(m.op("SignalDelay", [x], m.like(x), custom=options)))


def front_end(m):
    """The ops of a wake word's front end in their order, on 8 channels of 64 bins."""
    x = m.input([120], "int16", None)
    hann = m.constant(np.round(4096 * np.hanning(120)), "int16")
    [x] = signal(m, "Window", [x, hann], ([120], "int16"), shift=12)
    x, places = signal(m, "FftAutoScale", [x], ([120], "int16"), ([], "int32"))
    [x] = signal(m, "Rfft", [x], ([130], "int16"), T=schema.TensorType.INT16, fft_length=128)
    [x] = signal(m, "Energy", [x], ([65], "uint32"), start_index=1, end_index=64)
    falling = np.tile(np.arange(7, 0, -1) * 512, 9)
    tables = falling, 4096 - falling, np.arange(9) * 7 + 1, np.arange(9) * 7, [7] * 9
    tables = [m.constant(table, "int16") for table in tables]
    [x] = signal(m, "FilterBank", [x, *tables], ([8], "uint64"), num_channels=8)
    channels = [8], "uint32"
    [x] = signal(m, "FilterBankSquareRoot", [x, places], channels)
    options = subtraction_options(m, 8) | {"clamping": False}
    x, noise = signal(m, "FilterBankSpectralSubtraction", [x], channels, channels, **options)
    gains = m.constant(np.linspace(30000, 10, 125), "int16")
    [x] = signal(m, "PCAN", [x, noise, gains], channels, snr_shift=6)
    options = {"input_correction_bits": 3, "output_scale": 64}
    return m.finish(*signal(m, "FilterBankLog", [x], ([8], "int16"), **options))


def test_a_whole_front_end_on_noise_silence_and_clipped_tones():
    m = Sketch()
    phases = np.outer(np.linspace(0.01, 3, 30), np.arange(120))
    tones = np.clip(40000 * np.sin(phases), -(2**15), 2**15 - 1).astype("int16")
    frames = np.concatenate([loud_and_soft(m.rng, [120], "int16"), tones])
    [levels] = assert_agrees(front_end(m), [frames], backends=BOTH)
    assert len(np.unique(levels)) > 50
