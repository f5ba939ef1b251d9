"""`lusc import`: ports, state, advice, and the files that it writes."""

import shlex
import sys

import numpy as np
import onnx
import pytest
from onnx import TensorProto
from onnx.helper import make_node, make_tensor_value_info
from safetensors.numpy import load_file, save_file

import lusc
from lusc.importers.origin import origin_of
from lusc.support import packages
from tests.cli import lusc as command
from tests.lusc.importers.onnx.harness import model_of
from tests.support import ROOT

WEIGHTS = np.random.default_rng(0).normal(size=(6, 6)).astype(np.float32)
X = np.ones((1, 6), np.float32)


def cell(x="x", h="h", y="y", new="h_out", batch=1):
    """`new = h + x @ w`, and `y = gain * new`."""
    nodes = [
        make_node("MatMul", [x, "w"], ["t"]),
        make_node("Add", [h, "t"], [new]),
        make_node("Mul", [new, "gain"], [y]),
    ]
    ports = {name: make_tensor_value_info(name, TensorProto.FLOAT, [batch, 6]) for name in (x, h)}
    return model_of(nodes, ports | {"gain": np.float32(1)}, [y, new], {"w": WEIGHTS})


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Imports a model from a file whose name says nothing of its format."""
    monkeypatch.chdir(tmp_path)

    def importing(model, *options, status=0):
        data = model if isinstance(model, bytes) else model.SerializeToString()
        (tmp_path / "model").write_bytes(data)
        return command("import", "model", "-o", "out.mlir", *options, status=status)

    return importing


def labels(ports):
    return [port.label for port in ports]


def test_state_stays_inside_and_weights_go_beside(run, tmp_path):
    result = run(cell(), "--state", "h=h_out", "--fix", "gain=2", "--name", "cell")
    assert result.out == "" and "warning" not in result.err
    assert "lus.node @cell(%x: tensor<1x6xf32>) -> (%y: tensor<1x6xf32>)" in result.err
    np.testing.assert_array_equal(load_file("out.safetensors")["w"], WEIGHTS)
    assert "%h = lus.fby %h.first %h_out" in (tmp_path / "out.mlir").read_text()
    instance = lusc.load("out.mlir").instantiate(backend="reference")
    for _ in range(2):
        ys = instance.run({"x": [X] * 3})["y"].values
        np.testing.assert_allclose(ys, [2 * n * X @ WEIGHTS for n in (1, 2, 3)], rtol=1e-5)
        instance.reset()


def test_the_node_records_its_origin(run):
    run(cell(x="in:0"), "--state", "h=h_out", "--fix", "gain=0.5")
    origin = origin_of(lusc.load("out.mlir").module.body.block.last_op)
    assert (origin.inputs, origin.outputs, origin.fixed) == (["in:0"], ["y"], {"gain": 0.5})
    assert [pair[:2] for pair in origin.states] == [("h", "h_out")]


def test_the_same_model_gives_the_same_files(run, tmp_path):
    def files():
        run(cell())
        return [(tmp_path / name).read_bytes() for name in ("out.mlir", "out.safetensors")]

    assert files() == files()


def test_state_may_start_elsewhere_than_at_zero():
    imported = lusc.import_model(cell(), state={"h": "h_out"}, fixed={"gain": 1}, initial={"h": 5})
    y = imported.instantiate(backend="reference").step({"x": 0 * X})["y"]
    np.testing.assert_array_equal(y, 5 * X)


def test_each_state_keeps_its_name_and_its_own_start(run, tmp_path):
    nodes = [make_node("Neg", [f"s_{n}"], [f"t_{n}"]) for n in range(2)]
    model = model_of(
        [*nodes, make_node("Add", ["t_0", "t_1"], ["y"])], {"s_0": X, "s_1": X}, ["y", "t_0", "t_1"]
    )
    run(model, "--state", "s_0=t_0", "--state", "s_1=t_1")
    text = (tmp_path / "out.mlir").read_text()
    assert all(f"%s_{n} = lus.fby %s_{n}.first %t_{n} " in text for n in range(2))


def test_one_state_may_feed_another():
    nodes = [make_node("Identity", [old], [new]) for old, new in ("xp", "aq", "by")]
    model = model_of(nodes, dict.fromkeys("xab", np.float32(0)), "ypq")
    instance = lusc.import_model(model, state={"a": "p", "b": "q"}).instantiate(backend="reference")
    assert instance.run({"x": [1, 2, 3, 4]})["y"].values.tolist() == [0, 0, 1, 2]


def test_ports_keep_their_names_as_far_as_labels_can(run):
    run(cell(x="audio/in:0", h="audio_in_0", y="1é", new='a "b"\n'))
    interface = lusc.load("out.mlir").interface()
    assert labels(interface.inputs) == ["audio_in_0_1", "audio_in_0", "gain"]
    assert labels(interface.outputs) == ["_1_", "a__b__"]


def test_options_take_labels_too(run):
    run(cell(h="state:0", new="next/state"), "--state", "state_0=next_state")
    assert labels(lusc.load("out.mlir").interface().outputs) == ["y"]


@pytest.mark.parametrize("names", [("h", "h_out"), ("input_3", "stack_2"), ("my state", "$(next)")])
def test_suggested_flags_can_be_pasted(run, names):
    model = cell(h=names[0], new=names[1])
    flags = shlex.split(run(model).err.partition("add: ")[2])
    assert flags == ["--state", "=".join(names)]
    assert "warning" not in run(model, *flags).err


@pytest.mark.parametrize(
    ("inputs", "outputs", "pairs"),
    [
        ("x h0 c0", "y cn hn", "h0=hn c0=cn"),
        (
            "x past.key past.value",
            "y present.value present.key",
            "past.key=present.key past.value=present.value",
        ),
        ("state audio", "stateN prob", "state=stateN"),
        ("audio_in", "audio_out", ""),
        ("input", "output", ""),
    ],
)
def test_likely_pairs(inputs, outputs, pairs):
    nodes = [make_node("Sum", inputs.split(), [name]) for name in outputs.split()]
    ports = dict.fromkeys(inputs.split(), X) | (
        {"audio": X[0]} if "audio" in inputs.split() else {}
    )
    suggestions = lusc.import_model(model_of(nodes, ports, outputs.split())).suggestions
    assert " ".join(map("=".join, suggestions)) == pairs


def test_a_huge_shape_is_refused(run):
    assert (
        "too large"
        in run(cell(batch="n"), "--shape", f"x={10**17}x6", "--fix", "h=0", status=1).err
    )


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float16", "bfloat16", "float64"])
def test_weights_of_every_type_come_back(run, dtype):
    weights = (np.arange(40) % 7 * 40).astype(dtype)
    run(model_of([make_node("Identity", ["w"], ["y"])], {}, ["y"], {"w": weights}))
    y = lusc.load("out.mlir").instantiate(backend="reference").step({})["y"]
    assert y.tobytes() == weights.tobytes()


def test_dynamic_dimensions_ask_for_shapes(run, tmp_path):
    message = run(cell(batch=None), status=1).err
    assert "--shape x=1x6" in message and "--shape h=1x6" in message
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_a_named_dimension_is_given_once(run):
    assert "%h: tensor<3x6xf32>" in run(cell(batch="n"), "--shape", "x=3x6").err


def test_a_fixed_value_may_be_a_list_or_a_file(run):
    np.save("h.npy", X)
    run(cell(), "--fix", "h=h.npy", "--fix", "x=[[0,0,0,0,0,0]]", "--fix", "gain=-inf")
    assert (lusc.load("out.mlir").instantiate(backend="reference").step({})["y"] == -np.inf).all()


def test_unsigned_ports_say_so(run):
    model = model_of([make_node("Identity", ["x"], ["y"])], {"x": np.uint8([1])}, ["y"])
    assert "(%x: tensor<1xi8> {unsigned}) -> (%y: tensor<1xi8> {unsigned})" in run(model).err
    assert "does not fit its type, uint8" in run(model, "--fix", "x=256", status=1).err


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ("--state hh=h_out", 1, "did you mean `h`?"),
        ("--state h=z", 1, "its outputs are `y`, `h_out`"),
        ("--state gain=y", 1, "a state keeps one type"),
        ("--state h=y --fix h=0", 1, "both fixed and state"),
        ("--shape x=2x6", 1, "which 2x6 does not fit"),
        ("--fix x=[1,2]", 1, "does not fit"),
        ('--fix gain="loud"', 1, "not made of numbers"),
        ("--fix gain=missing.npy", 1, "missing.npy"),
        ("--from stablehlo", 1, "error"),
        ("-o nowhere/out.mlir", 1, "nowhere"),
        ("--fix gain=loud", 2, "expected a number"),
        ("--fix x=[[1],[1,2]]", 2, "differ in length"),
        ("--shape x=1by6", 2, "expected sizes"),
        ("--state h", 2, "NAME=VALUE"),
        ("--state h=y --state h=h_out", 2, "twice"),
        ("-o model", 2, "would replace the input"),
    ],
)
def test_wrong_options(run, tmp_path, options, status, words):
    assert words in run(cell(), *options.split(), status=status).err
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "the file is empty"),
        (b"<html>", "neither an ONNX model nor StableHLO"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"PK\x03\x04", "export a PyTorch"),
        (cell().SerializeToString()[:200], "cut short"),
        (onnx.ModelProto(ir_version=10).SerializeToString(), "no outputs"),
    ],
)
def test_files_that_are_no_models(run, content, words):
    assert words in run(content, status=1).err


def test_both_files_appear_or_neither(run, tmp_path):
    (tmp_path / "out.safetensors").mkdir()
    run(cell(), status=1)
    assert not (tmp_path / "out.mlir").exists()


def test_a_missing_extra_says_what_to_install(run, monkeypatch):
    data = cell().SerializeToString()
    monkeypatch.delitem(sys.modules, "lusc.importers.onnx.reader", raising=False)
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert "`pip install onnx`" in run(data, status=1).err


def test_an_onnx_that_misreads_weights_is_refused(run, monkeypatch):
    monkeypatch.setattr("onnx.__version__", "1.18.0")
    assert "onnx 1.19 or later, but this is 1.18.0" in run(cell(), status=1).err


def test_the_oldest_releases_are_those_that_the_extras_ask_for():
    for package, oldest in packages.OLDEST.items():
        assert f'"{package}>={oldest}"' in (ROOT / "pyproject.toml").read_text()


def test_an_input_with_a_default_is_a_constant_unless_it_is_named():
    model = cell()
    for name, value in (("h", X), ("gain", np.float32(3))):
        model.graph.initializer.append(onnx.numpy_helper.from_array(value, name))

    def second_result(**options):
        instance = lusc.import_model(model, **options).instantiate(backend="reference")
        return instance.run({"x": [X, X]})["y"].values[1]

    np.testing.assert_allclose(second_result(), 3 * (X + X @ WEIGHTS), rtol=1e-5)
    named = second_result(state={"h": "h_out"}, fixed={"gain": 5})
    np.testing.assert_allclose(named, 5 * (X + 2 * X @ WEIGHTS), rtol=1e-5)  # from h = X


@pytest.mark.parametrize("name", ["state=1", "state\n1"])
def test_a_suggestion_can_be_pasted_whatever_the_name(run, name):
    flags = run(cell(h=name)).err.partition("add:")[2]
    assert "%state_1" not in run(cell(h=name), *shlex.split(flags)).err


def test_state_that_cannot_work_is_explained(run):
    growing = model_of([make_node("Concat", ["h", "x"], ["y"], axis=0)], {"x": X, "h": X}, ["y"])
    assert "--cache h=y --cache-mask MASK" in run(growing, "--state", "h=y", status=1).err
    silent = model_of([make_node("Add", ["h", "x"], ["y"])], {"x": X, "h": X}, ["y"])
    assert "the node has none" in run(silent, "--state", "h=y").err


def test_sizes_that_do_not_fit_point_to_the_option(run):
    result = run(cell(batch="N"), "--shape", "x=2x6", "--shape", "h=3x6", status=1)
    assert "check the sizes given with --shape" in result.err


@pytest.mark.parametrize("owner", ["checkpoint", "external data", "another node"])
def test_weights_never_replace_a_file_of_someone_else(run, tmp_path, owner):
    beside, model = tmp_path / "out.safetensors", cell()
    if owner == "checkpoint":
        save_file({"w": WEIGHTS}, beside)
    elif owner == "external data":
        onnx.save(model, "m", save_as_external_data=True, location=beside.name, size_threshold=0)
    else:
        lusc.import_model(model, "out.int8")
    before = beside.read_bytes()
    assert "would replace this file" in run(model, status=1).err
    assert beside.read_bytes() == before and not (tmp_path / "out.mlir").exists()


def test_the_python_call_keeps_the_model_too(tmp_path):
    onnx.save(cell(), path := tmp_path / "m.onnx")
    with pytest.raises(lusc.Error, match="would replace the model"):
        lusc.import_model(path, path)
    assert onnx.load(path) == cell()


@pytest.mark.parametrize(
    ("dtype", "start", "first"),
    [("f4", np.uint8(200), 200), ("i4", np.uint8(200), 200), ("u1", 200, 200)],
)
def test_a_first_state_keeps_its_value_whatever_its_sign(dtype, start, first):
    nodes = [make_node("Identity", ["h"], [name]) for name in ("y", "next")]
    model = model_of(nodes, {"h": np.zeros((), dtype)}, ["y", "next"])
    imported = lusc.import_model(model, state={"h": "next"}, initial={"h": start})
    assert imported.instantiate(backend="reference").step({})["y"] == first


def test_a_fixed_value_does_not_overflow_in_silence(run):
    assert "does not fit its type, float32" in run(cell(), "--fix", "gain=1e60", status=1).err
    run(cell(), "--fix", "gain=-inf")
