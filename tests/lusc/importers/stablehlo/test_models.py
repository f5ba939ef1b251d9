"""Stateful models from JAX, over a stream, against JAX."""

from functools import cache, partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import lusc
from lusc.models.formats import import_model
from tests.lusc.importers.stablehlo.harness import BACKENDS, assert_same, instantiate, normal

CYCLES = 9


def weights(*shape, seed=0):
    return normal(*shape, seed=seed) / np.float32(np.sqrt(shape[-1]))


def gru(h, x):
    gates, recurrent = weights(48, 10) @ x + weights(48), weights(48, 16) @ h
    reset, update = jnp.split(jax.nn.sigmoid(gates[:32] + recurrent[:32]), 2)
    h = update * h + (1 - update) * jnp.tanh(gates[32:] + reset * recurrent[32:])
    return h, weights(3, 16) @ h


def convolutional_net(frames, x):
    frames = jnp.concatenate([frames[1:], x[None]])
    conv = partial(lax.conv_general_dilated, dimension_numbers=("NHWC", "HWIO", "NHWC"))
    y = jax.nn.relu(conv(frames[None, ..., None], weights(3, 3, 1, 4), (1, 1), "SAME") + weights(4))
    y = conv(y, weights(3, 3, 1, 4, seed=1), (1, 2), "VALID", feature_group_count=4)
    y = lax.reduce_window(y, -jnp.inf, lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")
    return frames, jax.nn.softmax(y.ravel() @ weights(y.size, 5))


def attention(state, x):
    """The cache is a ring of six, so it wraps within the stream."""
    keys, values, count = state
    query, key, value = (weights(3, 2, 4, 8) @ jax.nn.standardize(x)).reshape(3, 2, 1, 4)
    keys = lax.dynamic_update_slice(keys, key, (0, count % 6, 0))
    values = values.at[:, count % 6].set(value[:, 0])
    scores = jnp.where(jnp.arange(6) <= count, query @ keys.mT / 2, -jnp.inf)
    return (keys, values, count + 1), x + (jax.nn.softmax(scores) @ values).ravel()


def spectral_gate(floor, x):
    spectrum = jnp.fft.rfft(x * np.hanning(24).astype(np.float32))
    floor = 0.9 * floor + 0.1 * jnp.abs(spectrum)
    return floor, jnp.fft.irfft(spectrum * (1 - floor / (floor + jnp.abs(spectrum))), 24)


def scan(h, block):
    return lax.scan(gru, h, block)


@partial(lax.composite, name="acme.scaled_tanh", version=3)
def scaled_tanh(x, *, scale, mode):
    return scale * jnp.tanh(x)


def composite(total, x):
    return total + scaled_tanh(x, scale=1.5, mode="fast"), total


def dot_with_algorithm(h, x):
    preset = lax.DotAlgorithmPreset.BF16_BF16_F32_X6
    y = lax.dot(weights(6, 5), x, precision=preset, preferred_element_type=np.float32)
    return h + y, h + y


def kalman(state, z):
    mean, covariance = state
    motion, sensor = np.eye(4, dtype="f") + np.eye(4, k=2, dtype="f") / 10, np.eye(2, 4, dtype="f")
    mean, covariance = motion @ mean, motion @ covariance @ motion.T + 0.1 * jnp.eye(4)
    gain = jnp.linalg.solve(sensor @ covariance @ sensor.T + jnp.eye(2), sensor @ covariance).T
    mean = mean + gain @ (z - sensor @ mean)
    return (mean, covariance - gain @ sensor @ covariance), mean


def zeros(*shape):
    return np.zeros(shape, np.float32)


MODELS = {
    # step: its initial state, the shape of its input, and what its node must hold
    gru: (zeros(16), (10,), ['lus.composite "dot"', 'lus.composite "sigmoid"']),
    convolutional_net: (zeros(6, 12), (12,), ['layout = "b01f,01io->b01f"', "groups = 4"]),
    attention: ((zeros(2, 6, 4), zeros(2, 6, 4), np.int32(0)), (8,), ['spec = "bmk,bnk->bmn"', '"softmax"']),
    spectral_gate: (zeros(13), (24,), ['lus.composite "rfft"', 'lus.composite "irfft"']),
    scan: (zeros(16), (5, 10), ["scf.for", "lus.weights"]),
    composite: (zeros(4), (4,), ['"acme.scaled_tanh"', "version = 3", 'mode = "fast"', "scale = 1.5"]),
    dot_with_algorithm: (zeros(6), (5,), ['algorithm = "bf16_bf16_f32_x6"']),
    kalman: ((zeros(4), np.eye(4, dtype="f")), (2,), ["lus.fby"]),
}  # fmt: skip
each_model = pytest.mark.parametrize("step", MODELS, ids=lambda step: step.__name__)


@cache
def stream(step):
    state, shape, _ = MODELS[step]
    xs = normal(CYCLES, *shape)
    return xs, lax.scan(step, state, xs)[1]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    @cache
    def save(step):
        path = tmp_path_factory.mktemp(step.__name__) / "node.mlir"
        lusc.from_jax(step, MODELS[step][0], zeros(*MODELS[step][1]), path)
        return path

    return save


@each_model
@pytest.mark.parametrize("backend", BACKENDS)
def test_the_saved_node_agrees_with_jax(saved, step, backend):
    xs, ys = stream(step)
    node = instantiate(lusc.load(saved(step)), backend)
    assert_same(node.run({"x": xs})["y"].values, ys)


@each_model
def test_the_node_keeps_what_a_back_end_needs(saved, step):
    text = saved(step).read_text()
    assert [part for part in MODELS[step][2] if part not in text] == []


def test_an_import_keeps_int8_weights_and_a_loop_of_one_trip():
    quantized = np.arange(-6, 6, dtype=np.int8).reshape(3, 4)

    def step(h, xs):
        return lax.scan(lambda h, x: (h + jnp.asarray(quantized).astype("f") @ x, h), h, xs)

    ops = list(lusc.from_jax(step, zeros(3), zeros(1, 4)).module.walk())
    constants = [str(op.results[0].type) for op in ops if op.name == "arith.constant"]
    assert "tensor<3x4xi8>" in constants and "tensor<3x4xf32>" not in constants
    assert "scf.for" in {op.name for op in ops}


@pytest.mark.parametrize("form", ["text", "bytecode", "artifact", "lowered"])
def test_every_form_of_an_export_is_read(tmp_path, form):
    def step(h, x):
        h, y = gru(h, x)
        return h, jax.scipy.special.erf(y)

    exported = jax.export.export(jax.jit(step))(zeros(16), zeros(10))
    path = tmp_path / "model"
    path.write_bytes(
        {
            "text": lambda: exported.mlir_module().encode(),
            "bytecode": lambda: exported.mlir_module_serialized,
            "artifact": exported.serialize,
            "lowered": lambda: jax.jit(step).lower(zeros(16), zeros(10)).as_text().encode(),
        }[form]()
    )
    node = import_model(path, state={"arg0": "out0"}).instantiate(backend="reference")
    xs, ys = stream(gru)
    assert_same(node.run({"arg1": xs})["out1"].values, jax.scipy.special.erf(ys))


@pytest.mark.parametrize(
    ("preset", "name"),
    [
        ("F32_F32_F32", "f32_f32_f32"),
        ("F16_F16_F32", "f16_f16_f32"),
        ("BF16_BF16_F32_X3", "bf16_bf16_f32_x3"),
        ("BF16_BF16_F32", "bf16_bf16_f32"),
        ("TF32_TF32_F32", "tf32_tf32_f32"),
        ("TF32_TF32_F32_X3", "tf32_tf32_f32_x3"),
    ],
)
def test_a_dot_keeps_its_algorithm(tmp_path, preset, name):
    precision = lax.DotAlgorithmPreset[preset]
    path = tmp_path / "dot.mlir"
    lusc.from_jax(lambda s, x: (s, lax.dot(x, x, precision=precision)), (), zeros(3), path)
    assert f'algorithm = "{name}"' in path.read_text()


@pytest.mark.parametrize("backend", BACKENDS)
def test_an_algorithm_rounds_the_operands(backend):
    """JAX on a CPU computes this one in f32, so its operands are rounded for it."""
    w, x, preset = weights(6, 5), normal(5), lax.DotAlgorithmPreset.BF16_BF16_F32
    program = lusc.from_jax(lambda s, x: (s, lax.dot(w, x, precision=preset)), (), x)
    expected = jnp.dot(*(v.astype(jnp.bfloat16).astype(np.float32) for v in (w, x)))
    assert_same(instantiate(program, backend).step({"x": x})["y"], expected)


@pytest.mark.parametrize("preset", ["BF16_BF16_F32_X9", "F16_F16_F16", "BF16_BF16_BF16"])
def test_another_algorithm_is_refused_at_its_line(preset):
    precision = lax.DotAlgorithmPreset[preset]
    with pytest.raises(lusc.Error, match=f"unsupported algorithm {preset.lower()}") as caught:
        lusc.from_jax(lambda s, x: (s, lax.dot(x, x, precision=precision)), (), zeros(3))
    assert caught.value.diagnostics[0].span.file == __file__
