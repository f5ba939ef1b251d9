"""Ops with weights, windows or axes."""

import numpy as np

from tests.lusc.importers.tflite.cases.table import activation, case, some_shape
from tests.lusc.importers.tflite.harness import SAME, VALID

WEIGHTED = "float32 int8 int16 hybrid"


def weights(m, type, shape, axis, depth, is_per_channel, stored="int8"):
    """Draws weights that keep a sum of `depth` terms about as large as one."""
    if type == "float32":
        return m.constant(m.rng.normal(0, depth**-0.5, shape), "float32")
    most = {"int4": 7, "int8": 127}[stored]
    scales = [
        m.scale(0.3, 2) / most / depth**0.5 for _ in range(shape[axis] if is_per_channel else 1)
    ]
    return m.constant(m.rng.integers(-most, most + 1, shape), stored, np.float32(scales), 0, axis)


def bias(m, x, w, count, wide=("int32", "int64"), may_omit=True):
    if may_omit and m.between(0, 3) == 0:
        return None
    if x.type == "float32":
        return m.constant(m.rng.normal(0, 1, count), "float32")
    scales = np.float32(x.scale) * w.scale
    type = m.choice(*wide) if x.type == "int16" else "int32"
    return m.constant(m.rng.normal(0, 0.5, count) / scales, type, scales)


def bias_type(m, x, b):
    """Draws the option that tells the type of the sums, where no bias does."""
    return {"quantized_bias_type": m.choice(0, 2, 4)} if x.type == "int16" and b is None else {}


def activations(type):
    return "float32" if type == "hybrid" else type


def windows(m, dilates):
    """Draws an input's height and width, a window, the output's, and the options for them."""
    padding = m.choice(SAME, VALID)
    taps, strides = ([m.between(1, 3), m.between(1, 4)] for _ in range(2))
    dilations = [m.between(1, 3) if dilates else 1 for _ in range(2)]
    spans = [(t - 1) * d + 1 for t, d in zip(taps, dilations, strict=True)]
    sizes = [m.between(1, 7) + (span - 1) * (padding == VALID) for span in spans]
    lost = [(span - 1) * (padding == VALID) for span in spans]
    outer = [-((n - k) // -s) for n, k, s in zip(sizes, lost, strides, strict=True)]
    options = {"padding": padding, "stride_h": strides[0], "stride_w": strides[1]}
    options["fused_activation_function"] = activation(m)
    if dilates:
        options |= {"dilation_h_factor": dilations[0], "dilation_w_factor": dilations[1]}
    return sizes, taps, outer, options


def stored_as(m, type):
    return m.choice("int8", "int8", "int4") if type == "int8" else "int8"


@case("CONV_2D", WEIGHTED)
def convolution(m, name, type):
    sizes, taps, outer, options = windows(m, dilates=True)
    batch, depth, groups = (
        m.between(1, 2),
        m.between(1, 5),
        1 if type == "hybrid" else m.choice(1, 1, 2),
    )
    count = groups * m.between(1, 4)
    x = m.input([batch, *sizes, depth * groups], activations(type))
    terms = depth * np.prod(taps)
    w = weights(
        m, type, [count, *taps, depth], 0, terms, m.choice(True, True, False), stored_as(m, type)
    )
    b = bias(m, x, w, count, may_omit=x.type != "float32")
    options |= bias_type(m, x, b)
    return m.op(name, [x, w, b], m.tensor([batch, *outer, count], x.type), "Conv2D", **options)


@case("DEPTHWISE_CONV_2D", WEIGHTED)
def depthwise(m, name, type):
    sizes, taps, outer, options = windows(m, dilates=True)
    batch, depth, options["depth_multiplier"] = m.between(1, 2), m.between(1, 5), m.between(1, 3)
    count = depth * options["depth_multiplier"]
    x = m.input([batch, *sizes, depth], activations(type))
    is_per_channel = type == "hybrid" or m.choice(True, False)
    w = weights(m, type, [1, *taps, count], 3, np.prod(taps), is_per_channel, stored_as(m, type))
    b = bias(m, x, w, count, wide=["int64"], may_omit=False)
    return m.op(
        name, [x, w, b], m.tensor([batch, *outer, count], x.type), "DepthwiseConv2D", **options
    )


@case("TRANSPOSE_CONV", WEIGHTED)
def transposed(m, name, type):
    sizes, taps, inner, options = windows(m, dilates=False)
    batch, depth, count = m.between(1, 2), m.between(1, 4), m.between(1, 4)
    x = m.input([batch, *inner, depth], activations(type))
    w = weights(m, type, [count, *taps, depth], 0, depth * 2, is_per_channel=True)
    shape = [batch, *sizes, count]
    inputs = [m.constant(shape), w, x, *filter(None, [bias(m, x, w, count, wide=["int64"])])]
    return m.op(name, inputs, m.tensor(shape, x.type), "TransposeConv", **options)


@case("FULLY_CONNECTED", WEIGHTED)
def dense(m, name, type):
    rows, depth, count = some_shape(m, m.between(1, 2)), m.between(1, 40), m.between(1, 20)
    x = m.input([*rows, depth], activations(type))
    stored = stored_as(m, type)
    w = weights(
        m, type, [count, depth], 0, depth, stored == "int8" and m.choice(True, False), stored
    )
    keeps = m.choice(True, False)
    y = m.tensor([*rows, count] if keeps else [np.prod(rows), count], x.type)
    options = {"keep_num_dims": keeps, "fused_activation_function": activation(m)}
    options["asymmetric_quantize_inputs"] = m.choice(True, False)
    b = bias(m, x, w, count)
    return m.op(name, [x, w, b], y, "FullyConnected", **options, **bias_type(m, x, b))


@case("BATCH_MATMUL", WEIGHTED)
def matrices(m, name, type):
    batch = [m.between(1, 3) for _ in range(m.between(0, 2))]
    left, right = ([m.choice(n, n, 1) for n in batch][m.between(0, 1) :] for _ in range(2))
    if type == "hybrid":  # With more batch axes, LiteRT gives rows one another's scales.
        left, right = left[-1:], []
    rows, depth, columns = some_shape(m, 3)
    adj_x, adj_y = m.choice(True, False), m.choice(True, False)
    x = m.input([*left, *[rows, depth][:: -1 if adj_x else 1]], activations(type))
    shape = [*right, *[depth, columns][:: -1 if adj_y else 1]]
    y = weights(m, type, shape, 0, depth, False) if type == "hybrid" else m.input(shape, type)
    z = m.tensor(
        [*np.broadcast_shapes(left, right), rows, columns],
        x.type,
        x.scale and x.scale * m.scale(8, 40),
    )
    is_asymmetric = m.choice(True, False)
    return m.op(
        name,
        [x, y],
        z,
        "BatchMatMul",
        adj_x=adj_x,
        adj_y=adj_y,
        asymmetric_quantize_inputs=is_asymmetric,
    )


@case("AVERAGE_POOL_2D MAX_POOL_2D", "float32 int8 int16")
@case("L2_POOL_2D", "float32")
def pool(m, name, type):
    sizes, taps, outer, options = windows(m, dilates=False)
    x = m.input([m.between(1, 2), *sizes, m.between(1, 4)], type)
    y = m.like(x, [x.shape[0], *outer, x.shape[3]])
    return m.op(name, [x], y, "Pool2D", filter_height=taps[0], filter_width=taps[1], **options)


@case("MEAN SUM", "float32 int8 int16")
@case("REDUCE_MAX REDUCE_MIN", "float32 int8")
@case("REDUCE_PROD", "float32")
@case("REDUCE_ALL REDUCE_ANY", "bool")
def reduction(m, name, type):
    x = m.input(some_shape(m, m.choice(2, 3, 4, 4)), type)
    rank = len(x.shape)
    axes = m.choice([1, 2], [-1]) if rank == 4 else m.rng.integers(-rank, rank, 2)
    gone = [axis % rank for axis in axes]
    keeps = m.choice(True, False)
    shape = [1 if k in gone else n for k, n in enumerate(x.shape) if keeps or k not in gone]
    y = m.like(x, shape) if "REDUCE" in name or m.between(0, 2) == 0 else m.tensor(shape, type)
    return m.op(name, [x, m.constant(axes)], y, "Reducer", keep_dims=keeps)


@case("ARG_MAX ARG_MIN", "float32 int8")
def position(m, name, type):
    x = m.input(some_shape(m, 3), type)
    axis = m.between(-3, 2)
    y = m.tensor(np.delete(x.shape, axis), "int32")
    return m.op(name, [x, m.constant([axis])], y, name.title().replace("_", ""), output_type=2)


@case("CUMSUM", "float32 int8")
def cumulative(m, name, type):
    x = m.input(some_shape(m, 3), type)
    options = {"exclusive": m.choice(True, False), "reverse": m.choice(True, False)}
    y = m.tensor(x.shape, type)
    return m.op(name, [x, m.constant(m.between(-3, 2))], y, "Cumsum", **options)


@case("SOFTMAX", "float32 int8 int16")
def softmax(m, name, type):
    steps = 32768 if type == "int16" else 128
    x = m.input([*some_shape(m, 2), m.between(1, 30)], type, m.scale(0.5, 40) / steps)
    results = {
        "int8": [("int8", 2**-8, -128), ("int16", 2**-16, -32768)],
        "int16": [("int16", 2**-15)],
    }
    y = m.tensor(x.shape, *m.choice(*results.get(type, [[type]])))
    return m.op(name, [x], y, "Softmax", beta=m.choice(1.0, m.scale(0.3, 3)))


@case("LOG_SOFTMAX", "float32 int8")
def log_softmax(m, name, type):
    x = m.input([m.between(1, 20), m.between(1, 30)], type, m.scale(0.003, 0.5))
    return m.op(name, [x], m.tensor(x.shape, type, 1 / 16, 127))


@case("L2_NORMALIZATION", "float32 int8")
def normalization(m, name, type):
    x = m.input([*some_shape(m, 2), m.choice(1, 2, 7, 60)], type)
    return m.op(name, [x], m.tensor(x.shape, type, 1 / 128, 0), "L2Norm")


@case("RESIZE_BILINEAR", "float32 int8")
@case("RESIZE_NEAREST_NEIGHBOR", "float32 int8 int16")
def resize(m, name, type):
    x = m.input(some_shape(m, 4), type)
    size = [m.between(1, 12), m.between(1, 12)]
    options = m.choice({}, {"align_corners": True}, {"half_pixel_centers": True})
    y = m.like(x, [x.shape[0], *size, x.shape[3]])
    return m.op(name, [x, m.constant(size)], y, name.title().replace("_", ""), **options)
