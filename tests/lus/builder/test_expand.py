"""Each expansion, run by mlir-runner, against NumPy and SciPy."""

import numpy as np
import pytest
from scipy.special import softmax
from xdsl.dialects.builtin import ModuleOp

from lus.arrays import element_type
from lus.base.types import tensor
from lus.builder import function
from lus.builder.expand import expansion
from tests.lus.upstream.texts import parse, printed
from tests.mlir_runner import call_all

X = np.random.default_rng(0).normal(size=(3, 4, 5)).astype(np.float32)
PLACES = np.array([[[2, 0], [0, 4]], [[1, 1], [2, 3]]], np.int32)
PIECES = np.arange(16, dtype=np.float32).reshape(2, 2, 4)
TIES = [1 + 2**-11, 1 + 3 * 2**-11, 2**-25, 65519, 1e6, 1e-30, 1.5, 0, np.inf, 0.1, 0.3]
WIDE = np.array([*TIES, *np.negative(TIES)], np.float32)


def scattered():
    result = X.copy()
    result[PLACES[..., 0], :, PLACES[..., 1]] = PIECES
    return result


def rounded(mode):
    """By search among all the halves."""
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    halves = np.unique(halves[~np.isnan(halves)]).astype(float)
    down, up = (
        halves[np.searchsorted(halves, WIDE, "right") - 1],
        halves[np.searchsorted(halves, WIDE)],
    )
    with np.errstate(all="ignore"):
        away = np.where(
            WIDE - down == up - WIDE, np.where(WIDE > 0, up, down), WIDE.astype(np.float16)
        )
    modes = {"downward": down, "upward": up, "toward_zero": np.where(WIDE > 0, down, up)}
    return modes.get(mode, away).astype(np.float16)


CASES = {
    "softmax": ("linalg.softmax dimension(1) ins(%0 : {0}) outs(%1 : {1}) -> {r}", [X * 90, X], softmax(X * 90, 1)),
    "gather": ("tensor.gather %0[%1] gather_dims([0, 2]) : ({0}, {1}) -> {r}", [X, PLACES], X[PLACES[..., 0], :, PLACES[..., 1]]),
    "gather_ones": ("tensor.gather %0[%1] gather_dims([0, 2]) : ({0}, {1}) -> {r}", [X, PLACES], X[PLACES[..., 0], :, PLACES[..., 1]].reshape(2, 2, 1, 4, 1)),
    "scatter": ("tensor.scatter %0 into %1[%2] scatter_dims([0, 2]) unique : ({0}, {1}, {2}) -> {r}", [PIECES, X, PLACES], scattered()),
    "reshape": ("tensor.reshape %0(%1) : ({0}, {1}) -> {r}", [X, np.array([6, 10])], X.reshape(6, 10)),
    "bitcast": ("tensor.bitcast %0 : {0} to {r}", [X], X.view(np.int32)),
    "clamp": ("math.clampf %0 to [%1, %2] : {r}", [X, X * 0 - 0.5, X * 0 + 1], X.clip(-0.5, 1)),
    **{
        mode: (f"arith.truncf %0 {mode} : {{0}} to {{r}}", [WIDE], rounded(mode))
        for mode in ("downward", "upward", "toward_zero", "to_nearest_away")
    },
}  # fmt: skip


def op_of(statement, types):
    arguments = ", ".join(f"%{n}: {type}" for n, type in enumerate(types))
    module = parse(f"func.func @f({arguments}) {{ {statement}\n return }}")
    return module.body.block.first_op.body.block.first_op


@pytest.fixture(scope="module")
def results():
    functions = []
    for name, (statement, arguments, expected) in CASES.items():
        *types, result = (tensor(x.shape, element_type(x.dtype)) for x in (*arguments, expected))
        op = op_of(statement.format(*types, r=result), types)
        functions.append(function(name, types, expansion(op)))
    text = printed(ModuleOp(functions))
    parse(text)
    return call_all(text, {name: [arguments] for name, (_, arguments, _) in CASES.items()})


@pytest.mark.parametrize("name", CASES)
def test_against_numpy(results, name):
    tolerance = {"rtol": 1e-6, "atol": 1e-30} if name == "softmax" else {"rtol": 0}
    np.testing.assert_allclose(results[name][0][0], CASES[name][2], **tolerance, strict=True)


@pytest.mark.parametrize("mode", ["", "to_nearest_even"])
def test_ordinary_rounding_is_basic(mode):
    assert expansion(op_of(f"arith.truncf %0 {mode} : f32 to f16", ["f32"])) is None
