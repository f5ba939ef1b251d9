"""`top_k`: the places of the `k` greatest or `smallest` elements along `axis`, best first.

A long axis is cut into groups, and a round searches only the groups' bests and then one group. So
the work is one pass and `k` square roots, and no branch depends on the data.
"""

from collections.abc import Sequence
from math import inf, isqrt

from xdsl.dialects.builtin import f32, f64, i32, i64
from xdsl.ir import Attribute, SSAValue

from lus.base.types import FLOATS, element_of, index, shape_of, tensor
from lus.builder import Builder, Values
from lus.composites._base import Composite
from lus.composites._use import Use
from lus.composites._zero_points import SIGNED

_NOWHERE = 2**31 - 1
_LONGEST_UNGROUPED = 128
_LANES = 16


class TopK(Composite):
    name = "top_k"
    attribute_names = ("k", "axis", "smallest")

    def infer(self, use: Use) -> Attribute:
        shape = list(use.shape())
        axis = _axis(use)
        if element_of(use.operands[0]) not in (*FLOATS, *SIGNED):
            raise use.error(f"takes integers or floats, not {use.operands[0]}")
        if not shape[axis]:
            raise use.error("takes an axis that has elements")
        use.flag("smallest")
        shape[axis] = use.integer("k", 1, shape[axis], default=1)
        is_wide = use.declared is not None and element_of(use.declared) == i64
        return tensor(shape, i64 if is_wide else i32)

    def build(self, b: Builder, use: Use, operands: Sequence[SSAValue]) -> SSAValue:
        type = self.infer(use)
        axis = _axis(use)
        count = shape_of(type)[axis]
        order = [*(other for other in range(len(use.shape())) if other != axis), axis]
        keys = _keys(b, b.transpose(operands[0], order))
        keys = b.not_(keys) if use.flag("smallest") else keys
        search = _in_groups if use.shape()[axis] > _LONGEST_UNGROUPED else _in_one_group
        places = b.transpose(search(b, keys, count), [order.index(n) for n in sorted(order)])
        return b.cast(places, type)


def _axis(use: Use) -> int:
    rank = len(use.shape())
    return use.integer("axis", -rank, rank - 1, default=-1) % rank


def _keys(b: Builder, x: SSAValue) -> SSAValue:
    """Gives integers in the elements' order, in which all NaNs are greatest and -0 equals 0."""
    element = element_of(x.type)
    integer = i64 if element in (f64, i64) else i32
    if element not in FLOATS:
        return b.cast(x, integer)
    x = b.cast(x, f64 if element == f64 else f32)
    bits, infinity = (b.apply("arith.bitcast", y, element=integer) for y in (x, b.like(inf, x)))
    greatest = b.like(-1 - _least(bits), bits)
    size = b.apply("arith.andi", bits, greatest)
    key = b.select(b.compare("lt", bits, b.like(0, bits)), b.neg(size), size)
    return b.select(b.compare("gt", size, infinity), greatest, key)


def _least(keys: SSAValue) -> int:
    return -(2**63) if element_of(keys.type) == i64 else -(2**31)


def _spread(b: Builder, x: SSAValue, like: SSAValue) -> SSAValue:
    """Repeats `x` along a new last axis."""
    shape = shape_of(like.type)
    return b.broadcast(x, shape, range(len(shape) - 1))


def _greatest(b: Builder, keys: SSAValue) -> SSAValue:
    return b.reduce(keys, [len(shape_of(keys.type)) - 1], _least(keys), Builder.maximum)


def _first(b: Builder, holds: SSAValue, places: SSAValue) -> SSAValue:
    chosen = b.select(holds, places, b.like(_NOWHERE, places))
    return b.reduce(chosen, [len(shape_of(places.type)) - 1], _NOWHERE, Builder.minimum)


def _place_of(
    b: Builder, keys: SSAValue, places: SSAValue, key: SSAValue, start: SSAValue
) -> SSAValue:
    """Finds the first place from `start` on that holds `key`."""
    is_equal = b.compare("eq", keys, _spread(b, key, keys))
    is_later = b.compare("ge", places, _spread(b, start, keys))
    return _first(b, b.apply("arith.andi", is_equal, is_later), places)


def _runner_up(
    b: Builder, keys: SSAValue, places: SSAValue, key: SSAValue, place: SSAValue
) -> Values:
    """Finds the greatest key that ranks after one at `place`, and from where to look for it."""
    taken = _spread(b, key, keys)
    is_later = b.compare("gt", places, _spread(b, place, keys))
    is_later_equal = b.apply("arith.andi", b.compare("eq", keys, taken), is_later)
    is_left = b.apply("arith.ori", b.compare("lt", keys, taken), is_later_equal)
    following = _greatest(b, b.select(is_left, keys, b.like(_least(keys), keys)))
    start = b.select(
        b.compare("eq", following, key), b.add(place, b.like(1, place)), b.like(0, place)
    )
    return [following, _place_of(b, keys, places, following, start)]


def _with_place(b: Builder, found: SSAValue, rank: SSAValue, place: SSAValue) -> SSAValue:
    rows = shape_of(place.type)
    return b.insert_slice(b.reshape(place, [*rows, 1]), found, [*[0] * len(rows), rank])


def _in_one_group(b: Builder, keys: SSAValue, count: int) -> SSAValue:
    *rows, _ = shape = shape_of(keys.type)
    places = b.iota(shape, len(rows), i32)

    def pick(b: Builder, rank: SSAValue, found: SSAValue, key: SSAValue, place: SSAValue) -> Values:
        key, place = _runner_up(b, keys, places, key, place)
        return [_with_place(b, found, rank, place), key, place]

    before_all = b.constant(-1 - _least(keys), tensor(rows, element_of(keys.type)))
    firsts = [b.zero(tensor([*rows, count], i32)), before_all, b.constant(-1, tensor(rows, i32))]
    return b.for_(0, count, 1, firsts, pick)[0]


def _in_groups(b: Builder, keys: SSAValue, count: int) -> SSAValue:
    """The padding has the least key and the last places, so it ranks after every element."""
    *rows, length = shape_of(keys.type)
    size = _whole_vectors(isqrt(length))
    groups = _whole_vectors(-(-length // size))
    padding = b.constant(
        _least(keys), tensor([*rows, groups * size - length], element_of(keys.type))
    )
    padded = b.concat([keys, padding], len(rows)) if groups * size > length else keys
    grouped = b.reshape(padded, [*rows, groups, size])
    numbers = b.iota([*rows, groups], len(rows), i32)
    offsets = b.iota([*rows, size], len(rows), i32)

    def pick(
        b: Builder, rank: SSAValue, found: SSAValue, bests: SSAValue, starts: SSAValue
    ) -> Values:
        key = _greatest(b, bests)
        start = _first(b, b.compare("eq", bests, _spread(b, key, bests)), starts)
        number = b.div(start, b.like(size, start))
        group = _group(b, grouped, number)
        places = b.add(offsets, _spread(b, b.mul(number, b.like(size, number)), offsets))
        place = _place_of(b, group, places, key, start)
        is_searched = b.compare("eq", numbers, _spread(b, number, numbers))
        pairs = zip(_runner_up(b, group, places, key, place), (bests, starts), strict=True)
        updated = [b.select(is_searched, _spread(b, new, old), old) for new, old in pairs]
        return [_with_place(b, found, rank, place), *updated]

    starts = b.mul(numbers, b.like(size, numbers))
    firsts = [b.zero(tensor([*rows, count], i32)), _greatest(b, grouped), starts]
    return b.for_(0, count, 1, firsts, pick)[0]


def _whole_vectors(count: int) -> int:
    return -(-count // _LANES) * _LANES


def _group(b: Builder, grouped: SSAValue, number: SSAValue) -> SSAValue:
    """Reads one group of each row. The limits change no number, but show that none can fault."""
    *rows, groups, size = shape_of(grouped.type)

    def element(b: Builder, number: SSAValue, _: SSAValue) -> SSAValue:
        *row, offset = map(b.loop_index, range(len(rows) + 1))
        limited = b.maximum(b.minimum(number, b.like(groups - 1, number)), b.like(0, number))
        return b.extract(grouped, [*row, b.cast(limited, index), offset])

    output = b.empty(tensor([*rows, size], element_of(grouped.type)))
    maps = [range(len(rows)), range(len(rows) + 1)]
    return b.generic([number], [output], maps, ["parallel"] * (len(rows) + 1), element)[0]


COMPOSITE = TopK()
