"""Decides which known tensors reach the node as ops on other constants, and not as their elements.

A broadcast, a tiling or a mask of known tensors is known, since a shape may depend on it. But if
the node needs its elements, it gets the small tensors and the ops that spread them. Likewise it
gets narrow weights as they are, with the ops that widen and scale them.
"""

from collections.abc import Callable
from dataclasses import replace

from lusc.arrays.dtypes import is_packed
from lusc.arrays.tensor import Recipe, Tensor

_SMALL = 64
"""This many elements take no more room than the code that would make them."""
_MOST_STEPS = 32
"""A longer computation is not worth repeating at run time."""


def unfolded(x: Tensor) -> Tensor:
    """Returns `x`, such that the node holds it as it is and computes what is made from it."""
    if x.array is None or is_unfolded(x) or not _has_lus_type(x):
        return x
    return replace(x, recipe=Recipe(lambda x: x, [x], frozenset([x]), 0, is_binding=True))


def is_weights(x: Tensor) -> bool:
    """Whether `x` is a table of floats, which no shape is likely to be worked out from."""
    return x.array is not None and x.kind == "f" and _stored_elements(x) > _SMALL


def is_unfolded(x: Tensor) -> bool:
    return x.recipe is not None and x.recipe.is_binding


def remembered(result: Tensor, make: Callable[..., Tensor], *operands: Tensor) -> Tensor:
    """Returns `result`, which is `make(*operands)`, with that recipe if the node should follow it.

    That is so if it halves what is stored, or if an operand is `unfolded`.
    """
    if result.array is None or not all(map(_has_lus_type, (result, *operands))):
        return result
    is_binding = any(map(is_unfolded, operands))
    if result.size == 0 or (_stored_elements(result) <= _SMALL and not is_binding):
        return result
    stored = frozenset[Tensor]().union(*(x.recipe.stored if x.recipe else [x] for x in operands))
    steps = 1 + max(x.recipe.steps if x.recipe else 0 for x in operands)
    saves_room = 2 * sum(map(_stored_elements, stored)) <= result.size
    if steps > _MOST_STEPS or not (saves_room or is_binding):
        return result
    return replace(result, recipe=Recipe(make, operands, stored, steps, is_binding))


def _has_lus_type(x: Tensor) -> bool:
    return x.kind in "biufc" and not is_packed(x.dtype)


def _stored_elements(x: Tensor) -> int:
    """Counts the elements that a constant takes. A splat is stored as its one element."""
    return x.size if any(x.known("operand").strides) else 1
