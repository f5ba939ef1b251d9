"""Sorting, as a bitonic network: log²(n) / 2 passes, none of which branches on the data.

Where only the first few elements are needed, a pass picks each of them instead.
"""

from collections.abc import Callable, Sequence

import numpy as np
from xdsl.dialects.builtin import i1, i32
from xdsl.ir import SSAValue

from lus.base.types import element_of, index, shape_of, tensor
from lus.builder import Builder, Values
from lus.upstream.elements import width_of
from lusc.importers.stablehlo.rules.base import Rule, Site, all_of, any_of, composite
from lusc.importers.stablehlo.rules.elementwise import total_order

Precedes = Callable[[Builder, Values, Values], SSAValue]
"""Whether one element of each operand belongs strictly before another of each."""


def _partner_masks(length: int) -> list[int]:
    """Lists the passes of a sorting network, each as a mask.

    Place `i` is compared with `i ^ mask`, and the lower keeps the lesser. So the places past the
    end, which stand for the greatest elements, never take part.
    """
    return [
        mask
        for level in range((length - 1).bit_length())
        for mask in (2 ** (level + 1) - 1, *(2**below for below in reversed(range(level))))
    ]


def _along(b: Builder, x: SSAValue, axis: int, place: SSAValue) -> SSAValue:
    """Reads, inside a loop over `x`'s shape, the element at `place` along `axis`."""
    axes = range(len(shape_of(x.type)))
    return b.extract(x, [b.cast(place, index) if a == axis else b.loop_index(a) for a in axes])


def _order(b: Builder, operands: Values, axis: int, precedes: Precedes, needed: int) -> SSAValue:
    """Finds where at least the first `needed` sorted elements come from. The sort is stable."""
    length = shape_of(operands[0].type)[axis]
    if needed < min(length, len(_partner_masks(length))):
        return _selection(b, operands, axis, precedes, needed)
    return _network(b, operands, axis, precedes)


def _selection(b: Builder, operands: Values, axis: int, precedes: Precedes, count: int) -> SSAValue:
    shape = shape_of(operands[0].type)
    loops = range(len(shape_of(operands[0].type)))
    lines = [*shape[:axis], *shape[axis + 1 :]]
    others = [a for a in loops if a != axis]
    nowhere = b.constant(-1, i32)

    def better(b: Builder, is_taken: SSAValue, *xs: SSAValue) -> Values:
        new = xs[: len(operands)]
        (place, *best) = xs[len(operands) :]
        wins = any_of(b, b.compare("eq", place, nowhere), precedes(b, new, best))
        wins = all_of(b, wins, b.not_(is_taken))
        here = b.cast(b.loop_index(axis), i32)
        return [b.select(wins, x, y) for x, y in zip((here, *new), (place, *best), strict=True)]

    def take(b: Builder, place: SSAValue, is_taken: SSAValue) -> SSAValue:
        return any_of(b, is_taken, b.compare("eq", place, b.cast(b.loop_index(axis), i32)))

    def pick(b: Builder, rank: SSAValue, order: SSAValue, taken: SSAValue) -> Values:
        starts = [b.constant(-1, tensor(lines, element_of(x.type))) for x in (order, *operands)]
        maps = [loops] * len(starts) + [others] * len(starts)
        kinds = ["reduction" if a == axis else "parallel" for a in loops]
        places = b.generic([taken, *operands], starts, maps, kinds, better)[0]
        corner = [rank if a == axis else 0 for a in loops]
        sizes = _resized(shape, axis, 1)
        (taken,) = b.generic([places], [taken], [others, loops], ["parallel"] * len(shape), take)
        return [b.insert_slice(places, order, corner, sizes), taken]

    firsts = [b.zero(tensor(_resized(shape, axis, count), i32)), b.zero(tensor(shape, i1))]
    return b.for_(0, count, 1, firsts, pick)[0]


def _resized(shape: Sequence[int], axis: int, size: int) -> list[int]:
    return [*shape[:axis], size, *shape[axis + 1 :]]


def _network(b: Builder, operands: Values, axis: int, precedes: Precedes) -> SSAValue:
    shape = shape_of(operands[0].type)
    length = shape[axis]
    masks = _partner_masks(shape[axis])
    unsorted = b.iota(shape, axis, i32)
    if not masks:
        return unsorted
    table = b.constant(np.array(masks), tensor([len(masks)], i32))

    def one_pass(b: Builder, number: SSAValue, order: SSAValue) -> SSAValue:
        mask = b.extract(table, [number])

        def exchange(b: Builder, mine: SSAValue) -> SSAValue:
            here = b.cast(b.loop_index(axis), i32)
            there = b.apply("arith.xori", here, mask)
            there = b.select(b.compare("lt", there, b.like(length, there)), there, here)
            theirs = _along(b, order, axis, there)
            is_lower = b.compare("lt", here, there)
            # Both places ask the same question, so no comparator can lose an element.
            low = b.select(is_lower, mine, theirs)
            high = b.select(is_lower, theirs, mine)
            lows, highs = ([_along(b, x, axis, at) for x in operands] for at in (low, high))
            was_first = all_of(b, b.compare("lt", high, low), b.not_(precedes(b, lows, highs)))
            return b.select(any_of(b, precedes(b, highs, lows), was_first), theirs, mine)

        return b.map([order], i32, exchange)

    return b.for_(0, len(masks), 1, [unsorted], one_pass)[0]


def _take(b: Builder, x: SSAValue, axis: int, order: SSAValue) -> SSAValue:
    return b.map([order], element_of(x.type), lambda b, place: _along(b, x, axis, place))


def _sort(b: Builder, site: Site, *operands: SSAValue) -> Values:
    """The results may end after the `needed` elements, since only slices of those are taken."""
    axis = site.get("dimension", -1) % len(site.shape)

    def precedes(b: Builder, first: Values, second: Values) -> SSAValue:
        pairs = zip(first, second, strict=True)
        return site.regions[0](b, *(x for pair in pairs for x in pair))[0]

    order = _order(b, operands, axis, precedes, site["needed"])
    return [_take(b, x, axis, order) for x in operands]


def _top_k(b: Builder, site: Site, x: SSAValue) -> Sequence[SSAValue]:
    """Gives the greatest elements and their places, as `chlo.top_k` does."""
    axis = len(site.shape) - 1
    keys = total_order(b, x)
    if site.is_unsigned():  # With its top bit flipped, it is in order as a signed number.
        keys = b.apply("arith.xori", keys, b.like(-(2 ** (width_of(element_of(x.type)) - 1)), keys))
    if element_of(keys.type) == i1:
        keys = b.apply("arith.extsi", keys, element=i32)
    best = composite(b, "top_k", [keys], tensor(site.shape, i32), k=site.shape[axis])
    return [_take(b, x, axis, best), best]


RULES: dict[str, Rule] = {"sort": _sort, "@mhlo.topk": _top_k}
