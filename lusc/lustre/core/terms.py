"""What an expression gives: a term for each of its streams.

A `Flow` has its type. A `Numeral` or a `Pending` takes the type and the shape that it needs.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from xdsl.dialects.builtin import LocationAttr

from lus.arrays import Array
from lusc.arrays.dtypes import INT64, DType, Shape
from lusc.arrays.tensor import Tensor, full
from lusc.lustre.core.types import INT, REAL, DataType, Enumeration


@dataclass(frozen=True, eq=False)
class Flow:
    """A stream with a type, which is a constant if its tensor is known."""

    tensor: Tensor
    extent: range
    enumeration: Enumeration | None = None

    @property
    def type(self) -> DataType:
        return DataType(self.tensor.dtype, self.tensor.shape, self.enumeration)


class FileEntry(NamedTuple):
    """Where `load` found a tensor."""

    path: str
    key: str | None


@dataclass(frozen=True, eq=False)
class Numeral:
    """Numbers that were given no type. Literals are held exactly, as Python objects."""

    numbers: Array
    extent: range
    default: DType
    """Its type where nothing asks for another."""
    is_truncated: bool = False
    """Whether an integer division lost a remainder on the way, so that it can be no float."""
    name: str | None = None
    entry: FileEntry | None = None
    tensors: dict[DType, Tensor] = field(default_factory=dict)
    """What it has become so far, so that a node holds a table once."""
    declared_at: LocationAttr | None = None

    @classmethod
    def of(cls, number: int | Fraction, extent: range) -> "Numeral":
        """An integer that no `int` holds is 64 bits wide, where nothing asks for a type."""
        default = INT if isinstance(number, int) else REAL
        if default == INT and number > 2**31:  # That one may yet be negated.
            default = INT64 if number <= 2**63 else np.dtype(np.uint64)
        return cls(np.array(number, object), extent, default)

    @property
    def type(self) -> DataType:
        return DataType(self.default, self.numbers.shape)


@dataclass(frozen=True, eq=False)
class Pending:
    """A stream of numerals, such as `if c then 1 else 0`. It is built once its type is known."""

    build: Callable[[DType], Flow]
    extent: range
    default: DType
    shape: Shape = ()
    """As far as it is known before it is built."""

    @property
    def type(self) -> DataType:
        return DataType(self.default, self.shape)


Term = Flow | Numeral | Pending


@dataclass(eq=False)
class Quoted(Tensor):
    """A known tensor that remembers how the source gave it."""

    exact: int | Fraction | None = None
    """What a scalar would be, had nothing been rounded or wrapped."""
    entry: FileEntry | None = None


def exact_value(x: Tensor) -> int | Fraction | None:
    return x.exact if isinstance(x, Quoted) else None


def known_array(term: Term) -> Array | None:
    """Returns the elements of a constant, or None for any other term."""
    if isinstance(term, Numeral):
        return term.numbers
    return term.tensor.array if isinstance(term, Flow) else None


def zeros(type: DataType, extent: range) -> Flow:
    return Flow(full(type.shape, 0, type.dtype), extent, type.enumeration)
