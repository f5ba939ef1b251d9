"""Arithmetic, logic and comparison. Where ours would fault, StableHLO has an answer."""

from functools import partial

from xdsl.dialects.builtin import AnyFloat, IntegerType
from xdsl.ir import SSAValue

from lus.base.types import element_of, is_tensor
from lus.builder import Builder
from lus.upstream.elements import width_of
from lusc.importers.stablehlo.rules.base import (
    Rule,
    Site,
    all_of,
    any_of,
    composite,
    is_complex,
    make_complex,
    parts_of,
    spread,
)
from lusc.transforms.matching import uniform

_ONE_FOR_ONE: dict[str, tuple[str | None, str | None, str | None]] = {
    # op: on integers, on floats, on complex numbers
    "and": ("arith.andi", None, None),
    "or": ("arith.ori", None, None),
    "xor": ("arith.xori", None, None),
    "shift_left": ("arith.shli", None, None),
    "shift_right_arithmetic": ("arith.shrsi", None, None),
    "shift_right_logical": ("arith.shrui", None, None),
    "popcnt": ("math.ctpop", None, None),
    "count_leading_zeros": ("math.ctlz", None, None),
    "cbrt": (None, "math.cbrt", None),
    "ceil": (None, "math.ceil", None),
    "floor": (None, "math.floor", None),
    "round_nearest_afz": (None, "math.round", None),
    "round_nearest_even": (None, "math.roundeven", None),
    "@mhlo.erf": (None, "math.erf", None),
    **{
        op: (None, f"math.{name}", f"complex.{name}")
        for op, name in {
            "atan2": "atan2",
            "cosine": "cos",
            "exponential": "exp",
            "exponential_minus_one": "expm1",
            "log": "log",
            "log_plus_one": "log1p",
            "rsqrt": "rsqrt",
            "sine": "sin",
            "sqrt": "sqrt",
            "tan": "tan",
            "@mhlo.tan": "tan",
            "tanh": "tanh",
        }.items()
    },
}


def _is_float(x: SSAValue) -> bool:
    return isinstance(element_of(x.type), AnyFloat)


def _is_integer(x: SSAValue) -> bool:
    return isinstance(element_of(x.type), IntegerType)


def _one_for_one(b: Builder, site: Site, *operands: SSAValue) -> SSAValue:
    for_integers, for_floats, for_complexes = _ONE_FOR_ONE[site.op.name]
    if _is_integer(operands[0]):
        name = for_integers
    else:
        name = for_floats if _is_float(operands[0]) else for_complexes
    assert name is not None, "the verifier or the survey refuses this type"
    return b.apply(name, *operands)


def _divide(b: Builder, site: Site, x: SSAValue, y: SSAValue) -> SSAValue:
    """Divides. An integer over zero is all ones, and the lowest over -1 is itself."""
    if not _is_integer(x):
        return b.div(x, y)
    name = "arith.divui" if site.is_unsigned() else "arith.divsi"
    divisor, is_zero = _safe_divisor(b, site, x, y)
    quotient = b.apply(name, x, divisor)
    return quotient if is_zero is None else b.select(is_zero, b.like(-1, x), quotient)


def _remainder(b: Builder, site: Site, x: SSAValue, y: SSAValue) -> SSAValue:
    """Takes the remainder, which for an integer over zero is the dividend."""
    if not _is_integer(x):
        return b.apply("arith.remf", x, y)
    name = "arith.remui" if site.is_unsigned() else "arith.remsi"
    divisor, is_zero = _safe_divisor(b, site, x, y)
    remainder = b.apply(name, x, divisor)
    return remainder if is_zero is None else b.select(is_zero, x, remainder)


def _safe_divisor(
    b: Builder, site: Site, x: SSAValue, y: SSAValue
) -> tuple[SSAValue, SSAValue | None]:
    """Gives `y` with 1 wherever dividing would fault, and where `y` is 0, if it may be."""
    if (constant := uniform(y)) is not None and int(constant) not in (0, -1):
        return y, None
    faults = is_zero = b.compare("eq", y, b.like(0, y))
    if not site.is_unsigned():
        lowest = b.like(-(2 ** (width_of(element_of(x.type)) - 1)), x)
        overflows = all_of(b, b.compare("eq", x, lowest), b.compare("eq", y, b.like(-1, y)))
        faults = any_of(b, is_zero, overflows)
    return b.select(faults, b.like(1, y), y), is_zero


def _power(b: Builder, site: Site, x: SSAValue, y: SSAValue) -> SSAValue:
    if not _is_integer(x):
        return b.apply("complex.pow" if is_complex(x) else "math.powf", x, y)
    zero = b.like(0, x)
    one = b.like(1, x)
    # Halving the exponent keeps an unsigned one from reading as negative.
    root = b.apply("math.ipowi", x, b.apply("arith.shrui", y, one))
    is_odd = b.compare("ne", b.apply("arith.andi", y, one), zero)
    power = b.mul(b.mul(root, root), b.select(is_odd, x, one))
    if site.is_unsigned():
        return power
    vanishes = all_of(b, b.compare("lt", y, zero), b.compare("ne", b.apply("math.absi", x), one))
    return b.select(vanishes, zero, power)


def _abs(b: Builder, site: Site, x: SSAValue) -> SSAValue:
    if is_complex(x):
        return b.apply("complex.abs", x, element=element_of(site.type))
    return b.apply("math.absf" if _is_float(x) else "math.absi", x)


def _sign(b: Builder, _: Site, x: SSAValue) -> SSAValue:
    if is_complex(x):
        return b.apply("complex.sign", x)
    if _is_integer(x):
        return b.maximum(b.minimum(x, b.like(1, x)), b.like(-1, x))
    unit = b.apply("math.copysign", b.like(1, x), x)
    return b.select(b.compare("one", x, b.like(0, x)), unit, x)


def _logistic(b: Builder, _: Site, x: SSAValue) -> SSAValue:
    if not is_complex(x):
        return composite(b, "sigmoid", [x], x.type)
    one = b.like(1, x)
    return b.div(one, b.add(one, b.apply("complex.exp", b.neg(x))))


def _extreme(which: str, b: Builder, site: Site, x: SSAValue, y: SSAValue) -> SSAValue:
    if is_complex(x):
        return b.select(_compare_complex(b, "gt" if which == "max" else "lt", x, y), x, y)
    return b.arithmetic(f"{which}_{'unsigned' if site.is_unsigned() else 'signed'}", x, y)


def _clamp(b: Builder, site: Site, low: SSAValue, x: SSAValue, high: SSAValue) -> SSAValue:
    raised = _extreme("max", b, site, x, spread(b, low, x))
    return _extreme("min", b, site, raised, spread(b, high, x))


def _compare(b: Builder, site: Site, x: SSAValue, y: SSAValue) -> SSAValue:
    relation = site["comparison_direction"].lower()
    if is_complex(x):
        return _compare_complex(b, relation, x, y)
    if _is_float(x) and site.get("compare_type") == "TOTALORDER":
        x = total_order(b, x)
        y = total_order(b, y)
    prefix = "u" if site.is_unsigned() and relation not in ("eq", "ne") else ""
    return b.compare(prefix + relation, x, y)


def _compare_complex(b: Builder, relation: str, x: SSAValue, y: SSAValue) -> SSAValue:
    """Compares complex numbers by their real parts, then by the imaginary ones."""
    real, imaginary = zip(parts_of(b, x), parts_of(b, y), strict=True)
    tie = b.compare("eq", *real)
    return b.select(tie, b.compare(relation, *imaginary), b.compare(relation, *real))


def total_order(b: Builder, x: SSAValue) -> SSAValue:
    """Maps floats to signed integers, ordered as -NaN < -inf < -0 < +0 < +inf < +NaN."""
    if not _is_float(x):
        return x
    width = width_of(element_of(x.type))
    bits = b.apply("arith.bitcast", x, element=IntegerType(width))
    flipped = b.apply("arith.xori", bits, b.like(2 ** (width - 1) - 1, bits))
    return b.select(b.compare("lt", bits, b.like(0, bits)), flipped, bits)


def _is_finite(b: Builder, _: Site, x: SSAValue) -> SSAValue:
    return b.compare("lt", b.apply("math.absf", x), b.like(float("inf"), x))


def _map(b: Builder, site: Site, *operands: SSAValue) -> SSAValue:
    (body,) = site.regions
    if is_tensor(site.type):
        return b.map(operands, element_of(site.type), body)
    return body(b, *operands)[0]


RULES: dict[str, Rule] = {
    **dict.fromkeys(_ONE_FOR_ONE, _one_for_one),
    "abs": _abs,
    "add": lambda b, _, x, y: b.add(x, y),
    "clamp": _clamp,
    "compare": _compare,
    "complex": lambda b, _, real, imaginary: make_complex(b, real, imaginary),
    "divide": _divide,
    "imag": lambda b, _, x: parts_of(b, x)[1],
    "is_finite": _is_finite,
    "logistic": _logistic,
    "map": _map,
    "maximum": partial(_extreme, "max"),
    "minimum": partial(_extreme, "min"),
    "multiply": lambda b, _, x, y: b.mul(x, y),
    "negate": lambda b, _, x: b.neg(x),
    "not": lambda b, _, x: b.not_(x),
    "power": _power,
    "real": lambda b, _, x: parts_of(b, x)[0],
    "remainder": _remainder,
    "select": lambda b, _, condition, x, y: b.select(condition, x, y),
    "sign": _sign,
    "subtract": lambda b, _, x, y: b.sub(x, y),
}
