"""`run` in blocks against SciPy, and against the same code a step at a time."""

import numpy as np
import pytest
from scipy import signal

import lusc
from lus.text.printer import to_text
from lusc import pipeline
from lusc.transforms.blocks.passes import AddBlockStep
from tests.mlir_runner import mlir_opt
from tests.programs import checked

RANDOM = np.random.default_rng(1)
CYCLES = 3 * 256 + 57
STEPS = np.arange(3, CYCLES, 3)
"""Cuts that leave no room for a block."""


def has_block(text):
    """Whether the node gets a block step, which MLIR must then accept."""
    module = checked(text).require()
    AddBlockStep("main").transform(module)
    if "main.block" not in to_text(module):
        return False
    return "main.block" in mlir_opt(to_text(pipeline.lower(module)))


def run(text, cuts=(), blocks=True, **inputs):
    instance = lusc.loads(text).instantiate(backend="native", blocks=blocks)
    pieces = zip(*(np.split(values, cuts) for values in inputs.values()), strict=True)
    runs = [instance.run(dict(zip(inputs, piece, strict=True))) for piece in pieces]
    return np.concatenate([out["y"].values for out in runs])


def dense(values):
    shape = "x".join(map(str, values.shape))
    return f'arith.constant dense<"0x{values.astype("<f4").tobytes().hex()}"> : tensor<{shape}xf32>'


def cascade(sections, type="f32", then="%y = lus.on_clock (base) %filtered : T"):
    text = """
    lus.node @biquad(%x: T, %b0: T, %b1: T, %b2: T, %a1: T, %a2: T) -> (T) {
      %zero = arith.constant 0.0 : T
      %s1 = lus.fby %zero %n1 : T
      %s2 = lus.fby %zero %n2 : T
      %y = math.fma %b0, %x, %s1 : T
      %p1 = arith.mulf %b1, %x : T
      %q1 = arith.mulf %y, %a1 : T
      %d1 = arith.subf %p1, %q1 : T
      %n1 = arith.addf %d1, %s2 : T
      %p2 = arith.mulf %b2, %x : T
      %q2 = arith.mulf %a2, %y : T
      %n2 = arith.subf %p2, %q2 : T
      lus.yield(%y : T)
    }
    lus.node @main(%x: T) -> (%y: T) {
    """
    value = "%x"
    for n, section in enumerate(sections):
        for k, factor in enumerate(section[[0, 1, 2, 4, 5]]):
            text += f"%k{n}_{k} = arith.constant {factor:.17e} : T\n"
        result = "%filtered" if n == len(sections) - 1 else f"%v{n}"
        factors = ", ".join(f"%k{n}_{k}" for k in range(5))
        text += f"{result} = lus.instance @biquad({value}, {factors}) : (T, T, T, T, T, T) -> T\n"
        value = result
    return (text + then + "\nlus.yield(%y : T) }").replace("T", type)


LOW_PASS = signal.butter(8, 0.2, output="sos").astype(np.float32).astype(np.float64)


@pytest.mark.parametrize(("type", "tolerance"), [("f32", 1e-5), ("f64", 1e-12)])
def test_biquads_agree_with_scipy_however_the_trace_is_cut(type, tolerance):
    text, x = cascade(LOW_PASS, type), RANDOM.uniform(-1, 1, CYCLES).astype(np.float32)
    assert has_block(text)
    for cuts in ([], [5, 300]):
        np.testing.assert_allclose(
            run(text, cuts, x=x), signal.sosfilt(LOW_PASS, x), atol=tolerance, rtol=0
        )


def test_the_switch_makes_cuts_irrelevant():
    text, x = cascade(LOW_PASS), RANDOM.uniform(-1, 1, CYCLES).astype(np.float32)
    assert np.array_equal(run(text, [5, 300], False, x=x), run(text, [], False, x=x))


@pytest.mark.parametrize("poison", [np.nan, np.inf])
def test_a_nan_does_not_reach_back_in_time(poison):
    x = RANDOM.uniform(-1, 1, CYCLES).astype(np.float32)
    x[300] = poison
    y = run(cascade(LOW_PASS), x=x)
    np.testing.assert_allclose(y[:300], signal.sosfilt(LOW_PASS, x[:300]), atol=1e-5, rtol=0)
    assert not np.isfinite(y[300:]).any()


def test_a_filter_feeds_a_loop_with_clocks_and_resets():
    then = """
      %zero = arith.constant 0.0 : f32
      %up = arith.cmpf ogt, %x, %zero : f32
      %again = lus.kperiodic "(0^99 1)"
      %s = lus.when %up %filtered : f32
      %old = lus.fby %s %peak every %again : f32
      %peak = arith.maximumf %old, %s : f32
      %held = lus.current %up %zero %peak : f32
      %y = math.tanh %held : f32"""
    text, x = cascade(LOW_PASS, then=then), RANDOM.uniform(-1, 1, CYCLES).astype(np.float32)
    assert has_block(text)
    expected = lusc.loads(text).instantiate(backend="reference").run({"x": x})["y"].values
    np.testing.assert_allclose(run(text, [7], x=x), expected, atol=1e-5, rtol=0)


@pytest.mark.parametrize(("length", "hop"), [(64, 1), (9, 1), (700, 1), (40, 3)])
def test_a_fir_agrees_with_scipy(length, hop):
    taps = (RANDOM.uniform(-1, 1, length) / np.sqrt(length)).astype(np.float32)
    window, sample = f"tensor<{length}xf32>", "f32" if hop == 1 else f"tensor<{hop}xf32>"
    text = f"""
    lus.node @main(%x: {sample}) -> (%y: f32) {{
      %zeros = arith.constant dense<0.0> : {window}
      %taps = {dense(taps)}
      %w = lus.window %zeros %x : ({window}, {sample}) -> {window}
      %y = lus.composite "dot"(%w, %taps) {{spec = "k,k->"}} : ({window}, {window}) -> f32
      lus.yield(%y : f32)
    }}"""
    assert has_block(text)
    x = RANDOM.uniform(-1, 1, CYCLES * hop).astype(np.float32)
    expected = signal.lfilter(taps[::-1].astype(np.float64), 1, x)[hop - 1 :: hop]
    given = x if hop == 1 else x.reshape(-1, hop)
    np.testing.assert_allclose(run(text, [3, 290], x=given), expected, atol=1e-5, rtol=0)


SUMMED = """
  %taps = TAPS
  %p = arith.mulf %taps, %w : tensor<37xf32>
  %zero = arith.constant dense<0.0> : tensor<f32>
  %s = linalg.reduce { arith.addf } ins(%p : tensor<37xf32>) outs(%zero : tensor<f32>) dimensions = [0]
  %y = tensor.extract %s[] : tensor<f32>"""
CONVOLVED = """
  %taps = TAPS
  %k = tensor.expand_shape %taps [[0, 1, 2]] output_shape [1, 1, 37] : tensor<37xf32> into tensor<1x1x37xf32>
  %e = tensor.expand_shape %w [[0, 1]] output_shape [1, 37] : tensor<37xf32> into tensor<1x37xf32>
  %c = lus.composite "conv"(%e, %k) {layout = "f0,oi0->f0"} : (tensor<1x37xf32>, tensor<1x1x37xf32>) -> tensor<1x1xf32>
  %i = arith.constant 0 : index
  %y = tensor.extract %c[%i, %i] : tensor<1x1xf32>"""


@pytest.mark.parametrize("spelling", [SUMMED, CONVOLVED], ids=["a product and a sum", "conv"])
def test_a_fir_gets_a_block_however_it_is_spelled(spelling):
    random = np.random.default_rng(3)
    taps, x = (random.integers(-9, 9, size).astype(np.float32) for size in (37, CYCLES))
    text = f"""
    lus.node @main(%x: f32) -> (%y: f32) {{
      %zeros = arith.constant dense<0.0> : tensor<37xf32>
      %w = lus.window %zeros %x : (tensor<37xf32>, f32) -> tensor<37xf32>
      {spelling.replace("TAPS", dense(taps))}
      lus.yield(%y : f32)
    }}"""
    assert has_block(text)
    np.testing.assert_array_equal(run(text, [3, 290], x=x), signal.lfilter(taps[::-1], 1, x))
    assert lusc.loads(text).compile(target="avx2").ram_bytes < 256 * taps.nbytes / 4


def test_a_sum_of_products_of_bits_wraps():
    text = """
    lus.node @main(%x: i1) -> (%y: i1) {
      %zeros = arith.constant dense<false> : tensor<9xi1>
      %taps = arith.constant dense<[1, 0, 1, 1, 0, 0, 1, 0, 1]> : tensor<9xi1>
      %w = lus.window %zeros %x : (tensor<9xi1>, i1) -> tensor<9xi1>
      %p = arith.muli %taps, %w : tensor<9xi1>
      %zero = arith.constant dense<false> : tensor<i1>
      %s = linalg.reduce { arith.addi } ins(%p : tensor<9xi1>) outs(%zero : tensor<i1>) dimensions = [0]
      %y = tensor.extract %s[] : tensor<i1>
      lus.yield(%y : i1)
    }"""
    assert has_block(text)
    x = np.random.default_rng(4).integers(0, 2, CYCLES)
    expected = np.convolve(x, [1, 0, 1, 0, 0, 1, 1, 0, 1])[:CYCLES] % 2
    np.testing.assert_array_equal(run(text, [3], x=x), expected)


@pytest.mark.parametrize(("inputs", "units"), [(40, 128), (40, 4), (3, 5), (17, 1), (2, 33)])
def test_a_recurrent_layer_gives_the_same_bits_in_blocks(inputs, units):
    x, h = f"tensor<{inputs}xf32>", f"tensor<{units}xf32>"
    w, u = f"tensor<{units}x{inputs}xf32>", f"tensor<{units}x{units}xf32>"
    text = f"""
    lus.node @main(%x: {x}) -> (%y: f32) {{
      %w = {dense(RANDOM.normal(size=(units, inputs)) / 3)}
      %u = {dense(RANDOM.normal(size=(units, units)) / 9)}
      %v = {dense(RANDOM.normal(size=units))}
      %blank = arith.constant dense<0.5> : {x}
      %zeros = arith.constant dense<0.0> : {h}
      %last = lus.fby %blank %x : {x}
      %square = arith.mulf %x, %last : {x}
      %mixed = arith.addf %square, %x : {x}
      %in = lus.composite "dot"(%w, %mixed) {{spec = "ij,j->i"}} : ({w}, {x}) -> {h}
      %old = lus.fby %zeros %h : {h}
      %back = lus.composite "dot"(%u, %old) {{spec = "ij,j->i"}} : ({u}, {h}) -> {h}
      %sum = arith.addf %in, %back : {h}
      %h = math.tanh %sum : {h}
      %z = lus.composite "dot"(%v, %h) {{spec = "i,i->"}} : ({h}, {h}) -> f32
      %y = lus.composite "sigmoid"(%z) : (f32) -> f32
      lus.yield(%y : f32)
    }}"""
    assert has_block(text)
    given = RANDOM.uniform(-1, 1, (CYCLES, inputs)).astype(np.float32)
    assert np.array_equal(run(text, [3, 290], x=given), run(text, STEPS, x=given))


@pytest.mark.parametrize(("channels", "filters", "width"), [(1, 6, 16), (3, 40, 8), (20, 2, 5)])
def test_a_convolution_gives_the_same_bits_in_blocks(channels, filters, width):
    x, k = f"tensor<{channels}x{width}xf32>", f"tensor<{filters}x{channels}x3xf32>"
    y, flat = f"tensor<{filters}x{width}xf32>", f"tensor<{filters * width}xf32>"
    text = f"""
    lus.node @main(%x: {x}) -> (%y: tensor<4xf32>) {{
      %k = {dense(RANDOM.normal(size=(filters, channels, 3)))}
      %c = lus.composite "conv"(%x, %k) {{layout = "f0,oi0->f0", padding = [[1, 1]]}} : ({x}, {k}) -> {y}
      %e = math.exp %c : {y}
      %f = tensor.collapse_shape %e [[0, 1]] : {y} into {flat}
      %y = tensor.extract_slice %f[1] [4] [2] : {flat} to tensor<4xf32>
      lus.yield(%y : tensor<4xf32>)
    }}"""
    assert has_block(text)
    given = RANDOM.uniform(-1, 1, (CYCLES, channels, width)).astype(np.float32)
    assert np.array_equal(run(text, [3], x=given), run(text, STEPS, x=given))


@pytest.mark.parametrize(("angle", "loss"), [(0.003, 3e-8), (0.3, 1e-6), (3.1, 3e-8), (1.5, 2e-4)])
def test_a_long_ring_is_about_as_accurate_as_in_single_steps(angle, loss):
    poles = [-2 * (1 - loss) * np.cos(angle), (1 - loss) ** 2]
    section = np.float32([[1, 0, 0, 1, *poles]]).astype(np.float64)
    x = np.random.default_rng(2).uniform(-1, 1, 2**20).astype(np.float32)
    exact = signal.sosfilt(section, x.astype(np.float64))
    in_blocks, stepped = (run(cascade(section), [], blocks, x=x) for blocks in (True, False))
    assert np.abs(in_blocks - exact).max() <= 4 * np.abs(stepped - exact).max()


def test_a_slow_smoother_gets_a_block():
    assert has_block(cascade(np.array([[1e-4, 0, 0, 1, -0.9999, 0]])))


INTEGRATOR = np.array([[1, 0, 0, 1, -1, 0]], float)


@pytest.mark.parametrize(
    "text",
    [
        cascade(INTEGRATOR),
        "func.func private @f(f32) -> f32\n" + cascade(LOW_PASS, then="%y = func.call @f(%filtered) : (f32) -> f32"),
        cascade(LOW_PASS, then="%i = arith.fptosi %filtered : f32 to i32\n%q = arith.divsi %i, %i : i32\n%y = arith.sitofp %q : i32 to f32"),
    ],
    ids=["errors never die away", "calls out", "may fault"],
)  # fmt: skip
def test_what_is_never_batched(text):
    assert not has_block(text)
