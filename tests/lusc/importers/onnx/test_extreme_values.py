"""Ops keep their accuracy on offsets and on huge and tiny values, against NumPy in float64."""

from functools import cache

import numpy as np
import pytest
from onnx.defs import has, onnx_opset_version
from onnx.helper import make_node
from scipy import special

from tests.lusc.importers.onnx.harness import BACKENDS, Case, failures, model_of, node_of

SHAPE = (1, 2, 8000)
NOISE = np.random.default_rng(0).standard_normal(SHAPE)
SIGNALS = {
    "pressure": np.float32(101325 + 5 * NOISE),
    "huge": np.float32(1e30 * NOISE),
    "huge_and_flat": np.full(SHAPE, 2.0**100, np.float32),
    "tiny": np.float32(1e-30 * NOISE),
    "loud_halves": np.float16(3000 + 1000 * NOISE),
}


def standardized(x, axes=2, epsilon=1e-5):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + epsilon)


def norm(x, p):
    return np.linalg.norm(x, p, -1, keepdims=True)


def local_response(x):
    """Of two channels, both of which lie in each window of three."""
    return x / (1 + 1e-4 / 3 * (x * x).sum(1, keepdims=True)) ** 0.75


def softplus(x):
    return np.logaddexp(0, x)


# The op, the sizes of its scale and its bias, its attributes, and what it computes.
OPS = [
    ("GroupNormalization", (2, 2), {"num_groups": 1}, lambda x: standardized(x, (1, 2))),
    ("InstanceNormalization", (2, 2), {}, standardized),
    ("LayerNormalization", (8000, 8000), {}, standardized),
    (
        "MeanVarianceNormalization",
        (),
        {"axes": [2]},
        lambda x: (x - x.mean(2, keepdims=True)) / (x.std(2, keepdims=True) + 1e-9),
    ),
    ("RMSNormalization", (8000,), {}, lambda x: x / np.sqrt(norm(x, 2) ** 2 / 8000 + 1e-5)),
    ("LpNormalization", (), {}, lambda x: x / norm(x, 2)),
    ("GlobalLpPool", (), {"p": 8}, lambda x: norm(x, 8)),
    (
        "LpPool",
        (),
        {"kernel_shape": [4], "strides": [4]},
        lambda x: norm(x.reshape(1, 2, -1, 4), 2)[..., 0],
    ),
    ("LRN", (), {"size": 3}, local_response),
    ("GlobalAveragePool", (), {}, lambda x: x.mean(2, keepdims=True)),
    ("ReduceL2", (), {}, lambda x: norm(x.reshape(1, 1, -1), 2)),
    ("ReduceLogSumExp", (), {}, lambda x: special.logsumexp(x, keepdims=True)),
    ("LogSoftmax", (), {}, lambda x: special.log_softmax(x, -1)),
    ("Softplus", (), {}, softplus),
    ("Softsign", (), {}, lambda x: x / (1 + abs(x))),
    ("Mish", (), {}, lambda x: x * np.tanh(softplus(x))),
    ("Gelu", (), {}, lambda x: x * special.ndtr(x)),
    ("Swish", (), {}, lambda x: x * special.expit(x)),
    ("LogCumSumExp", (), {"axis": 2}, lambda x: np.logaddexp.accumulate(x, 2)),
]


def case(name, op, x, weights, attributes, exact, opset=None):
    weights = {f"w{n}": weight for n, weight in enumerate(weights)}
    opset = opset or (21 if op.startswith(("Group", "Mean")) else min(29, onnx_opset_version()))
    node = make_node(op, ["x", *weights], ["y"], **attributes)
    model = model_of([node], {"x": x}, ["y"], weights, opset)
    with np.errstate(over="ignore"):
        expected = exact(x.astype(float)).astype(x.dtype)
    tolerance = 1e-3 if x.dtype == np.float16 else 3e-5
    peak = float(abs(expected[np.isfinite(expected)]).max(initial=0))
    return Case(name, node_of(model, name), [x], [expected], tolerance, tolerance * peak)


@cache
def cases_of(signal):
    x = SIGNALS[signal]
    cases = []
    for op, sizes, attributes, exact in OPS:
        if not has(op):  # The oldest onnx that we take lacks the newest ops.
            continue
        weights = [np.full(size, fill, x.dtype) for size, fill in zip(sizes, (1, 0), strict=False)]
        cases.append(case(op, op, x, weights, attributes, exact))
    return cases


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("signal", SIGNALS)
def test_norms_and_activations(signal, backend):
    assert failures(cases_of(signal), backend) == {}


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_stored_mean_and_products_of_halves(backend):
    statistics = np.float32([[1, 1], [0, 0], [101325, 101325], [25, 25]])
    keys = np.float16([[[[300, 300], [-300, 300]]]])
    cases = [
        case(
            "batch",
            "BatchNormalization",
            SIGNALS["pressure"],
            statistics,
            {"epsilon": 0.0},
            lambda x: (x - 101325) / 5,
        ),
        case("attention", "Attention", keys, [keys, keys], {}, lambda x: x, 23),
    ]
    assert failures(cases, backend) == {}
