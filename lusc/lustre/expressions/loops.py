"""What builds a tensor from its rows, and `fold`. Loops are unrolled as they are elaborated."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lus.diagnostics import Code
from lusc.arrays.layout import broadcast, stack
from lusc.arrays.tensor import Tensor
from lusc.lustre.core.conversions import joint_default, of_one_shape, settled, uniform
from lusc.lustre.core.environment import Environment, rule
from lusc.lustre.core.statics import integer_of, sized
from lusc.lustre.core.terms import Flow, Numeral, Pending, Term
from lusc.lustre.core.types import INT
from lusc.lustre.expressions.faults import as_a_whole, with_more_axes
from lusc.lustre.expressions.few import vector_of
from lusc.lustre.expressions.tables import formula_size
from lusc.lustre.expressions.tuples import singles
from lusc.lustre.syntax import tree

_LONGEST_LOOP = 2**20
_ELEMENTS_A_STEP = 100
"""A table's formula is applied to this many elements in the time of one step of elaboration."""


@rule(tree.ArrayExpr)
def _array(env: Environment, written: tree.ArrayExpr) -> list[Term]:
    return [_stacked(env, singles(with_more_axes(env, -1), written.items), written.extent)]


def _stacked(env: Environment, rows: Sequence[Term], extent: range) -> Term:
    sized(env, rows[0].type, (len(rows), *rows[0].type.shape), extent)
    numerals = [row for row in rows if isinstance(row, Numeral)]
    if len(numerals) == len(rows) and len({row.numbers.shape for row in numerals}) == 1:
        default = joint_default(rows)
        numbers = np.stack([row.numbers for row in numerals])
        if numbers.dtype != object or all(row.numbers.dtype == object for row in numerals):
            return Numeral(numbers, extent, default, any(row.is_truncated for row in numerals))

    def build(flows: list[Flow]) -> Tensor:
        tensors = [flow.tensor for flow in of_one_shape(env, rows, flows, "a tensor")]
        if tensors[0].shape or all(x.array is not None for x in tensors):
            return stack(tensors)
        return vector_of(tensors)

    return uniform(env, rows, extent, "a tensor", build)


@rule(tree.RepeatExpr)
def _repeat(env: Environment, written: tree.RepeatExpr) -> list[Term]:
    count = integer_of(env, written.count, "a size", least=1)
    item = with_more_axes(env, -1).single(written.item)
    return [_repeated(env, item, count, written.extent)]


def _repeated(env: Environment, row: Term, count: int, extent: range) -> Term:
    def build(flows: list[Flow]) -> Tensor:
        shape = (count, *flows[0].tensor.shape)
        return broadcast(flows[0].tensor, sized(env, flows[0].type, shape, extent).shape)

    is_short = count * np.prod(row.type.shape) <= _ELEMENTS_A_STEP
    return uniform(env, [row], extent, "`^`", build, folds=bool(is_short))


def _counters(env: Environment, loop: tree.ForClause) -> range:
    first = integer_of(env, loop.first, "a loop's bound")
    last = integer_of(env, loop.last, "a loop's bound")
    if last - first >= _LONGEST_LOOP:
        message = f"this loop has {last - first + 1:,} trips, but may have {_LONGEST_LOOP:,}"
        raise env.error(Code.LIMIT, message, loop, "keep a large table in a file, and `load` it")
    return range(first, last + 1)


def _trip(env: Environment, loop: tree.ForClause, counter: Numeral) -> Environment:
    inner = env.nested().within(is_repeated=True)
    inner.names.values[loop.counter.text] = counter
    return inner


def _require_steps(env: Environment, loop: tree.ForClause, before: float, trips: int) -> None:
    """Refuses a loop after its first trip, if `trips` more like it would be too many."""
    program = env.body.program
    needed = (before - program.steps_left) * trips
    if needed > program.steps_left:
        env.spend(needed, loop.extent)


@rule(tree.ComprehensionExpr)
def _comprehension(env: Environment, written: tree.ComprehensionExpr) -> list[Term]:
    env = as_a_whole(env)
    loop = written.loop
    counters = _counters(env, loop)
    if not counters:
        message = f"a tensor has at least one row, but this loop is from {counters.start}"
        raise env.error(Code.TYPE, f"{message} to {counters.stop - 1}", loop)
    if size := formula_size(env, written.item, loop.counter.text):
        env.spend(size * len(counters) / _ELEMENTS_A_STEP, loop.extent)
        every = Numeral(np.array(counters, object), loop.counter.extent, INT)
        table = _trip(env, loop, every).single(written.item)
        if not table.type.shape:
            table = _repeated(env, table, len(counters), written.extent)
        return [replace(table, extent=written.extent)]
    rows: list[Term] = []
    before = env.body.program.steps_left
    for counter in counters:
        rows.append(_trip(env, loop, Numeral.of(counter, loop.counter.extent)).single(written.item))
        if len(rows) == 1:
            _require_steps(env, loop, before, len(counters) - 1)
    return [_stacked(env, rows, written.extent)]


@rule(tree.FoldExpr)
def _fold(env: Environment, written: tree.FoldExpr) -> list[Term]:
    env = as_a_whole(env)
    loop = written.loop
    counters = _counters(env, loop)
    carried = env.single(written.start)
    before = env.body.program.steps_left
    for counter in counters:
        inner = _trip(env, loop, Numeral.of(counter, loop.counter.extent))
        # It may be read twice, and must be built once.
        is_pending = isinstance(carried, Pending)
        inner.names.values[written.carried.text] = settled(env, carried) if is_pending else carried
        carried = inner.single(written.step)
        if counter == counters.start:
            _require_steps(env, loop, before, len(counters) - 1)
    return [replace(carried, extent=written.extent)]
