"""Sorting, as a bitonic network: log²(n) / 2 passes, none of which branches on the data."""

from collections.abc import Callable, Sequence

import numpy as np
from xdsl.dialects.builtin import i32
from xdsl.ir import SSAValue

from lus.builder import Builder, Values
from lus.types import element_of, index, shape_of, tensor
from lusc.importers.stablehlo.rules.base import Rule, Site, all_of, any_of
from lusc.importers.stablehlo.rules.elementwise import total_order
from lusc.importers.stablehlo.rules.shapes import broadcast

Precedes = Callable[[Builder, Values, Values], SSAValue]
"""Whether one element of each operand belongs strictly before another of each."""


def _partner_masks(length: int) -> list[int]:
    """In each pass, place `i` is compared with `i ^ mask`, and the lower keeps the lesser.

    So the places past the end, which stand for the greatest elements, never take part.
    """
    return [
        mask
        for level in range((length - 1).bit_length())
        for mask in (2 ** (level + 1) - 1, *(2**below for below in reversed(range(level))))
    ]


def _along(b: Builder, x: SSAValue, axis: int, place: SSAValue) -> SSAValue:
    """In a loop over `x`'s shape: the element at `place` in the current line along `axis`."""
    axes = range(len(shape_of(x.type)))
    return b.extract(x, [b.cast(place, index) if a == axis else b.loop_index(a) for a in axes])


def _order(b: Builder, operands: Values, axis: int, precedes: Precedes) -> SSAValue:
    """Where each sorted element comes from. Equal ones keep their order."""
    shape = shape_of(operands[0].type)
    length, masks = shape[axis], _partner_masks(shape[axis])
    unsorted = broadcast(b, b.constant(np.arange(length), tensor([length], i32)), shape, [axis])
    if not masks:
        return unsorted
    table = b.constant(np.array(masks), tensor([len(masks)], i32))

    def one_pass(b: Builder, number: SSAValue, order: SSAValue) -> SSAValue:
        mask = b.extract(table, [number])

        def exchange(b: Builder, mine: SSAValue) -> SSAValue:
            here = b.cast(b.loop_index(axis), i32)
            there = b.apply("arith.xori", here, mask)
            there = b.select(b.compare("lt", there, b.like(length, there)), there, here)
            theirs, is_lower = _along(b, order, axis, there), b.compare("lt", here, there)
            # Both places ask the same question, so no comparator can lose an element.
            low, high = b.select(is_lower, mine, theirs), b.select(is_lower, theirs, mine)
            lows, highs = ([_along(b, x, axis, at) for x in operands] for at in (low, high))
            was_first = all_of(b, b.compare("lt", high, low), b.not_(precedes(b, lows, highs)))
            return b.select(any_of(b, precedes(b, highs, lows), was_first), theirs, mine)

        return b.map([order], i32, exchange)

    return b.for_(0, len(masks), 1, [unsorted], one_pass)[0]


def _take(b: Builder, x: SSAValue, axis: int, order: SSAValue) -> SSAValue:
    return b.map([order], element_of(x.type), lambda b, place: _along(b, x, axis, place))


def _sort(b: Builder, site: Site, *operands: SSAValue) -> Values:
    axis = site.get("dimension", -1) % len(site.shape)

    def precedes(b: Builder, first: Values, second: Values) -> SSAValue:
        pairs = zip(first, second, strict=True)
        return site.regions[0](b, *(x for pair in pairs for x in pair))[0]

    order = _order(b, operands, axis, precedes)
    return [_take(b, x, axis, order) for x in operands]


def _top_k(b: Builder, site: Site, x: SSAValue) -> Sequence[SSAValue]:
    """How earlier releases of JAX export `chlo.top_k`."""
    axis, greater = len(site.shape) - 1, "ugt" if site.is_unsigned() else "sgt"
    order = _order(b, [total_order(b, x)], axis, lambda b, p, q: b.compare(greater, p[0], q[0]))
    best = b.slice(order, [0] * len(site.shape), site.shape)
    return [_take(b, x, axis, best), best]


RULES: dict[str, Rule] = {"sort": _sort, "@mhlo.topk": _top_k}
