"""The types of streams."""

from dataclasses import dataclass, field, replace

import numpy as np
from xdsl.ir import Attribute

from lusc.arrays.dtypes import BOOL, HALVES, DType, Shape, element_for, type_for

INT = np.dtype(np.int32)
REAL = np.dtype(np.float64)


@dataclass(frozen=True)
class Enumeration:
    """Its cases are carried as 0, 1 and so on."""

    name: str = field(compare=False)
    cases: tuple[str, ...]
    is_states: bool = False
    """Whether it is made up, of the states of an automaton."""

    def __hash__(self) -> int:
        return hash(self.cases[0])


@dataclass(frozen=True)
class DataType:
    dtype: DType
    shape: Shape = ()
    enumeration: Enumeration | None = None
    bounds: tuple[int, int] | None = field(default=None, compare=False)
    """Of a subrange, which is its integer type to every operator."""

    @property
    def kind(self) -> str:
        """`b`, `i`, `u`, `f` or `c`, as in NumPy, or `e` for an enumeration."""
        if self.enumeration:
            return "e"
        return "f" if self.dtype in HALVES else self.dtype.kind

    @property
    def element(self) -> "DataType":
        return self.with_shape(()) if self.shape else self

    def with_shape(self, shape: Shape) -> "DataType":
        return replace(self, shape=shape)

    @property
    def ir(self) -> Attribute:
        return type_for(self.shape, self.dtype) if self.shape else element_for(self.dtype)

    @property
    def labels(self) -> tuple[str, ...]:
        """The cases that a scalar of this type has as a carrier. Other types have none."""
        if self.shape:
            return ()
        if self.enumeration:
            return self.enumeration.cases
        return ("true", "false") if self.dtype == BOOL else ()

    def __str__(self) -> str:
        name = self.enumeration.name if self.enumeration else _SHOWN[self.dtype]
        return f"{name}{list(self.shape)}" if self.shape else name


BOOLEAN = DataType(BOOL)

# The first name of each is the one that messages use.
_NAMES = {
    BOOL: ("bool", "i1"),
    np.dtype(np.int8): ("int8", "i8"),
    np.dtype(np.int16): ("int16", "i16"),
    INT: ("int", "int32", "i32"),
    np.dtype(np.int64): ("int64", "i64", "index"),
    np.dtype(np.uint8): ("uint8", "ui8"),
    np.dtype(np.uint16): ("uint16", "ui16"),
    np.dtype(np.uint32): ("uint32", "ui32", "uint"),
    np.dtype(np.uint64): ("uint64", "ui64"),
    HALVES[0]: ("f16", "float16"),
    HALVES[1]: ("bf16",),
    np.dtype(np.float32): ("f32", "float32", "float"),
    REAL: ("real", "float64", "f64", "double"),
    np.dtype(np.complex64): ("complex<f32>", "complex64"),
    np.dtype(np.complex128): ("complex<f64>", "complex128"),
}
_SHOWN = {dtype: names[0] for dtype, names in _NAMES.items()}

BUILT_IN_TYPES = {name: DataType(dtype) for dtype, names in _NAMES.items() for name in names}
