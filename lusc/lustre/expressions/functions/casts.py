"""Conversions that are asked for, as in `f32(n)` or `(n : f32)`."""

from dataclasses import replace

import numpy as np

from lusc.arrays import arithmetic as a
from lusc.arrays.dtypes import INT64, DType, element_for
from lusc.arrays.tensor import Tensor, constant
from lusc.lustre.core.conversions import INTEGERS, conformed, mismatch, settled
from lusc.lustre.core.environment import Environment
from lusc.lustre.core.terms import Flow, Numeral, Quoted, Term, exact_value
from lusc.lustre.core.types import REAL, DataType


def cast(env: Environment, term: Term, type: DataType, extent: range) -> Flow:
    """Converts each element: integers wrap, and floats truncate and saturate."""
    if type.enumeration or type.shape:
        return replace(conformed(env, term, type, "the operand of this cast"), extent=extent)
    flow = _operand(env, term, type)
    if flow.type.kind == "c" and type.kind != "c":
        raise mismatch(env, flow, f"only `re`, `im` and `abs` can give {type}")
    with env.building(extent, [flow]):
        result = converted(flow.tensor, type.dtype)
    if type.kind == "f" and (exact := exact_value(flow.tensor)) is not None:
        result = Quoted(result.dtype, result.shape, result.array, name=result.name, exact=exact)
    return Flow(result, extent)


def _operand(env: Environment, term: Term, type: DataType) -> Flow:
    """What has no type takes the one that is asked for, if that loses nothing."""
    if not isinstance(term, Numeral):
        is_real = term.type.kind == type.kind == "f"
        return settled(env, term, type.dtype if is_real and term.type.dtype == REAL else None)
    if type.kind in "fc":
        return settled(env, replace(term, is_truncated=False, tensors={}), type.dtype)
    if term.type.kind in INTEGERS and term.numbers.dtype == object:
        return settled(env, term, np.dtype(np.uint64) if term.numbers.min() >= 0 else INT64)
    return settled(env, term)


def converted(x: Tensor, dtype: DType) -> Tensor:
    if x.dtype == dtype:
        return x
    if dtype.kind == "c":
        part = np.finfo(dtype).dtype
        parts = [part_of(x, name) for name in ("re", "im")] if x.kind == "c" else [x, constant(0)]
        return complex_of(*(converted(each, part) for each in parts))
    is_signed = (dtype.kind if x.kind == "f" else x.kind) != "u"
    element = element_for(dtype)
    return a.elementwise(lambda b, value: b.cast(value, element, is_signed), [x], dtype)


def part_of(x: Tensor, name: str) -> Tensor:
    """Returns `re`, `im`, `abs` or `angle` of complex numbers."""
    return a.by_kind(np.finfo(x.dtype).dtype, c=f"complex.{name}")(x)


def complex_of(real: Tensor, imaginary: Tensor) -> Tensor:
    dtype = np.result_type(real.dtype, np.complex64)
    parts = (converted(part, np.finfo(dtype).dtype) for part in (real, imaginary))
    return a.by_kind(dtype, f="complex.create")(*parts)
