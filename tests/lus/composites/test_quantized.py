"""Zero points, means of integers and `requantize`, against Python's exact arithmetic."""

from fractions import Fraction
from math import floor

import numpy as np
import pytest
from scipy.signal import correlate

from lus import composites
from lus.base.types import tensor
from lus.diagnostics import Error
from tests.lus.composites.running import Case, check, on_every_backend, type_of

rng = np.random.default_rng(0)


def integers(dtype, *shape):
    limits = np.iinfo(dtype)
    return rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)


def wrap(value):
    return (value + 2**31) % 2**32 - 2**31


def up(value, divisor):
    return floor(Fraction(value, divisor) + Fraction(1, 2))


def away(value, divisor):
    return up(value, divisor) if value >= 0 else -up(-value, divisor)


def scaled(x, rounding, multiplier=0, shift=0, scale=0.0):
    if rounding == "double":
        return away(up(wrap(x << max(shift, 0)) * multiplier, 2**31), 2 ** max(-shift, 0))
    if rounding == "single":
        return wrap(up(x * multiplier, 2 ** (31 - shift)))
    if rounding == "reduced":
        return wrap(up(x * min(up(multiplier, 2**16), 32767), 2 ** (15 - shift)))
    return round(float(np.int64(x).astype(np.float32) * np.float32(scale)))


def requantized(x, dtype, rounding, factors, **options):
    limits = np.iinfo(np.int32 if dtype == np.int64 else dtype)
    low, high = options.get("range", (limits.min, limits.max))
    expected = np.empty(x.shape, dtype)
    for at in np.ndindex(x.shape):
        own = {k: v[at[options["axis"]]] if isinstance(v, list) else v for k, v in factors.items()}
        y = scaled(int(x[at]) - options.get("input_zero_point", 0), rounding, **own)
        expected[at] = min(max(y + options.get("zero_point", 0), low), high)
    expected = expected if isinstance(x, np.ndarray) else expected[()]
    return Case("requantize", [x], expected, {"rounding": rounding, **factors, **options})


def requantizations():
    ties = np.arange(-40, 41)
    sizes = integers(np.int32, 60) >> rng.integers(0, 31, 60)
    sums = np.concatenate([ties, sizes, [-(2**31), 2**31 - 1]]).astype(np.int32)
    columns = np.repeat(sums[:, None], 6, 1)
    multipliers = [2**30, 2**31 - 1, 1359514674, -1895162932, 0, 2**30]
    for rounding in ("double", "single", "reduced", "float"):
        each = {"multiplier": multipliers, "shift": [-2, -31, -9, 0, 0, 3]}
        one = {"multiplier": 1518500250, "shift": 1}
        if rounding == "float":
            each = {"scale": [0.5, 1e-9, 0.0013, -0.7, 0.0, 3e20]}
            one = {"scale": 1.41}
        yield requantized(columns, np.int8, rounding, each, axis=-1, zero_point=-7, range=[-7, 99])
        yield requantized(columns.T, np.int32, rounding, each, axis=0)
        yield requantized(columns, np.int64, rounding, each, axis=1, zero_point=5)
        yield requantized(integers(np.int8, 50), np.int16, rounding, one, input_zero_point=-128)
        yield requantized(np.int16(-77), np.int8, rounding, one)
        if rounding in ("reduced", "float"):
            yield requantized(columns.astype(np.int64) << 15, np.int16, rounding, each, axis=1)


@on_every_backend
def test_requantize_rounds_as_stated(backend):
    check(list(requantizations()), backend)


def contractions():
    for left, right, total in ("i1", "i1", "i4"), ("i2", "i1", "i8"), ("i2", "i2", "i4"):
        x = integers(left, 5, 40)
        w = integers(right, 3, 40)
        exact = (x.astype(np.int64) + 128) @ (w.astype(np.int64) - 127).T
        attributes = {"spec": "mk,nk->mn", "zero_points": [-128, 127]}
        yield Case("dot", [x, w], exact.astype(total), attributes)
    x = integers(np.int8, 2, 6)
    w = integers(np.int8, 1, 2, 3)
    for zeros, stated in ([83, 0], None), ([-128, 5], None), ([0, 0], -9), ([4, -3], 100):
        spread = np.full((2, 14), zeros[0] if stated is None else stated)
        spread[:, 2:13:2] = x
        exact = correlate(spread - zeros[0], w[0].astype(int) - zeros[1], "valid", "direct")
        geometry = {"layout": "f0,oi0->f0", "padding": [[2, 1]], "input_dilation": [2]}
        attributes = {**geometry, "zero_points": zeros, "padding_value": stated}
        yield Case("conv", [x, w], exact.astype(np.int32), attributes)


def means():
    for dtype in (np.int8, np.int16, np.int32):
        x = integers(dtype, 30)
        windows = [x[max(at, 0) : at + 4].tolist() for at in range(-4, 28)]
        for counts in (False, True):
            expected = [away(sum(w), 4 if counts else len(w) or 1) for w in windows]
            geometry = {"layout": "0", "window": [4], "padding": [[4, 1]]}
            attributes = {"kind": "mean", "count_padding": counts, **geometry}
            yield Case("pool", [x], np.array(expected, dtype), attributes)


def conversions():
    """With powers of two for scales, which make every step exact."""
    x = np.array([[-0.75, -0.25, 0.25, 0.75, 0.3, 1e30, -np.inf, np.nan]] * 2, np.float32)
    rows = {"axis": 0, "scale": [0.5, 0.25], "zero_point": [0, 125]}
    steps = [[-2, 0, 0, 2, 1, 127, -128, -128], [122, 124, 126, 127, 126, 127, -128, -128]]
    yield Case("quantize", [x], np.array(steps, np.int8), rows)
    yield Case("quantize", [np.float32(-1e9)], np.int16(-32768), {"scale": 2.0})
    reals = (np.array(steps) - [[0], [125]]) * [[0.5], [0.25]]
    yield Case("dequantize", [np.array(steps, np.int8)], reals.astype(np.float32), rows)
    yield Case("dequantize", [np.int64(2**40)], np.float32(2**41), {"scale": 2.0})


@on_every_backend
def test_zero_points_means_and_conversions_are_exact(backend):
    check([*contractions(), *means(), *conversions()], backend)


DOUBLE = {"rounding": "double", "multiplier": 1, "shift": 0}


@pytest.mark.parametrize(
    ("name", "dtype", "attributes", "message"),
    [
        ("requantize", "f4", DOUBLE, "turns integers into integers"),
        ("requantize", "i8", DOUBLE, "cannot round i64"),
        ("requantize", "i4", {"multiplier": 1, "shift": 0}, "needs the attribute `rounding`"),
        ("requantize", "i4", {**DOUBLE, "shift": 31}, "from -31 to 30"),
        ("requantize", "i4", {**DOUBLE, "scale": 0.5}, "has no `scale`"),
        ("requantize", "i4", {**DOUBLE, "shift": [0, 0]}, "needs an `axis`"),
        ("requantize", "i4", {**DOUBLE, "shift": [0], "axis": 0}, "for an axis of 2"),
        ("requantize", "i1", {**DOUBLE, "range": [0, 128]}, "within .-128, 127."),
        ("requantize", "i1", {"rounding": "float", "scale": float("nan")}, "finite"),
        ("dot", "i1", {"spec": "abc,abc->", "zero_points": [128, 0]}, "cannot hold"),
        ("dot", "f4", {"spec": "abc,abc->", "zero_points": [1, 0]}, "integers only"),
        ("quantize", "f8", {"scale": 1.0}, "turns f32 into i8 or i16"),
        ("dequantize", "i1", {"scale": 0.0}, "to be positive"),
        ("dequantize", "i1", {"scale": 1.0, "zero_point": 128}, "from -128 to 127"),
        ("conv", "f4", {"padding_value": 1}, "integers only"),
    ],
)
def test_misuse_is_named(name, dtype, attributes, message):
    composite = composites.builtin(name)
    types = [tensor([2, 2, 2], type_of(np.dtype(dtype).type(0)))] * len(composite.operand_names)
    with pytest.raises(Error, match=message):
        composite.result_type(types, composites.to_attributes(**attributes))
