"""Rectifiers and their kin."""

from math import inf, pi, sqrt

import numpy as np

from lus.composites.requantize import reduced_multiplier
from lusc.arrays import arithmetic as a
from lusc.arrays.quantization import INT16, INT32, fixed_point, requantize
from lusc.arrays.refusals import require
from lusc.arrays.tensor import Tensor, constant
from lusc.importers.tflite import fixed_point as fixed
from lusc.importers.tflite.quantized import (
    centred,
    clamped,
    f32,
    into_result,
    nearest,
    quantized_bounds,
    tabulated,
)
from lusc.importers.tflite.registry import Edge, OpCall, rule

_BOUNDS = {"RELU": (0, inf), "RELU_N1_TO_1": (-1, 1), "RELU_0_TO_1": (0, 1)}


@rule(*_BOUNDS)
def rectify(op: OpCall, x: Edge) -> Tensor:
    op.require_one_type("float32 int8 int16", x)
    bounds = _BOUNDS[op.record.name]
    if x.type == "float32":
        return clamped(x.value, bounds)
    return requantize(
        x.value,
        op.result.dtype,
        x.scale / op.result.scale,
        "double",
        input_zero_point=x.zero_point,
        zero_point=op.result.zero_point,
        range=quantized_bounds(bounds, op.result),
    )


@rule("RELU6")
def rectify_to_six(op: OpCall, x: Edge) -> Tensor:
    """Unlike the other rectifiers, this one takes no notice of its result's scale."""
    op.require_one_type("float32 int8 int16", x)
    return clamped(x.value, (0, 6) if x.type == "float32" else quantized_bounds((0, 6), x.record))


@rule("LEAKY_RELU")
def leak(op: OpCall, x: Edge) -> Tensor:
    op.require_one_type("float32 int8 int16", x)
    alpha = op.options["alpha"]
    if x.type == "float32":
        return a.where(a.compare("gt", x.value, 0), x.value, a.multiply(x.value, alpha))

    def leaked(x: Edge) -> Tensor:
        steps = centred(x)
        upper = fixed.rescale(steps, x.scale / op.result.scale)
        lower = fixed.rescale(steps, x.scale * alpha / op.result.scale)
        return into_result(op, a.where(a.compare("ge", steps, 0), upper, lower))

    return tabulated(x, leaked)


@rule("PRELU")
def leak_by(op: OpCall, x: Edge, alpha: Edge) -> Tensor:
    op.require_types("float32 float32 -> float32, int8 int8 -> int8, int16 int8 -> int16", x, alpha)
    if x.type == "float32":
        return a.where(a.compare("ge", x.value, 0), x.value, a.multiply(x.value, alpha.value))
    steps = centred(x)
    leaked = a.multiply(steps, centred(alpha))
    upper = fixed.rescale(steps, x.scale / op.result.scale)
    lower = fixed.rescale(leaked, x.scale * alpha.scale / op.result.scale)
    return into_result(op, a.where(a.compare("ge", steps, 0), upper, lower))


@rule("ELU")
def elu(op: OpCall, x: Edge) -> Tensor:
    op.require_one_type("float32 int8", x)
    if x.type == "float32":
        return a.where(a.compare("lt", x.value, 0), a.real("expm1")(x.value), x.value)

    def computed_in_floats(x: Edge) -> Tensor:
        real = (centred(x).known("table") * x.scale).astype(np.float32)
        power = np.exp(real.astype(np.float64)).astype(np.float32)
        steps = nearest(np.where(real < 0, power - 1, real) * np.float32(1 / op.result.scale))
        return into_result(op, constant(np.clip(steps, -256, 256), INT32))

    return tabulated(x, computed_in_floats)


@rule("GELU")
def gelu(op: OpCall, x: Edge) -> Tensor:
    op.require_one_type("float32", x)
    if op.options["approximate"]:
        cubic = a.add(x.value, a.multiply(a.multiply(a.square(x.value), x.value), 0.044715))
        gate = a.tanh(a.multiply(cubic, sqrt(2 / pi)))
    else:
        gate = a.real("erf")(a.multiply(x.value, sqrt(0.5)))
    return a.multiply(a.multiply(x.value, 0.5), a.add(gate, 1))


@rule("HARD_SWISH")
def hard_swish(op: OpCall, x: Edge) -> Tensor:
    op.require_one_type("float32 int8", x)
    if x.type == "float32":
        return a.divide(a.multiply(x.value, a.clamp(a.add(x.value, 3), 0, 6)), 6)
    return tabulated(x, lambda x: _hard_swish_in_16_bits(op, x))


def _hard_swish_in_16_bits(op: OpCall, x: Edge) -> Tensor:
    """Multiplies `x`, on the result's scale, by a gate that rises from 0 at -3 to 1 at 3."""
    fine = a.multiply(centred(x), 128)
    fine_scale = x.scale / 128
    multiplier, shift = _short_fixed_point(f32(fine_scale / (3 / 32768)))
    ramp = _short_product(_short_doubled(fine, max(shift - 1, 0)), multiplier)
    ramp = _short_doubled(ramp, 1) if shift > 0 else fixed.halved(ramp, -shift)
    gate = fixed.shift_right(a.add(ramp, 2**15), 1)

    multiplier, shift = _short_fixed_point(f32(fine_scale / op.result.scale))
    require(shift <= 0, "its result's scale is too small for its input's")
    gated = a.divide(a.multiply(gate, _short_product(fine, multiplier)), 2**15)
    return into_result(op, fixed.halved(gated, -shift))


def _short_fixed_point(scale: float) -> tuple[int, int]:
    multiplier, shift = fixed_point(scale)
    return reduced_multiplier(multiplier), shift


def _short_product(x: Tensor, multiplier: int) -> Tensor:
    return fixed.shift_right(a.add(a.multiply(x, multiplier), 2**14), 15)


def _short_doubled(x: Tensor, times: int) -> Tensor:
    return a.clamp(fixed.doubled(x, times), *a.extremes(INT16))
