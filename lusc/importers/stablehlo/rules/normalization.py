"""Softmax; and batch normalization, in which PyTorch's exporter also writes layer normalization."""

from math import prod

from xdsl.ir import SSAValue

from lus.builder import Builder, Values
from lusc.importers.stablehlo.rules.base import Rule, Site, composite


def _by_feature(b: Builder, site: Site, x: SSAValue) -> SSAValue:
    return b.broadcast(x, site.shape, [site["feature_index"]])


def _inference(
    b: Builder,
    site: Site,
    x: SSAValue,
    scale: SSAValue,
    offset: SSAValue,
    mean: SSAValue,
    variance: SSAValue,
) -> SSAValue:
    deviation = b.apply("math.sqrt", b.add(variance, b.like(site["epsilon"], variance)))
    centred = b.sub(x, _by_feature(b, site, mean))
    scaled = b.mul(centred, _by_feature(b, site, b.div(scale, deviation)))
    return b.add(scaled, _by_feature(b, site, offset))


def _training(b: Builder, site: Site, x: SSAValue, scale: SSAValue, offset: SSAValue) -> Values:
    axes = [axis for axis in range(len(site.shape)) if axis != site["feature_index"]]
    count = b.like(prod(site.shape[axis] for axis in axes), scale)
    mean = b.div(b.reduce(x, axes, 0, Builder.add), count)
    centred = b.sub(x, _by_feature(b, site, mean))
    variance = b.div(b.reduce(b.mul(centred, centred), axes, 0, Builder.add), count)
    return [_inference(b, site, x, scale, offset, mean, variance), mean, variance]


RULES: dict[str, Rule] = {
    "batch_norm_inference": _inference,
    "batch_norm_training": _training,
    # No op of StableHLO's, but one of `idioms.py`.
    "softmax": lambda b, site, x: composite(b, "softmax", [x], x.type, axis=site["axis"]),
}
