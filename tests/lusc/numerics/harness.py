"""Calls upstream functions on the evaluator, and compares results."""

import warnings

import ml_dtypes
import numpy as np
from xdsl.ir import Block

from lus.arrays import dtype_of
from lus.base.types import shape_of
from lus.builder import Builder
from lus.upstream.context import make_context
from lus.upstream.parser import FixedParser
from lusc.numerics import Evaluator

INTEGERS = {
    "i1": np.bool_,
    "i8": np.int8,
    "i16": np.int16,
    "i32": np.int32,
    "i64": np.int64,
    "index": np.int64,
}
FLOATS = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32, "f64": np.float64}
DTYPES = INTEGERS | FLOATS | {"complex<f32>": np.complex64, "complex<f64>": np.complex128}


def function_text(name, inputs, outputs, body):
    """The arguments are `%a`, `%b`, …; `body` defines `%r`, or `%r:2` and so on."""
    arguments = ", ".join(
        f"%{letter}: {type}" for letter, type in zip("abcdefgh", inputs, strict=False)
    )
    results = ", ".join(f"%r#{n}" for n in range(len(outputs))) if len(outputs) > 1 else "%r"
    types = ", ".join(outputs)
    return f"func.func @{name}({arguments}) -> ({types}) {{\n{body}\nfunc.return {results} : {types}\n}}\n"


class Functions:
    """`Functions(text).f(1, 2)` calls `@f`, and checks the rules that hold for every op."""

    def __init__(self, text, externals=None):
        module = FixedParser(make_context(), text).parse_module()
        self.evaluator = Evaluator(module, externals)
        self.types = {
            op.properties["sym_name"].data: op.properties["function_type"] for op in module.ops
        }

    def __getattr__(self, name):
        return lambda *arguments: self.call(name, arguments)

    def call(self, name, arguments):
        type = self.types[name]
        block = Block(arg_types=type.inputs.data)
        Builder(block).call(name, block.args, type.outputs.data)
        arrays = [np.array(x, dtype_of(t)) for x, t in zip(arguments, type.inputs, strict=True)]
        for array in arrays:
            array.flags.writeable = False
        arrays = [array[()] for array in arrays]  # Scalars, as ports give them.
        with warnings.catch_warnings(action="error"):
            results = self.evaluator.prepare(block.last_op)(arrays)
        for result, t in zip(results, type.outputs, strict=True):
            assert (result.dtype, result.shape) == (dtype_of(t), shape_of(t)), name
        return results


def evaluate(inputs, outputs, body, *arguments):
    """The one result of a function, or the list of them."""
    results = Functions(function_text("f", inputs, outputs, body)).f(*arguments)
    return results[0] if len(results) == 1 else results


def ulps(actual, expected):
    """How many floats apart each pair is. NaNs are equal, and -0 is one away from 0."""

    def rank(x):
        bits = np.atleast_1d(x).view(f"i{x.itemsize}").astype(object)
        return np.where(bits < 0, -(2 ** (8 * x.itemsize - 1)) - 1 - bits, bits)

    with np.errstate(invalid="ignore"):
        nans = np.isnan(actual), np.isnan(expected)
    distance = np.abs(rank(actual) - rank(expected))
    return np.where(nans[0] & nans[1], 0, np.where(nans[0] | nans[1], np.inf, distance))


def flushed(x):
    """With zeros for subnormals, as the language allows."""
    if x.dtype not in FLOATS.values():
        return x
    with np.errstate(invalid="ignore"):
        return np.where(np.abs(x) < ml_dtypes.finfo(x.dtype).tiny, x * x.dtype.type(0), x)


def assert_same(actual, expected, max_ulps=0, context="", inputs=()):
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), context
    if actual.dtype.kind == "c":
        tolerance = max_ulps * np.finfo(actual.dtype).eps
        wrong = ~np.isclose(actual, expected, rtol=tolerance, atol=0, equal_nan=True)
    elif actual.dtype.kind in "bi":
        wrong = actual != expected
    else:
        wrong = (ulps(actual, expected) > max_ulps).reshape(actual.shape)
    given = [np.asarray(x)[wrong][:5] for x in inputs if np.shape(x) == wrong.shape]
    assert not wrong.any(), f"{context}{given}: {actual[wrong][:5]}, not {expected[wrong][:5]}"
