"""Float convolutions with their channels in lanes: directly, by Winograd's method, and pooled."""

import os

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import lusc
from tests.lusc.codegen.rig import HOST, assert_agrees, native, node
from tests.lusc.codegen.stages import code_after, contractions, kinds
from tests.machines import TARGETS

IS_LONG = bool(os.environ.get("LUSC_LONG"))


def type_of(shape):
    return f"tensor<{'x'.join(map(str, shape))}xf32>"


def constant(name, array):
    digits = array.astype("<f4").tobytes().hex()
    return f'%{name} = arith.constant dense<"0x{digits}"> : {type_of(array.shape)}'


def layer(name, size, weights, padding=0, stride=1, pool=None, kind="max"):
    """Lines from `%x{name}` to `%y{name}`: a convolution, ReLU and any pool, with channels last."""
    *taps, inputs, outputs = weights.shape
    pads = [padding * (n > 1) for n in taps]
    sides = [(n + 2 * p - k) // stride + 1 for n, p, k in zip(size, pads, taps, strict=True)]
    x, sums = type_of((1, *size, inputs)), type_of((1, *sides, outputs))
    lines = [
        constant(f"w{name}", weights),
        f"%zero{name} = arith.constant dense<0.0> : {sums}",
        f'%sums{name} = lus.composite "conv"(%x{name}, %w{name}) {{layout = "b01f,01io->b01f",'
        f" padding = {[[p, p] for p in pads]}, strides = {[stride] * 2}}}"
        f" : ({x}, {type_of(weights.shape)}) -> {sums}",
        f"%{'r' if pool else 'y'}{name} = arith.maximumf %sums{name}, %zero{name} : {sums}",
    ]
    if not pool:
        return x, sums, lines
    y = type_of((1, *(n // k for n, k in zip(sides, pool, strict=True)), outputs))
    options = f'kind = "{kind}", layout = "b01f", window = {list(pool)}, strides = {list(pool)}'
    return (
        x,
        y,
        [*lines, f'%y{name} = lus.composite "pool"(%r{name}) {{{options}}} : ({sums}) -> {y}'],
    )


def program_of(*layers):
    inputs = {f"x{n}": x for n, (x, _, _) in enumerate(layers)}
    outputs = {f"y{n}": y for n, (_, y, _) in enumerate(layers)}
    return node(inputs, outputs, [line for _, _, lines in layers for line in lines])


def whole_numbers(*shape):
    return np.random.default_rng(shape).integers(-4, 5, shape).astype(np.float32)


def kernels(text, target="avx2"):
    return [op.kernel.name for op in contractions(code_after("choose-kernels", text, target))]


CASES = [
    ("winograd", (9, 11), (3, 3, 21, 35), {"padding": 1}),
    ("winograd", (13, 12), (3, 3, 32, 32), {"pool": (2, 2)}),
    ("winograd", (10, 9), (3, 3, 24, 32), {"padding": 2, "pool": (3, 2)}),
    ("winograd", (9, 5), (1, 3, 48, 40), {"padding": 1, "pool": (2, 2), "kind": "mean"}),
    ("winograd", (11, 4), (3, 1, 48, 48), {}),
    ("direct", (11, 13), (3, 3, 1, 19), {"padding": 1}),
    ("direct", (12, 14), (5, 4, 3, 70), {"padding": 2, "pool": (2, 4)}),
    ("direct", (13, 9), (3, 3, 5, 16), {"padding": 1, "stride": 2}),
    ("direct", (5, 6), (9, 2, 7, 40), {"padding": 4}),
    ("direct", (7, 9), (5, 3, 3, 16), {"padding": 4, "stride": 2, "pool": (2, 2)}),
    ("direct", (6, 7), (1, 1, 9, 24), {"pool": (2, 3)}),
]
ALL_CASES = program_of(
    *(layer(n, size, whole_numbers(*w), **rest) for n, (_, size, w, rest) in enumerate(CASES))
)


def test_each_layer_is_one_op_with_its_pool():
    assert kernels(ALL_CASES) == [f"convolution {case[0]}" for case in CASES]
    pooled = program_of(layer(0, (12, 12), whole_numbers(3, 3, 32, 32), pool=(2, 2)))
    assert kinds(code_after("fuse", pooled)) == ["Contraction", "Output"]


@pytest.mark.parametrize("target", TARGETS[: 4 if IS_LONG else 2])
def test_sums_of_whole_numbers_are_exact(target):
    inputs = [whole_numbers(2, 1, *size, weights[2]) for _, size, weights, _ in CASES]
    assert_agrees(ALL_CASES, inputs, 2, target=target, sanitize=IS_LONG, blocks=False)


def test_rows_of_padding_are_left_out_unless_a_weight_is_infinite():
    weights = whole_numbers(9, 2, 7, 40)
    for corner, skips in (1, True), (np.inf, False):
        weights[0, 0, 0, 0] = corner
        program = lusc.loads(program_of(layer(0, (5, 6), weights, padding=4)))
        assert ("first_tap" in program.compile(target="avx2", blocks=False).source) == skips


def test_microcontrollers_keep_their_small_kernels():
    assert not any("convolution" in name for name in kernels(ALL_CASES, "cortex-m55"))


def test_winograd_can_be_turned_off():
    text = program_of(layer(0, (12, 12), whole_numbers(3, 3, 32, 32), padding=1))
    program = lusc.loads(text)
    sizes = [
        program.compile(target="avx2", fast_convolution=x).constant_bytes for x in (True, False)
    ]
    assert sizes[0] > 2 * sizes[1] == 2 * 3 * 3 * 32 * 32 * 4
    assert kernels(text) == ["convolution winograd"]


@pytest.mark.parametrize(
    "column", [np.eye(288)[100], np.arange(288) < 256, np.full(288, np.inf), np.full(288, 3e38)]
)
def test_winograd_declines_masked_taps_and_weights_that_it_cannot_add(column):
    weights = whole_numbers(3, 3, 32, 32)
    weights[..., 7] = column.reshape(3, 3, 32)
    assert kernels(program_of(layer(0, (12, 12), weights))) == ["convolution direct"]


def test_an_infinity_reaches_only_its_own_windows_and_keeps_its_sign():
    """After ReLU, a negative infinity is zero, where a NaN in its place would stay."""
    x = whole_numbers(3, 1, 13, 11, 24)
    for frame, value in zip(x, (np.inf, -np.inf, np.nan), strict=True):
        frame[0, (0, 5, 12), (0, 6, 10), (3, 23, 0)] = value
    text = program_of(
        layer(0, (13, 11), whole_numbers(3, 3, 24, 40), padding=1),
        layer(1, (13, 11), whole_numbers(3, 3, 24, 32), pool=(2, 2)),
    )
    assert kernels(text) == ["convolution winograd"] * 2
    plain, _ = assert_agrees(text, [x, x], 3, blocks=False)
    assert np.isinf(plain).any() and np.isnan(plain).any() and np.isfinite(plain).mean() > 0.8


def test_differences_that_overflow_are_summed_directly():
    x = np.full((1, 1, 8, 8, 32), 2.0**127, np.float32)
    text = program_of(layer(0, (8, 8), whole_numbers(3, 3, 32, 32) / 2**12))
    assert kernels(text) == ["convolution winograd"]
    assert np.isfinite(assert_agrees(text, [x], 1, blocks=False)).all()


def hard_signals(shape):
    """Faint noise under an offset, a ramp, tones and a click, each far louder."""
    random = np.random.default_rng(1)
    rows, columns, _ = np.indices(shape)
    tones = [np.cos(speed * rows + speed * columns) for speed in (0.1, np.pi / 2, 3, np.pi)]
    loud = [rows * 0 + 1, rows + columns, *tones, 1e20 * (rows == 7) * (columns == 6)]
    return (1000 * np.array(loud) + random.normal(0, 1e-2, (len(loud), *shape))).astype(np.float32)


@pytest.mark.parametrize("taps", [(3, 3), (1, 3)])
def test_winograd_is_as_accurate_as_blocks_must_be(taps):
    random = np.random.default_rng(0)
    weights = random.normal(size=(*taps, 48, 48))
    # A third of the channels reject an offset, and another third the highest tone.
    weights[..., :16] -= weights[..., :16].mean((0, 1))
    weights[:, 1, :, 16:32] = weights[:, 0, :, 16:32] + weights[:, 2, :, 16:32]
    weights = weights.astype(np.float32)
    x = hard_signals((16, 16, 48))
    windows = sliding_window_view(x.astype(np.float64), taps, (1, 2))
    exact = np.einsum("nhwiyx,yxio->nhwo", windows, weights.astype(np.float64))

    def errors(target):
        x_type, y_type, lines = layer(0, (16, 16), weights)
        text = node({"x0": x_type}, {"sums0": y_type}, lines)
        assert ("winograd" in kernels(text, target)[0]) == (target != "portable")
        (y,) = native(text, [x[:, None]], len(x), target, blocks=False).outputs
        error = np.abs(y[:, 0] - exact)
        by_channel = error.max((1, 2))
        beside_the_click = error[-1].max(-1)
        return np.concatenate([by_channel[:-1].ravel(), beside_the_click.ravel()])

    assert (errors(HOST) <= 16 * errors("portable")).all()


def test_a_few_channels_are_left_to_the_tiled_kernel():
    assert kernels(program_of(layer(0, (12, 12), whole_numbers(3, 3, 64, 4)))) == ["tiled along"]
