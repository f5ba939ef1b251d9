"""The ops that tell shapes, and those that make tensors from shapes."""

import numpy as np

from lusc.arrays.arithmetic import common_shape
from lusc.arrays.dtypes import INT64, require_room
from lusc.arrays.layout import broadcast, reshape
from lusc.arrays.tensor import Tensor, constant, full
from lusc.importers.tflite.registry import Edge, OpCall, rule


@rule("SHAPE")
def shape_of(op: OpCall, x: Edge) -> Tensor:
    return constant(x.shape, op.result.dtype)


@rule("RANK")
def rank_of(op: OpCall, x: Edge) -> Tensor:
    return constant(x.value.rank, op.result.dtype)


@rule("BROADCAST_ARGS")
def broadcast_shape(op: OpCall, x: Edge, y: Edge) -> Tensor:
    return constant(common_shape(x.value.ints("shape"), y.value.ints("shape")), op.result.dtype)


@rule("FILL")
def fill(op: OpCall, shape: Edge, value: Edge) -> Tensor:
    return broadcast(reshape(value.value, ()), shape.value.ints("shape"))


@rule("ZEROS_LIKE")
def zeros_like(op: OpCall, x: Edge) -> Tensor:
    return full(x.shape, 0, x.value.dtype)


@rule("RANGE")
def count(op: OpCall, start: Edge, limit: Edge, step: Edge) -> Tensor:
    op.require_one_type("int32 int64", start, limit, step)
    numbers = range(start.value.item("start"), limit.value.item("limit"), step.value.item("step"))
    require_room([len(numbers)], INT64)
    return constant(np.arange(numbers.start, numbers.stop, numbers.step), op.result.dtype)
