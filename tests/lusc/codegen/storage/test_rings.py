"""Windows that are stored once: on a microcontroller all of them, and anywhere a delay line."""

import numpy as np
import pytest

import lusc
from tests.lusc.codegen.rig import HOST, assert_agrees, node

W = "tensor<60x4xf32>"
TAPS = np.random.default_rng(0).integers(-2, 3, (5, 3, 4)) * 1.0
FIR = np.random.default_rng(0).integers(-2, 3, (60, 4)) * 1.0


def rows(shape, offsets, strides):
    sizes = ", ".join(shape.split("x"))
    return f"tensor.extract_slice %w[{offsets}] [{sizes}] [{strides}] : {W} to tensor<{shape}xf32>"


def filtered(source):
    return f"""%taps = arith.constant dense<{FIR.tolist()}> : {W}
        %y = lus.composite "dot"({source}, %taps) {{spec = "tc,tc->c"}} : ({W}, {W}) -> tensor<4xf32>"""


SPARSE = {
    "one element": (
        "f32",
        f"%two = arith.constant 2 : index  %y = tensor.extract %w[%i, %two] : {W}",
    ),
    "the oldest row": ("tensor<1x4xf32>", f"%y = {rows('1x4', '0, 0', '1, 1')}"),
    "moving rows": ("tensor<3x2xf32>", f"%y = {rows('3x2', '%i, 1', '1, 2')}"),
    "rows backwards": ("tensor<3x4xf32>", f"%y = {rows('3x4', '59, 3', '-20, -1')}"),
    "a gather": (
        "tensor<3xf32>",
        f"""%y = tensor.generate {{ ^bb0(%k: index): %far = arith.muli %k, %i : index
            %end = arith.constant 59 : index  %row = arith.minui %far, %end : index
            %e = tensor.extract %w[%row, %k] : {W}  tensor.yield %e : f32 }} : tensor<3xf32>""",
    ),
    "a dilated layer": (
        "tensor<1x2x5xf32>",
        f"""%k = arith.constant dense<{TAPS.tolist()}> : tensor<5x3x4xf32>
        %b = tensor.expand_shape %w [[0, 1], [2]] output_shape [1, 60, 4] : {W} into tensor<1x60x4xf32>
        %y = lus.composite "conv"(%b, %k) {{layout = "b0f,o0i->b0f", kernel_dilation = [29]}}
            : (tensor<1x60x4xf32>, tensor<5x3x4xf32>) -> tensor<1x2x5xf32>""",
    ),
}
DENSE = {
    "a filter": ("tensor<4xf32>", filtered("%w")),
    "a decimating filter": ("tensor<4xf32>", f"%some = lus.when %c %w : {W}\n{filtered('%some')}"),
    "all of it now and then": (W, f"%y = lus.when %c %w : {W}"),
}


def reader(type, lines, hop):
    pushed = f"tensor<{hop}x4xf32>"
    inputs = {"c": "i1", "r": "i1", "i": "index", "init": W, "x": pushed}
    window = f"%w = lus.window %init %x every %r : ({W}, {pushed}) -> {W}"
    return lusc.loads(node(inputs, {"y": type}, [window, lines]))


def trace(hop, cycles=150):
    random = np.random.default_rng(0)
    flags = [random.random(cycles) < 0.5, np.arange(cycles) == 80]
    values = [random.integers(-9, 9, (cycles, n, 4)) for n in (60, hop)]
    return [*flags, random.integers(0, 58, cycles), *values]


@pytest.mark.parametrize("name", SPARSE)
@pytest.mark.parametrize("target, hop", [(HOST, 1), ("portable", 7)])
def test_a_window_that_is_read_at_few_rows_is_stored_once(name, target, hop):
    program = reader(*SPARSE[name], hop)
    assert program.compile(target=target).state_bytes <= 4 * 240 + 8
    assert_agrees(program, trace(hop), 150, target=target, sanitize=target == "portable")


@pytest.mark.parametrize("name", [*DENSE, "a dilated layer"])
def test_a_microcontroller_stores_any_window_once(name):
    program = reader(*(DENSE | SPARSE)[name], hop=2)
    assert program.compile(target="cortex-m4").state_bytes <= 4 * 240 + 8
    assert_agrees(program, trace(2), 150, target="cortex-m4")


def test_a_snapshot_of_a_ring_holds_its_rows_in_order():
    program = reader(*SPARSE["moving rows"], hop=1)
    inputs = dict(zip(["c", "r", "i", "init", "x"], trace(1), strict=True))
    expected = program.instantiate(backend="reference").run(inputs)["out_y"].values
    first, second = (program.instantiate(backend="native") for _ in range(2))
    first.run({name: values[:37] for name, values in inputs.items()})
    second.restore(first.snapshot())
    rest = second.run({name: values[37:] for name, values in inputs.items()})
    np.testing.assert_array_equal(rest["out_y"].values, expected[37:])


@pytest.mark.parametrize("target", [HOST, "cortex-m55"])
def test_rings_that_merge_or_feed_each_other(target):
    line = "tensor<700xi16>"
    lines = f"""%zeros = arith.constant dense<0> : {line}  %oldest = arith.constant 0 : index
        %a = lus.window %zeros %x : ({line}, i16) -> {line}
        %three = tensor.extract_slice %a[690] [3] [2] : {line} to tensor<3xi16>
        %b = lus.window %zeros %three : ({line}, tensor<3xi16>) -> {line}
        %p = lus.when %c %a : {line}  %q = lus.when not %c %b : {line}
        %either = lus.merge %c %p %q : {line}
        %y = tensor.extract %either[%oldest] : {line}"""
    program = lusc.loads(node({"c": "i1", "x": "i16"}, {"y": "i16"}, [lines]))
    assert program.compile(target=target).state_bytes < 3 * 1400  # Neither is stored twice.
    random = np.random.default_rng(0)
    inputs = [random.random(900) < 0.5, random.integers(-99, 99, 900)]
    assert_agrees(program, inputs, 900, target=target)
