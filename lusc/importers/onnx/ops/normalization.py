"""Normalizations."""

from collections.abc import Sequence
from typing import Literal

from lusc.arrays import arithmetic as a
from lusc.arrays.algebra import mean, total
from lusc.arrays.layout import aligned, axis_of, reshape
from lusc.arrays.tensor import FLOAT, Tensor
from lusc.importers.onnx.refusals import Unsupported
from lusc.importers.onnx.registry import Flag, Node, rule


def _moments(x: Tensor, axes: Sequence[int]) -> tuple[Tensor, Tensor, Tensor]:
    """The mean, what is left without it, and the variance."""
    centre = mean(x, axes)
    deviation = a.subtract(x, centre)
    return centre, deviation, mean(a.square(deviation), axes)


def _inverse_spread(variance: Tensor, epsilon: float) -> Tensor:
    return a.divide(1, a.sqrt(a.add(variance, epsilon)))


def _per_channel(x: Tensor, *vectors: Tensor) -> list[Tensor]:
    channels = x.shape[1] if x.rank > 1 else 1
    return [aligned(reshape(a.astype(v, x.dtype), [channels]), 1, x.rank) for v in vectors]


@rule("BatchNormalization", widens=True)
def batch_normalization(
    x: Tensor,
    *parameters: Tensor,
    node: Node,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    spatial: Literal[1] = 1,
    training_mode: Flag = 0,
) -> tuple[Tensor, ...]:
    if node.opset < 14 and any(node.wanted[1:]):
        raise Unsupported("it is in training mode", "export the model for inference")
    scale, bias, centre, variance = _per_channel(x, *parameters)
    running: list[Tensor] = []
    if training_mode:
        before = (centre, variance)
        centre, _, variance = _moments(x, [axis for axis in range(x.rank) if axis != 1])
        for old, new in zip(before, (centre, variance), strict=True):
            mixed = a.add(a.multiply(old, momentum), a.multiply(new, 1 - momentum))
            running.append(reshape(mixed, [mixed.size]))
    factor = a.multiply(scale, _inverse_spread(variance, epsilon))
    return a.add(a.multiply(x, factor), a.subtract(bias, a.multiply(centre, factor))), *running


@rule("InstanceNormalization", widens=True)
def instance_normalization(x: Tensor, *parameters: Tensor, epsilon: float = 1e-5) -> Tensor:
    scale, bias = _per_channel(x, *parameters)
    _, deviation, variance = _moments(x, range(2, x.rank))
    return a.add(a.multiply(deviation, a.multiply(scale, _inverse_spread(variance, epsilon))), bias)


@rule("LayerNormalization")
def layer_normalization(
    x: Tensor,
    scale: Tensor,
    bias: Tensor | None = None,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: Literal[1] = 1,
) -> tuple[Tensor, Tensor, Tensor]:
    centre, deviation, variance = _moments(a.widened(x), range(axis_of(axis, x.rank), x.rank))
    factor = _inverse_spread(variance, epsilon)
    y = a.multiply(a.multiply(deviation, factor), a.widened(scale))
    y = a.add(y, a.widened(bias)) if bias else y
    return a.astype(y, x.dtype), a.astype(centre, FLOAT), a.astype(factor, FLOAT)


@rule("LpNormalization", widens=True)
def lp_normalization(x: Tensor, *, axis: int = -1, p: Literal[1, 2] = 2) -> Tensor:
    axes = [axis_of(axis, x.rank)]
    norm = total(a.absolute(x), axes) if p == 1 else a.sqrt(total(a.square(x), axes))
    return a.where(a.compare("eq", norm, 0), 0, a.divide(x, norm))
