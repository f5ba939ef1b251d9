"""The ops that work on each element by itself.

Their kernels broadcast, so one serves scalars, tensors, and many points of a linalg body at once.
"""

from collections.abc import Callable

import numpy as np
from xdsl.ir import Operation

from lus.arrays import Array, dtype_of
from lus.upstream.attributes import integer_of
from lusc.numerics import complexes, floats, integers
from lusc.numerics.execution import Kernel
from lusc.numerics.integers import DType, signed, unsigned, wrap
from lusc.numerics.rounding import to_float, to_integer


def _select(condition: Array, if_true: Array, if_false: Array) -> Array:
    if condition.ndim == 0:
        return if_true if condition else if_false
    return np.where(condition, if_true, if_false)


def _bitcast(x: Array, dtype: DType) -> Array:
    return np.asarray(x).view(dtype)


_KERNELS = integers.KERNELS | floats.KERNELS | complexes.KERNELS | {"arith.select": _select}

_PREDICATES = {"arith.cmpi": integers.PREDICATES, "arith.cmpf": floats.PREDICATES}

_CASTS: dict[str, Callable[[Array, DType], Array]] = {
    "arith.extsi": lambda x, dtype: wrap(signed(x), dtype),
    "arith.extui": lambda x, dtype: wrap(unsigned(x), dtype),
    "arith.index_cast": lambda x, dtype: wrap(signed(x), dtype),
    "arith.index_castui": lambda x, dtype: wrap(unsigned(x), dtype),
    "arith.trunci": wrap,
    "arith.sitofp": lambda x, dtype: to_float(signed(x), dtype),
    "arith.uitofp": lambda x, dtype: to_float(unsigned(x), dtype),
    "arith.fptosi": lambda x, dtype: to_integer(x, dtype, is_signed=True),
    "arith.fptoui": lambda x, dtype: to_integer(x, dtype, is_signed=False),
    "arith.extf": to_float,
    "arith.truncf": to_float,
    "arith.bitcast": _bitcast,
    "complex.bitcast": _bitcast,
}

NAMES = frozenset({*_KERNELS, *_PREDICATES, *_CASTS})


def prepare(op: Operation) -> Kernel:
    if op.name in _KERNELS:
        return _KERNELS[op.name]
    if op.name in _PREDICATES:
        return _PREDICATES[op.name][integer_of(op, "predicate")]
    dtype = dtype_of(op.results[0].type)
    cast = _CASTS[op.name]
    return lambda x: cast(x, dtype)
