"""Each primitive as a C expression that is defined for all operands that can reach it."""

from collections.abc import Sequence

from lusc.codegen import c
from lusc.codegen.ir.ops import Compute
from lusc.codegen.ir.primitives import (
    COMPLEX_FUNCTIONS,
    EXTREMES,
    IGNORING_NAN,
    MAXIMA,
    MULTIPLY_ADDS,
    RESCALINGS,
    Prim,
)
from lusc.codegen.ir.values import BOOL, F32, F64, DType, Value, is_half, is_integer, short_name
from lusc.codegen.writing.unit import Unit

OPERATORS = {
    Prim.ADD: "+",
    Prim.SUB: "-",
    Prim.MUL: "*",
    Prim.DIV: "/",
    Prim.REM: "%",
    Prim.UDIV: "/",
    Prim.UREM: "%",
}
OPERATORS |= {
    Prim.AND: "&",
    Prim.OR: "|",
    Prim.XOR: "^",
    Prim.SHL: "<<",
    Prim.SHR: ">>",
    Prim.USHR: ">>",
}
OPERATORS |= {
    Prim.EQ: "==",
    Prim.NE: "!=",
    Prim.LT: "<",
    Prim.LE: "<=",
    Prim.ULT: "<",
    Prim.ULE: "<=",
}
OPERATORS[Prim.ROUNDED_MUL] = "*"
UNSIGNED = frozenset((Prim.UDIV, Prim.UREM, Prim.USHR, Prim.ULT, Prim.ULE, Prim.UMAX, Prim.UMIN))
WRAPPING = frozenset((Prim.ADD, Prim.SUB, Prim.MUL, Prim.SHL))
POLYNOMIALS = {
    **dict.fromkeys((Prim.EXP, Prim.EXPM1, Prim.TANH, Prim.SIGMOID), "exp.h"),
    **dict.fromkeys((Prim.LOG, Prim.LOG2, Prim.LOG1P), "log.h"),
    **dict.fromkeys((Prim.SIN, Prim.COS, Prim.ATAN, Prim.ATAN2), "trig.h"),
    Prim.ERF: "erf.h",
}
"""The `f32` functions that have a vector form, and a scalar form with the same bits."""

_LOGICAL = {Prim.AND: "&&", Prim.OR: "||", Prim.XOR: "!="}


def constant(value: Value) -> c.Expr:
    assert value.data is not None
    return c.literal(value.data[0], value.dtype)


def signed_operands(kind: Prim, operands: Sequence[c.Expr]) -> Sequence[c.Expr]:
    """The operands for which a plain multiply-add does what `kind` does."""
    a, b, addend = operands
    return -a if kind is Prim.FNMA else a, b, -addend if kind is Prim.FMS else addend


def expression(unit: Unit, op: Compute, operands: Sequence[c.Expr]) -> c.Expr:
    kind = op.kind
    source = op.operands[-1].dtype
    result = op.result.dtype
    if kind is Prim.GUARD:
        return operands[1]
    if kind is Prim.SELECT:
        return c.Select(*operands)
    if kind in (Prim.CONVERT, Prim.UCONVERT):
        return _convert(unit, operands[0], source, result, kind is Prim.UCONVERT)
    if kind is Prim.BITCAST:
        return _bitcast(operands[0], source, result)
    if kind in RESCALINGS:
        return rescaled(unit, kind, operands)
    if kind in EXTREMES and source != BOOL:
        return c.Call(_extreme(unit, kind, source), operands)
    if source == BOOL:
        return c.Unary("!", *operands) if kind is Prim.NOT else c.Binary(_LOGICAL[kind], *operands)
    return _integer(unit, op, operands) if is_integer(source) else _float(unit, op, operands)


def rescaled(unit: Unit, kind: Prim, operands: Sequence[c.Expr]) -> c.Expr:
    """Spells one of `RESCALINGS`."""
    uses_dsp = unit.target.has_dsp and kind in (Prim.RESCALE_TWICE, Prim.RESCALE_FLOAT)
    unit.include("dsp.h" if uses_dsp else "rescale.h")
    return c.Call(f"lus_{'dsp_' * uses_dsp}{kind.spelling}", operands)


def _unsigned(x: c.Expr, dtype: DType) -> c.Expr:
    return c.Cast(f"u{c.storage_type(dtype)}", x)


def _integer(unit: Unit, op: Compute, operands: Sequence[c.Expr]) -> c.Expr:
    kind = op.kind
    dtype = op.operands[0].dtype
    wide = "uint64_t" if dtype.itemsize == 8 else "uint32_t"
    if kind is Prim.IPOW:
        return c.Cast(c.storage_type(dtype), c.Call(_power(unit), operands))
    if kind is Prim.LEADING_ZEROS:
        unit.include("bits.h")
        return c.Call("lus_leading_zeros", operands)
    if kind in UNSIGNED:
        operands = [_unsigned(x, dtype) for x in operands]
    elif kind in WRAPPING and op.result.bounds is None:
        operands = [c.Cast(wide, x) for x in operands]
    elif kind is Prim.SHR:
        operands = c.Cast(c.storage_type(dtype), operands[0]), operands[1]
    else:
        return c.Binary(OPERATORS[kind], *operands)
    computed = c.Binary(OPERATORS[kind], *operands)
    return computed if op.result.dtype == BOOL else c.Cast(c.storage_type(dtype), computed)


def _float(unit: Unit, op: Compute, operands: Sequence[c.Expr]) -> c.Expr:
    kind = op.kind
    dtype = op.operands[-1].dtype
    if op.is_unflushed:
        unit.include("unflushed.h")
        return c.Call(f"lus_{short_name(dtype)}_unflushed_{kind.spelling}", operands)
    if kind in OPERATORS:
        return c.Binary(OPERATORS[kind], *operands)
    if kind is Prim.NEG:
        return -operands[0]
    if kind in MULTIPLY_ADDS:
        return c.Call(f"lus_{short_name(dtype)}_fma", signed_operands(kind, operands))
    if kind in COMPLEX_FUNCTIONS:
        return c.Call(_complex(unit, kind, op.operands[0].number), operands[1:])
    if kind in POLYNOMIALS and dtype == F32 and unit.target.has_helium:
        # A lane of the vector form would flush subnormals.
        prefix = unit.include_for_lanes(POLYNOMIALS[kind], 1)
        return c.Call(f"{prefix}f32_{kind.spelling}", operands)
    if kind in POLYNOMIALS and dtype == F32:
        unit.include(POLYNOMIALS[kind])
        return c.Call(f"lus_f32_{kind.spelling}", operands)
    return c.Call(kind.spelling.removeprefix("exact_") + "f" * (dtype == F32), operands)


def _convert(unit: Unit, x: c.Expr, source: DType, result: DType, unsigned: bool) -> c.Expr:
    if is_half(source) or is_half(result):
        unit.include("half.h")
        return c.call(f"lus_{short_name(source)}_to_{short_name(result)}", x)
    if unsigned:
        x = _unsigned(x, source if is_integer(source) else result)
    return c.Cast(c.storage_type(result), x)


def _bitcast(x: c.Expr, source: DType, result: DType) -> c.Expr:
    if result in (F32, F64):
        return c.call(f"lus_{short_name(result)}_from_bits", _unsigned(x, source))
    bits = c.call(f"lus_{short_name(source)}_bits", x) if source in (F32, F64) else x
    return c.Cast(c.storage_type(result), bits)


def _extreme(unit: Unit, kind: Prim, dtype: DType) -> str:
    a = c.Name("a")
    b = c.Name("b")
    type = c.storage_type(dtype)
    x, y = (_unsigned(a, dtype), _unsigned(b, dtype)) if kind in UNSIGNED else (a, b)
    result = c.Select(c.Binary(">" if kind in MAXIMA else "<", x, y), a, b)
    if not is_integer(dtype):
        # The usual case has no branch to mispredict. Of two zeros, -0 is the lesser.
        negative = c.call("signbit", b if kind in MAXIMA else a)
        nan = b if kind in IGNORING_NAN else a
        a_wins = c.Select(
            c.Binary("==", a, b), c.Binary("!=", negative, 0), c.Binary("!=", nan, nan)
        )
        result = c.Select(c.call("islessgreater", a, b), result, c.Select(a_wins, a, b))
    parameters = [c.Declare(type, "a"), c.Declare(type, "b")]
    return unit.function(kind.spelling, parameters, [c.Return(result)], type, is_small=True)


def _power(unit: Unit) -> str:
    base = c.Name("base")
    exponent = c.Name("exponent")
    power = c.Name("power")
    turn = [
        c.If(c.Binary("&", exponent, 1), [c.Assign(power, base, "*=")]),
        c.Assign(base, base, "*="),
        c.Assign(exponent, 1, ">>="),
    ]
    body = [c.Declare("uint64_t", "power", 1), c.While(exponent, turn), c.Return(power)]
    parameters = [c.Declare("uint64_t", "base"), c.Declare("uint64_t", "exponent")]
    return unit.function("power", parameters, body, "uint64_t")


def _complex(unit: Unit, kind: Prim, is_imaginary: bool) -> str:
    """One part of a function of C's complex numbers, which are built by way of their bytes."""
    unit.include("<complex.h>")
    part = "cimag" if is_imaginary else "creal"
    arity = kind.arity // 2
    parameters = [c.Declare("double", f"part{n}") for n in range(2 * arity)]
    z = c.Name("z")
    numbers = [z[n] for n in range(arity)]
    value = c.Binary("/", *numbers) if kind is Prim.CDIV else c.Call(kind.spelling, numbers)
    body = [
        c.Declare("const double", "parts[]", c.Braces([c.Name(p.name) for p in parameters])),
        c.Declare("double _Complex", f"z[{arity}]"),
        c.Do(c.call("memcpy", z, c.Name("parts"), c.call("sizeof", z))),
        c.Return(c.call(part, value)),
    ]
    return unit.function(f"{part}_{kind.spelling}", parameters, body, "double", is_small=True)
