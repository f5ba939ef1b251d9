"""Elementwise arithmetic on two or more tensors, which broadcast."""

from functools import reduce

from lusc.arrays import arithmetic as a
from lusc.arrays.tensor import Tensor
from lusc.importers.tflite import fixed_point as fixed
from lusc.importers.tflite.quantized import activated, centred, to_result
from lusc.importers.tflite.registry import Edge, OpCall, rule

_HEADROOM = {"int8": 20, "int16": 15}
"""The bits of fraction that the terms of a sum gain before they are rescaled."""


def _is_plain(op: OpCall, *inputs: Edge) -> bool:
    """Checks an arithmetic op's types, and tells whether they are computed with as they are."""
    op.require_one_type("float32 int8 int16 int32 int64", *inputs)
    return op.result.type not in _HEADROOM


def on_scale(x: Edge, scale: float, bits: int) -> Tensor:
    """Counts `x` in units of `scale / 2**bits`."""
    return fixed.rescale(a.multiply(centred(x), 2**bits), x.scale / scale)


@rule("ADD", "SUB")
def add(op: OpCall, x: Edge, y: Edge) -> Tensor:
    combine = a.add if op.record.name == "ADD" else a.subtract
    if _is_plain(op, x, y):
        return activated(op, combine(x.value, y.value))
    bits = _HEADROOM[x.type]
    common = 2 * max(x.scale, y.scale)
    total = combine(on_scale(x, common, bits), on_scale(y, common, bits))
    return to_result(op, total, common / (2**bits * op.result.scale))


@rule("ADD_N")
def add_all(op: OpCall, first: Edge, *others: Edge) -> Tensor:
    op.require_one_type("float32 int8 int32", first, *others)
    if first.type != "int8":
        return reduce(a.add, (x.value for x in (first, *others)))
    bits = _HEADROOM["int8"]
    common = 2 * first.scale
    total = reduce(a.add, (on_scale(x, common, bits) for x in (first, *others)))
    return to_result(op, total, common / (2**bits * op.result.scale))


@rule("MUL")
def multiply(op: OpCall, x: Edge, y: Edge) -> Tensor:
    if _is_plain(op, x, y):
        return activated(op, a.multiply(x.value, y.value))
    return to_result(op, a.multiply(centred(x), centred(y)), x.scale * y.scale / op.result.scale)
