"""`arith`, `math` and `complex`: one rule serves a scalar, and each element of a tensor."""

from collections.abc import Callable, Sequence
from functools import partial

from xdsl.ir import Operation

from lus.upstream.attributes import predicate_of
from lusc.codegen.ir.builder import OpenBlock
from lusc.codegen.ir.ops import Write
from lusc.codegen.ir.primitives import Prim
from lusc.codegen.ir.values import Value, View
from lusc.codegen.translate import complexes, floats, integers
from lusc.codegen.translate.context import Context, Handler
from lusc.codegen.translate.flow import Items
from lusc.codegen.translate.integers import Rule
from lusc.codegen.translate.items import Layout, from_parts, part_views, parts_of


def _select(ctx: Context, condition: Value, *parts: Value) -> Sequence[Value]:
    half = len(parts) // 2
    pairs = zip(parts[:half], parts[half:], strict=True)
    return [ctx.b.compute(Prim.SELECT, condition, *pair) for pair in pairs]


_RULES: dict[str, Rule] = integers.RULES | floats.RULES | complexes.RULES
_RULES["arith.select"] = _select

_CASTS: dict[str, Callable[..., Value]] = {
    "arith.extsi": partial(integers.resize, signed=True),
    "arith.extui": partial(integers.resize, signed=False),
    "arith.index_cast": partial(integers.resize, signed=True),
    "arith.index_castui": partial(integers.resize, signed=False),
    "arith.trunci": partial(integers.resize, signed=False),
    "arith.sitofp": partial(floats.from_integer, signed=True),
    "arith.uitofp": partial(floats.from_integer, signed=False),
    "arith.fptosi": partial(floats.to_integer, signed=True),
    "arith.fptoui": partial(floats.to_integer, signed=False),
    "arith.extf": floats.convert,
    "arith.truncf": floats.convert,
}
_COMPARISONS = {"arith.cmpi": integers.compare, "arith.cmpf": floats.compare}
_BITCASTS = ("arith.bitcast", "complex.bitcast")


def _rule(op: Operation, result: Layout) -> Rule:
    if op.name in _CASTS:
        return lambda ctx, x: _CASTS[op.name](ctx.b, x, result.dtype)
    if op.name in _COMPARISONS:
        return lambda ctx, x, y: _COMPARISONS[op.name](ctx.b, predicate_of(op), x, y)
    if op.name in _BITCASTS:
        return lambda ctx, *parts: complexes.bitcast(ctx.b, parts, result.dtype, result.is_complex)
    return _RULES[op.name]


def apply(ctx: Context, op: Operation, rule: Rule | None = None) -> Items:
    b = ctx.b
    layouts = [Layout.of(type) for type in op.result_types]
    rule = rule or _rule(op, layouts[0])
    shape = layouts[0].axes

    def results_for(parts: Sequence[Value]) -> Sequence[Value]:
        results = rule(ctx, *parts)
        return [results] if isinstance(results, Value) else results

    if not shape:
        results = results_for([part for x in op.operands for part in parts_of(b, ctx.items[x])])
        return [from_parts(results)] if len(layouts) == 1 else [View(x) for x in results]
    sources = [part for x in op.operands for part in part_views(ctx.view(x), Layout.of(x.type))]
    fresh = [layout.new_view(b) for layout in layouts]
    targets = [part for pair in zip(fresh, layouts, strict=True) for part in part_views(*pair)]
    with b.inside(OpenBlock(loops=shape)) as body:
        results = results_for([b.load(x if x.shape else x.repeated(shape)) for x in sources])
    values = b.nest(body, [Write(*pair) for pair in zip(targets, results, strict=True)])
    return [View.of(value, layout.shape) for value, layout in zip(values, layouts, strict=True)]


HANDLERS: dict[str, Handler] = dict.fromkeys((*_RULES, *_CASTS, *_COMPARISONS, *_BITCASTS), apply)
