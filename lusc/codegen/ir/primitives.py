"""The scalar operations that every upstream op becomes."""

from enum import Enum, unique


@unique
class Prim(Enum):
    """A primitive, with its spelling and how many operands it takes.

    Integers are signed and wrap, and a leading `U` reads them as unsigned. Translation guards or
    steers round the operands that C leaves undefined, such as a divisor of zero.
    """

    def __init__(self, spelling: str, arity: int) -> None:
        self.spelling = spelling
        self.arity = arity

    SELECT = "select", 3
    GUARD = "guard", 2
    """`guard(ok, x)` is `x`, and stops the run with a fault unless `ok`."""
    CHECK = "check", 1
    """A guard whose value nothing uses."""

    # To the result's type.
    CONVERT = "convert", 1
    UCONVERT = "uconvert", 1
    BITCAST = "bitcast", 1

    # On integers and floats. The extremes pass a NaN on.
    ADD = "add", 2
    SUB = "sub", 2
    MUL = "mul", 2
    DIV = "div", 2
    MAX = "max", 2
    MIN = "min", 2
    EQ = "eq", 2
    NE = "ne", 2
    LT = "lt", 2
    LE = "le", 2

    # On integers. The first four also take truth values.
    NOT = "not", 1
    AND = "and", 2
    OR = "or", 2
    XOR = "xor", 2
    REM = "rem", 2
    UDIV = "udiv", 2
    UREM = "urem", 2
    SHL = "shl", 2
    SHR = "shr", 2
    USHR = "ushr", 2
    UMAX = "umax", 2
    UMIN = "umin", 2
    ULT = "ult", 2
    ULE = "ule", 2
    IPOW = "ipow", 2
    LEADING_ZEROS = "leading_zeros", 1

    # The roundings of `requantize`: of a number, by a multiplier and a shift in its stated ranges.
    RESCALE_TWICE = "rescale_twice", 3
    """`"double"`, on `i32`."""
    RESCALE_ONCE = "rescale_once", 3
    """`"single"`, on `i32`."""
    RESCALE_WIDE = "rescale_wide", 3
    """`"reduced"`, on `i64`, by a multiplier that is already of 16 bits."""
    RESCALE_FLOAT = "rescale_float", 2
    """`"float"`, from `i32` to `i32` by a scale in `f32`. The result is clamped to 21 bits."""

    # On floats.
    NEG = "neg", 1
    ROUNDED_MUL = "rounded_mul", 2
    """A product that is never fused with a sum."""
    FMA = "fma", 3
    """`a * b + c`, rounded once only where the target has the instruction."""
    FMS = "fms", 3
    """Likewise `a * b - c`."""
    FNMA = "fnma", 3
    """Likewise `c - a * b`."""
    EXACT_FMA = "exact_fma", 3
    """`a * b + c`, rounded once on every target."""
    MAXNUM = "maxnum", 2
    MINNUM = "minnum", 2
    SIGMOID = "sigmoid", 1

    # As in `<math.h>`.
    FABS = "fabs", 1
    SQRT = "sqrt", 1
    CBRT = "cbrt", 1
    RINT = "rint", 1
    FLOOR = "floor", 1
    CEIL = "ceil", 1
    TRUNC = "trunc", 1
    ROUND = "round", 1
    EXP = "exp", 1
    EXP2 = "exp2", 1
    EXPM1 = "expm1", 1
    LOG = "log", 1
    LOG2 = "log2", 1
    LOG10 = "log10", 1
    LOG1P = "log1p", 1
    SIN = "sin", 1
    COS = "cos", 1
    TAN = "tan", 1
    ASIN = "asin", 1
    ACOS = "acos", 1
    ATAN = "atan", 1
    SINH = "sinh", 1
    COSH = "cosh", 1
    TANH = "tanh", 1
    ASINH = "asinh", 1
    ACOSH = "acosh", 1
    ATANH = "atanh", 1
    ERF = "erf", 1
    ERFC = "erfc", 1
    ATAN2 = "atan2", 2
    COPYSIGN = "copysign", 2
    FMOD = "fmod", 2
    HYPOT = "hypot", 2
    POW = "pow", 2

    # As in `<complex.h>`, on the parts of `f64` numbers. A constant first operand says whether
    # the result is the imaginary part.
    CEXP = "cexp", 3
    CLOG = "clog", 3
    CSQRT = "csqrt", 3
    CSIN = "csin", 3
    CCOS = "ccos", 3
    CTAN = "ctan", 3
    CTANH = "ctanh", 3
    CDIV = "cdiv", 5


COMPARISONS = frozenset((Prim.EQ, Prim.NE, Prim.LT, Prim.LE, Prim.ULT, Prim.ULE))
EXTREMES = frozenset((Prim.MAX, Prim.MIN, Prim.UMAX, Prim.UMIN, Prim.MAXNUM, Prim.MINNUM))
MAXIMA = frozenset((Prim.MAX, Prim.UMAX, Prim.MAXNUM))
IGNORING_NAN = frozenset((Prim.MAXNUM, Prim.MINNUM))
MULTIPLY_ADDS = frozenset((Prim.FMA, Prim.FMS, Prim.FNMA))
ROUNDINGS = frozenset((Prim.RINT, Prim.FLOOR, Prim.CEIL, Prim.TRUNC, Prim.ROUND))
RESCALINGS = frozenset(
    (Prim.RESCALE_TWICE, Prim.RESCALE_ONCE, Prim.RESCALE_WIDE, Prim.RESCALE_FLOAT)
)
COMPLEX_FUNCTIONS = frozenset(
    (Prim.CEXP, Prim.CLOG, Prim.CSQRT, Prim.CSIN, Prim.CCOS, Prim.CTAN, Prim.CTANH, Prim.CDIV)
)
