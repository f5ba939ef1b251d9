"""Symbolic values: a term for a scalar, and an array of terms for a small tensor."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from math import prod

import numpy as np
from xdsl.dialects.builtin import bf16, f16, f32, f64
from xdsl.ir import Attribute

from lus.arrays import Array
from lus.base.types import is_tensor, shape_of
from lusc.prover.logic import terms as t
from lusc.prover.logic.floats import F64, Format
from lusc.prover.logic.terms import Term

MOST_ELEMENTS = 2048
MOST_FLOATS = 256
"""In an op that computes with them. No solver would get through more."""
FORMATS: dict[Attribute, Format] = {
    f16: Format(5, 10),
    bf16: Format(8, 7),
    f32: Format(8, 23),
    f64: F64,
}


@dataclass(eq=False)
class VastTensor:
    """A tensor too large to spell out. An element gets its term when it is first read."""

    shape: tuple[int, ...]
    make: Callable[[Sequence[Term]], Term]
    read: dict[tuple[Term, ...], Term] = field(default_factory=dict)
    """By index."""


Symbolic = Term | Array | VastTensor


def is_vast(type: Attribute) -> bool:
    return prod(shape_of(type)) > MOST_ELEMENTS


def packed(elements: Iterable[Term], type: Attribute) -> Symbolic:
    """Makes a value from its elements, in row-major order."""
    if not is_tensor(type):
        return next(iter(elements))
    return np.fromiter(elements, object).reshape(shape_of(type))


def elements_of(value: Symbolic) -> list[Term]:
    """Lists the elements in row-major order. Of a vast tensor, it lists those that were read."""
    if isinstance(value, VastTensor):
        return list(value.read.values())
    return [value] if isinstance(value, Term) else list(value.flat)


def element_at(value: Symbolic, index: Sequence[Term]) -> Term:
    """Reads one element. An index out of range gives some other."""
    if isinstance(value, VastTensor):
        if tuple(index) not in value.read:
            value.read[tuple(index)] = value.make(index)
        return value.read[tuple(index)]
    if isinstance(value, Term):
        return value
    if not index:
        return value.item()
    last = len(value) - 1
    low, high = (int(min(max(end, 0), last)) for end in (index[0].low, index[0].high))
    found = element_at(value[high], index[1:])
    for row in reversed(range(low, high)):
        found = t.ite(t.equal(index[0], t.constant(row)), element_at(value[row], index[1:]), found)
    return found
