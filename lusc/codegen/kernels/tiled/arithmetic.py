"""How each element type is loaded, multiplied and summed, in scalars and in vectors."""

from dataclasses import dataclass

import numpy as np

from lusc.codegen import c
from lusc.codegen.ir.contraction import Contraction
from lusc.codegen.ir.values import is_half
from lusc.codegen.targets import Target

_ZEROS = c.call("lus_vi32_splat", 0)


@dataclass(frozen=True)
class Arithmetic:
    """Multiplies and sums in scalars. Integers are summed unsigned, where wrapping is defined."""

    register: str
    """The C type of a running sum."""
    multiply_add: str | None
    header: str = "base.h"
    lanes: int = 1
    depth: int = 1
    """How many products a lane takes in at once."""
    addition: str | None = None
    """The routine that adds two sums, if not C's operator."""
    multiply_add_by: str | None = None
    """Takes a `float` for its second factor, which then needs no vector register."""

    def splat(self, value: c.Term) -> c.Term:
        return value

    def added(self, x: c.Expr, y: c.Expr) -> c.Expr:
        return c.call(self.addition, x, y) if self.addition else c.Binary("+", x, y)

    def run(self, pointer: c.Expr, count: int) -> c.Term:
        """`count` neighbouring terms of one sum."""
        raise NotImplementedError

    def row(self, pointer: c.Expr, lanes: int, stride: int, count: int) -> c.Term:
        """For each of `lanes` neighbouring sums, `count` terms that lie `stride` apart."""
        return self.run(pointer, lanes)

    def shared(self, pointer: c.Expr, stride: int, count: int) -> c.Term:
        """`count` terms, `stride` apart, that all lanes have in common."""
        return self.splat(element(pointer))

    def accumulate(self, total: c.Expr, lhs: c.Expr, rhs: c.Expr) -> c.Statement:
        if self.multiply_add is None:
            return c.Assign(total, lhs * rhs, "+=")
        return c.Assign(total, c.call(self.multiply_add, lhs, rhs, total))


class VectorArithmetic(Arithmetic):
    """Multiplies and sums in vectors whose lanes have the factors' own type."""

    def splat(self, value: c.Term) -> c.Term:
        return c.call(f"{self.register}_splat", value)

    def run(self, pointer: c.Expr, count: int) -> c.Term:
        if count == self.lanes:
            return c.call(f"{self.register}_load", pointer)
        return c.call(f"{self.register}_load_part", pointer, count)


class Pairs(VectorArithmetic):
    """`i8` summed in `i32`, two terms to a lane."""

    def accumulate(self, total: c.Expr, lhs: c.Expr, rhs: c.Expr) -> c.Statement:
        return c.Assign(total, c.call("lus_dot_small_pairs", total, lhs, rhs))

    def run(self, pointer: c.Expr, count: int) -> c.Term:
        return c.call("lus_load_widened", pointer, count)

    def row(self, pointer: c.Expr, lanes: int, stride: int, count: int) -> c.Term:
        if count == 1:
            return c.call("lus_paired", c.call("lus_vi32_load_i8", pointer, lanes), _ZEROS)
        return c.call("lus_zip_i8", pointer, pointer + stride, lanes)

    def shared(self, pointer: c.Expr, stride: int, count: int) -> c.Term:
        return c.call("lus_splat_pair", element(pointer), pointer[stride] if count > 1 else 0)


def element(pointer: c.Expr) -> c.Expr:
    """`*pointer`, as one would write it."""
    if isinstance(pointer, c.Binary) and pointer.operator == "+":
        assert isinstance(pointer.left, c.Expr)
        return pointer.left[pointer.right]
    return pointer[0]


def arithmetics_for(op: Contraction, target: Target) -> tuple[Arithmetic, Arithmetic | None] | None:
    """The scalar form and, if the target has one, the vector form. `None` for other types."""
    factor = op.lhs.dtype
    total = op.epilogue.total.dtype
    if total == np.float32 and any(each.dtype != total for each in op.factors):
        return _widening(op, target)
    if op.rhs.dtype != factor:
        return None
    lanes = target.lanes(total.itemsize)
    if factor == total and total in (np.float32, np.float64):
        name = c.storage_type(total)
        suffix = f"f{8 * total.itemsize}"
        scalar = Arithmetic(name, f"lus_{suffix}_fma")
        vector = VectorArithmetic(f"lus_v{suffix}", f"lus_v{suffix}_fma", "vector.h", lanes)
    elif factor == np.int8 and total == np.int32:
        scalar = Arithmetic("uint32_t", None)
        vector = Pairs("lus_vu32", None, "dots.h", lanes, 2)
        if target.has_helium:  # It has no instruction that adds neighbouring products in lanes.
            return scalar, None
    else:
        return None
    return scalar, vector if lanes > 1 else None


def _widening(op: Contraction, target: Target) -> tuple[Arithmetic, Arithmetic | None] | None:
    """For a float sum with narrow factors. Plain loops widen bytes faster, in vectors."""
    types = [factor.dtype for factor in op.factors]
    if not all(is_half(each) or each in (np.int8, np.float32) for each in types):
        return None
    if any(map(is_half, types)):
        vector = VectorArithmetic("lus_vf32", "lus_vf32_fma", "half_loads.h", target.lanes(4))
        has_lanes = target.vector_bytes and not target.has_helium and np.int8 not in types
        return Arithmetic("float", "lus_f32_fma", "half.h"), vector if has_lanes else None
    return None if target.vector_bytes else (Arithmetic("float", "lus_f32_fma"), None)
