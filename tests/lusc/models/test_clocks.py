"""Branches of imported models as clocks, and ports on subclocks. JAX and ONNX Runtime judge."""

import jax
import jax.numpy as jnp
import numpy as np
import onnx
import pytest
from jax import lax

import lusc
from lus.analysis.statics import Purity
from lus.text.printer import to_text
from lusc.pipeline import parse_text
from lusc.transforms.branches import branches_to_clocks
from tests.cli import lusc as command
from tests.lusc.importers.onnx.harness import BACKENDS, session_of

CYCLES = 40
RANDOM = np.random.default_rng(0)
XS = {
    "a": RANDOM.random(CYCLES) < 0.6,
    "b": RANDOM.random(CYCLES) < 0.6,
    "mode": RANDOM.integers(-2, 5, CYCLES, np.int32),
    "t": RANDOM.standard_normal((CYCLES, 3), np.float32),
    "x": RANDOM.standard_normal((CYCLES, 3), np.float32),
}
START = {"w": np.ones(3, np.float32), "m": np.zeros(3, np.float32)}


def imported(step, xs=XS, **options):
    return lusc.from_jax(step, START, jax.tree.map(lambda x: x[0], xs), **options)


def ticks(port, on, values):
    if port not in on:
        return np.ones(CYCLES, bool)
    carrier = on[port].removeprefix("not ")
    return (values[carrier] == (carrier == on[port])) & ticks(carrier, on, values)


def assert_as_scan(step, on, backends=("reference",)):
    expected = jax.tree.map(np.asarray, lax.scan(step, START, XS)[1])
    values = XS | expected
    program = imported(step, on=on)
    inputs = {name: x[ticks(name, on, values)] for name, x in XS.items()}
    for backend in backends:
        outputs = program.instantiate(backend=backend).run(inputs, CYCLES)
        for name, wanted in expected.items():
            present = ticks(name, on, values)
            assert outputs[name].present.tolist() == present.tolist()
            np.testing.assert_allclose(outputs[name].values, wanted[present], 1e-5, 1e-5)


def train(s, x):
    m = 0.5 * s["m"] + (s["w"] * x["x"] - x["t"]) * x["x"]
    return {"w": s["w"] - 0.1 * m, "m": m}, (m * m).sum()


def rest(s, x):
    return s, jnp.float32(0)


def learner(flag):
    def step(s, x):
        after, loss = lax.cond(flag(x), train, rest, s, x)
        return after, {"y": s["w"] * x["x"], "loss": loss, "up": x["x"][0] > 0}

    return step


def nested(s, x):
    after, loss = lax.cond(x["b"], lambda s, x: lax.cond(x["a"], train, rest, s, x), rest, s, x)
    return after, {"y": after["w"], "loss": loss}


def prepared_outside(s, x):
    x = x | {"t": jnp.tanh(x["t"])}
    after, _ = lax.cond(x["a"], train, rest, s, x)
    return after, {"y": s["w"], "loss": x["t"].sum()}


def twice(s, x):
    s, first = lax.cond(x["a"], train, rest, s, x)
    s, second = lax.cond(~x["a"], rest, train, s, x)
    return s, {"y": s["w"], "loss": lax.cond(first > second, jnp.tanh, jnp.sqrt, first)}


def switching(s, x):
    def forget(s, x):
        return {"w": s["w"], "m": jnp.zeros(3)}, jnp.float32(7)

    after, loss = lax.switch(x["mode"], [rest, train, forget], s, x)
    return after, {"y": after["w"], "loss": loss}


def only_sampled(s, x):
    return s, {"loss": lax.cond(x["a"], jnp.sum, jnp.max, x["t"])}


def decided_inside(s, x):
    go, value = lax.cond(x["a"], lambda: (x["b"], x["t"]), lambda: (False, x["x"]))
    return s, {"y": lax.cond(go, jnp.sin, jnp.cos, value), "go": go}


ON_A = {"t": "a", "loss": "a"}
CASES = {
    "plain": (learner(lambda x: x["a"]), {}),
    "computed": (learner(lambda x: x["x"].sum() > 0), {}),
    "on": (learner(lambda x: x["a"]), ON_A),
    "negated": (learner(lambda x: ~x["a"]), {"t": "not a", "loss": "not a"}),
    "implied": (learner(lambda x: x["a"] & (x["x"][0] > 0)), ON_A),
    "neither": (learner(lambda x: ~(x["a"] | x["b"])), {"t": "not b", "loss": "a"}),
    "on an output": (learner(lambda x: x["x"][0] > 0), {"loss": "up", "y": "not up"}),
    "nested": (nested, ON_A),
    "nested carriers": (nested, {"a": "b", "t": "a", "loss": "a"}),
    "prepared outside": (prepared_outside, ON_A),
    "twice": (twice, {"t": "a"}),
    "switch": (switching, {"loss": "b"}),
    "only sampled": (only_sampled, ON_A),
    "decided inside": (decided_inside, {"t": "a", "y": "go"}),
}


@pytest.mark.parametrize("name", CASES)
def test_results_are_those_of_a_scan(name):
    native = ["native"] * (name in ("on", "nested", "switch"))
    assert_as_scan(*CASES[name], ["reference", *native])


def test_the_step_and_its_own_state_are_on_the_subclock(tmp_path):
    path = tmp_path / "learner.mlir"
    imported(learner(lambda x: x["a"]), output=path)
    assert "scf.if" not in path.read_text()
    assert "base on %a" in command("clocks", path, status=0).out
    lines = to_text(lusc.load(path).module).splitlines()
    delays = {line.split()[0]: "lus.on" in line for line in lines if "lus.fby" in line}
    assert delays == {"%state_m": True, "%state_w": False}


@pytest.mark.parametrize("backend", BACKENDS)
def test_counters_that_no_output_reads_advance_in_their_branch_only(backend):
    def step(s, x):
        def count(steps, total):
            return steps + 1, total + steps

        counts = lax.cond(x["a"], count, lambda *same: same, *s["counts"])
        turns = lax.switch(x["mode"], [lambda n: n, lambda n: n + 1, lambda n: n], s["turns"])
        return {"counts": counts, "turns": turns}, x["x"]

    start = {"counts": (0, 0), "turns": 0}
    program = lusc.from_jax(step, start, jax.tree.map(lambda x: x[0], XS))
    node = program.instantiate(backend=backend)
    node.run(XS)
    assert list(node.state().values()) == jax.tree.leaves(lax.scan(step, start, XS)[0])


def test_a_switch_leaves_the_rest_of_a_model_its_blocks():
    weights = RANDOM.standard_normal((256, 256), np.float32) / 16

    def step(s, x):
        h = jnp.tanh(x["x"] @ weights)
        s = lax.switch(x["mode"], [lambda s: s / 2, lambda s: s + h[:3], jnp.sin], s)
        return s, s + h[3:6]

    xs = {"mode": np.tile(XS["mode"], 5), "x": RANDOM.standard_normal((200, 256), np.float32)}
    program = lusc.from_jax(step, START["w"], jax.tree.map(lambda x: x[0], xs))
    assert (
        program.compile(target="avx2").source != program.compile(target="avx2", blocks=False).source
    )
    ours = program.instantiate(backend="native").run(xs)["y"].values
    np.testing.assert_allclose(ours, lax.scan(step, START["w"], xs)[1], 1e-4, 1e-4)


def test_a_part_of_a_pytree_stands_for_its_leaves():
    def step(s, x):
        after, loss = lax.cond(x["batch_ok"], train, rest, s, x["batch"])
        return after, {"stats": (loss, 2 * loss), "y": s["w"]}

    xs = {"batch": {"x": XS["x"], "t": XS["t"]}, "batch_ok": XS["a"]}
    interface = imported(step, xs, on={"batch": "batch_ok", "stats": "batch_ok"}).interface()
    sampled = [port.label for port in interface.ports if port.clock]
    assert sampled == ["batch_t", "batch_x", "stats_0", "stats_1"]


@pytest.mark.parametrize(
    ("step", "reader"),
    [
        (lambda s, x: (s, x["t"] * x["x"]), r"`multiply` at .*test_clocks.py:\d+"),
        (lambda s, x: (s, jnp.where(x["a"], x["t"], 0)), "`select`"),
        (lambda s, x: (s, x["t"]), "the output `y`"),
        (lambda s, x: (s | {"m": x["t"]}, s["m"]), "the state `state_m`"),
        (learner(lambda x: ~x["a"]), "`subtract`"),
        (learner(lambda x: x["b"]), "`subtract`"),
        (learner(lambda x: x["a"] | x["b"]), "`subtract`"),
    ],
)
def test_an_input_that_is_read_on_other_cycles_is_refused(step, reader):
    with pytest.raises(lusc.Error, match=f"the input `t` is on `a`, but {reader}"):
        imported(step, on={"t": "a"})


@pytest.mark.parametrize(
    ("on", "message"),
    [
        ({"lost": "a"}, "no port `lost`"),
        ({"t": "c"}, "no port `c`"),
        ({"t": "mode"}, "a carrier is one boolean"),
        ({"t": "mode=2"}, "`mode=2` is a comparison"),
        ({"t": "up"}, "cannot be on the output"),
        ({"a": "a"}, "depends on `a` itself"),
        ({"a": "b", "b": "a"}, "itself"),
        ({"state_w": "a"}, "is state"),
    ],
)
def test_clocks_that_make_no_sense_are_refused(on, message):
    with pytest.raises(lusc.Error, match=message):
        imported(learner(lambda x: x["a"]), on=on)


GATED = """
<ir_version: 10, opset_import: ["" : 21]>
gated (float[2] x, float[2] h, bool{shape} go, float label) => (float[2] h_out, float[2] y,
                                                               float[2] miss) {{
    idle = Not(go)
    h_out, miss = If(idle) <
        then_branch = rest () => (float[2] same, float[2] none) {{
            same = Identity(h)
            none = Sub(x, x)
        }},
        else_branch = work () => (float[2] new, float[2] error) {{
            error = Sub(label, x)
            new = Add(h, error)
        }}>
    y = Mul(x, h)
}}"""


@pytest.mark.parametrize("shape", ["", "[1]"])
def test_an_onnx_if_from_the_command_line(tmp_path, shape):
    model, node = tmp_path / "gated.onnx", tmp_path / "gated.mlir"
    onnx.save(onnx.parser.parse_model(GATED.format(shape=shape)), model)
    options = ["import", model, "-o", node, "--state", "h=h_out"]
    result = command(*options, "--on", "label=go", "--on", "miss=go", status=0)
    assert "((base, base, base on %go) -> (base, base on %go))" in result.err
    command("verify", node, "--against", model, "--cycles", "50", status=0)
    assert "Sub `error` reads it" in command(*options, "--on", "label=not go", status=1).err
    command(*options, "--on", "label=go", "--stream", "x=0", status=2)


@pytest.mark.parametrize("backend", BACKENDS)
def test_without_the_option_the_ports_stay_as_they_are(backend):
    model = onnx.parser.parse_model(GATED.format(shape="[1]"))
    node = lusc.import_model(model)
    assert "lus.merge" in to_text(node.module)
    instance = node.instantiate(backend=backend)
    for go in (True, False):
        x, h = XS["x"][:2, :2]
        feeds = {"x": x, "h": h, "go": np.array([go]), "label": np.array(3, np.float32)}
        expected = session_of(model).run(None, feeds)
        np.testing.assert_allclose(list(instance.step(feeds).values()), expected, 1e-6)


def test_a_window_that_only_a_branch_reads_still_runs_on_every_cycle():
    text = """
    lus.node @main(%c: i1, %x: f32) -> (%y: tensor<3xf32>) {
      %y = scf.if %c -> tensor<3xf32> { scf.yield %negated : tensor<3xf32> }
           else { scf.yield %zero : tensor<3xf32> }
      %negated = arith.negf %latest : tensor<3xf32>
      %zero = arith.constant dense<0.0> : tensor<3xf32>
      %latest = lus.window %zero %x : (tensor<3xf32>, f32) -> tensor<3xf32>
      lus.yield(%y : tensor<3xf32>)
    }"""
    module = parse_text(text)
    branches_to_clocks(module.body.block.last_op, Purity(module), {})
    assert "scf.if" not in to_text(module)
    instance = lusc.loads(module).instantiate(backend="reference")
    outputs = instance.run({"c": [True, False, True], "x": [1, 2, 3]})
    assert outputs["y"].values[-1].tolist() == [-1, -2, -3]
