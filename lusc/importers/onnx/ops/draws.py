"""Random numbers. They are shaped in `float64`, so that both back ends round them alike."""

from collections.abc import Sequence
from math import isfinite, tau

import numpy as np
from onnx import TensorProto

from lusc.arrays import arithmetic as a
from lusc.arrays.algebra import reduce, total
from lusc.arrays.dtypes import BOOL, FLOAT, INT64, DType
from lusc.arrays.layout import reshape, row, transpose
from lusc.arrays.loops import running_totals
from lusc.arrays.refusals import Unsupported, require
from lusc.arrays.tensor import Tensor, constant, full
from lusc.importers.onnx.protos import dtype_for
from lusc.importers.onnx.registry import Node, rule

_DOUBLE = np.dtype(np.float64)


@rule("RandomUniform", "RandomUniformLike")
def uniform(
    like: Tensor | None = None,
    *,
    node: Node,
    shape: Sequence[int] = (),
    dtype: int | None = None,
    low: float = 0,
    high: float = 1,
    seed: float = 0,
) -> Tensor:
    """Never gives `high`, to which a draw just below it would round."""
    require(low <= high and isfinite(high - low), f"there is no range from {low} to {high}")
    wanted = _float_type(dtype, like)
    unit = node.generator.uniform(like.shape if like else shape, seed)
    # The minimum changes nothing, but keeps a back end from fusing the product and the sum.
    drawn = _narrowed(a.add(a.minimum(a.multiply(unit, high - low), high - low), low), wanted)
    below_high = np.nextafter(np.array(high, wanted), np.array(low, wanted))
    return a.minimum(drawn, constant(below_high, wanted))


@rule("RandomNormal", "RandomNormalLike")
def normal(
    like: Tensor | None = None,
    *,
    node: Node,
    shape: Sequence[int] = (),
    dtype: int | None = None,
    mean: float = 0,
    scale: float = 1,
    seed: float = 0,
) -> Tensor:
    """Draws by the transform of Box and Muller."""
    shape = like.shape if like else shape
    chance = a.subtract(1, node.generator.uniform(shape, seed))
    angle = a.multiply(node.generator.uniform(shape, seed), tau)
    standard = a.multiply(a.sqrt(a.multiply(a.log(chance), -2)), a.real("cos")(angle))
    # Rounding hides the last bits, in which libraries differ, and makes the next product exact.
    standard = a.astype(a.astype(standard, FLOAT), _DOUBLE)
    return _narrowed(a.add(a.multiply(standard, scale), mean), _float_type(dtype, like))


@rule("Bernoulli")
def bernoulli(chance: Tensor, *, node: Node, dtype: int | None = None, seed: float = 0) -> Tensor:
    unit = node.generator.uniform(chance.shape, seed)
    hits = a.compare("lt", unit, a.astype(chance, _DOUBLE))
    return a.astype(hits, chance.dtype if dtype is None else dtype_for(dtype))


@rule("Multinomial")
def multinomial(
    logits: Tensor,
    *,
    node: Node,
    dtype: int = TensorProto.INT32,
    sample_size: int = 1,
    seed: float = 0,
) -> Tensor:
    """Counts the classes whose running total of weights a uniform draw has passed."""
    require(logits.rank == 2 and logits.shape[1], "its input is no batch of rows of classes")
    require(dtype_for(dtype).name in ("int32", "int64"), "it gives int32 or int64")
    batch, classes = logits.shape
    logits = a.astype(transpose(logits, [1, 0]), _DOUBLE)
    weights = a.exp(a.subtract(logits, reduce("max", logits, [0])))
    totals = running_totals(a.add, full([batch], 0, _DOUBLE), weights, False, False)
    totals = reshape(totals, [classes, batch, 1])
    drawn = a.multiply(node.generator.uniform([batch, sample_size], seed), row(totals, classes - 1))
    passed = total(a.astype(a.compare("le", totals, drawn), INT64), [0])
    return a.astype(reshape(passed, [batch, sample_size]), dtype_for(dtype))


@rule("Dropout", widens=True)
def dropout(
    x: Tensor,
    rate: Tensor | None = None,
    training: Tensor | None = None,
    *,
    node: Node,
    ratio: float = 0.5,
    seed: int = 0,
) -> tuple[Tensor, Tensor]:
    if node.opset < 12 and node.wants(1):
        message = "its mask is not defined before opset 12, and runtimes disagree on it"
        raise Unsupported(message, "export the model at opset 12 or later")
    rate = a.astype(reshape(rate or constant(ratio), ()), _DOUBLE)
    if training is None or _is_zero(training) or _is_zero(rate):
        return x, full(x.shape, True, BOOL)
    require(rate.array is None or 0 <= rate.array < 1, "its ratio is not from 0 to below 1")
    rate = a.where(reshape(training, ()), rate, 0)
    kept = a.compare("ge", node.generator.uniform(x.shape, seed), rate)
    gain = a.astype(a.divide(1, a.subtract(1, rate)), x.dtype)
    return a.multiply(a.multiply(x, a.astype(kept, x.dtype)), gain), kept


def _is_zero(x: Tensor) -> bool:
    return x.array is not None and not x.array.any()


def _float_type(stated: int | None, like: Tensor | None) -> DType:
    default = like.dtype if like else FLOAT
    dtype = default if stated is None else dtype_for(stated)
    require(constant(0, dtype).kind == "f", f"it draws floats, not {dtype.name}")
    return dtype


def _narrowed(x: Tensor, dtype: DType) -> Tensor:
    return x if dtype == _DOUBLE else a.astype(a.astype(x, FLOAT), dtype)
