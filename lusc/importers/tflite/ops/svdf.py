"""`SVDF`: a layer of low rank, with a filter in time for each of its features."""

from lusc.arrays import arithmetic as a
from lusc.arrays.dtypes import FLOAT
from lusc.arrays.layout import reshape, transpose
from lusc.arrays.quantization import INT32, integer_dot, requantize
from lusc.arrays.refusals import require
from lusc.arrays.tensor import Tensor
from lusc.importers.tflite.ops.buffers import after_past
from lusc.importers.tflite.recurrent import activation, dequantized, projected, require_state
from lusc.importers.tflite.registry import Edge, OpCall, rule

_TYPES = (
    "float32 float32 float32 float32 -> float32, float32 int8 int8 float32 -> float32, "
    "int8 int8 int8 int8 -> int8, int8 int8 int16 int16 -> int8"
)


@rule("SVDF")
def svdf(
    op: OpCall, x: Edge, feature_weights: Edge, time_weights: Edge, bias: Edge | None, state: Edge
) -> Tensor:
    op.require_types(_TYPES, x, feature_weights, time_weights, state)
    are_matrices = all(edge.value.rank == 2 for edge in (x, feature_weights, time_weights))
    require(are_matrices and time_weights.value.size, "its input and weights are not matrices")
    batch = x.shape[0]
    filters, memory = time_weights.shape
    rank = op.options["rank"]
    require(rank > 0 and filters % rank == 0, f"its rank, {rank}, does not divide {filters}")
    require(feature_weights.shape[0] == filters, "its weights differ in their number of filters")
    require_state(state, batch * filters * memory)
    units = filters // rank

    is_float = x.type == "float32"
    features = (
        projected(op, x, feature_weights) if is_float else _features(x, feature_weights, state)
    )
    # The file keeps a filter's past in one row. A window has a row for each time.
    start = state.zero_point if state.type == "int8" else 0
    new = reshape(features, [1, batch * filters])
    past = after_past(op, (state.record, "by time"), new, memory - 1, start)
    op.variables.write(state.record, reshape(transpose(past, [1, 0]), state.shape), start)

    taps = dequantized(time_weights) if is_float else time_weights.value
    sums = integer_dot(
        "tbur,tur->bu",
        reshape(past, [memory, batch, units, rank]),
        reshape(transpose(taps, [1, 0]), [memory, units, rank]),
        FLOAT if is_float else INT32,
        (state.zero_point, 0),
    )
    if bias is not None:
        fits = bias.shape == (units,) and bias.value.dtype == sums.dtype
        require(fits, f"its bias is not {units} numbers of {sums.dtype}")
        sums = a.add(sums, bias.value)
    if is_float:
        return activation(op)(sums)
    # On integers, tflite-micro ignores the fused activation.
    scale = state.scale * time_weights.scale / op.result.scale
    return requantize(sums, op.result.dtype, scale, "double", zero_point=op.result.zero_point)


def _features(x: Edge, weights: Edge, state: Edge) -> Tensor:
    sums = integer_dot("mk,nk->mn", x.value, weights.value, INT32, (x.zero_point, 0))
    scale = x.scale * weights.scale / state.scale
    features = requantize(sums, state.value.dtype, scale, "double")
    # tflite-micro adds the zero point after it clamps, so the sum can wrap.
    return a.add(features, state.zero_point) if state.zero_point else features
