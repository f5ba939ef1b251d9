"""Integer arithmetic. Values are stored signed (`i1` as bool); each op says how it reads them."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from lus.arrays import Array
from lusc.numerics.execution import Kernel, Trap

DType = np.dtype[Any]
Reading = Callable[[Array], Array]

_BOOL = np.dtype(np.bool_)
_UNSIGNED = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}


def width(dtype: DType) -> int:
    return 1 if dtype == _BOOL else 8 * dtype.itemsize


def signed(x: Array) -> Array:
    """Reads integers as signed. A true `i1` is -1."""
    return -x.astype(np.int8) if x.dtype == _BOOL else x


def unsigned(x: Array) -> Array:
    return x.astype(_UNSIGNED[x.dtype.itemsize])


def wrap(x: Array, dtype: DType) -> Array:
    """Keeps the low bits of `x`."""
    return (x & 1 if dtype == _BOOL else x).astype(dtype)


def _wrapping(function: Kernel, read: Reading) -> Kernel:
    def kernel(*operands: Array) -> Array:
        return wrap(function(*map(read, operands)), operands[0].dtype)

    return kernel


def _ring(of_integers: Kernel, of_bits: Kernel) -> Kernel:
    """Makes the kernel of an op that NumPy already wraps, with another form for `i1`."""
    return lambda a, b: of_bits(a, b) if a.dtype == _BOOL else of_integers(a, b)


def _dividing(function: Kernel, read: Reading, may_overflow: bool = False) -> Kernel:
    divide = _wrapping(function, read)

    def kernel(a: Array, b: Array) -> Array:
        if not b.all():
            raise Trap("division by zero")
        if may_overflow:
            lowest = -(1 << (width(a.dtype) - 1))
            if ((signed(a) == lowest) & (signed(b) == -1)).any():
                raise Trap(f"{lowest} / -1 overflows")
        return divide(a, b)

    return kernel


def _truncated_quotient(a: Array, b: Array) -> Array:
    return (a - np.fmod(a, b)) // b


def _ceiling_quotient(a: Array, b: Array) -> Array:
    return a // b + (a % b != 0)


def _power(base: Array, exponent: Array) -> Array:
    negative = exponent < 0
    if (negative & (base == 0)).any():
        raise Trap("division by zero")
    # The reciprocal truncates to 0, except for 1 and -1, where only the parity matters.
    power = np.power(base, np.where(negative, exponent & 1, exponent))
    return np.where(negative & (np.abs(base) != 1), 0, power)


def _leading_zeros(x: Array) -> Array:
    bits = unsigned(x)
    for distance in (1, 2, 4, 8, 16, 32):
        bits = bits | (bits >> distance)
    return wrap(width(x.dtype) - np.bitwise_count(bits), x.dtype)


def _trailing_zeros(x: Array) -> Array:
    bits = unsigned(x)
    return wrap(np.minimum(np.bitwise_count(~bits & (bits - 1)), width(x.dtype)), x.dtype)


def _add_with_carry(a: Array, b: Array) -> tuple[Array, Array]:
    total = wrap(unsigned(a) + unsigned(b), a.dtype)
    return total, unsigned(total) < unsigned(a)


def _full_product(read: Reading) -> Kernel:
    def kernel(a: Array, b: Array) -> tuple[Array, ...]:
        bits = width(a.dtype)
        x, y = (np.asarray(read(factor)).astype(object) for factor in (a, b))  # Python's integers
        product = x * y
        halves = (product % 2**bits, (product >> bits) % 2**bits)
        return tuple(wrap(np.asarray(half, np.uint64), a.dtype) for half in halves)

    return kernel


KERNELS: dict[str, Kernel] = {
    "arith.addi": _ring(operator.add, operator.xor),
    "arith.subi": _ring(operator.sub, operator.xor),
    "arith.muli": _ring(operator.mul, operator.and_),
    "arith.andi": operator.and_,
    "arith.ori": operator.or_,
    "arith.xori": operator.xor,
    "arith.divsi": _dividing(_truncated_quotient, signed, may_overflow=True),
    "arith.floordivsi": _dividing(operator.floordiv, signed, may_overflow=True),
    "arith.ceildivsi": _dividing(_ceiling_quotient, signed, may_overflow=True),
    "arith.remsi": _dividing(np.fmod, signed),
    "arith.divui": _dividing(operator.floordiv, unsigned),
    "arith.ceildivui": _dividing(_ceiling_quotient, unsigned),
    "arith.remui": _dividing(operator.mod, unsigned),
    # NumPy takes the amount as unsigned, and past the width shifts every bit out, as we must.
    "arith.shli": _wrapping(np.left_shift, unsigned),
    "arith.shrui": _wrapping(np.right_shift, unsigned),
    "arith.shrsi": _wrapping(np.right_shift, signed),
    "arith.maxsi": _wrapping(np.maximum, signed),
    "arith.minsi": _wrapping(np.minimum, signed),
    "arith.maxui": _wrapping(np.maximum, unsigned),
    "arith.minui": _wrapping(np.minimum, unsigned),
    "arith.addui_extended": _add_with_carry,
    "arith.mulsi_extended": _full_product(signed),
    "arith.mului_extended": _full_product(unsigned),
    "math.absi": _wrapping(np.abs, signed),
    "math.ipowi": _wrapping(_power, signed),
    "math.ctpop": _wrapping(np.bitwise_count, unsigned),
    "math.ctlz": _leading_zeros,
    "math.cttz": _trailing_zeros,
}


def _comparing(relation: Kernel, read: Reading) -> Kernel:
    return lambda a, b: relation(read(a), read(b))


_ORDERS = (operator.lt, operator.le, operator.gt, operator.ge)
PREDICATES: list[Kernel] = [
    operator.eq,
    operator.ne,
    *(_comparing(relation, read) for read in (signed, unsigned) for relation in _ORDERS),
]
"""Of `arith.cmpi`, by MLIR's numbers."""
