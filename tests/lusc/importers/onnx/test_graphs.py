"""What the node tests leave out: old opsets, known operands, control flow and the rewrites."""

from functools import cache, partial

import numpy as np
import onnx
import pytest
from onnx import parser
from onnx.helper import make_node

import lusc
from lus.text.printer import to_text
from tests.lusc.importers.onnx.harness import (
    BACKENDS,
    Case,
    against_onnxruntime,
    failures,
    model_of,
    node_of,
    session_of,
)

RANDOM = np.random.default_rng(0)


def floats(*shape):
    return RANDOM.uniform(-2, 2, shape).astype(np.float32)


def one(op, x, *constants, opset=21, outputs=("y",), **attributes):
    """One op on an input and some constants."""
    weights = {f"c{n}": value for n, value in enumerate(constants) if value is not None}
    names = ["x", *(f"c{n}" if value is not None else "" for n, value in enumerate(constants))]
    node = make_node(op, names, outputs, **attributes)
    return model_of([node], {"x": x}, outputs, weights, opset), {"x": x}


fused = partial(one, domain="com.microsoft")


def written(text, opset=21, **inputs):
    header = f'<ir_version: 10, opset_import: ["" : {opset}, "acme" : 1]>'
    return parser.parse_model(header + text), {name: np.asarray(x) for name, x in inputs.items()}


def fourier_filters(length, sign=-1):
    angles = 2 * np.pi * np.outer(np.arange(length // 2 + 1), np.arange(length)) / length
    basis = np.concatenate([np.cos(angles), sign * np.sin(angles)]) * np.hanning(length)
    return basis[:, None].astype(np.float32)


def box(*ranges):
    return np.stack(np.meshgrid(*ranges, indexing="ij"), -1)


BRANCHES = """g (float[3] x, bool c) => (float[3] y, float[3] z) {
    y, z = If (c) <
        then_branch = a () => (float[3] p, float[3] q) { p = Exp(x) q = Identity(x) },
        else_branch = b () => (float[3] r, float[3] s) {
            r = Neg(x)
            s = Constant <value = float[3] {1, 2, 3}> ()
        }>
}"""
DOUBLING = """g (float[2] x, int64 n) => (float[2] y) {
    yes = Constant <value = bool {1}> ()
    limit = Constant <value = float {100}> ()
    y = Loop (n, yes, x) <body = b (int64 i, bool c, float[2] v) => (bool more, float[2] w) {
        w = Add(v, v)
        top = ReduceMax <keepdims = 0> (w)
        more = Less(top, limit)
    }>
}"""
FUNCTIONS = """g (float[4] x) => (float[4] y) {
    t = acme.Leak <slope = 0.5> (x)
    y = acme.Leak (t)
}
<domain: "acme", opset_import: ["" : 21]>
Leak <slope: float = 0.25> (v) => (w) { w = LeakyRelu <alpha: float = @slope> (v) }"""
SHAPES = """g (float[2, 3, 4] x) => (float[?, ?] y) {
    shape = Shape(x)
    zero = Constant <value = int64[1] {0}> ()
    two = Constant <value = int64[1] {2}> ()
    rest = Constant <value = int64[1] {-1}> ()
    first = Gather(shape, zero)
    doubled = Mul(first, two)
    wanted = Concat <axis = 0> (doubled, rest)
    y = Reshape(x, wanted)
}"""
UNBIND = """g (float[3, 2] x) => (float[2] y) {
    rows = SplitToSequence <keepdims = 0> (x)
    last = Constant <value = int64 {-1}> ()
    y = SequenceAt(rows, last)
}"""
COUNT = "g (float[3, 2] x) => (int64[2] y) { places = NonZero(x) y = Shape(places) }"
SLIDING = """g (float[2, 9] x, int64 at) => (float[2, 3] y, int64[3] places) {
    three = Constant <value = int64 {3}> ()
    one = Constant <value = int64 {1}> ()
    last = Constant <value = int64[1] {-1}> ()
    end = Add(at, three)
    starts = Unsqueeze(at, last)
    ends = Unsqueeze(end, last)
    y = Slice(x, starts, ends, last)
    places = Range(at, end, one)
}"""
SCAN = """g (float[2] h, float[2, 5] xs, float[2] gain) => (float[2] last, float[2, 5] ys) {
    last, ys = Scan (h, xs) <
        num_scan_inputs = 1, scan_input_axes = [1], scan_output_axes = [-1],
        scan_input_directions = [1], scan_output_directions = [1],
        body = b (float[2] s, float[2] x) => (float[2] t, float[2] y) { t = Add(s, x) y = Mul(t, gain) }>
}"""

MODELS = {
    "slice_9": one("Slice", floats(4, 5), opset=9, starts=[1, -3], ends=[99, -1]),
    "pad_9": one("Pad", floats(2, 3), opset=9, pads=[1, 0, 0, -1], value=1.5),
    "clip_9": one("Clip", floats(9), opset=9, min=0.0, max=1.0),
    "softmax_9": one("Softmax", floats(2, 3, 4), opset=9),
    "log_softmax_11": one("LogSoftmax", floats(2, 3, 4), opset=11, axis=-2),
    "split_11": one("Split", floats(5, 2), opset=11, outputs=["y", "z"], split=[2, 3]),
    "reduce_sum_11": one("ReduceSum", floats(2, 3, 4), opset=11, axes=[0, -1], keepdims=0),
    "top_k_9": one("TopK", floats(3, 6), opset=9, outputs=["y", "at"], k=2),
    "upsample_9": one("Upsample", floats(1, 2, 3, 3), np.float32([1, 1, 2, 1.5]), opset=9),
    "resize_10": one(
        "Resize", floats(1, 2, 4, 3), np.float32([1, 1, 2, 2]), opset=10, mode="linear"
    ),
    "resize_down_10": one("Resize", floats(1, 1, 7, 9), np.float32([1, 1, 0.6, 0.4]), opset=10),
    "batch_norm_9": one("BatchNormalization", floats(2, 3, 4), *np.abs(floats(4, 3)), opset=9),
    "prelu": one("PRelu", floats(1, 3, 2, 3), floats(3, 1, 1), opset=9),
    "backwards_and_cropped": one("Slice", floats(4, 7), [0, -1], [2, -(2**63)], [0, 1], [1, -2]),
    "backwards_from_before": one("Slice", floats(4), [-9], [-99], [0], [-1]),
    "reflect": one("Pad", floats(2, 5), [1, 4, 0, 3], mode="reflect"),
    "edge": one("Pad", floats(2, 5), [0, 20, 0, 3], mode="edge"),
    "gather_frames": one("Gather", floats(2, 20), np.add.outer([0, 4, 8], np.arange(6)), axis=1),
    "gather_runs": one("Gather", floats(9, 2), [0, 1, 2, -1, -2, 4]),
    "gather_table": one("Gather", floats(2, 50), RANDOM.integers(-50, 50, (5, 8)), axis=1),
    "scatter_box": one("ScatterND", floats(3, 9, 2), box([1, 2], [2, 4, 6]), floats(2, 3, 2)),
    "scatter_box_adding": one(
        "ScatterND", floats(3, 4), box([0], [1, 2]), floats(1, 2), reduction="add"
    ),
    "scatter_shuffled": one("ScatterND", floats(3, 4), box([2, 0], [1, 2]), floats(2, 2)),
    "fourier_filters": one(
        "Conv", floats(2, 1, 100), fourier_filters(32), strides=[16], pads=[3, 5]
    ),
    "fourier_filters_conjugate": one("Conv", floats(1, 1, 64), fourier_filters(64, 1), floats(66)),
    "nearly_fourier_filters": one(
        "Conv", floats(1, 1, 40), fourier_filters(32) + floats(34, 1, 32) / 1e4
    ),
    "inverse_dft": one("DFT", floats(2, 10, 3, 2), opset=17, inverse=1),
    "padded_dft": one("DFT", floats(2, 5, 1), 8, opset=17, onesided=1),
    "two_sided_stft": one("STFT", floats(1, 40, 1), 8, floats(16), opset=17, onesided=0),
    "unsigned_division": one("Div", np.uint32([2**32 - 1, 7]), np.uint32([2, 2**31])),
    "unsigned_to_float": one("Cast", np.uint8([255, 128, 3]), to=onnx.TensorProto.FLOAT),
    "float_to_unsigned": one("Cast", np.float32([3e9, 7.9]), to=onnx.TensorProto.UINT32),
    "half_product": one(
        "MatMul", np.float16(floats(1, 4).round()), np.float16(floats(4, 3).round())
    ),
    "outer_product": one("MatMul", floats(2, 1, 3, 1), floats(4, 1, 5)),
    "three_way_einsum": one(
        "Einsum", floats(2, 3), floats(3, 4), floats(4, 2), equation="ab,bc,cd->da"
    ),
    "square_root": one("Pow", np.float32([4, 0, -1, np.inf]), np.float32(0.5)),
    "sines_alone": one("Conv", floats(1, 1, 90), fourier_filters(40)[21:, :, :36], strides=[9]),
    "cosines_alone": one("Conv", floats(1, 1, 90), fourier_filters(40)[:21], strides=[9]),
    "fused_conv": fused(
        "FusedConv",
        floats(1, 2, 5),
        floats(3, 2, 2),
        activation="Clip",
        activation_params=[0.0, 1.0],
    ),
    "fused_gemm": fused(
        "FusedGemm",
        floats(2, 3),
        floats(4, 3),
        transB=1,
        activation="LeakyRelu",
        activation_alpha=0.3,
    ),
    "fused_matmul": fused(
        "FusedMatMul", floats(2, 3, 4), floats(5, 3), transA=1, transB=1, alpha=0.5
    ),
    "bias_gelu": fused("BiasGelu", floats(2, 3), floats(3)),
    "plain_gelu": fused("Gelu", floats(3)),
    "fast_gelu": fused("FastGelu", floats(2, 3), floats(3)),
    "quick_gelu": fused("QuickGelu", floats(3)),
    "count_of_non_zero": written(COUNT, x=np.float32([[0, 3], [np.nan, -0.0], [1, 0]])),
    "sliding": written(SLIDING, x=floats(2, 9), at=4),
    "sliding_from_the_end": written(SLIDING, x=floats(2, 9), at=-5),
    "then": written(BRANCHES, x=floats(3), c=True),
    "else": written(BRANCHES, x=floats(3), c=False),
    "loop_to_the_count": written(DOUBLING, x=np.float32([1, 2]), n=3),
    "loop_to_the_condition": written(DOUBLING, x=np.float32([1, 2]), n=50),
    "loop_of_no_trips": written(DOUBLING, x=np.float32([1, 2]), n=0),
    "overlap_add": one(
        "Col2Im",
        floats(2, 12, 8),
        [5, 8],
        [2, 3],
        strides=[3, 2],
        dilations=[1, 2],
        pads=[1, 2, 0, 2],
    ),
    "early_layer_norm": one("LayerNormalization", floats(2, 4), floats(4), floats(4), opset=13),
    "functions": written(FUNCTIONS, x=floats(4)),
    "shapes": written(SHAPES, x=floats(2, 3, 4)),
    "unbind": written(UNBIND, x=floats(3, 2)),
    "scan": written(SCAN, h=floats(2), xs=floats(2, 5), gain=floats(2)),
}


@cache
def cases():
    return [against_onnxruntime(name, *model) for name, model in MODELS.items()]


@pytest.mark.parametrize("backend", BACKENDS)
def test_agrees_with_onnxruntime(backend):
    assert failures(cases(), backend) == {}


def test_folding_gives_what_running_gives():
    folded = [
        Case(case.name, node_of(model, case.name, fixed=inputs), [], case.expected)
        for case, (model, inputs) in zip(cases(), MODELS.values(), strict=True)
    ]
    assert failures(folded, "reference") == {}
    # A larger result may be left as a spread of smaller constants, and bytes are widened by an op.
    small = [case for case in folded if all(np.size(x) <= 64 for x in case.expected)]
    assert {op.name for case in small for op in case.node.block.ops} == {
        "arith.constant",
        "arith.uitofp",
        "lus.yield",
    }


@pytest.mark.parametrize(
    ("model", "wanted", "unwanted"),
    [
        (MODELS["scatter_box"], "tensor.insert_slice", "scf.for"),
        (MODELS["gather_frames"], "linalg.generic", "tensor.extract "),
        (MODELS["reflect"], "tensor.concat", "tensor.extract "),
        (MODELS["fourier_filters"], '"rfft"', '"conv"'),
        (MODELS["nearly_fourier_filters"], '"conv"', '"rfft"'),
        (MODELS["sines_alone"], '"rfft"', '"conv"'),
        (MODELS["cosines_alone"], '"rfft"', '"conv"'),
    ],
)
def test_the_cheap_form_is_chosen(model, wanted, unwanted):
    text = to_text(node_of(model[0], "main"))
    assert wanted in text and unwanted not in text


def test_nodes_may_come_in_any_order_and_dead_ones_do_not_count():
    nodes = [
        make_node("Neg", ["t"], ["y"]),
        make_node("Det", ["t"], ["u"]),
        make_node("Abs", ["x"], ["t"]),
    ]
    x = floats(2, 2)
    instance = lusc.import_model(model_of(nodes, {"x": x}, ["y"])).instantiate(backend="reference")
    np.testing.assert_array_equal(instance.step({"x": x})["y"], -np.abs(x))


def test_weights_may_lie_in_another_file(tmp_path):
    model, inputs = one("MatMul", floats(1, 30), floats(30, 20))
    [expected] = session_of(model).run(None, inputs)
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, location="m.data")
    instance = lusc.import_model(tmp_path / "m.onnx").instantiate(backend="reference")
    np.testing.assert_allclose(instance.step(inputs)["y"], expected, atol=1e-5)

    (tmp_path / "m.data").unlink()
    with pytest.raises(lusc.Error, match=r"cannot read its data from m\.data"):
        lusc.import_model(tmp_path / "m.onnx")


@pytest.mark.parametrize("at", [7, -3, -10])
def test_a_slice_that_would_be_cut_short_is_a_fault(at):
    model, inputs = MODELS["sliding"]
    with pytest.raises(lusc.Error, match="fault"):
        lusc.import_model(model).instantiate(backend="reference").step(inputs | {"at": at})


@pytest.mark.parametrize("backend", BACKENDS)
def test_an_index_out_of_range_is_a_fault(backend):
    model = model_of(
        [make_node("Gather", ["w", "i"], ["y"])], {"i": np.int64(0)}, ["y"], {"w": floats(3, 2)}
    )
    instance = lusc.import_model(model).instantiate(backend=backend)
    instance.step({"i": -3})
    with pytest.raises(lusc.Error, match="fault"):
        instance.step({"i": 3})
