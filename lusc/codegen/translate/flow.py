"""Branches and loops over items."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from lusc.codegen.ir.builder import OpBuilder, OpenBlock
from lusc.codegen.ir.ops import Branch, CarrierName, Loop
from lusc.codegen.ir.primitives import Prim
from lusc.codegen.ir.values import BOOL, OUTSIDE, Value, View
from lusc.codegen.translate.items import (
    Item,
    Layout,
    Pair,
    Window,
    as_scalar,
    flatten_all,
    new_items,
)

Items = Sequence[Item]


def branch(
    b: OpBuilder,
    condition: Value,
    arms: Sequence[Callable[[], Items]],
    layouts: Sequence[Layout] = (),
    carrier: CarrierName | None = None,
    is_either: bool = False,
) -> Items:
    """The first arm if `condition` holds, else the second."""
    if condition.data is not None:
        return arms[not condition.number]()
    join = _Join(b)
    yielded: list[Items] = []
    for scope, arm in zip(join.scopes, arms, strict=True):
        with b.inside(scope):
            yielded.append(arm())
    results = join.all(layouts, *yielded)
    then, otherwise = (scope.block for scope in join.scopes)
    b.append(Branch(condition, then, otherwise, join.results, carrier, is_either))
    return results


def _is_placeholder(item: Item) -> bool:
    return isinstance(item, View) and item.base.placeholder and item.size > 1


class _Join:
    """Chooses the results of a `Branch`, so that as little as possible is copied into them."""

    def __init__(self, b: OpBuilder) -> None:
        self.b = b
        self.scopes = OpenBlock(), OpenBlock()
        self.results: list[Value] = []
        self._by_side: tuple[dict[Value, Value], ...] = {}, {}

    def all(self, layouts: Sequence[Layout], first: Items, second: Items) -> list[Item]:
        rows = list(zip(layouts, first, second, strict=True))
        # What only one arm computes comes last, to share the results that are there anyway.
        order = sorted(range(len(rows)), key=lambda n: any(map(_is_placeholder, rows[n][1:])))
        joined = {n: self._one(*rows[n]) for n in order}
        return [joined[n] for n in range(len(rows))]

    def _one(self, layout: Layout, *items: Item) -> Item:
        if items[0] == items[1]:
            return items[0]
        for side, item in enumerate(items):
            if _is_placeholder(items[1 - side]):
                return self._export(side, item, layout)
        if not layout.is_only_read or all(isinstance(item, Window) for item in items):
            layout = layout.like(items[0]).like(items[1])
        flat: list[list[Value]] = []
        for scope, item in zip(self.scopes, items, strict=True):
            with self.b.inside(scope):
                flat.append(layout.flatten(self.b, item))
        return layout.assemble(self.b, [self._result(*pair) for pair in zip(*flat, strict=True)])

    def _result(self, *values: Value) -> Value:
        result = self.b.value(values[0].dtype, max(value.size for value in values))
        self.results.append(result)
        for scope, known, value in zip(self.scopes, self._by_side, values, strict=True):
            scope.block.yields.append(value)
            known.setdefault(value, result)
        return result

    def _export(self, side: int, item: Item, layout: Layout) -> Item:
        """Brings out an item that matters only after one arm, as a view taken anew outside."""
        if isinstance(item, Pair):
            return Pair(self._visible(side, item.real), self._visible(side, item.imaginary))
        if self._needs_copy(side, item):
            with self.b.inside(self.scopes[side]):
                item = layout.assemble(self.b, layout.flatten(self.b, item))
        if isinstance(item, Window):
            position = item.position and self._offset(side, item.position, 0)
            return replace(item, storage=self._visible(side, item.storage), position=position)
        assert isinstance(item, View)
        shift = item.shift and self._offset(side, item.shift, -item.extent[0])
        return replace(item, base=self._visible(side, item.base), shift=shift)

    def _offset(self, side: int, value: Value, harmless: int) -> Value:
        """Brings an offset out of one arm.

        An absent value may still be copied, so the other arm gives an offset in range.
        """
        if value.depth <= self.b.depth:
            return value
        other = self.b.constant(harmless, value.dtype)
        return self._result(*((other, value) if side else (value, other)))

    def _needs_copy(self, side: int, item: View | Window) -> bool:
        base = item.storage if isinstance(item, Window) else item.base
        if base.is_scalar or base.data is not None or base in self._by_side[side]:
            return False
        if base.depth == OUTSIDE:
            # An input may be absent after the branch, and then only its pointer can be passed on.
            return not (isinstance(item, View) and item.is_whole)
        # It may be old state, and a copy lets the new state take its place.
        return base.depth <= self.b.depth

    def _visible(self, side: int, value: Value) -> Value:
        if value.depth == OUTSIDE or (value.is_scalar and value.depth <= self.b.depth):
            return value
        if value in self._by_side[side]:
            return self._by_side[side][value]
        nothing = self.b.constants.placeholder(value.dtype)
        return self._result(*((nothing, value) if side else (value, nothing)))


def repeat(
    b: OpBuilder,
    go: Value,
    inits: Items,
    layouts: Sequence[Layout],
    turn: Callable[[Items], tuple[Value, Items]],
    trips: int | None = None,
) -> Items:
    """Builds a loop. While `go` holds, `turn` gives the next `go` and the next items."""
    if go.number is False:
        return inits
    layouts = [Layout(BOOL, ()), *map(Layout.like, layouts, inits)]
    pairs = zip(layouts, [View(go), *inits], strict=True)
    first = [value for layout, item in pairs for value in _initial(b, layout, item)]
    with b.inside(OpenBlock()) as scope:
        items, carried = new_items(b, layouts)
        again, following = turn(items[1:])
        scope.block.yields = flatten_all(b, layouts, [View(again), *following])
    items, results = new_items(b, layouts)
    b.append(Loop(first, carried, scope.block, results, trips))
    return items[1:]


def _initial(b: OpBuilder, layout: Layout, item: Item) -> list[Value]:
    """The values that a loop starts an item with.

    A tensor that the loop is there to fill is not cleared first, if any bytes are valid.
    """
    if _is_placeholder(item) and layout.dtype != BOOL and not layout.is_pair and not layout.stored:
        return [b.constants.placeholder(layout.dtype)]
    return layout.flatten(b, item)


def count(
    b: OpBuilder,
    limits: Sequence[Value],
    inits: Items,
    layouts: Sequence[Layout],
    turn: Callable[[Value, Items], Items],
    below: Prim = Prim.LT,
) -> Items:
    """A counted loop from a start, a stop and a positive step. The counter never wraps."""
    start, stop, step = limits
    is_static = below is Prim.LT and all(limit.data is not None for limit in limits)
    counts = range(start.number, stop.number, step.number) if is_static else None
    trips = None if counts is None else max(0, -((counts.start - counts.stop) // counts.step))
    if trips == 1:
        return turn(start, inits)

    def counted_turn(items: Items) -> tuple[Value, Items]:
        counter = as_scalar(b, items[0])
        counter.bounds = (counts[0], counts[-1]) if counts else None
        following = turn(counter, items[1:])
        after = b.compute(Prim.ADD, counter, step)
        if after.bounds and counts:
            return b.compute(Prim.LT, after, stop), [View(after), *following]
        return b.compute(Prim.ULT, step, b.compute(Prim.SUB, stop, counter)), [
            View(after),
            *following,
        ]

    go = b.compute(below, start, stop)
    counter_layout = Layout(start.dtype, ())
    return repeat(b, go, [View(start), *inits], [counter_layout, *layouts], counted_turn, trips)[1:]
