"""Models as PyTorch's two exporters and JAX write them. `exports/make.py` has PyTorch's source."""

from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import lusc
from tests.lusc.importers.onnx.harness import session_of
from tests.lusc.transforms.streaming.streamed import assert_is_start, in_hops, joined

FOLDER = Path(__file__).with_name("exports")
RANDOM = np.random.default_rng(0)


def floats(*shape):
    return RANDOM.normal(0, 0.3, shape).astype(np.float32)


def assert_streams(model, name, x, axes, hop, whole, least):
    """`axes` are those of time in the input and in the result."""
    program = lusc.import_model(model, stream={name: axes[0]}, hop=hop).load()
    assert not program.diagnostics
    [result, *_] = (
        program.instantiate("main", "reference").run({name: in_hops(x, axes[0], hop)}).values()
    )
    assert_is_start(joined(result, axes[1]), whole, axes[1], least)


@pytest.mark.parametrize("exporter", ["script", "dynamo"])
@pytest.mark.parametrize(
    ("name", "shape", "axes", "hop", "least"),
    [
        ("tcn", (1, 4, 48), (2, 1), 3, 48),
        ("wavenet", (1, 1, 1200), (2, 2), 50, 1200),
        ("spectral_denoiser", (1, 24, 9), (1, 1), 1, 24),
        ("wave_denoiser", (1, 1, 128), (2, 2), 5, 115),
        ("front_end", (1, 128), (1, 1), 8, 15),
        ("mirrored_front_end", (1, 128), (1, 1), 8, 14),
        ("dual_path", (2, 12, 5, 3), (1, 1), 2, 12),
    ],
)
def test_a_pytorch_export_streams(name, shape, axes, hop, least, exporter):
    path = FOLDER / f"{name}.{exporter}.onnx"
    x = floats(*shape)
    [whole] = session_of(path).run(None, {"x": x})
    assert_streams(path, "x", x, axes, hop, whole, least)


KERNELS = [floats(3, 4, 4) for _ in range(4)]
GATES = floats(8, 8)
LAYOUT = ("NWC", "WIO", "NWC")


def conv(x, kernel, padding, stride=1, dilation=1):
    options = {"rhs_dilation": [dilation], "dimension_numbers": LAYOUT}
    return lax.conv_general_dilated(x, kernel, [stride], padding, **options)


def tcn(x):
    for dilation, kernel in zip((1, 2, 4, 8), KERNELS, strict=True):
        y = conv(x, kernel, [(2 * dilation, 2 * dilation)], dilation=dilation)
        x = x + jax.nn.relu(y[:, : -2 * dilation])
    return jax.nn.log_softmax(jax.nn.standardize(x))


def wavenet(x):
    for dilation, kernel in zip((1, 8, 64, 512), KERNELS, strict=True):
        y = conv(
            jnp.pad(x, [(0, 0), (2 * dilation, 0), (0, 0)]), kernel, "VALID", dilation=dilation
        )
        x = x + jnp.tanh(y) * jax.nn.sigmoid(y)
    return x


def denoiser(x):
    def cell(h, row):
        update, candidate = jnp.split(jnp.concatenate([h, row], 1) @ GATES, 2, 1)
        h = h + jax.nn.sigmoid(update) * (jnp.tanh(candidate) - h)
        return h, h

    def up(y, kernel):
        return lax.conv_transpose(y, kernel, [2], "SAME", dimension_numbers=LAYOUT)

    skip = jax.nn.elu(conv(x, KERNELS[0], "SAME", 2))
    rows = conv(skip, KERNELS[1], "SAME", 2).swapaxes(0, 1)
    rows = lax.scan(cell, jnp.zeros((1, 4)), rows)[1]
    return up(up(rows.swapaxes(0, 1), KERNELS[2]) + skip, KERNELS[3]) * x


def front_end(x):
    signal = jnp.pad(x[:, :, 0], [(0, 0), (8, 8)], "reflect")
    options = {"nperseg": 16, "noverlap": 12, "boundary": None, "padded": False}
    return jnp.abs(jax.scipy.signal.stft(signal, **options)[2]).swapaxes(1, 2)


def pooled_total(x):
    return jnp.cumsum(lax.reduce_window(x, -jnp.inf, lax.max, (1, 3, 1), (1, 2, 1), "SAME"), 1)


def emphasized(x):
    x = jnp.concatenate([x[:, :1], x[:, 1:] - 0.97 * x[:, :-1]], 1)
    return jnp.cumsum(conv(jnp.pad(x, [(0, 0), (2, 1), (0, 0)], "edge"), KERNELS[0], "VALID"), 1)


@pytest.mark.parametrize(
    ("function", "length", "is_open", "least"),
    [
        (tcn, 60, True, 60),
        (wavenet, 1100, False, 1100),
        (denoiser, 80, True, 60),
        (front_end, 80, False, 15),
        (pooled_total, 80, False, 30),
        (emphasized, 40, False, 40),
        (emphasized, 40, True, 40),
    ],
)
def test_a_jax_export_streams(function, length, is_open, least):
    x = floats(1, length, 4)
    shape = jax.export.symbolic_shape("1, 4*t, 4", constraints=["t >= 8"]) if is_open else x.shape
    exported = jax.export.export(jax.jit(function))(jax.ShapeDtypeStruct(shape, x.dtype))
    whole = np.asarray(jax.jit(function)(x))
    assert_streams(exported, "arg0", x, (1, 1), 5 if length < 100 else 50, whole, least)


@pytest.mark.parametrize(
    ("function", "length", "reason"),
    [
        (lambda x: x[:, -2:], 12, "it keeps the last positions"),
        (lambda x: jnp.cumsum(x, 1), 1, "has a single position"),
    ],
)
def test_what_a_jax_export_of_fixed_length_hides_is_refused(function, length, reason):
    exported = jax.export.export(jax.jit(function))(floats(1, length, 4))
    with pytest.raises(lusc.Error, match=reason):
        lusc.import_model(exported, stream={"arg0": 1})
