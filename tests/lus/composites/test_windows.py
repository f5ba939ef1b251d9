"""`conv` and `pool` on seeded random geometries, against SciPy and a loop over the windows."""

import numpy as np
from scipy import signal

from tests.lus.composites.running import Case, check, check_decomposition, on_every_backend


def dilated(x, factors):
    """The trailing axes, with zeros between their elements."""
    lead = x.ndim - len(factors)
    sizes = [(n - 1) * f + 1 for n, f in zip(x.shape[lead:], factors, strict=True)]
    spread = np.zeros((*x.shape[:lead], *sizes))
    spread[(..., *(slice(None, None, f) for f in factors))] = x
    return spread


def padded(x, padding, fill):
    margin = 4
    wide = np.pad(x, [(0, 0)] * 2 + [(margin, margin)] * len(padding), constant_values=fill)
    kept = (
        slice(margin - a, n - margin + b) for n, (a, b) in zip(wide.shape[2:], padding, strict=True)
    )
    return wide[(..., *kept)]


def shuffled(random, array, labels):
    order = random.permutation(len(labels))
    return np.ascontiguousarray(array.transpose(order)), "".join(labels[axis] for axis in order)


def geometry(random):
    rank = random.integers(1, 4)
    sizes, window = random.integers(7, 10, rank), random.integers(1, 4, rank)
    attributes = {
        "strides": random.integers(1, 4, rank).tolist(),
        "kernel_dilation": random.integers(1, 3, rank).tolist(),
        "padding": random.integers(-1, 4, (rank, 2)).tolist(),
    }
    return "012"[:rank], sizes, window, attributes


def conv_case(seed):
    random = np.random.default_rng(seed)
    digits, sizes, window, attributes = geometry(random)
    batch, groups, inputs, outputs = random.integers(1, 4, 4)
    attributes |= {"groups": groups, "input_dilation": random.integers(1, 3, len(digits)).tolist()}
    x = random.integers(-9, 10, (batch, groups * inputs, *sizes))
    kernel = random.integers(-9, 10, (groups * outputs, inputs, *window))
    images = padded(dilated(x, attributes["input_dilation"]), attributes["padding"], 0)
    filters = dilated(kernel, attributes["kernel_dilation"])
    full = np.array(
        [
            [
                signal.correlate(np.split(image, groups)[o // outputs], taps, "valid", "direct")[0]
                for o, taps in enumerate(filters)
            ]
            for image in images
        ]
    )
    y = full[(..., *(slice(None, None, s) for s in attributes["strides"]))]
    if seed % 3:
        x, a = shuffled(random, x, "bf" + digits)
        kernel, b = shuffled(random, kernel, "oi" + digits)
        y, c = shuffled(random, y, "bf" + digits)
        attributes["layout"] = f"{a},{b}->{c}"
    operand, result = [(np.float32,) * 2, (np.int8, np.int32), (np.float16,) * 2, (float,) * 2][
        seed % 4
    ]
    return Case("conv", [x.astype(operand), kernel.astype(operand)], y.astype(result), attributes)


def pool_case(seed):
    random = np.random.default_rng(seed)
    digits, sizes, window, attributes = geometry(random)
    kind, count_padding = [("max", None), ("mean", False), ("mean", True)][seed % 3]
    attributes |= {"kind": kind, "window": window.tolist(), "count_padding": count_padding}
    dtype = np.int8 if seed % 6 == 0 else np.float32
    x = random.integers(-99, 0, (2, 3, *sizes)).astype(float)
    wide = padded(x, attributes["padding"], 0 if count_padding else np.nan)
    gaps, strides = attributes["kernel_dilation"], attributes["strides"]
    axes = range(2, x.ndim)
    windows = np.lib.stride_tricks.sliding_window_view(wide, (window - 1) * gaps + 1, tuple(axes))
    windows = windows[(..., *(slice(None, None, step) for step in strides + gaps))]
    items = np.ma.masked_invalid(windows.reshape(*windows.shape[: x.ndim], -1))
    lowest = -128 if dtype == np.int8 else -np.inf
    y = items.max(-1).filled(lowest) if kind == "max" else items.mean(-1).filled(np.nan)
    if seed % 2:
        x, layout = shuffled(random, x, "bf" + digits)
        y = y.transpose([("bf" + digits).index(label) for label in layout])
        attributes["layout"] = layout
    tolerance = np.abs(y) * np.finfo(np.float32).eps if kind == "mean" else 0
    return Case("pool", [x.astype(dtype)], y.astype(dtype), attributes, tolerance)


def corner_cases():
    x, taps = np.float32([[1, 2, 3]]), np.float32([[[1, 10]]])
    bare = {"layout": "f0,oi0->f0"}
    transposed = {"input_dilation": [2], "padding": [[1, 1]]}
    return [
        Case("conv", [x, taps], np.float32([[21, 32]]), bare),
        Case("conv", [x, taps], np.float32([[10, 1, 20, 2, 30, 3]]), bare | transposed),
        Case("conv", [x, taps], np.float32([[0, 0]]), bare | {"padding": [[-4, 4]]}),
        Case("conv", [x, taps], np.zeros((1, 0), np.float32), bare | {"kernel_dilation": [3]}),
        Case("conv", [x, taps], np.float32([[21]]), bare | {"strides": [2**62]}),
        Case("conv", [x, x], np.float32([[14]])),
        Case("pool", [x[0]], np.float32([2, 3]), {"kind": "max", "window": [2], "layout": "0"}),
        Case(
            "pool",
            [np.float32([[[1, np.nan, 3, 4]]])],
            np.float32([[[np.nan, 4]]]),
            {"kind": "max", "window": [2], "strides": [2]},
        ),
    ]


@on_every_backend
def test_conv(backend):
    check([conv_case(seed) for seed in range(12)], backend)


@on_every_backend
def test_pool(backend):
    check([pool_case(seed) for seed in range(12)], backend)


@on_every_backend
def test_corners(backend):
    check(corner_cases(), backend)


def test_many_more_geometries_on_the_evaluator():
    for seed in range(12, 72):
        check_decomposition(conv_case(seed))
        check_decomposition(pool_case(seed))
