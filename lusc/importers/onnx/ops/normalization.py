"""Normalizations."""

from collections.abc import Sequence
from math import prod
from typing import Literal

import numpy as np

from lusc.arrays import arithmetic as a
from lusc.arrays.dtypes import FLOAT
from lusc.arrays.layout import aligned, axes_of, axis_of, reshape
from lusc.arrays.refusals import Unsupported, require
from lusc.arrays.statistics import moments, moments_about_zero, normalized
from lusc.arrays.tensor import Tensor
from lusc.importers.onnx.registry import Flag, Node, rule

FloatCode = Literal[1, 10, 11, 16]
"""ONNX's numbers for float, float16, double and bfloat16."""
_DOUBLE = 11


def _stashed(x: Tensor, stash_type: FloatCode) -> Tensor:
    """Widens a tensor to at least the precision that the model asks for."""
    return a.astype(x, np.float64) if stash_type == _DOUBLE else a.widened(x)


def _standardized(x: Tensor, axes: Sequence[int], epsilon: float) -> Tensor:
    found = moments(x, axes)
    return found.divided_by(found.padded_spread(epsilon))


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
    if not training_mode:
        # The centre goes first: as part of the bias it would cancel against a large product.
        factor = a.divide(scale, a.sqrt(a.add(variance, epsilon)))
        return (a.add(a.multiply(a.subtract(x, centre), factor), bias),)
    found = moments(x, [axis for axis in range(x.rank) if axis != 1])
    running: list[Tensor] = []
    for old, new in ((centre, found.centre), (variance, a.square(found.spread))):
        mixed = a.add(a.multiply(old, momentum), a.multiply(new, 1 - momentum))
        running.append(reshape(mixed, [mixed.size]))
    y = found.divided_by(found.padded_spread(epsilon))
    return a.add(a.multiply(y, scale), bias), *running


@rule("InstanceNormalization", widens=True)
def instance_normalization(x: Tensor, *parameters: Tensor, epsilon: float = 1e-5) -> Tensor:
    scale, bias = _per_channel(x, *parameters)
    return a.add(a.multiply(_standardized(x, range(2, x.rank), epsilon), scale), bias)


@rule("GroupNormalization")
def group_normalization(
    x: Tensor,
    *parameters: Tensor,
    node: Node,
    num_groups: int,
    epsilon: float = 1e-5,
    stash_type: FloatCode = 1,
) -> Tensor:
    batch, channels, *_ = x.shape
    fits = num_groups > 0 and channels % num_groups == 0
    require(fits, f"{channels} channels do not make {num_groups} groups")
    groups = reshape(x, [batch, num_groups, prod(x.shape[1:]) // num_groups])
    y = _standardized(_stashed(groups, stash_type), [2], epsilon)
    if node.opset >= 21:  # Before that, the scale and the bias had an element for each group.
        y = reshape(y, x.shape)
    scale, bias = _per_channel(y, *parameters)
    return reshape(a.astype(a.add(a.multiply(y, scale), bias), x.dtype), x.shape)


@rule("MeanVarianceNormalization", widens=True)
def mean_variance_normalization(
    x: Tensor, *, axes: Sequence[int] = (0, 2, 3), epsilon: float = 1e-9
) -> Tensor:
    found = moments(x, axes_of(axes or range(x.rank), x.rank))
    return found.divided_by(a.add(found.spread, epsilon))


@rule("RMSNormalization")
def rms_normalization(
    x: Tensor, scale: Tensor, *, axis: int = -1, epsilon: float = 1e-5, stash_type: FloatCode = 1
) -> Tensor:
    require(a.common_shape(x.shape, scale.shape) == x.shape, "the scale is larger than the input")
    found = moments_about_zero(_stashed(x, stash_type), range(axis_of(axis, x.rank), x.rank))
    y = found.divided_by(found.padded_spread(epsilon))
    factor = a.widened(scale)
    return a.astype(a.multiply(a.astype(y, factor.dtype), factor), scale.dtype)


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
    found = moments(a.widened(x), range(axis_of(axis, x.rank), x.rank))
    spread = found.padded_spread(epsilon)
    y = a.multiply(found.divided_by(spread), a.widened(scale))
    y = a.add(y, a.widened(bias)) if bias else y
    return a.astype(y, x.dtype), a.astype(found.centre, FLOAT), a.astype(a.divide(1, spread), FLOAT)


@rule("LpNormalization", widens=True)
def lp_normalization(x: Tensor, *, axis: int = -1, p: Literal[1, 2] = 2) -> Tensor:
    return normalized(x, [axis_of(axis, x.rank)], p)
