"""The types of streams."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from xdsl.ir import Attribute

from lus.arrays import dtype_named
from lusc.arrays.dtypes import BOOL, DType, Shape, element_for, is_half, type_for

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
        return "f" if is_half(self.dtype) else self.dtype.kind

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
        name = self.enumeration.name if self.enumeration else _NAMES[self.dtype.name][0]
        return f"{name}{list(self.shape)}" if self.shape else name


BOOLEAN = DataType(BOOL)

# By NumPy's name. The first of each is the one that messages use.
_NAMES = {
    "bool": ("bool", "i1"),
    "int8": ("int8", "i8"),
    "int16": ("int16", "i16"),
    "int32": ("int", "int32", "i32"),
    "int64": ("int64", "i64", "index"),
    "uint8": ("uint8", "ui8"),
    "uint16": ("uint16", "ui16"),
    "uint32": ("uint32", "ui32", "uint"),
    "uint64": ("uint64", "ui64"),
    "float16": ("f16", "float16"),
    "bfloat16": ("bf16",),
    "float32": ("f32", "float32", "float"),
    "float64": ("real", "float64", "f64", "double"),
    "complex64": ("complex<f32>", "complex64"),
    "complex128": ("complex<f64>", "complex128"),
}
_NUMPY_NAMES = {name: numpy_name for numpy_name, names in _NAMES.items() for name in names}


def has_lustre_type(numpy_name: str) -> bool:
    return numpy_name in _NAMES


class _BuiltInTypes(Mapping[str, DataType]):
    """Makes a type only when it is named, since `bf16` is slow to load."""

    def __getitem__(self, name: str) -> DataType:
        return DataType(dtype_named(_NUMPY_NAMES[name]))

    def __iter__(self) -> Iterator[str]:
        return iter(_NUMPY_NAMES)

    def __len__(self) -> int:
        return len(_NUMPY_NAMES)


BUILT_IN_TYPES = _BuiltInTypes()
