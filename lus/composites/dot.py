"""`dot`: the one contraction, in einsum notation, with arithmetic that can be pinned down."""

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import bf16, f16, f32, f64, i32, i64
from xdsl.ir import Attribute, SSAValue

from lus.base.types import FLOATS, element_of, is_tensor, tensor, with_element
from lus.builder import Builder
from lus.composites._base import Composite, working_element
from lus.composites._einsum import Einsum, read_einsum
from lus.composites._products import add_products, product_element
from lus.composites._use import Use
from lus.composites._zero_points import centred, read_zero_points
from lus.diagnostics import Code


class Algorithm(NamedTuple):
    """How a `dot` rounds its operands and its sums."""

    operand: Attribute | None
    """What the operands are rounded to. `None` is tf32, which is no type of ours."""
    accumulator: Attribute
    parts: int = 1
    """Into how many each operand is split."""


ALGORITHMS = {
    "f32_f32_f32": Algorithm(f32, f32),
    "f64_f64_f64": Algorithm(f64, f64),
    "f16_f16_f32": Algorithm(f16, f32),
    "bf16_bf16_f32": Algorithm(bf16, f32),
    "bf16_bf16_f32_x3": Algorithm(bf16, f32, parts=2),
    "bf16_bf16_f32_x6": Algorithm(bf16, f32, parts=3),
    "tf32_tf32_f32": Algorithm(None, f32),
    "tf32_tf32_f32_x3": Algorithm(None, f32, parts=2),
}

_TF32_DROPS = {f32: (i32, 13), f64: (i64, 42)}
"""A float's bits as an integer, and how many must go to leave 10 of fraction."""


class Dot(Composite):
    name = "dot"
    operand_names = ("lhs", "rhs")
    attribute_names = ("spec", "algorithm", "zero_points")

    def infer(self, use: Use) -> Attribute:
        shape = read_einsum(use).result_shape
        read_zero_points(use)
        algorithm = _algorithm(use)
        element = product_element(use) if algorithm is None else _float_result(use, algorithm)
        wants_tensor = use.declared is not None and is_tensor(use.declared)
        return tensor(shape, element) if shape or wants_tensor else element

    def build(self, b: Builder, use: Use, operands: Sequence[SSAValue]) -> SSAValue:
        einsum = read_einsum(use)
        algorithm = _algorithm(use)
        type = self.infer(use)
        if algorithm is None:
            zero = b.zero(tensor(einsum.result_shape, working_element(type)))
            pairs = zip(operands, read_zero_points(use), strict=True)
            factors = [centred(b, x, zero_point, type) for x, zero_point in pairs]
            total = add_products(b, factors, zero, einsum.maps, einsum.iterators)
        else:
            total = _follow(b, algorithm, einsum, operands)
        return b.cast(total if is_tensor(type) else b.extract(total), type)


def _algorithm(use: Use) -> Algorithm | None:
    if "algorithm" not in use.attributes:
        return None
    return ALGORITHMS[use.choice("algorithm", ALGORITHMS, Code.UNSUPPORTED)]


def _float_result(use: Use, algorithm: Algorithm) -> Attribute:
    result = algorithm.accumulator if use.declared is None else use.declared
    for type in (*use.operands, result):
        if element_of(type) not in FLOATS:
            raise use.error(f"with an algorithm works on floats, not on {type}")
    return element_of(result)


def _follow(
    b: Builder, algorithm: Algorithm, einsum: Einsum, operands: Sequence[SSAValue]
) -> SSAValue:
    """Builds a contraction in the arithmetic that `algorithm` lays down."""
    lhs, rhs = (_split(b, operand, algorithm) for operand in operands)
    zero = b.zero(tensor(einsum.result_shape, algorithm.accumulator))
    leading = add_products(b, [lhs[0], rhs[0]], zero, einsum.maps, einsum.iterators)
    if algorithm.parts == 1:
        return leading
    # The product of parts i and j is of order i + j. The smallest are summed first.
    rest = zero
    for order in range(algorithm.parts - 1, 0, -1):
        for i in range(order + 1):
            rest = add_products(b, [lhs[i], rhs[order - i]], rest, einsum.maps, einsum.iterators)
    # An infinity's remainder is NaN, which must not hide the infinity.
    is_finite = b.compare("lt", b.apply("math.absf", leading), b.like(float("inf"), leading))
    return b.select(is_finite, b.add(leading, rest), leading)


def _split(b: Builder, x: SSAValue, algorithm: Algorithm) -> list[SSAValue]:
    """Splits `x` into its rounding and each remainder's, all held in the accumulator's type."""
    x = b.cast(x, working_element(x.type))
    parts = [_rounded(b, x, algorithm)]
    while len(parts) < algorithm.parts:
        x = b.sub(x, b.cast(parts[-1], x.type))
        parts.append(_rounded(b, x, algorithm))
    return parts


def _rounded(b: Builder, x: SSAValue, algorithm: Algorithm) -> SSAValue:
    narrow = _to_tf32(b, x) if algorithm.operand is None else b.cast(x, algorithm.operand)
    return b.cast(narrow, algorithm.accumulator)


def _to_tf32(b: Builder, x: SSAValue) -> SSAValue:
    """Rounds to tf32's precision, with ties to even.

    It adds just under half of the last place kept, and one more if that place is odd.
    """
    integer, dropped = _TF32_DROPS[f64 if element_of(x.type) == f64 else f32]
    bits = b.apply("arith.bitcast", x, element=integer)

    def number(value: int) -> SSAValue:
        return b.constant(value, with_element(x.type, integer))

    odd = b.apply("arith.andi", b.apply("arith.shrui", bits, number(dropped)), number(1))
    nudged = b.add(bits, b.add(number(2 ** (dropped - 1) - 1), odd))
    kept = b.apply("arith.andi", nudged, number(-(2**dropped)))
    rounded = b.apply("arith.bitcast", kept, element=element_of(x.type))
    return b.select(b.compare("uno", x, x), x, rounded)


COMPOSITE = Dot()
