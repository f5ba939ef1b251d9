"""`top_k`: the places of the `k` greatest or `smallest` elements along `axis`, best first.

A long axis is cut into groups, and a round searches only the groups' bests and then one group. So
the work is one pass and `k` square roots, and no branch depends on the data.
"""

from collections.abc import Callable, Sequence
from math import inf, isqrt, prod

from xdsl.dialects.builtin import f32, f64, i32, i64
from xdsl.ir import Attribute, SSAValue

from lus.base.multiples import round_up
from lus.base.types import FLOATS, element_of, index, shape_of, tensor
from lus.builder import Builder, Values
from lus.composites._base import Composite
from lus.composites._use import Use
from lus.composites._zero_points import SIGNED

_NOWHERE = 2**31 - 1
_LONGEST_UNGROUPED = 128
_LANES = 16

_Keys = Callable[[Builder, SSAValue], SSAValue]


class TopK(Composite):
    name = "top_k"
    attribute_names = ("k", "axis", "smallest")

    def infer(self, use: Use) -> Attribute:
        shape = list(use.shape())
        axis = use.axis()
        if element_of(use.operands[0]) not in (*FLOATS, *SIGNED):
            raise use.error(f"takes integers or floats, not {use.operands[0]}")
        if 0 in shape:
            raise use.error("takes a tensor that has elements")
        use.flag("smallest")
        shape[axis] = use.integer("k", 1, shape[axis], default=1)
        is_wide = use.declared is not None and element_of(use.declared) == i64
        return tensor(shape, i64 if is_wide else i32)

    def build(self, b: Builder, use: Use, operands: Sequence[SSAValue]) -> SSAValue:
        type = self.infer(use)
        axis = use.axis()
        count = shape_of(type)[axis]
        order = [*(other for other in range(len(use.shape())) if other != axis), axis]
        search = _row_by_row if use.shape()[axis] > _LONGEST_UNGROUPED else _in_one_group
        keys_of = _reversed_keys if use.flag("smallest") else _keys
        places = search(b, b.transpose(operands[0], order), keys_of, count)
        places = b.transpose(places, [order.index(n) for n in sorted(order)])
        return b.cast(places, type)


def _keys(b: Builder, x: SSAValue) -> SSAValue:
    """Gives integers in the elements' order, in which all NaNs are greatest and -0 equals 0."""
    element = element_of(x.type)
    integer = i64 if element in (f64, i64) else i32
    if element not in FLOATS:
        return b.cast(x, integer)
    x = b.cast(x, f64 if element == f64 else f32)
    bits, top, bottom = (
        b.apply("arith.bitcast", y, element=integer) for y in (x, b.like(inf, x), b.like(-inf, x))
    )
    size = b.apply("arith.andi", bits, b.like(-1 - _least(bits), bits))
    is_negative = b.compare("le", bits, bottom)  # No NaN is.
    return b.select(is_negative, b.neg(size), b.minimum(size, b.add(top, b.like(1, top))))


def _reversed_keys(b: Builder, x: SSAValue) -> SSAValue:
    return b.not_(_keys(b, x))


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
    b: Builder, keys: SSAValue, places: SSAValue, key: SSAValue, place: SSAValue, first: SSAValue
) -> Values:
    """Finds the greatest key from `first` on that ranks after the one at `place`.

    Also gives a place from which to look for it, or nowhere if nothing is left.
    """
    taken = _spread(b, key, keys)
    following = b.add(place, b.like(1, place))
    is_less = b.compare("lt", keys, taken)
    bounds = b.select(is_less, _spread(b, first, keys), _spread(b, following, keys))
    is_left = b.apply("arith.andi", b.compare("le", keys, taken), b.compare("ge", places, bounds))
    best = _greatest(b, b.select(is_left, keys, b.like(_least(keys), keys)))
    start = b.select(b.compare("eq", best, key), following, first)
    return [best, b.maximum(start, _first(b, is_left, places))]


def _with_place(b: Builder, found: SSAValue, rank: SSAValue, place: SSAValue) -> SSAValue:
    rows = shape_of(place.type)
    return b.insert_slice(b.reshape(place, [*rows, 1]), found, [*[0] * len(rows), rank])


def _in_one_group(b: Builder, x: SSAValue, keys_of: _Keys, count: int) -> SSAValue:
    keys = keys_of(b, x)
    *rows, _ = shape = shape_of(keys.type)
    places = b.iota(shape, len(rows), i32)

    def pick(b: Builder, rank: SSAValue, found: SSAValue, key: SSAValue, place: SSAValue) -> Values:
        key, start = _runner_up(b, keys, places, key, place, b.like(0, place))
        place = _place_of(b, keys, places, key, start)
        return [_with_place(b, found, rank, place), key, place]

    before_all = b.constant(-1 - _least(keys), tensor(rows, element_of(keys.type)))
    firsts = [b.zero(tensor([*rows, count], i32)), before_all, b.constant(-1, tensor(rows, i32))]
    return b.for_(0, count, 1, firsts, pick)[0]


def _row_by_row(b: Builder, x: SSAValue, keys_of: _Keys, count: int) -> SSAValue:
    *rows, length = shape_of(x.type)
    if prod(rows) == 1:
        return b.reshape(_in_groups(b, b.reshape(x, [length]), keys_of, count), [*rows, count])
    lines = b.reshape(x, [prod(rows), length])

    def search(b: Builder, row: SSAValue, found: SSAValue) -> Values:
        line = b.slice(lines, [row, 0], [1, length], shape=[length])
        return [b.insert_slice(_in_groups(b, line, keys_of, count), found, [row, 0], [1, count])]

    [found] = b.for_(0, prod(rows), 1, [b.empty(tensor([prod(rows), count], i32))], search)
    return b.reshape(found, [*rows, count])


def _in_groups(b: Builder, x: SSAValue, keys_of: _Keys, count: int) -> SSAValue:
    """Keeps each group's greatest key that is left, and the place from which to look for it."""
    [length] = shape_of(x.type)
    size = _whole_vectors(isqrt(length) // 2)  # A round spends more on a group than on a best.
    bests = _bests(b, x, keys_of, size)
    offsets = b.iota([size], 0, i32)

    def as_index(b: Builder, number: SSAValue, last: int) -> SSAValue:
        number = b.extract(number)
        return b.cast(b.maximum(b.minimum(number, b.like(last, number)), b.like(0, number)), index)

    def pick(b: Builder, rank: SSAValue, found: SSAValue, *state: SSAValue) -> Values:
        bests, starts = state
        key = _greatest(b, bests)
        start = _first(b, b.compare("eq", bests, _spread(b, key, bests)), starts)
        number = b.div(start, b.like(size, start))
        first = b.mul(number, b.like(size, number))
        # The last group is read from further back, so that it is as long as the others.
        corner = as_index(b, first, length - size)
        keys = keys_of(b, b.slice(x, [corner], [size]))
        places = b.add(offsets, b.splat(b.cast(corner, i32), [size]))
        place = _place_of(b, keys, places, key, start)
        searched = [as_index(b, number, (length - 1) // size)]
        pairs = zip(_runner_up(b, keys, places, key, place, first), state, strict=True)
        updated = [b.insert(b.extract(new), old, searched) for new, old in pairs]
        return [_with_place(b, found, rank, place), *updated]

    numbers = b.iota(shape_of(bests.type), 0, i32)
    firsts = [b.zero(tensor([count], i32)), bests, b.mul(numbers, b.like(size, numbers))]
    return b.for_(0, count, 1, firsts, pick)[0]


def _bests(b: Builder, x: SSAValue, keys_of: _Keys, size: int) -> SSAValue:
    """Finds each group's greatest key. Any groups past the end rank after every element."""
    whole, rest = divmod(shape_of(x.type)[0], size)
    parts: list[SSAValue] = []
    for start, shape in (0, [whole, size]), (whole * size, [1, rest]):
        if prod(shape):
            part = b.reshape(b.slice(x, [start], [prod(shape)]), shape)
            parts.append(_greatest(b, keys_of(b, part)))
    groups = whole + bool(rest)
    if spare := _whole_vectors(groups) - groups:
        parts.append(b.constant(_least(parts[0]), tensor([spare], element_of(parts[0].type))))
    return b.concat(parts)


def _whole_vectors(count: int) -> int:
    return round_up(count, _LANES)


COMPOSITE = TopK()
