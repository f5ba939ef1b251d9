"""Pools. On integers they rescale nothing."""

from lusc.arrays import arithmetic as a
from lusc.arrays.computing import composite
from lusc.arrays.tensor import Tensor
from lusc.importers.tflite.ops.geometry import (
    padding_of,
    require_images,
    strides_of,
    unless_all,
    unless_none,
)
from lusc.importers.tflite.quantized import activated
from lusc.importers.tflite.registry import Edge, OpCall, rule


@rule("AVERAGE_POOL_2D", "MAX_POOL_2D")
def pool(op: OpCall, x: Edge) -> Tensor:
    op.require_one_type("float32 int8 int16", x)
    require_images(x)
    return activated(op, _pooled(op, x.value, "max" if "MAX" in op.record.name else "mean"))


@rule("L2_POOL_2D")
def root_mean_square(op: OpCall, x: Edge) -> Tensor:
    op.require_one_type("float32", x)
    require_images(x)
    return activated(op, a.sqrt(_pooled(op, a.square(x.value), "mean")))


def _pooled(op: OpCall, x: Tensor, kind: str) -> Tensor:
    window = [op.options["filter_height"], op.options["filter_width"]]
    return composite(
        "pool",
        [x],
        kind=kind,
        layout="b01f",
        window=window,
        strides=unless_all(strides_of(op), 1),
        padding=unless_none(padding_of(op, x.shape[1:3], window)),
    )
