import numpy as np
import onnx
import pytest

from lusc import import_model
from tests.cli import lusc
from tests.support import tool

CLOCKED = """
lus.node @main(%x: tensor<2xf32>, %c: i1, %n: i8) -> (%y: tensor<2xf32>, %q: i8)
    clock { lus.on_clock ((base on %c, base, base) -> (base on %c, base)) } {
  %zero = arith.constant dense<0.0> : tensor<2xf32>
  %before = lus.fby %zero %y : tensor<2xf32>
  %sum = arith.addf %before, %x : tensor<2xf32>
  %y = math.tanh %sum : tensor<2xf32>
  %big = arith.constant 100 : i8
  %q = arith.divsi %big, %n : i8
  lus.yield(%y : tensor<2xf32>, %q : i8)
}
"""
KERNEL = """
func.func @same(%x: f32) -> f32 { return %x : f32 }
lus.node @main(%x: f32) -> (%y: f32, %z: f32, %q: i8) {
  %y = lus.composite "acme.same"(%x) decomposition @same : (f32) -> f32
  %zero = arith.constant 0.0 : f32
  %c = arith.cmpf ogt, %y, %zero : f32
  %z = lus.when %c %x : f32
  %n = arith.fptosi %y : f32 to i8
  %big = arith.constant 100 : i8
  %q = arith.divsi %big, %n : i8
  lus.yield(%y : f32, %z : f32, %q : i8)
}
"""
MODEL = """
<ir_version: 8, opset_import: ["" : 17]>
leaky (float[N, 3] x, float[N, 3] h, float gain, uint8[2] u) => (float[N, 3] y, float[N, 3] hn, uint8[2] v) {
  kept = Mul(h, gain)
  hn = OPERATION(x, kept)
  y = Tanh(kept)
  v = Identity(u)
}
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def verify(folder):
    tool("cc")

    def call(program, *arguments, status):
        (folder / "p.mlir").write_text(program)
        return lusc("verify", "p.mlir", *arguments, status=status)

    return call


def test_random_input_respects_clocks_and_outlives_shared_faults(verify):
    out = verify(CLOCKED, status=0).out
    assert out.startswith("native and reference agree on 1,000 cycles of random input (seed 0)")
    assert "both stopped at a fault" in out
    assert verify(CLOCKED, status=0).out == out != verify(CLOCKED, "--seed", 1, status=0).out


def test_a_port_that_never_ticked_is_not_called_equal(verify):
    assert "%y: never present" in verify(CLOCKED, "--set", "c=false", "--cycles", 5, status=0).out


def test_a_fault_on_given_input_is_an_error(verify):
    np.savez("in.npz", c=[0, 0], x=[], n=[1, 0])
    assert "at cycle 1" in verify(CLOCKED, "-i", "in.npz", status=1).err


@pytest.mark.parametrize(
    ("wrong", "arguments", "verdict"),
    [
        ("1.5f", [], "at cycle 300, in %y\n  native     1.5\n  reference  1.25\n"),
        ("1.25f + 1e-5f", [], None),
        ("1.25f + 1e-5f", ["--tolerance", "0"], "at cycle 300, in %y"),
        ("__builtin_inff()", ["--tolerance", "9"], "at cycle 300, in %y\n  native     inf"),
        ("-1", ["--tolerance", "9"], "at cycle 300, in %q\n  native     -100\n  reference  100"),
        ("0", [], "at cycle 300, in the run\n  native     a fault\n  reference  no fault"),
    ],
)
def test_a_wrong_kernel_is_caught_at_its_first_cycle(verify, folder, wrong, arguments, verdict):
    (folder / "k.c").write_text(f"float k(float x) {{ return x == 1.25f ? {wrong} : x; }}")
    np.save("x.npy", [2] * 300 + [1.25] * 2)
    build = ["--link", "k.c", "--kernel", "acme.same=k"]
    out = verify(KERNEL, "-i", "x.npy", *build, *arguments, status=1 if verdict else 0).out
    assert (verdict or "agree on 302 cycles") in out


def against(name, *arguments, status):
    return lusc("verify", "m.mlir", "--against", name, "--cycles", 20, *arguments, status=status)


@pytest.fixture
def models():
    for operation in ("Add", "Sub"):
        onnx.save(
            onnx.parser.parse_model(MODEL.replace("OPERATION", operation)), f"{operation}.onnx"
        )
    pins = ["--shape", "x=1x3", "--shape", "h=1x3", "--fix", "gain=0.5", "--state", "h=hn"]
    lusc("import", "Add.onnx", "-o", "m.mlir", *pins, status=0)


@pytest.mark.parametrize("backend", ["native", "reference"])
def test_state_is_threaded_through_onnx_runtime(models, backend):
    out = against("Add.onnx", "--backend", backend, status=0).out
    assert out.startswith(f"{backend} and ONNX Runtime agree on 20 cycles")
    # The models first differ in the state that cycle 1 leaves, which only cycle 2 shows.
    assert (
        "cycle 2 of random input (seed 0), in %y[0][0]"
        in against("Sub.onnx", "--backend", backend, status=1).out
    )


def imported(graph, **options):
    header = '<ir_version: 10, opset_import: ["" : 21]>'
    onnx.save(onnx.parser.parse_model(header + graph), "m.onnx")
    import_model("m.onnx", "m.mlir", **options)


def test_the_model_starts_from_the_state_that_the_node_does(folder):
    imported(
        """g (float[20] x, float[20] h, float k) => (float[20] y, float[20] hn, float kn)
        { hn = Add(x, h) y = Mul(hn, k) kn = Neg(k) }""",
        state={"k": "kn", "h": "hn"},
        initial={"h": np.arange(20), "k": 3},
    )
    assert "agree on 20 cycles" in against("m.onnx", "--backend", "reference", status=0).out


def test_random_tokens_outside_the_table_stop_both(folder):
    graph = "g (float[50] table, int64[N] tokens) => (float[N] y) { y = Gather(table, tokens) }"
    imported(graph, shapes={"tokens": [1]}, fixed={"table": np.arange(50)})
    assert "both stopped at a fault" in against("m.onnx", "--backend", "reference", status=0).out
    imported(graph, shapes={"tokens": [40]}, fixed={"table": np.arange(50)})
    assert "give real input" in against("m.onnx", "--backend", "reference", status=1).err


def test_the_wrong_model_or_node_is_explained(models, folder):
    (folder / "text.onnx").write_text("no model")
    assert "cannot load" in against("text.onnx", status=1).err
    assert "gone.onnx" in against("gone.onnx", status=1).err
    (folder / "m.mlir").write_text("lus.node @main(%a: f32) -> (%y: f32) { lus.yield(%a : f32) }")
    assert "the model has no input `a`" in against("Add.onnx", status=1).err


def test_without_a_compiler_there_is_nothing_to_compare(folder, monkeypatch):
    monkeypatch.setenv("CC", "no-such-compiler")
    (folder / "p.mlir").write_text(CLOCKED)
    assert "C compiler" in lusc("verify", "p.mlir", status=1).err


def test_bfloat16_ports_and_state_reach_onnx_runtime(folder):
    imported(
        """g (bfloat16[3] x, bfloat16[3] h) => (bfloat16[3] y, bfloat16[3] hn) {
            hn = Identity(x) wide = Cast <to = 1> (h) less = Neg(wide) y = Cast <to = 16> (less)
        }""",
        state={"h": "hn"},
    )
    assert "%y: 20 ticks, equal" in against("m.onnx", "--backend", "reference", status=0).out


def test_agreeing_on_nothing_but_nan_is_pointed_out(folder):
    imported("g (float[2] x) => (float[2] y) { y = Log(x) }")
    np.save("x.npy", [[-1, -1], [1, -1], [1, 1], [-2, -3]] * 5)
    out = against("m.onnx", "-i", "x.npy", "--backend", "reference", status=0).out
    assert "%y: 20 ticks, equal; all NaN on 10 of them" in out


def test_a_run_in_which_no_output_ticked_is_no_agreement(verify):
    program = """lus.node @main(%x: f32, %c: i1) -> (%y: f32) {
      %y = lus.when %c %x : f32
      lus.yield(%y : f32)
    }"""
    result = verify(program, "--set", "c=false", status=1)
    assert "no output ticked in 1,000 cycles" in result.err
    assert "agree" not in result.out


def two_models(ours, theirs, *arguments, status):
    """Verifies the import of one body, from `x` to `y`, against a model with another."""
    graph = "g (float[8] x) => (float[8] y) {{ {} }}"
    imported(graph.format(theirs))
    onnx.save(onnx.load("m.onnx"), "theirs.onnx")
    imported(graph.format(ours))
    options = ["--backend", "reference", "--cycles", 120, *arguments]
    return against("theirs.onnx", *options, status=status).out


def affine(gain, bias=0.0):
    return f"""k = Constant <value_float = {gain:e}> () b = Constant <value_float = {bias:e}> ()
        p = Mul(x, k) y = Add(p, b)"""


@pytest.mark.parametrize("other", [affine(-4e-5), affine(5e-5, 1e-6)], ids=["sign", "bias"])
def test_small_outputs_are_judged_by_their_own_size(other):
    assert "first differ at cycle 0" in two_models(affine(5e-5), other, status=1)


@pytest.mark.parametrize(("peak", "status"), [(0.5, 0), (0.05, 1)])
def test_the_floor_is_that_of_the_whole_stream(peak, status):
    x = np.full((600, 8), 1e-3, np.float32)
    x[-1] = peak
    np.save("x.npy", x)
    out = two_models(affine(1, 1e-5), affine(1), "-i", "x.npy", "--cycles", 600, status=status)
    assert ("first differ at cycle 0," if status else "within 2e-05") in out


CENTERED = "m = ReduceMean(x) d = Sub(x, m)"
VARIANCE = f"{CENTERED} s = Mul(d, d) v = ReduceMean(s) y = Add(d, v)"
CANCELLING = f"{CENTERED} s = Mul(x, x) a = ReduceMean(s) b = Mul(m, m) v = Sub(a, b) y = Add(d, v)"


def test_an_offset_shows_a_variance_that_cancels():
    assert "first differ" in two_models(CANCELLING, VARIANCE, status=1)


def test_rounding_in_the_model_itself_is_no_difference():
    assert "where rounding or overflow explains more" in two_models(VARIANCE, CANCELLING, status=0)


def test_a_tone_shows_what_only_loud_swings_reach():
    limited = f"{CENTERED} top = Constant <value_float = 1000.0> () y = Min(d, top)"
    out = two_models(limited, f"{CENTERED} y = Identity(d)", status=1)
    assert "first differ at cycle 11" in out
