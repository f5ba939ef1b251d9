"""Keeps folding from blowing a small constant up.

A broadcast, a tiling or a mask of known tensors is known, since a shape may depend on it. But if
the node needs its elements, it gets the small tensors and the ops that spread them.
"""

from collections.abc import Callable
from dataclasses import replace

from lusc.arrays.tensor import Recipe, Tensor

_SMALL = 64
"""This many elements take no more room than the code that would make them."""
_MOST_STEPS = 32
"""A longer computation is not worth repeating at run time."""


def remembered(result: Tensor, make: Callable[..., Tensor], *operands: Tensor) -> Tensor:
    """`result`, which is `make(*operands)`, with that recipe if it halves what is stored."""
    is_packed = result.kind not in "biufc" or any(x.kind not in "biufc" for x in operands)
    if result.array is None or is_packed or _stored_elements(result) <= _SMALL:
        return result
    stored = frozenset[Tensor]().union(*(x.recipe.stored if x.recipe else [x] for x in operands))
    steps = 1 + max(x.recipe.steps if x.recipe else 0 for x in operands)
    if 2 * sum(map(_stored_elements, stored)) > result.size or steps > _MOST_STEPS:
        return result
    return replace(result, recipe=Recipe(make, operands, stored, steps))


def _stored_elements(x: Tensor) -> int:
    """A splat is stored as its one element."""
    return x.size if any(x.known("operand").strides) else 1
