"""Primitives, loads and stores on vectors whose lanes are all 4 bytes wide, or all 8.

A truth value is a mask. An integer of another width is sign-extended, or known to fit. A 16-bit
float is its bits, and can only be moved and converted.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lusc.codegen import c
from lusc.codegen.ir.ops import Compute
from lusc.codegen.ir.primitives import (
    COMPARISONS,
    EXTREMES,
    IGNORING_NAN,
    MAXIMA,
    MULTIPLY_ADDS,
    ROUNDINGS,
    Prim,
)
from lusc.codegen.ir.ranges import known_bounds, limits
from lusc.codegen.ir.values import BOOL, F32, F64, DType, Value, is_half, is_integer, short_name
from lusc.codegen.writing import scalars
from lusc.codegen.writing.scalars import OPERATORS, POLYNOMIALS
from lusc.codegen.writing.unit import Unit

_ANY_WIDTH = {Prim.SELECT, Prim.CONVERT, Prim.AND, Prim.OR, Prim.XOR, Prim.NOT, Prim.SHR}
_ANY_WIDTH |= COMPARISONS | EXTREMES
_ROUTINES = {Prim.SQRT: "sqrt", Prim.FABS: "abs", Prim.COPYSIGN: "copysign"}
_ON_FLOATS = {
    *ROUNDINGS,
    *OPERATORS,
    *EXTREMES,
    *MULTIPLY_ADDS,
    *_ROUTINES,
    Prim.NEG,
    Prim.SELECT,
    Prim.BITCAST,
}
_ON_INTEGERS = {*_ANY_WIDTH, *scalars.WRAPPING, Prim.USHR, Prim.BITCAST}


def _is_real(dtype: DType) -> bool:
    return dtype in (F32, F64)


@dataclass(frozen=True)
class Vectors:
    """Spells operations on vectors whose lanes are `width` bytes wide."""

    unit: Unit
    width: int

    @property
    def lanes(self) -> int:
        return self.unit.target.lanes(self.width)

    @property
    def integer(self) -> DType:
        return np.dtype(f"int{8 * self.width}")

    @property
    def mask(self) -> str:
        return f"lus_vi{8 * self.width}"

    @property
    def unsigned(self) -> str:
        return f"lus_vu{8 * self.width}"

    def type(self, dtype: DType) -> str:
        return f"lus_vf{8 * self.width}" if _is_real(dtype) else self.mask

    def holds(self, value: Value) -> bool:
        if is_half(value.dtype):
            return self.width == 4
        if not is_integer(value.dtype):
            return value.dtype == BOOL or value.dtype == np.dtype(f"float{8 * self.width}")
        low, high = known_bounds(value)
        return limits(self.integer)[0] <= low and high <= limits(self.integer)[1]

    def computes(self, op: Compute) -> bool:
        source = op.operands[-1].dtype
        result = op.result.dtype
        if not all(map(self.holds, (*op.operands, op.result))):
            return False
        if op.kind in (Prim.CONVERT, Prim.RESCALE_FLOAT):
            return True
        if is_half(source) or is_half(result):
            return op.kind is Prim.SELECT
        if op.kind is Prim.UCONVERT:
            return is_integer(source) and source.itemsize < self.width
        if op.kind is Prim.EXACT_FMA:
            return 8 * self.width <= self.unit.target.fma_bits
        if source.kind == "f":
            return op.kind in _ON_FLOATS or (op.kind in POLYNOMIALS and source == F32)
        cannot_wrap = op.kind in scalars.WRAPPING and op.result.bounds is not None
        is_full = source.itemsize == result.itemsize == self.width
        return op.kind in _ANY_WIDTH or cannot_wrap or (is_full and op.kind in _ON_INTEGERS)

    def splat(self, x: c.Expr, dtype: DType) -> c.Expr:
        return c.call(f"{self.type(dtype)}_splat", self._to_lane(x, dtype))

    def _to_lane(self, x: c.Expr, dtype: DType) -> c.Expr:
        if _is_real(dtype) or dtype == self.integer:
            return x
        lane = c.Cast(c.storage_type(self.integer), x)
        return -lane if dtype == BOOL else lane

    def counting(self, step: int) -> c.Expr:
        return c.Cast(self.mask, c.Braces([lane * step for lane in range(self.lanes)]))

    def select(self, dtype: DType, *operands: c.Expr) -> c.Expr:
        return c.Call(f"{self.type(dtype)}_select", operands)

    def compare(self, operator: str, x: c.Expr, y: c.Term) -> c.Expr:
        return c.Cast(self.mask, c.Binary(operator, x, y))

    def compare_floats(self, operator: str, x: c.Expr, y: c.Expr) -> c.Expr:
        return self.compare(operator, x, y)

    def shuffle(self, x: c.Expr, y: c.Expr, lanes: Sequence[int]) -> c.Expr:
        padded = [*lanes, *[lanes[0]] * (self.lanes - len(lanes))]
        return c.call("LUS_SHUFFLE", c.Name(self.mask), x, y, *padded)

    def expression(self, op: Compute, operands: Sequence[c.Expr]) -> c.Expr:
        kind = op.kind
        source = op.operands[-1].dtype
        result = op.result.dtype
        if kind is Prim.SELECT:
            return self.select(result, *operands)
        if kind in (Prim.CONVERT, Prim.UCONVERT):
            return self._convert(operands[0], source, result, kind is Prim.UCONVERT)
        if kind is Prim.BITCAST:
            return c.Cast(self.type(result), operands[0])
        if kind in (Prim.NEG, Prim.NOT):
            return c.Unary("-" if kind is Prim.NEG else "~", operands[0])
        if kind in EXTREMES:
            return self._extreme(kind, source, *operands)
        if kind in MULTIPLY_ADDS:
            return c.Call(f"{self.type(source)}_fma", scalars.signed_operands(kind, operands))
        if kind is Prim.EXACT_FMA:
            return c.Call(f"{self.type(source)}_fma", operands)
        if kind is Prim.RESCALE_FLOAT:
            self.unit.include("rescale_lanes.h")
            return c.Call(f"{self.mask}_{kind.spelling}", operands)
        if kind in ROUNDINGS:
            return c.Call(self._rounding(kind, source), operands)
        if kind not in OPERATORS:
            self.unit.include(POLYNOMIALS.get(kind, "vector.h"))
            return c.Call(f"{self.type(source)}_{_ROUTINES.get(kind, kind.spelling)}", operands)
        as_unsigned = is_integer(source) and kind in scalars.UNSIGNED | scalars.WRAPPING
        x, y = (c.Cast(self.unsigned, each) if as_unsigned else each for each in operands)
        computed = c.Binary(OPERATORS[kind], x, y)
        return c.Cast(self.mask, computed) if as_unsigned or result == BOOL else computed

    def _convert(self, x: c.Expr, source: DType, result: DType, unsigned: bool) -> c.Expr:
        if is_half(source) or is_half(result):
            self.unit.include("half_lanes.h")
            return c.call(f"lus_v{short_name(source)}_to_{short_name(result)}", x)
        if unsigned:
            x = c.Binary("&", x, self.splat(c.Name(str(256**source.itemsize - 1)), self.integer))
        if source.kind != result.kind:
            return c.call("__builtin_convertvector", x, c.Name(self.type(result)))
        if result.itemsize >= min(source.itemsize, self.width):
            return x
        spare = 8 * (self.width - result.itemsize)
        raised = c.Cast(self.mask, c.Binary("<<", c.Cast(self.unsigned, x), spare))
        return c.Binary(">>", raised, spare)

    def _extreme(self, kind: Prim, dtype: DType, a: c.Expr, b: c.Expr) -> c.Expr:
        if kind in (Prim.MAX, Prim.MIN) and dtype.kind == "f" and not self.unit.target.has_helium:
            return c.call(f"{self.type(dtype)}_{kind.spelling}", a, b)
        x, y = (
            c.Cast(self.unsigned, each) if kind in scalars.UNSIGNED else each for each in (a, b)
        )
        compare = self.compare_floats if dtype.kind == "f" else self.compare
        a_wins = compare(">" if kind in MAXIMA else "<", x, y)
        if dtype.kind != "f":
            return self.select(dtype, a_wins, a, b)
        # Of equal operands only zeros differ, and as integers -0 is the lesser too.
        by_bits = self.compare(
            ">" if kind in MAXIMA else "<", *(c.Cast(self.mask, v) for v in (a, b))
        )
        by_sign = c.Binary("&", self.compare_floats("==", a, b), by_bits)
        nan = b if kind in IGNORING_NAN else a
        a_wins = c.Binary("|", c.Binary("|", a_wins, self.compare_floats("!=", nan, nan)), by_sign)
        return self.select(dtype, a_wins, a, b)

    def _rounding(self, kind: Prim, dtype: DType) -> str:
        """A function that rounds each lane.

        Adding a big enough number leaves no bits for a fraction, and so rounds to even.
        """
        type = self.type(dtype)
        x, size, whole = map(c.Name, ("x", "size", "whole"))
        big, half, one = (c.literal(n, dtype) for n in (1 / np.finfo(dtype).eps, 0.5, 1))

        def signed(magnitude: c.Expr) -> c.Expr:
            return c.call(f"{type}_copysign", magnitude, x)

        def moved(test: c.Expr, to: c.Expr) -> c.Statement:
            return c.Assign(whole, self.select(dtype, test, to, whole))

        corrections = {
            Prim.RINT: [],
            Prim.TRUNC: [moved(self.compare(">", whole, size), whole - one)],
            Prim.ROUND: [moved(self.compare("==", size - whole, half), whole + one)],
            Prim.FLOOR: [moved(self.compare(">", signed(whole), x), signed(whole) - one)],
            Prim.CEIL: [moved(self.compare("<", signed(whole), x), signed(whole) + one)],
        }
        body = [
            c.Declare(type, "size", c.call(f"{type}_abs", x)),
            c.Declare(type, "whole", size + big - big),
            *corrections[kind],
            c.Return(self.select(dtype, self.compare("<", size, big), signed(whole), x)),
        ]
        return self.unit.function(kind.spelling, [c.Declare(type, "x")], body, type, is_small=True)

    def is_direct(self, dtype: DType, stride: int) -> bool:
        """Whether a load takes whole vectors, and not one lane at a time."""
        if dtype.itemsize == self.width:
            return stride in (-1, 1, 2)
        return dtype.itemsize < self.width and stride == 1

    def _narrow(self, dtype: DType, count: int, is_load: bool) -> str:
        """A function that moves `count` lanes from or to elements that are narrower."""
        element = c.storage_type(dtype)
        lane = "int8_t" if dtype == BOOL else element
        narrow = f"{lane} __attribute__((vector_size({self.lanes * dtype.itemsize})))"
        p = c.Name("p")
        x = c.Name("x")
        few = c.Name("few")
        size = count * dtype.itemsize

        def converted(vector: c.Expr, type: str) -> c.Expr:
            vector = c.call("__builtin_convertvector", vector, c.Name(type))
            return -vector if dtype == BOOL else vector

        if is_load:
            body = [
                c.Declare(narrow, "few", c.Braces([0])),
                c.Do(c.call("memcpy", c.Unary("&", few), p, size)),
                c.Return(converted(few, self.mask)),
            ]
            parameters = [c.Declare(f"const {element} *", "p")]
            return self.unit.function("load", parameters, body, self.mask, is_small=True)
        body = [
            c.Declare(narrow, "few", converted(x, narrow)),
            c.Do(c.call("memcpy", p, c.Unary("&", few), size)),
        ]
        parameters = [c.Declare(f"{element} *", "p"), c.Declare(self.mask, "x")]
        return self.unit.function("store", parameters, body, is_small=True)

    def gather(self, pointer: c.Expr, dtype: DType, places: Sequence[c.Term]) -> c.Expr:
        """Loads lanes one by one. Any others are zero."""
        lanes = [self._to_lane(pointer[place], dtype) for place in places]
        return c.Cast(self.type(dtype), c.Braces(lanes))

    def load(self, pointer: c.Expr, dtype: DType, stride: int, count: int) -> c.Expr:
        """Loads `count` lanes, touching no memory beyond the first and the last."""
        if not self.is_direct(dtype, stride):
            return self.gather(pointer, dtype, [lane * stride for lane in range(count)])
        if dtype.itemsize < self.width:
            return c.call(self._narrow(dtype, count, is_load=True), pointer)
        if stride == 1:
            if count == self.lanes:
                return c.call(f"{self.type(dtype)}_load", pointer)
            return c.call(f"{self.type(dtype)}_load_part", pointer, count)
        if stride == -1:
            run = self.load(pointer - (count - 1), dtype, 1, count)
            return self.shuffle(run, run, range(count)[::-1])
        span = 2 * count - 1
        length = min(span, self.lanes)
        low, high = (self.load(pointer + skip, dtype, 1, length) for skip in (0, span - length))
        beyond = self.lanes - (span - length)
        return self.shuffle(low, high, [n if n < length else n + beyond for n in range(0, span, 2)])

    def store(
        self, pointer: c.Expr, x: c.Expr, dtype: DType, stride: int, count: int
    ) -> list[c.Statement]:
        if dtype.itemsize < self.width and stride == 1:
            return [c.Do(c.call(self._narrow(dtype, count, is_load=False), pointer, x))]
        if dtype.itemsize != self.width or stride != 1:
            type = c.storage_type(dtype)
            return [c.Assign(pointer[n * stride], c.Cast(type, x[n])) for n in range(count)]
        if count == self.lanes:
            return [c.Do(c.call(f"{self.type(dtype)}_store", pointer, x))]
        return [c.Do(c.call(f"{self.type(dtype)}_store_part", pointer, x, count))]

    def store_pairs(
        self, pointer: c.Expr, x: c.Expr, y: c.Expr, dtype: DType, count: int
    ) -> list[c.Statement]:
        """Stores lanes of `x` and `y` by turns, as the parts of complex numbers."""
        order = [lane + side for lane in range(count) for side in (0, self.lanes)]
        statements: list[c.Statement] = []
        for start in range(0, len(order), self.lanes):
            lanes = order[start : start + self.lanes]
            statements += self.store(
                pointer + start, self.shuffle(x, y, lanes), dtype, 1, len(lanes)
            )
        return statements
