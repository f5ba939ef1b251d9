"""Products of matrices."""

from dataclasses import replace

from lusc.arrays.dtypes import DType
from lusc.arrays.layout import reshape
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

    layer = Weighted(contract, op.options["asymmetric_quantize_inputs"], is_matrix=True)
    result = layer.apply(op, rows, weights, bias)
    return reshape(result, [*x.shape[:-1], units]) if op.options["keep_num_dims"] else result
