"""What the builder makes is valid, here and in MLIR, and computes what NumPy does."""

import subprocess
import sys

import numpy as np
import pytest
from xdsl.dialects.builtin import ModuleOp, bf16, f16, f32, i1, i8, i32

from lus.arrays import element_type
from lus.base.types import index, tensor
from lus.builder import Builder, function
from tests.lus.upstream.texts import parse, printed
from tests.mlir_runner import call_all

X = np.arange(-9, 15, dtype=np.float32).reshape(2, 3, 4)


def count_up(b, x):
    def is_small(b, n):
        return b.compare("lt", n, b.like(100, n))

    return b.while_([b.constant(3, i32)], is_small, lambda b, n: b.add(n, n))


def sum_a_row(b, x):
    return b.for_(0, 4, 1, [b.zero(f32)], lambda b, i, sum: b.add(sum, b.extract(x, [1, 2, i])))


def choose(b, x):
    negative = b.compare("lt", b.extract(x, [0, 0, 0]), b.zero(f32))
    return b.if_(negative, lambda b: b.neg(x), lambda b: x)


def inline_twice(b, x):
    block = function("double", [x.type], lambda b, y: b.add(y, y)).body.block
    return b.inline(block, b.inline(block, [x]))


def with_row(row):
    expected = X.copy()
    expected[1, 0] = row
    return expected


CASES = {
    "transpose": (lambda b, x: b.transpose(x, [1, 2, 0]), X.transpose(1, 2, 0)),
    "reshape": (lambda b, x: b.reshape(x, [4, 1, 6]), X.reshape(4, 1, 6)),
    "to_rank_0": (lambda b, x: b.reshape(b.reshape(b.slice(x, [1, 1, 1], [1, 1, 1]), []), [1, 1]), X[1, 1:2, 1:2]),
    "slice": (lambda b, x: b.slice(x, [b.index(1), 0, 1], [1, 3, 2], [1, 1, 2], [3, 2]), X[1, :, 1::2]),
    "insert_slice": (lambda b, x: b.insert_slice(b.constant([5, 6, 7, 8], tensor([4], f32)), x, [1, 0, 0], [1, 1, 4]), with_row([5, 6, 7, 8])),
    "empty_slice": (lambda b, x: b.insert_slice(b.slice(x, [2, 0, 0], [0, 3, 4]), x, [2, 0, 0]), X),
    "concat": (lambda b, x: b.concat([x, x], -1), np.concatenate([X, X], -1)),
    "pad_and_crop": (lambda b, x: b.pad(x, [0, -1, 2], [1, 1, -1], 7), np.pad(X[:, 1:, :-1], [(0, 1), (0, 1), (2, 0)], constant_values=7)),
    "broadcast": (lambda b, x: b.broadcast(b.slice(x, [0, 0, 0], [2, 1, 4]), [2, 2, 5, 4]), np.broadcast_to(X[:, :1], [2, 2, 5, 4])),
    "reduce": (lambda b, x: b.reduce(x, [0, 2], -np.inf, Builder.maximum), X.max((0, 2))),
    "select": (lambda b, x: b.select(b.not_(b.compare("ge", x, b.like(0, x))), b.mul(x, x), x), np.where(X < 0, X * X, X)),
    "truth_counts_as_one": (lambda b, x: b.cast(b.cast(x, i1), i8), (X != 0).astype(np.int8)),
    "casts": (lambda b, x: b.cast(b.cast(b.cast(b.cast(x, index), f16), bf16), i32), X.astype(np.int32)),
    "if": (choose, -X),
    "for": (sum_a_row, X[1, 2].sum()),
    "while": (count_up, np.int32(192)),
    "inline": (inline_twice, 4 * X),
}  # fmt: skip


@pytest.fixture(scope="module")
def results():
    type = tensor(X.shape, element_type(X.dtype))
    text = printed(ModuleOp([function(name, [type], body) for name, (body, _) in CASES.items()]))
    parse(text)
    return call_all(text, {name: [[X]] for name in CASES})


@pytest.mark.parametrize("name", CASES)
def test_against_numpy(results, name):
    np.testing.assert_array_equal(results[name][0][0], CASES[name][1], strict=True)


def test_numbers_need_no_numpy():
    script = """
import sys
from lus.builder import function
from lus.base.types import c64, f32, tensor
function("f", [], lambda b: [b.constant(1.5, tensor([9], f32)), b.constant(1j, c64), b.index(3)])
sys.exit("numpy" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script], timeout=60).returncode == 0
