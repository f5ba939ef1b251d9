"""How a window is stored, so that its cost for a tick does not grow with its length."""

from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from math import gcd, prod

from xdsl.ir import Attribute, Block, Operation, SSAValue

from lus.base import tags
from lusc.codegen.functions import Functions, body_of, results_of
from lusc.codegen.ir.builder import OpBuilder
from lusc.codegen.ir.ops import Slide
from lusc.codegen.ir.primitives import Prim
from lusc.codegen.ir.values import I64, Value, View
from lusc.codegen.targets import Target
from lusc.codegen.translate.flow import Items, branch, count
from lusc.codegen.translate.items import Item, Layout, Window, as_view

SHIFTED_HOPS = 4
"""A window of at most this many pushes is shifted instead: as quick, in half the memory."""
SLID_BYTES = 512
"""Up to this size, a window of scalars slides through whole vectors instead of being a ring.

A vector load from a ring must wait until the scalars just stored in it have reached the cache.
"""
_PADDING_BYTES = 64
_MANY_GRANULES = 16
"""So many are pushed in one piece, where that ends before the ring does."""

Origin = tuple[int, int]
"""The argument that a value is a later version of, and the granule of its pushes, or 0."""


def state_layouts(
    functions: Functions, step: Operation, types: Iterable[Attribute], target: Target
) -> list[Layout]:
    granules = _granules(functions, step)
    return [_layout(Layout.of(t), granules.get(n, 0), target) for n, t in enumerate(types)]


def _layout(plain: Layout, granule: int, target: Target) -> Layout:
    width = plain.dtype.itemsize
    has_room = target.vector_bytes and not target.spares_memory
    if granule == 1 and has_room and width >= 4 and plain.size * width <= SLID_BYTES:
        return replace(plain, stored=plain.size + -plain.size % (_PADDING_BYTES // width))
    return replace(plain, stored=2 * plain.size, granule=granule) if granule else plain


def _granules(functions: Functions, step: Operation) -> dict[int, int]:
    """The granule of each state that a step function advances as a window, by position."""
    summaries: dict[Operation, list[Origin | None]] = {}
    for function in functions.callees_first:
        if block := body_of(function):
            origins: dict[SSAValue, Origin | None] = {a: (n, 0) for n, a in enumerate(block.args)}
            _trace(block, origins, functions, summaries)
            summaries[function] = [origins.get(value) for value in results_of(block)]
    found = enumerate(summaries.get(step, ()))
    return {n: origin[1] for n, origin in found if origin and origin[0] == n}


def _trace(
    block: Block,
    origins: dict[SSAValue, Origin | None],
    functions: Functions,
    summaries: dict[Operation, list[Origin | None]],
) -> None:
    for op in block.ops:
        if op.name in ("scf.if", "scf.index_switch") and op.results:
            arms = [region.block for region in op.regions]
            for arm in arms:
                _trace(arm, origins, functions, summaries)
            for result, *yielded in zip(op.results, *map(results_of, arms), strict=True):
                origins[result] = reduce(_either, map(origins.get, yielded))
        elif op.name == "func.call":
            callee = functions.callee(op)
            inner = [(0, _granule(op))] if tags.WINDOW in callee.attributes else None
            for result, origin in zip(op.results, inner or summaries.get(callee, ()), strict=False):
                if origin and (outer := origins.get(op.operands[origin[0]])):
                    origins[result] = outer[0], origin[1] or outer[1]


def _either(first: Origin | None, second: Origin | None) -> Origin | None:
    """Where the arms disagree, the first is a reset or a first tick, and the second the state."""
    return max(first, second) if first and second and first[0] == second[0] else second or first


def _granule(call: Operation) -> int:
    window, pushed = (Layout.of(operand.type).size for operand in call.operands)
    return gcd(window, pushed) if 0 < SHIFTED_HOPS * pushed < window else 0


def advance(b: OpBuilder, window: Item, newest: Item, layout: Layout, target: Target) -> Item:
    """The window without its oldest rows, and with `newest` after the rest."""
    pushed = as_view(b, newest)
    if not pushed.size:
        return window
    if isinstance(window, Window) and pushed.size < layout.size:
        if window.granule and not pushed.size % window.granule:
            return _push_all(b, window, b.reshape(pushed, (pushed.size,)), layout)
        if not window.granule and not target.vector_bytes:
            return _shift(b, window, b.reshape(pushed, (pushed.size,)), layout.size)
        if not window.granule and pushed.size == 1:
            storage = b.value(pushed.dtype, window.storage.size)
            b.append(Slide(window.storage, layout.size, b.load(pushed), storage))
            return replace(window, storage=storage)
    rows = b.reshape(pushed, (pushed.size // prod(layout.shape[1:]), *layout.shape[1:]))
    older = as_view(b, window).narrowed(0, rows.shape[0], layout.shape[0] - rows.shape[0])
    return b.concat([older, rows], 0)


def _shift(b: OpBuilder, window: Window, pushed: View, size: int) -> Window:
    """Moves the rows down in a storage that has room to spare after them."""
    staying = size - pushed.size
    moved, filled = (b.value(pushed.dtype, window.storage.size) for _ in range(2))
    older = View(window.storage, (staying,), (1,), pushed.size)
    kept = b.copy(older, View.of(moved, older.shape))
    return replace(window, storage=b.copy(pushed, View(filled, pushed.shape, (1,), staying), kept))


def _push_all(b: OpBuilder, ring: Window, elements: View, layout: Layout) -> Item:
    def turn(start: Value, items: Items) -> Items:
        granule = b.shifted(elements.narrowed(0, 0, ring.granule), start, elements.strides[0])
        return [_push(b, items[0], granule)]

    def one_by_one() -> Items:
        limits = [b.constant(n, I64) for n in (0, elements.size, ring.granule)]
        return count(b, limits, [ring], [layout], turn)

    if elements.size < _MANY_GRANULES * ring.granule or ring.position is None:
        return one_by_one()[0]
    last_start = layout.size - elements.size
    fits = b.compute(Prim.LE, ring.position, last_start)
    return branch(b, fits, [lambda: [_push(b, ring, elements)], one_by_one], [layout])[0]


def _push(b: OpBuilder, ring: Item, granule: View) -> Window:
    """Writes whole granules over the oldest rows, in both copies of a ring."""
    assert isinstance(ring, Window) and ring.position is not None
    rows = as_view(b, ring)
    fresh = b.value(granule.dtype, ring.storage.size)
    twice = View(fresh, (2, granule.size), (rows.size, 1), rows.offset, rows.shift)
    storage = b.copy(granule.repeated((2,)), twice, ring.storage)
    following = b.compute(Prim.ADD, ring.position, granule.size)
    wraps = b.compute(Prim.LT, rows.size - ring.granule, following)
    return replace(ring, storage=storage, position=b.compute(Prim.SELECT, wraps, 0, following))
