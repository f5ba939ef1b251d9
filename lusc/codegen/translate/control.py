"""The `scf` dialect."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import cast

from xdsl.dialects.builtin import ArrayAttr
from xdsl.ir import Attribute, Block, Operation, OpResult, Region, SSAValue

from lus.base import tags
from lus.base.cases import Case
from lus.base.spelled import is_ir
from lus.upstream.attributes import integer_of, integers_of
from lusc.codegen.functions import results_of, text_of
from lusc.codegen.ir.ops import CarrierName
from lusc.codegen.ir.primitives import Prim
from lusc.codegen.ir.values import Value, View
from lusc.codegen.translate import integers
from lusc.codegen.translate.context import Context, Handler
from lusc.codegen.translate.flow import Items, branch, count, repeat
from lusc.codegen.translate.folding import is_static
from lusc.codegen.translate.items import Layout, as_scalar


def _layouts(values: Sequence[SSAValue]) -> list[Layout]:
    return [Layout.of(value.type) for value in values]


def _chosen_layouts(ctx: Context, op: Operation) -> list[Layout]:
    """Those of a choice's results. To make a ring of one that is only read would copy it twice."""
    return [
        replace(Layout.of(x.type), is_only_read=x not in ctx.window_versions) for x in op.results
    ]


def _arms(ctx: Context, op: Operation) -> list[Callable[[], Items]]:
    """For each region of a choice, a function that translates it and gives what it yields.

    A tile that is chosen at run time is made, not stored.
    """
    is_chosen = [False] * len(op.results)
    if op.results and not is_static(ctx.items[op.operands[0]]):
        choices = zip(*(results_of(each.block) for each in op.regions), strict=True)
        is_chosen = [len(set(values)) > 1 for values in choices]

    def arm(region: Region) -> Items:
        items = ctx.run(region.block, ()) if region.first_block else ()
        return [ctx.remade(x) if chosen else x for x, chosen in zip(items, is_chosen, strict=True)]

    return [partial(arm, region) for region in op.regions]


def _if(ctx: Context, op: Operation) -> Items:
    arms = _arms(ctx, op)
    carrier = _guarded_carrier(ctx, op)
    condition = op.operands[0]
    layouts = _chosen_layouts(ctx, op)
    is_either = tags.EITHER in op.attributes
    return branch(ctx.b, ctx.scalar(condition), arms, layouts, carrier, is_either)


def _switch(ctx: Context, op: Operation) -> Items:
    """A search among the cases, so that many neither nest deeply nor are tried in turn."""
    b = ctx.b
    key = ctx.scalar(op.operands[0])
    otherwise, *arms = _arms(ctx, op)
    cases = sorted(zip(integers_of(op, "cases"), arms, strict=True), key=lambda case: case[0])
    layouts = _chosen_layouts(ctx, op)
    carrier = _guarded_carrier(ctx, op)
    texts = {} if is_ir(op) else dict(zip(integers_of(op, "cases"), _last_steps(op), strict=False))

    def among(start: int, stop: int) -> Items:
        middle = (start + stop) // 2
        number, arm = cases[middle]
        if stop - start > 1:
            halves = partial(among, start, middle), partial(among, middle, stop)
            return branch(b, b.compute(Prim.LT, key, number), halves, layouts)
        if carrier is None:
            return arm()
        name = carrier._replace(case=Case(key, number), case_text=texts.get(number, ""))
        return branch(b, b.compute(Prim.EQ, key, number), [arm, otherwise], layouts, name)

    if not cases:
        return otherwise()
    if carrier is not None:
        return among(0, len(cases))
    # Unlike that of a guard, this default may have work in it, so it is translated once.
    is_listed = reduce(partial(b.compute, Prim.OR), (b.compute(Prim.EQ, key, n) for n, _ in cases))
    return branch(b, is_listed, [partial(among, 0, len(cases)), otherwise], layouts)


def _guarded_carrier(ctx: Context, op: Operation) -> CarrierName | None:
    """Names the carrier, if this choice guards subclocks."""
    steps = _last_steps(op)
    if not steps:
        return None
    carrier = op.operands[0]
    if op.name == "scf.index_switch":  # Its key is the carrier, cast and kept within 32 bits.
        for name, position in (("arith.select", 1), ("arith.index_cast", 0)):
            if isinstance(carrier, OpResult) and carrier.op.name == name:
                carrier = carrier.op.operands[position]
    return ctx.carrier_name(carrier, steps[0].partition(" = ")[0] if is_ir(op) else steps[0])


def _last_steps(op: Operation) -> list[str]:
    """What follows the last `on` in the name of each subclock that a choice guards."""
    names = cast("ArrayAttr[Attribute] | None", op.attributes.get(tags.CLOCK))
    return [text_of(name).rpartition(" on ")[2] for name in names or ()]


def stop_unless(ctx: Context, op: Operation) -> Items:
    """Translates `cf.assert`."""
    ok = ctx.scalar(op.operands[0])
    ctx.guard(ok, ok, text_of(op.properties["msg"]))
    return ()


class _Carried:
    """The values that a loop changes. The others, such as weights, stay as they came."""

    def __init__(self, inits: Items, values: Sequence[SSAValue], is_fixed: Sequence[bool]) -> None:
        self._all = list(inits)
        self._positions = [n for n, fixed in enumerate(is_fixed) if not fixed]
        self.layouts = _layouts([values[n] for n in self._positions])

    def pick(self, items: Items) -> Items:
        return [items[n] for n in self._positions]

    def spread(self, changed: Items) -> Items:
        items = list(self._all)
        for position, item in zip(self._positions, changed, strict=True):
            items[position] = item
        return items


def _for(ctx: Context, op: Operation) -> Items:
    b = ctx.b
    body = op.regions[0].block
    signed = "unsignedCmp" not in op.properties
    below = Prim.LT if signed else Prim.ULT
    counter = Layout.of(body.args[0].type).dtype
    start, stop, step = (integers.countable(b, ctx.scalar(x), signed) for x in op.operands[:3])
    step = ctx.guard(b.compute(below, 0, step), step, "a loop's step is not positive")
    inits = [ctx.items[value] for value in op.operands[3:]]
    pairs = zip(body.args[1:], results_of(body), strict=True)
    carried = _Carried(inits, op.results, [before is after for before, after in pairs])

    def turn(index: Value, items: Items) -> Items:
        index = integers.resize(b, index, counter, signed)
        return carried.pick(ctx.run(body, [View(index), *carried.spread(items)]))

    limits = start, stop, step
    return carried.spread(count(b, limits, carried.pick(inits), carried.layouts, turn, below))


def _while(ctx: Context, op: Operation) -> Items:
    """Translates the test twice: before the loop, and at the end of its body."""
    b = ctx.b
    test, body = (region.block for region in op.regions)
    go, *first = ctx.run(test, [ctx.items[value] for value in op.operands])
    carried = _Carried(first, op.results, [_comes_round(test, body, n) for n in range(len(first))])

    def turn(items: Items) -> tuple[Value, Items]:
        again, *following = ctx.run(test, ctx.run(body, carried.spread(items)))
        return as_scalar(b, again), carried.pick(following)

    return carried.spread(repeat(b, as_scalar(b, go), carried.pick(first), carried.layouts, turn))


def _comes_round(test: Block, body: Block, position: int) -> bool:
    passed = results_of(test)[1 + position]
    pairs = zip(test.args, results_of(body), strict=True)
    return any(argument is passed and back is body.args[position] for argument, back in pairs)


HANDLERS: dict[str, Handler] = {
    "scf.if": _if,
    "scf.index_switch": _switch,
    "scf.for": _for,
    "scf.while": _while,
    "linalg.index": lambda ctx, op: [View(ctx.indices[integer_of(op, "dim")])],
}
