"""Ops that a back end need not know, rewritten in terms of simpler ones."""

from collections.abc import Callable
from math import inf, prod

from xdsl.dialects.builtin import IntegerType, f64
from xdsl.ir import Block, Operation, SSAValue

from lus.base.types import element_of, index, shape_of, tensor
from lus.builder.builder import Builder
from lus.builder.core import Values
from lus.upstream.attributes import ROUNDING_MODES, integer_of, integers_of
from lus.upstream.elements import width_of


def expansion(op: Operation) -> Block | None:
    """Rewrites `op` in simpler ops: a block that takes its operands and returns its results.

    A basic op has none. Ask of every op, as an `arith.truncf` has one or not by its rounding mode.
    """
    expand = _EXPANSIONS.get(op.name)
    if expand is None or (expand is _round and _rounding_mode(op) == "to_nearest_even"):
        return None
    builder = Builder(Block(arg_types=op.operand_types), op.location)
    builder.return_(*expand(builder, op, *builder.block.args))
    return builder.block


def _softmax(b: Builder, op: Operation, x: SSAValue, _: SSAValue) -> Values:
    axis = integer_of(op, "dimension")
    shape = shape_of(x.type)
    others = [other for other in range(len(shape)) if other != axis]

    def spread(x: SSAValue, start: float, combine: Callable[..., SSAValue]) -> SSAValue:
        return b.broadcast(b.reduce(x, [axis], start, combine), shape, others)

    powers = b.apply("math.exp", b.sub(x, spread(x, -inf, Builder.maximum)))
    return [b.div(powers, spread(powers, 0, Builder.add))]


def _gather(b: Builder, op: Operation, source: SSAValue, indices: SSAValue) -> Values:
    axes = integers_of(op, "gather_dims")
    type = op.result_types[0]
    batch = shape_of(indices.type)[:-1]
    rest = [size for axis, size in enumerate(shape_of(source.type)) if axis not in axes]
    loops = range(len(batch) + len(rest))

    def body(b: Builder, _: SSAValue) -> SSAValue:
        counters = [b.loop_index(loop) for loop in loops]
        place = counters[len(batch) :]
        for number, axis in enumerate(axes):
            place.insert(axis, b.cast(b.extract(indices, [*counters[: len(batch)], number]), index))
        return b.extract(source, place)

    output = b.empty(tensor([*batch, *rest], element_of(type)))
    (gathered,) = b.generic([], [output], [loops], ["parallel"] * len(loops), body)
    return [b.reshape(gathered, shape_of(type))]


def _scatter(
    b: Builder, op: Operation, source: SSAValue, target: SSAValue, indices: SSAValue
) -> Values:
    axes = integers_of(op, "scatter_dims")
    count = prod(shape_of(indices.type)[:-1])
    sizes = [1 if axis in axes else size for axis, size in enumerate(shape_of(target.type))]
    if count == 0 or 0 in sizes:
        return [target]
    pieces = b.reshape(source, [count, *sizes])
    places = b.reshape(indices, [count, len(axes)])

    def body(b: Builder, row: SSAValue, target: SSAValue) -> SSAValue:
        offsets: list[int | SSAValue] = [0] * len(sizes)
        piece = b.slice(pieces, [row, *offsets], [1, *sizes], shape=sizes)
        for number, axis in enumerate(axes):
            offsets[axis] = b.cast(b.extract(places, [row, number]), index)
        return b.insert_slice(piece, target, offsets)

    return b.for_(0, count, 1, [target], body)


def _dim(b: Builder, _: Operation, x: SSAValue, axis: SSAValue) -> Values:
    return [b.extract(b.from_elements([b.index(size) for size in shape_of(x.type)]), [axis])]


def _reshape(b: Builder, op: Operation, x: SSAValue, *_: SSAValue) -> Values:
    return [b.reshape(x, shape_of(op.result_types[0]))]


def _rounding_mode(op: Operation) -> str:
    return ROUNDING_MODES[integer_of(op, "roundingmode") if "roundingmode" in op.properties else 0]


def _round(b: Builder, op: Operation, x: SSAValue) -> Values:
    """Rounds to nearest, then steps to the neighbour that the mode wants instead."""
    wide = element_of(x.type)
    narrow = element_of(op.result_types[0])
    word = IntegerType(width_of(narrow))
    nearest = b.cast(x, narrow)
    bits = b.apply("arith.bitcast", nearest, element=word)
    smaller, larger = (
        b.apply("arith.bitcast", b.add(bits, b.like(step, bits)), element=narrow)
        for step in (-1, 1)
    )
    exact = b.apply("math.absf", x)
    rounded = b.apply("math.absf", b.cast(nearest, wide))
    inward = b.select(b.compare("gt", rounded, exact), smaller, nearest)
    outward = b.select(b.compare("lt", rounded, exact), larger, nearest)
    match _rounding_mode(op):
        case "toward_zero":
            return [inward]
        case "to_nearest_away":
            # Sums in f64 are exact; differences could be subnormal, and so flushed.
            low, middle, high = (b.cast(value, f64) for value in (inward, x, outward))
            is_tie = b.compare("eq", b.add(low, high), b.add(middle, middle))
            return [b.select(is_tie, outward, nearest)]
        case mode:
            away = b.compare("gt" if mode == "upward" else "lt", x, b.like(0, x))
            return [b.select(away, outward, inward)]


_EXPANSIONS: dict[str, Callable[..., Values]] = {
    "arith.truncf": _round,
    "math.clampf": lambda b, _, x, low, high: [b.maximum(b.minimum(x, high), low)],
    "math.sincos": lambda b, _, x: [b.apply("math.sin", x), b.apply("math.cos", x)],
    "linalg.softmax": _softmax,
    "tensor.bitcast": lambda b, op, x: [b.value("arith.bitcast", [x], op.result_types[0])],
    "tensor.cast": _reshape,
    "tensor.reshape": _reshape,
    "tensor.dim": _dim,
    "tensor.rank": lambda b, _, x: [b.index(len(shape_of(x.type)))],
    "tensor.gather": _gather,
    "tensor.scatter": _scatter,
}
