"""The ops that combine the elements along some axes."""

from math import prod

from lusc.arrays import algebra
from lusc.arrays import arithmetic as a
from lusc.arrays.computing import composite
from lusc.arrays.layout import axis_of, move_axis, squeeze
from lusc.arrays.loops import running_totals
from lusc.arrays.quantization import INT8, INT32, fixed_point
from lusc.arrays.tensor import Tensor, full
from lusc.importers.tflite import fixed_point as fixed
from lusc.importers.tflite.quantized import centred, to_result
from lusc.importers.tflite.registry import Edge, OpCall, rule

_JOBS = {
    # op: how it combines two elements, and of which types
    "REDUCE_MAX": ("max", "float32 int8 int16 int32 int64"),
    "REDUCE_MIN": ("min", "float32 int8 int16 int32 int64"),
    "REDUCE_PROD": ("mul", "float32 int32 int64"),
    "REDUCE_ALL": ("min", "bool"),
    "REDUCE_ANY": ("max", "bool"),
}
_LEAST_NORM = 1e-6


def _axes(x: Edge, axes: Edge) -> list[int]:
    """Reads axes, of which some may be named twice. A scalar has none."""
    given = axes.value.ints("axes") if x.shape else []
    return sorted({axis_of(axis, x.value.rank) for axis in given})


def _kept(op: OpCall, x: Tensor, axes: list[int]) -> Tensor:
    return x if op.options["keep_dims"] else squeeze(x, *axes)


@rule(*_JOBS)
def reduce(op: OpCall, x: Edge, axes: Edge) -> Tensor:
    job, types = _JOBS[op.record.name]
    op.require_one_type(types, x)
    along = _axes(x, axes)
    return _kept(op, algebra.reduce(job, x.value, along), along)


@rule("SUM", "MEAN")
def total(op: OpCall, x: Edge, axes: Edge) -> Tensor:
    op.require_one_type("float32 int8 int16 int32 int64", x)
    along = _axes(x, axes)
    is_mean = op.record.name == "MEAN"
    if x.type not in ("int8", "int16"):
        return _kept(op, (algebra.mean if is_mean else algebra.total)(x.value, along), along)
    count = prod(x.shape[axis] for axis in along)
    multiplier, shift = fixed_point(x.scale / op.result.scale)
    if is_mean:
        moved = min(count.bit_length() - 1, 31 + shift)
        multiplier = (multiplier << moved) // count
        shift -= moved
    sums = algebra.total(a.astype(x.value, INT32), along)
    steps = composite(
        "requantize",
        [sums],
        op.result.dtype,
        rounding="double",
        multiplier=multiplier,
        shift=shift,
        input_zero_point=x.zero_point * count or None,
        zero_point=op.result.zero_point or None,
    )
    return _kept(op, steps, along)


@rule("ARG_MAX", "ARG_MIN")
def position(op: OpCall, x: Edge, axis: Edge) -> Tensor:
    along = axis_of(axis.value.item("axis"), x.value.rank)
    found = algebra.position_of("max" if op.record.name == "ARG_MAX" else "min", x.value, along)
    return a.astype(squeeze(found, along), op.result.dtype)


@rule("CUMSUM")
def accumulate(op: OpCall, x: Edge, axis: Edge) -> Tensor:
    op.require_one_type("float32 int8 int32 int64", x)
    along = axis_of(axis.value.item("axis"), x.value.rank)
    is_quantized = x.type == "int8"
    terms = move_axis(a.multiply(centred(x), 2**19) if is_quantized else x.value, along, 0)
    # tflite-micro starts from what the integer 0 stands for, which is not zero.
    start = full(terms.shape[1:], -x.zero_point * 2**19 if is_quantized else 0, terms.dtype)
    sums = running_totals(a.add, start, terms, op.options["exclusive"], op.options["reverse"])
    sums = move_axis(sums, 0, along)
    return to_result(op, sums, x.scale / (2**19 * op.result.scale)) if is_quantized else sums


@rule("L2_NORMALIZATION")
def normalize(op: OpCall, x: Edge) -> Tensor:
    op.require_one_type("float32 int8", x)
    last = [axis_of(-1, x.value.rank)]
    if x.type == "float32":
        norm = a.sqrt(algebra.total(a.square(x.value), last))
        return a.divide(x.value, a.maximum(norm, _LEAST_NORM))
    steps = centred(x)
    return fixed.saturate(fixed.over_root(steps, algebra.total(a.square(steps), last), 7), INT8)
