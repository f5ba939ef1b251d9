"""Each primitive as a C expression that is defined for all operands that can reach it."""

from collections.abc import Sequence

from lusc.codegen import c
from lusc.codegen.emit.unit import Unit
from lusc.codegen.ir.ops import Compute
from lusc.codegen.ir.values import BOOL, F32, F64, DType, Value, is_half, is_integer

OPERATORS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "rem": "%", "udiv": "/", "urem": "%"}
OPERATORS |= {"and": "&", "or": "|", "xor": "^", "shl": "<<", "shr": ">>", "ushr": ">>"}
OPERATORS |= {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "ult": "<", "ule": "<="}
OPERATORS["rounded_mul"] = "*"  # A product that is never fused with a sum.
UNSIGNED = frozenset(("udiv", "urem", "ushr", "ult", "ule", "umax", "umin"))
WRAPPING = frozenset(("add", "sub", "mul", "shl"))
EXTREMES = frozenset(("max", "min", "umax", "umin", "maxnum", "minnum"))
MULTIPLY_ADDS = ("fma", "fms", "fnma")
POLYNOMIALS = {
    **dict.fromkeys(("exp", "expm1", "tanh", "sigmoid"), "exp.h"),
    **dict.fromkeys(("log", "log2", "log1p"), "log.h"),
    **dict.fromkeys(("sin", "cos", "atan", "atan2"), "trig.h"),
    "erf": "erf.h",
}
"""The `f32` functions that have a vector form, and a scalar form with the same bits."""

_LOGICAL = {"and": "&&", "or": "||", "xor": "!="}


def short_name(dtype: DType) -> str:
    """As in `lus_f32_bits`."""
    return dtype.name.replace("float", "f").replace("int", "i")


def constant(value: Value) -> c.Expr:
    assert value.data is not None
    return c.literal(value.data[0], value.dtype)


def signed_operands(kind: str, operands: Sequence[c.Expr]) -> Sequence[c.Expr]:
    """Those for which a plain multiply-add does what `kind` does."""
    a, b, addend = operands
    return -a if kind == "fnma" else a, b, -addend if kind == "fms" else addend


def expression(unit: Unit, op: Compute, operands: Sequence[c.Expr]) -> c.Expr:
    kind, source, result = op.kind, op.operands[-1].dtype, op.result.dtype
    if kind == "guard":
        return operands[1]
    if kind == "select":
        return c.Select(*operands)
    if kind in ("convert", "uconvert"):
        return _convert(unit, operands[0], source, result, kind == "uconvert")
    if kind == "bitcast":
        return _bitcast(operands[0], source, result)
    if kind in EXTREMES and source != BOOL:
        return c.Call(_extreme(unit, kind, source), operands)
    if source == BOOL:
        return c.Unary("!", *operands) if kind == "not" else c.Binary(_LOGICAL[kind], *operands)
    return _integer(unit, op, operands) if is_integer(source) else _float(unit, op, operands)


def _unsigned(x: c.Expr, dtype: DType) -> c.Expr:
    return c.Cast(f"u{c.storage_type(dtype)}", x)


def _integer(unit: Unit, op: Compute, operands: Sequence[c.Expr]) -> c.Expr:
    kind, dtype = op.kind, op.operands[0].dtype
    wide = "uint64_t" if dtype.itemsize == 8 else "uint32_t"
    if kind == "ipow":
        return c.Cast(c.storage_type(dtype), c.Call(_power(unit), operands))
    if kind in UNSIGNED:
        operands = [_unsigned(x, dtype) for x in operands]
    elif kind in WRAPPING and op.result.bounds is None:
        operands = [c.Cast(wide, x) for x in operands]
    elif kind == "shr":
        operands = c.Cast(c.storage_type(dtype), operands[0]), operands[1]
    else:
        return c.Binary(OPERATORS[kind], *operands)
    computed = c.Binary(OPERATORS[kind], *operands)
    return computed if op.result.dtype == BOOL else c.Cast(c.storage_type(dtype), computed)


def _float(unit: Unit, op: Compute, operands: Sequence[c.Expr]) -> c.Expr:
    kind, dtype = op.kind, op.operands[0].dtype
    if kind in OPERATORS:
        return c.Binary(OPERATORS[kind], *operands)
    if kind == "neg":
        return -operands[0]
    if kind in MULTIPLY_ADDS:
        return c.Call(f"lus_{short_name(dtype)}_fma", signed_operands(kind, operands))
    if "." in kind:
        part, _, function = kind.partition(".")
        return c.Call(_complex(unit, part, function, len(operands) // 2), operands)
    if kind in POLYNOMIALS and dtype == F32:
        unit.include(POLYNOMIALS[kind])
        return c.Call(f"lus_f32_{kind}", operands)
    return c.Call(kind.removeprefix("exact_") + "f" * (dtype == F32), operands)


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


def _extreme(unit: Unit, kind: str, dtype: DType) -> str:
    a, b, type = c.Name("a"), c.Name("b"), c.storage_type(dtype)
    x, y = (_unsigned(a, dtype), _unsigned(b, dtype)) if kind in UNSIGNED else (a, b)
    result = c.Select(c.Binary(">" if "max" in kind else "<", x, y), a, b)
    if not is_integer(dtype):
        # The usual case has no branch to mispredict. Of two zeros, -0 is the lesser.
        negative = c.call("signbit", b if "max" in kind else a)
        nan = b if kind.endswith("num") else a
        a_wins = c.Select(
            c.Binary("==", a, b), c.Binary("!=", negative, 0), c.Binary("!=", nan, nan)
        )
        result = c.Select(c.call("islessgreater", a, b), result, c.Select(a_wins, a, b))
    parameters = [c.Declare(type, "a"), c.Declare(type, "b")]
    return unit.function(kind, parameters, [c.Return(result)], type, is_small=True)


def _power(unit: Unit) -> str:
    base, exponent, power = c.Name("base"), c.Name("exponent"), c.Name("power")
    turn = [
        c.If(c.Binary("&", exponent, 1), [c.Assign(power, base, "*=")]),
        c.Assign(base, base, "*="),
        c.Assign(exponent, 1, ">>="),
    ]
    body = [c.Declare("uint64_t", "power", 1), c.While(exponent, turn), c.Return(power)]
    parameters = [c.Declare("uint64_t", "base"), c.Declare("uint64_t", "exponent")]
    return unit.function("power", parameters, body, "uint64_t")


def _complex(unit: Unit, part: str, function: str, arity: int) -> str:
    """One part of a function of C's complex numbers, which are built by way of their bytes."""
    unit.include("<complex.h>")
    parameters = [c.Declare("double", f"part{n}") for n in range(2 * arity)]
    z = c.Name("z")
    numbers = [z[n] for n in range(arity)]
    value = c.Binary("/", *numbers) if function == "divide" else c.Call(function, numbers)
    body = [
        c.Declare("const double", "parts[]", c.Braces([c.Name(p.name) for p in parameters])),
        c.Declare("double _Complex", f"z[{arity}]"),
        c.Do(c.call("memcpy", z, c.Name("parts"), c.call("sizeof", z))),
        c.Return(c.call(part, value)),
    ]
    return unit.function(f"{part}_{function}", parameters, body, "double", is_small=True)
