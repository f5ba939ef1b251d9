"""The math dialect, on scalars and tensors."""

from dataclasses import replace

from xdsl.ir import Operation

from lus.upstream.checks import FLOATS, INTEGERS, alike, expect_elements, expect_type, scalar_of
from lus.upstream.dialects.elementwise import FASTMATH, power, rows, truth, uniform
from lus.upstream.templates import OPERAND


def _check_power(op: Operation) -> None:
    base, exponent = op.operand_types
    expect_elements(op, base, FLOATS)
    expect_elements(op, exponent, INTEGERS, "raises to")
    expect_type(op, "exponent", exponent, alike(base, scalar_of(exponent)))
    expect_type(op, "result", op.results[0].type, base)


_UNARY = uniform(1, FLOATS, FASTMATH)
_CLAMP_OPERANDS = [" ", OPERAND, " to ", "[", OPERAND, ", ", OPERAND, "]"]
# MLIR has no keyword for the flags of these: they go in the attribute dictionary.
_CLASSIFICATION = replace(uniform(1, FLOATS, gives=truth), optional=_UNARY.optional)

OPS = rows(
    "math",
    ("absf ceil floor round roundeven trunc sqrt rsqrt cbrt erf erfc", _UNARY),
    ("exp exp2 expm1 log log2 log10 log1p", _UNARY),
    ("sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh", _UNARY),
    ("sincos", uniform(1, FLOATS, FASTMATH, results=2)),
    ("atan2 copysign powf", uniform(2, FLOATS, FASTMATH)),
    ("fma", uniform(3, FLOATS, FASTMATH)),
    ("clampf", uniform(3, FLOATS, FASTMATH, head=_CLAMP_OPERANDS)),
    ("fpowi", power(_check_power)),
    ("isnan isinf isfinite isnormal", _CLASSIFICATION),
    ("absi ctlz cttz ctpop", uniform(1, INTEGERS)),
    ("ipowi", uniform(2, INTEGERS)),
)
