"""Vectors of a few scalars. To sum these is faster than to store them and load a vector."""

from collections.abc import Sequence

from xdsl.ir import OpResult

from lusc.arrays.computing import emit
from lusc.arrays.tensor import Tensor

_FEW = 16


def vector_of(scalars: Sequence[Tensor]) -> Tensor:
    return emit(lambda b, *values: b.from_elements(values), scalars, scalars[0].dtype)


def scalars_of(x: Tensor) -> list[Tensor] | None:
    """Returns what `vector_of` was given, if that made `x` and they are few."""
    if x.rank != 1 or x.size > _FEW or x.emitter is None or not isinstance(x.stored, OpResult):
        return None
    op = x.stored.op
    if op.name != "tensor.from_elements":
        return None
    return [x.emitter.wrap(value, x.dtype) for value in op.operands]
