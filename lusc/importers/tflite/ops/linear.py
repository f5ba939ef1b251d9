"""Products of matrices."""

from dataclasses import replace
from string import ascii_uppercase

from lusc.arrays.arithmetic import common_shape
from lusc.arrays.dtypes import DType, Shape
from lusc.arrays.layout import move_axis, reshape
from lusc.arrays.quantization import ZeroPoints, integer_dot
from lusc.arrays.refusals import Unsupported, require
from lusc.arrays.tensor import Tensor
from lusc.importers.tflite.registry import Edge, OpCall, rule
from lusc.importers.tflite.weighted import Weighted


@rule("FULLY_CONNECTED")
def fully_connected(op: OpCall, x: Edge, weights: Edge, bias: Edge | None = None) -> Tensor:
    if op.options["weights_format"]:
        raise Unsupported("shuffled weights are not supported")
    require(weights.value.rank == 2, f"its weights have rank {weights.value.rank}, not 2")
    units, depth = weights.shape
    rows = replace(x, value=reshape(x.value, [x.value.size // depth, depth]))

    def contract(x_value: Tensor, dtype: DType, zero_points: ZeroPoints) -> Tensor:
        return integer_dot("mk,nk->mn", x_value, weights.value, dtype, zero_points)

    is_asymmetric = op.options["asymmetric_quantize_inputs"]
    layer = Weighted(contract, is_asymmetric, is_matrix=True)
    result = layer.apply(op, rows, weights, bias)
    return reshape(result, [*x.shape[:-1], units]) if op.options["keep_num_dims"] else result


@rule("BATCH_MATMUL")
def multiply_matrices(op: OpCall, x: Edge, y: Edge) -> Tensor:
    require(min(x.value.rank, y.value.rank) >= 2, "an input is no matrix")
    lhs = move_axis(x.value, -1, -2) if op.options["adj_x"] else x.value
    batch = common_shape(x.shape[:-2], y.shape[:-2])
    letters = ascii_uppercase[: len(batch)]
    rhs, rhs_batch = _without_broadcast(y.value, letters, batch)
    rhs_axes = rhs_batch + ("nk" if op.options["adj_y"] else "kn")

    def product(lhs: Tensor, dtype: DType, zero_points: ZeroPoints) -> Tensor:
        lhs, lhs_batch = _without_broadcast(lhs, letters, batch)
        return integer_dot(f"{lhs_batch}mk,{rhs_axes}->{letters}mn", lhs, rhs, dtype, zero_points)

    is_asymmetric = op.options["asymmetric_quantize_inputs"]
    layer = Weighted(product, is_asymmetric, is_matrix=True)
    return layer.apply(op, replace(x, value=lhs), y, None)


def _without_broadcast(x: Tensor, letters: str, batch: Shape) -> tuple[Tensor, str]:
    """Drops the batch axes that are broadcast, and names the others."""
    sizes = [*[1] * (len(batch) + 2 - x.rank), *x.shape[:-2]]
    kept = [axis for axis, size in enumerate(sizes) if size == batch[axis]]
    shape = [*(batch[axis] for axis in kept), *x.shape[-2:]]
    return reshape(x, shape), "".join(letters[axis] for axis in kept)
