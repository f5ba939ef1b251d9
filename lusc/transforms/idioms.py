"""Finds a sigmoid or a softmax that is spelled out, and puts the composite in its place.

Only the spelling of the composite's own decomposition counts. `exp(x) / (1 + exp(x))`, or a softmax
that subtracts no maximum, gives NaN where the composite does not. The earlier steps are left dead.
"""

from dataclasses import dataclass
from math import inf

from xdsl.dialects import arith
from xdsl.dialects.builtin import ModuleOp, f32, f64
from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.ir.affine import AffineDimExpr
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from lus.base.types import FLOATS, element_of, is_data, shape_of
from lus.composites import to_attributes
from lus.ops import CompositeOp
from lus.upstream.structured import structured
from lusc.transforms.matching import (
    LONGEST_CHAIN,
    long_axes,
    long_sizes,
    made_by,
    rearrangement_of,
    uniform,
    unreshaped,
)
from lusc.transforms.rewriting import Replacement, RewritePass

_MAXIMA = ("arith.maximumf", "arith.maxnumf")
"""They differ on a NaN, which reaches the whole softmax through the sum either way."""


@dataclass(frozen=True)
class FindSigmoids(RewritePass):
    """Turns 1 / (1 + exp(-x)) into sigmoid. With `halves`, in 16 bits too, where it rounds less."""

    name = "lus-find-sigmoids"
    trigger = "math.exp"

    halves: bool = False

    def pattern(self, module: ModuleOp) -> RewritePattern:
        return _Sigmoid(self.halves)


@dataclass
class _Sigmoid(RewritePattern):
    halves: bool

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: arith.DivfOp, rewriter: PatternRewriter) -> None:
        one, divisor = op.operands
        if not _has_fitting_type(op, self.halves) or uniform(one) != 1:
            return
        power = _other_operand(divisor, 1, "arith.addf")
        if power is None or (exp := made_by(power, "math.exp")) is None:
            return
        x = _negated(exp.operands[0])
        # If anything else reads these, the exponential would be computed twice.
        if x is not None and divisor.has_one_use() and power.has_one_use():
            _replace(op, CompositeOp("sigmoid", [x], [x.type]), rewriter)


@dataclass(frozen=True)
class FindSoftmaxes(RewritePass):
    """Turns e / sum(e), with e = exp(x - max(x)), into softmax. `halves` is as for sigmoids."""

    name = "lus-find-softmaxes"
    trigger = "math.exp"

    halves: bool = False

    def pattern(self, module: ModuleOp) -> RewritePattern:
        return _Softmax(self.halves)


@dataclass
class _Softmax(RewritePattern):
    halves: bool

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: arith.DivfOp, rewriter: PatternRewriter) -> None:
        powers, total = op.operands
        exp = made_by(powers, "math.exp")
        shift = exp and made_by(exp.operands[0], "arith.subf")
        if not shift or not _has_fitting_type(op, self.halves):
            return
        if powers.uses.get_length() != 2:  # The sum and the quotient.
            return
        x, peak = shift.operands
        axis = _reduced_axis(total, powers, 0, "arith.addf")
        if axis is not None and axis == _reduced_axis(peak, x, -inf, *_MAXIMA):
            _replace(op, CompositeOp("softmax", [x], [x.type], to_attributes(axis=axis)), rewriter)


def _has_fitting_type(op: Operation, halves: bool) -> bool:
    type = op.results[0].type
    return is_data(type) and element_of(type) in (FLOATS if halves else (f32, f64))


def _replace(op: Operation, composite: CompositeOp, rewriter: PatternRewriter) -> None:
    composite.location = op.location
    replacement = Replacement(op)
    replacement.builder.place(composite)
    replacement.commit(rewriter, composite.results)


def _other_operand(value: SSAValue, number: float, *names: str) -> SSAValue | None:
    """Returns x if one of the named ops makes the value from x and the number, in either order."""
    if op := made_by(value, *names):
        for constant, other in (op.operands, reversed(op.operands)):
            if uniform(constant) == number:
                return other
    return None


def _negated(value: SSAValue) -> SSAValue | None:
    """Returns x if the value is -x, 0 - x or -1 * x."""
    if negation := made_by(value, "arith.negf"):
        return negation.operands[0]
    if (difference := made_by(value, "arith.subf")) and uniform(difference.operands[0]) == 0:
        return difference.operands[1]
    return _other_operand(value, -1, "arith.mulf")


def _reduced_axis(value: SSAValue, x: SSAValue, start: float, *combiners: str) -> int | None:
    """Returns the axis along which `x` is reduced, and then broadcast back, to make the value."""
    places: list[int | None] = [*long_axes(value)]  # Where each long axis ends up.
    for _ in range(LONGEST_CHAIN):
        if (axis := _axis_of_reduction(value, x, start, combiners)) is not None:
            return axis if places == [other for other in long_axes(x) if other != axis] else None
        source = unreshaped(value)
        if source is not value and long_sizes(source) == long_sizes(value):
            value = source
        elif moved := rearrangement_of(value):
            place_of: dict[int | None, int | None] = dict(
                zip(long_axes(value), places, strict=True)
            )
            value = moved.source
            places = [place_of.get(moved.axes[axis]) for axis in long_axes(value)]
        elif (other := _other_operand(value, start, *combiners)) is not None:
            value = other  # JAX takes the start in once more.
        else:
            break
    return None


def _axis_of_reduction(
    value: SSAValue, x: SSAValue, start: float, combiners: tuple[str, ...]
) -> int | None:
    """Returns the one axis along which `x` is reduced to make the value, by a plain combiner."""
    nest = structured(value.op) if isinstance(value, OpResult) else None
    if nest is None or nest.inputs != (x,) or len(nest.outputs) != 1:
        return None
    if nest.iterators.count("reduction") != 1 or uniform(nest.outputs[0]) != start:
        return None
    axis = nest.iterators.index("reduction")
    loops = tuple(map(AffineDimExpr, range(len(shape_of(x.type)))))
    maps = [indexing.results for indexing in nest.maps]
    if len(loops) != len(nest.sizes) or maps != [loops, loops[:axis] + loops[axis + 1 :]]:
        return None
    *steps, end = nest.body.ops
    step = made_by(end.operands[0], *combiners)
    is_plain = step and steps == [step] and set(step.operands) == set(nest.body.args)
    return axis if is_plain else None
