"""Ops that only move elements."""

import numpy as np

from tests.lusc.importers.tflite.cases.table import case, some_shape

ALL = "float32 int8 int16"


def siblings(m, shapes, type):
    first = m.input(shapes[0], type)
    return [first, *(m.input(shape, type, first.scale, first.zero_point) for shape in shapes[1:])]


def resized(shape, axis, size):
    return [size if k == axis % len(shape) else n for k, n in enumerate(shape)]


@case("RESHAPE", ALL)
def reshape(m, name, type):
    x = m.input(some_shape(m, 3), type)
    return m.op(
        name, [x, m.constant([-1, x.shape[0]])], m.like(x, [np.prod(x.shape[1:]), x.shape[0]])
    )


@case("SQUEEZE", ALL)
def squeeze(m, name, type):
    x = m.input([1, 3, 1, 2], type)
    axes, shape = m.choice(([], [3, 2]), ([-2], [1, 3, 2]))
    return m.op(name, [x], m.like(x, shape), "Squeeze", squeeze_dims=axes)


@case("EXPAND_DIMS", ALL)
def unsqueeze(m, name, type):
    x, axis = m.input(some_shape(m, 2), type), m.between(-3, 2)
    return m.op(
        name, [x, m.constant(axis)], m.like(x, np.expand_dims(np.zeros(x.shape), axis).shape)
    )


@case("CONCATENATION", ALL)
def concatenation(m, name, type):
    shape, axis, sizes = some_shape(m, 3), m.between(-3, 2), some_shape(m, 3)
    parts = siblings(m, [resized(shape, axis, size) for size in sizes], type)
    return m.op(
        name, parts, m.like(parts[0], resized(shape, axis, sum(sizes))), "Concatenation", axis=axis
    )


@case("PACK", ALL)
def pack(m, name, type):
    parts, axis = siblings(m, [some_shape(m, 2)] * 3, type), m.between(-3, 2)
    shape = np.stack([np.zeros(x.shape) for x in parts], axis).shape
    return m.op(name, parts, m.like(parts[0], shape), "Pack", axis=axis, values_count=3)


@case("UNPACK", ALL)
def unpack(m, name, type):
    x, axis = m.input(some_shape(m, 3), type), m.between(-3, 2)
    parts = [m.like(x, np.delete(x.shape, axis)) for _ in range(x.shape[axis])]
    return m.op(name, [x], parts, "Unpack", axis=axis, num=len(parts))


@case("SPLIT", ALL)
def split(m, name, type):
    shape, axis = some_shape(m, 3), m.between(-3, 2)
    x = m.input(resized(shape, axis, 3 * shape[axis]), type)
    return m.op(
        name, [m.constant(axis), x], [m.like(x, shape) for _ in range(3)], "Split", num_splits=3
    )


@case("SPLIT_V", ALL)
def split_unevenly(m, name, type):
    shape, axis, sizes = some_shape(m, 3), m.between(-3, 2), some_shape(m, 3)
    x = m.input(resized(shape, axis, sum(sizes)), type)
    parts = [m.like(x, resized(shape, axis, size)) for size in sizes]
    return m.op(
        name, [x, m.constant([-1, *sizes[1:]]), m.constant(axis)], parts, "SplitV", num_splits=3
    )


@case("STRIDED_SLICE", ALL)
def strided_slice(m, name, type):
    x = m.input([m.between(2, 7) for _ in range(m.between(2, 4))], type)
    masks = {"begin_mask": 0, "end_mask": 0, "shrink_axis_mask": 0}
    bounds, shape = [], []
    for axis, size in enumerate(x.shape):
        if axis and m.between(0, 3) == 0:
            masks["shrink_axis_mask"] |= 1 << axis
            index = m.between(-size, size - 1)
            bounds.append([index, index + 1, 1])
            continue
        while True:
            entry = [
                m.between(-size - 2, size + 2),
                m.between(-size - 2, size + 2),
                m.choice(1, 1, 2, -1, -2),
            ]
            is_open = [m.choice(0, 0, 1), m.choice(0, 0, 1)]
            ends = [None if flag else end for flag, end in zip(is_open, entry, strict=False)]
            if count := len(range(size)[ends[0] : ends[1] : entry[2]]):
                break
        masks["begin_mask"] |= is_open[0] << axis
        masks["end_mask"] |= is_open[1] << axis
        bounds.append(entry)
        shape.append(count)
    return m.op(
        name, [x, *map(m.constant, np.transpose(bounds))], m.like(x, shape), "StridedSlice", **masks
    )


@case("SLICE", ALL)
def cut(m, name, type):
    x = m.input(some_shape(m), type)
    begin = [m.between(0, n - 1) for n in x.shape]
    sizes = [m.choice(-1, m.between(1, n - at)) for n, at in zip(x.shape, begin, strict=True)]
    shape = np.where(np.less(sizes, 0), np.subtract(x.shape, begin), sizes)
    return m.op(name, [x, m.constant(begin), m.constant(sizes)], m.like(x, shape))


@case("DYNAMIC_UPDATE_SLICE", ALL)
def update(m, name, type):
    x, block = siblings(m, [[4, 5, 3], [2, 2, 3]], type)
    anywhere = m.input([3], "int32")
    begin = m.op("DIV", [anywhere, m.constant([200])], m.like(anywhere), "Div")
    return m.op(name, [x, block, begin], m.like(x))


def some_indices(m, shape, size):
    """Gives known indices, or those of run time."""
    if m.choice(True, False):
        return m.constant(m.rng.integers(0, size, shape))
    scores = m.input([*shape, size], "int8")
    return m.op(
        "ARG_MAX", [scores, m.constant([-1])], m.tensor(shape, "int32"), "ArgMax", output_type=2
    )


@case("GATHER", "float32 int8")
def gather(m, name, type):
    x, axis = m.input(some_shape(m, 3), type), m.between(0, 2)
    batch, own = m.between(0, axis), some_shape(m, m.between(1, 2))
    indices = some_indices(m, [*x.shape[:batch], *own], x.shape[axis])
    y = m.like(x, [*x.shape[:axis], *own, *x.shape[axis + 1 :]])
    return m.op(name, [x, indices], y, "Gather", axis=m.choice(axis, axis - 3), batch_dims=batch)


@case("GATHER_ND", "float32 int8")
def gather_points(m, name, type):
    x, depth = m.input([3, 4, 5], type), m.between(1, 3)
    return m.op(name, [x, some_indices(m, [2, 3, depth], 3)], m.like(x, [2, 3, *x.shape[depth:]]))


@case("EMBEDDING_LOOKUP", "float32 int8 hybrid")
def embedding(m, name, type):
    stored = "int8" if type == "hybrid" else type
    table = m.constant(m.rng.uniform(-127, 127, [6, 4]), stored, m.scale(0.01, 1))
    y = m.tensor([3, 4], "float32") if type == "hybrid" else m.like(table, [3, 4])
    scores = m.input([3, 6], "float32")
    indices = m.op(
        "ARG_MAX", [scores, m.constant([1])], m.tensor([3], "int32"), "ArgMax", output_type=2
    )
    return m.op(name, [indices, table], y)


@case("PAD PADV2", ALL)
@case("MIRROR_PAD", "float32 int8")
def pad(m, name, type):
    x = m.input([m.between(3, 5) for _ in range(m.between(1, 4))], type)
    widths = m.rng.integers(0, 3, [len(x.shape), 2])
    inputs = [
        x,
        m.constant(widths),
        *[m.constant([7], type, x.scale, x.zero_point)] * (name == "PADV2"),
    ]
    options = {"table": "MirrorPad", "mode": m.between(0, 1)} if name == "MIRROR_PAD" else {}
    return m.op(name, inputs, m.like(x, x.shape + widths.sum(1)), **options)


@case("TRANSPOSE", ALL)
def transpose(m, name, type):
    x = m.input(some_shape(m), type)
    order = m.rng.permutation(len(x.shape))
    return m.op(name, [x, m.constant(order)], m.like(x, np.take(x.shape, order)))


@case("REVERSE_V2", ALL)
def reverse(m, name, type):
    x = m.input(some_shape(m, 3), type)
    return m.op(name, [x, m.constant(m.choice([0], [2], [1, 2]))], m.like(x))


@case("BROADCAST_TO", ALL)
def broadcast(m, name, type):
    x, other = m.input([3, 1], type), m.input([2, 1, 4], type)
    if type != "float32":
        return m.op(name, [x, m.constant([2, 3, 4])], m.like(x, [2, 3, 4]))
    shapes = [
        m.op("SHAPE", [z], m.tensor([len(z.shape)], "int32"), "Shape", out_type=2)
        for z in (x, other)
    ]
    shape = m.op("BROADCAST_ARGS", shapes, m.tensor([3], "int32"))
    return m.op(name, [x, shape], m.like(x, [2, 3, 4]))


@case("TILE", "float32")
def tile(m, name, type):
    x, counts = m.input(some_shape(m, 3), type), some_shape(m, 3)
    return m.op(name, [x, m.constant(counts)], m.like(x, np.multiply(x.shape, counts)))


@case("FILL", "float32 int8")
def fill(m, name, type):
    x, shape = m.input([], type), some_shape(m)
    return m.op(name, [m.constant(shape), x], m.like(x, shape))


@case("ZEROS_LIKE", "float32 int8")
def zeros(m, name, type):
    x = m.input(some_shape(m), type)
    return m.op(name, [x], m.like(x))


@case("RANGE", "float32")
def counting(m, name, type):
    rank = m.op("RANK", [m.input([2, 3, 1], type)], m.tensor([], "int32"))
    return m.op(name, [m.constant(10), rank, m.constant(-2)], m.tensor([4], "int32"))


@case("DEPTH_TO_SPACE SPACE_TO_DEPTH", "float32 int8")
def depth(m, name, type):
    (batch, height, width, depth), side = some_shape(m, 4), m.between(1, 3)
    shapes = [[batch, height, width, depth * side**2], [batch, height * side, width * side, depth]]
    before, after = shapes[:: 1 if name == "DEPTH_TO_SPACE" else -1]
    x = m.input(before, type)
    return m.op(name, [x], m.like(x, after), name.title().replace("_", ""), block_size=side)


@case("BATCH_TO_SPACE_ND SPACE_TO_BATCH_ND", "float32 int8")
def batches(m, name, type):
    rank = m.between(1, 2)
    sides, counts = m.rng.integers(1, 4, rank), m.rng.integers(3, 5, rank)
    widths = m.rng.integers(0, 2, [rank, 2])
    shapes = [[2 * sides.prod(), *counts, 3], [2, *(sides * counts - widths.sum(1)), 3]]
    before, after = shapes[:: 1 if name == "BATCH_TO_SPACE_ND" else -1]
    x = m.input(before, type)
    return m.op(name, [x, m.constant(sides), m.constant(widths)], m.like(x, after))
