"""Which scalar op does a job, given the element type."""

from xdsl.dialects.builtin import AnyFloat, ComplexType, IndexType, f32, i1, i64
from xdsl.ir import Attribute

from lus.upstream.elements import width_of

_BY_FAMILY: dict[str, tuple[str | None, str | None, str | None, str | None]] = {
    # job: on i1, on other integers, on floats, on complex numbers
    "add": ("arith.ori", "arith.addi", "arith.addf", "complex.add"),
    "sub": (None, "arith.subi", "arith.subf", "complex.sub"),
    "mul": ("arith.andi", "arith.muli", "arith.mulf", "complex.mul"),
    "div": (None, "arith.divsi", "arith.divf", "complex.div"),
    "div_unsigned": (None, "arith.divui", None, None),
    "max_signed": ("arith.maxsi", "arith.maxsi", "arith.maximumf", None),
    "min_signed": ("arith.minsi", "arith.minsi", "arith.minimumf", None),
    "max_unsigned": ("arith.maxui", "arith.maxui", None, None),
    "min_unsigned": ("arith.minui", "arith.minui", None, None),
    "negf": (None, None, "arith.negf", None),
    "abs": (None, None, "math.absf", None),
    **{
        job: (None, None, f"math.{job}", None)
        for job in ("exp", "log", "ceil", "floor", "round", "sqrt", "rsqrt", "tanh", "erf", "powf")
    },
}


def op_for(job: str, element: Attribute) -> str | None:
    """Names the op that linalg picks for one of its scalar functions, if the type has one."""
    boolean, integer, real, complex_ = _BY_FAMILY.get(job, (None,) * 4)
    if isinstance(element, ComplexType):
        return complex_
    if isinstance(element, AnyFloat):
        return real
    return boolean if element == i1 else integer


def casts(source: Attribute, target: Attribute, signed: bool) -> list[tuple[str, Attribute]]:
    """Lists the ops, each with its result's element, that convert between two real types."""
    if source == target:
        return []
    sign = "s" if signed else "u"
    from_float = isinstance(source, AnyFloat)
    to_float = isinstance(target, AnyFloat)
    if isinstance(source, IndexType) or isinstance(target, IndexType):
        if from_float or to_float:
            return casts(source, i64, signed) + casts(i64, target, signed)
        return [("arith.index_cast" if signed else "arith.index_castui", target)]
    if from_float != to_float:
        return [(f"arith.fpto{sign}i" if from_float else f"arith.{sign}itofp", target)]
    growth = width_of(target) - width_of(source)
    if not from_float:
        return [(f"arith.ext{sign}i" if growth > 0 else "arith.trunci", target)]
    if growth == 0:
        return [("arith.extf", f32), ("arith.truncf", target)]
    return [("arith.extf" if growth > 0 else "arith.truncf", target)]
