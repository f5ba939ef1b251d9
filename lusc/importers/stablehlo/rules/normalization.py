"""Batch normalization, in which PyTorch's exporter also writes layer normalization."""

from xdsl.ir import SSAValue

from lus.arrays import dtype_of
from lus.base.types import shape_of
from lus.builder import Builder, Values
from lusc.arrays import arithmetic as a
from lusc.arrays.layout import aligned, reshape
from lusc.arrays.statistics import moments
from lusc.arrays.tensor import Emitter, Tensor
from lusc.importers.stablehlo.rules.base import Rule, Site


def _widened(emitter: Emitter, site: Site, operands: Values) -> list[Tensor]:
    """The input, and then the vectors along its feature axis. 16-bit floats become 32."""
    x, *vectors = (a.widened(emitter.wrap(value, dtype_of(value.type))) for value in operands)
    return [x, *(aligned(vector, site["feature_index"], x.rank) for vector in vectors)]


def _narrowed(emitter: Emitter, site: Site, *results: Tensor) -> Values:
    return [
        emitter.value(a.astype(reshape(x, shape_of(type)), dtype_of(type)))
        for x, type in zip(results, site.types, strict=True)
    ]


def _inference(b: Builder, site: Site, *operands: SSAValue) -> Values:
    emitter = Emitter(b)
    x, scale, offset, mean, variance = _widened(emitter, site, operands)
    factor = a.divide(scale, a.sqrt(a.add(variance, float(site["epsilon"]))))
    return _narrowed(emitter, site, a.add(a.multiply(a.subtract(x, mean), factor), offset))


def _training(b: Builder, site: Site, *operands: SSAValue) -> Values:
    emitter = Emitter(b)
    x, scale, offset = _widened(emitter, site, operands)
    found = moments(x, [axis for axis in range(x.rank) if axis != site["feature_index"]])
    y = found.divided_by(found.padded_spread(float(site["epsilon"])))
    y = a.add(a.multiply(y, scale), offset)
    return _narrowed(emitter, site, y, found.centre, a.square(found.spread))


RULES: dict[str, Rule] = {
    "batch_norm_inference": _inference,
    "batch_norm_training": _training,
}
