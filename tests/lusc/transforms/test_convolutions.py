"""Each pass over `conv`, before and after. The reference interpreter runs both."""

import numpy as np
import pytest

import lusc
from benchmarks.speed.networks import Network
from benchmarks.speed.peers import session
from lus.arrays import element_type
from lus.base.types import shape_of, tensor
from lus.composites import builtin, to_attributes
from lus.text.printer import to_text
from lusc.transforms.convolutions import (
    ConvsToDots,
    DropPaddingTaps,
    FindFfts,
    SplitTransposedConvs,
)
from lusc.transforms.unit_axes import DropUnitAxes
from tests.lusc.transforms.rewritten import (
    after,
    assert_same_results,
    is_left_alone,
    product,
    results,
    whole_numbers,
)

EVERY_PASS = [SplitTransposedConvs(), DropPaddingTaps(), ConvsToDots(), DropUnitAxes()]


def conv(shape, kernel, **options):
    """The node, and an input for it."""
    element = element_type(kernel.dtype)
    types = [tensor(shape, element), tensor(kernel.shape, element)]
    attributes = to_attributes(**options)
    result = shape_of(builtin("conv").result_type(types, attributes))
    stated = ", ".join(f"{name} = {value}" for name, value in attributes.items())
    wide = "i32" if kernel.dtype.kind == "i" else None
    text = product("conv", shape, kernel, result, stated, str(element), wide)
    return text, {"x": whole_numbers(1, *shape, dtype=kernel.dtype)}


def test_taps_that_meet_only_padding_go():
    text, inputs = conv([1, 4, 2], whole_numbers(5, 4, 3), padding=[[1, 1]], strides=[2])
    rewritten = after(text, DropPaddingTaps())
    assert '"conv"(%x, %0) : (tensor<1x4x2xf32>, tensor<5x4x2xf32>)' in rewritten
    assert_same_results(text, rewritten, inputs)


def test_taps_that_meet_the_input_stay():
    text, _ = conv([1, 4, 2], whole_numbers(5, 4, 3), padding=[[1, 1]])
    assert is_left_alone(text, DropPaddingTaps())


@pytest.mark.parametrize(
    ("length", "window", "spec"), [(3, 3, "biA,oiA->bo"), (6, 1, "biA,oi->boA")]
)
def test_a_conv_that_does_not_slide_is_a_dot(length, window, spec):
    text, inputs = conv([2, 4, length], whole_numbers(5, 4, window))
    rewritten = after(text, ConvsToDots())
    assert f'spec = "{spec}"' in rewritten and '"conv"' not in rewritten
    assert_same_results(text, rewritten, inputs)


@pytest.mark.parametrize(
    ("window", "options"), [(2, {}), (1, {"padding": [[1, 0]]}), (1, {"strides": [2]})]
)
def test_any_other_conv_is_no_dot(window, options):
    assert is_left_alone(conv([1, 4, 6], whole_numbers(5, 4, window), **options)[0], ConvsToDots())


def test_a_dot_keeps_the_zero_points():
    kernel = whole_numbers(5, 4, 3, dtype=np.int8)
    text, inputs = conv([1, 4, 1], kernel, padding=[[1, 1]], zero_points=[-3, 2])
    rewritten = after(text, *EVERY_PASS)
    assert '"conv"' not in rewritten and "zero_points = [-3, 2]" in rewritten
    assert_same_results(text, rewritten, inputs)


def test_a_transposed_conv_gets_features_for_its_phases():
    text, inputs = conv([1, 2, 6], whole_numbers(3, 2, 8), input_dilation=[4], padding=[[7, 7]])
    rewritten = after(text, SplitTransposedConvs())
    assert rewritten.count('"conv"') == 1 and "input_dilation" not in rewritten
    assert "(tensor<1x2x6xf32>, tensor<12x2x2xf32>) -> tensor<1x12x7xf32>" in rewritten
    assert_same_results(text, rewritten, inputs)


def test_an_infinite_input_reaches_no_further_in_phases():
    kernel = np.ones((1, 1, 3), np.float32)
    text, inputs = conv([1, 1, 3], kernel, input_dilation=[2], padding=[[2, 2]])
    inputs["x"][:] = [1, np.inf, 2]
    [y] = results(after(text, SplitTransposedConvs()), inputs)
    assert y.ravel().tolist() == [1, 1, np.inf, np.inf, np.inf, 2, 2]


ZEROS = [{"padding": [[2, 0]], "strides": [3]}, {"input_dilation": [2]}]


@pytest.mark.parametrize("weight", [np.inf, np.nan])
@pytest.mark.parametrize("options", ZEROS)
def test_a_weight_that_is_not_finite_still_meets_its_zeros(weight, options):
    text, _ = conv([1, 1, 3], np.array([[[weight, 1, 2]]], np.float32), **options)
    assert is_left_alone(text, DropPaddingTaps(), SplitTransposedConvs())


@pytest.mark.parametrize(("element", "is_safe"), [("f32", False), ("i32", True)])
def test_weights_of_run_time_skip_zeros_only_as_integers(element, is_safe):
    text = f"""
        !x = tensor<1x1x3x{element}>
        lus.node @main(%x: !x, %k: !x) -> (%y: !x) {{
          %y = lus.composite "conv"(%x, %k) {{input_dilation = [2]}} : (!x, !x) -> !x
          lus.yield(%y : !x)
        }}"""
    assert is_left_alone(text, SplitTransposedConvs()) != is_safe


def random_conv(seed):
    random = np.random.default_rng(seed)

    def draw(low, high, count=None):
        return random.integers(low, high + 1, count).tolist()

    def arranged(sizes):
        labels = "".join(random.permutation(list(sizes)))
        return labels, [sizes[label] for label in labels]

    rank, groups, inputs = draw(1, 2, 3)
    is_integer = seed % 3 == 0
    batch = {"b": draw(1, 2)} if draw(0, 1) else {}
    sizes = batch | {"f": groups * inputs} | dict(zip("01", draw(1, 4, rank), strict=False))
    windows = dict(zip("01", draw(1, 4, rank), strict=False))
    layout, shape = arranged(sizes)
    kernel_layout, kernel_shape = arranged({"o": groups * 2, "i": inputs} | windows)
    return conv(
        shape,
        whole_numbers(*kernel_shape, dtype=[np.float32, np.int8][is_integer]),
        layout=f"{layout},{kernel_layout}->{arranged(sizes)[0]}",
        groups=groups,
        zero_points=draw(-5, 5, 2) if is_integer else None,
        padding_value=7 if seed % 6 == 0 else None,
        strides=draw(1, draw(1, 3), rank),
        input_dilation=draw(1, draw(1, 4), rank),
        kernel_dilation=draw(1, draw(1, 3), rank),
        padding=[random.permutation([draw(-1, 4), draw(0, 6)]).tolist() for _ in range(rank)],
    )


@pytest.mark.parametrize("seed", range(60))
def test_any_conv_keeps_its_results_even_on_nan_and_infinity(seed):
    text, inputs = random_conv(seed)
    if inputs["x"].dtype.kind == "f":
        inputs["x"] = x = np.repeat(inputs["x"], 3, 0)
        x[1].flat[0] = np.nan
        x[2].flat[-1] = np.inf
    assert_same_results(text, after(text, *EVERY_PASS), inputs)


SAMPLED = """
    !x = tensor<1x1x1xf32>
    lus.node @main(%c: i1, %x: !x) -> (%y: !x) {
      %k = arith.constant dense<[[[2.0, 3.0, 4.0]]]> : tensor<1x1x3xf32>
      %s = lus.when %c %x : !x
      %y = lus.composite "conv"(%s, %k) {padding = [[1, 1]]} : (!x, tensor<1x1x3xf32>) -> !x
      lus.yield(%y : !x)
    }"""


def test_new_ops_are_on_the_old_clock_or_static():
    lines = after(SAMPLED, DropPaddingTaps()).splitlines()
    assert "lus.static" in next(line for line in lines if "extract_slice" in line)
    assert "lus.on = 1" in next(line for line in lines if '"conv"' in line)


def test_written_ir_is_compiled_with_the_passes():
    text, inputs = conv([1, 16, 1], whole_numbers(32, 16, 5), padding=[[2, 2]])
    program = lusc.loads(text)
    assert program.compile(blocks=False).work[0].multiply_adds == 32 * 16
    np.testing.assert_array_equal(results(text, inputs, "native"), results(text, inputs))


def test_a_conv_that_goes_to_a_users_kernel_keeps_its_form():
    assert "my_conv(" in lusc.loads(SAMPLED).compile(kernels={"conv": "my_conv"}).source


def fourier_filters():
    turns = np.outer(np.arange(17), np.arange(32)) / 32
    waves = np.concatenate([np.cos(2 * np.pi * turns), -np.sin(2 * np.pi * turns)])
    return (waves * np.hanning(32)).astype(np.float32)[:, None]


@pytest.mark.parametrize(
    ("layout", "shape", "order"),
    [("bf0,oi0->bf0", [2, 1, 48], (0, 1, 2)), ("0f,0io->0f", [48, 1], (2, 1, 0))],
)
def test_a_fourier_basis_is_an_fft_only_on_request(layout, shape, order):
    kernel = fourier_filters().transpose(order)
    text, inputs = conv(shape, kernel, layout=layout, strides=[8], padding=[[4, 4]])
    assert is_left_alone(text, *EVERY_PASS)
    rewritten = after(text, FindFfts())
    assert '"rfft"' in rewritten and '"conv"' not in rewritten
    assert_same_results(text, rewritten, inputs, atol=1e-4)


@pytest.mark.parametrize(("gain", "transforms"), [(1, 1), (1.001, 2)])
def test_cosines_and_sines_under_one_window_share_a_transform(gain, transforms):
    cosines, sines = np.split(fourier_filters(), 2)
    net = Network(1, 1, 48)
    parts = [net.op("Conv", "x", net.stored(x), strides=[8]) for x in (cosines, gain * sines)]
    model = net.model(net.op("Concat", *parts, axis=1)).SerializeToString()
    program = lusc.import_model(model).load()
    assert to_text(program.module).count('"rfft"') == transforms
    feeds = {"x": whole_numbers(1, 1, 48)}
    (expected,) = session(model).run(None, feeds)
    y = program.instantiate(backend="reference").step(feeds)["y"]
    np.testing.assert_allclose(y, expected, rtol=0, atol=1e-4)
