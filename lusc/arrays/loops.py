"""Loops and branches over tensors."""

from collections.abc import Callable, Sequence

from xdsl.ir import SSAValue

from lus.base.types import shape_of
from lus.builder import Builder
from lusc.arrays.computing import emitter_of
from lusc.arrays.dtypes import type_for
from lusc.arrays.layout import along, concat, reshape, row, stack
from lusc.arrays.refusals import Unsupported, require
from lusc.arrays.tensor import Emitter, Tensor

Tensors = Sequence[Tensor]
Step = Callable[[Tensors, Tensors], tuple[Tensors, Tensors]]
"""From the carried tensors and a row of each sequence, to the same for the next step."""
Trip = Callable[[SSAValue, Tensors], tuple[Tensors, Tensors]]
"""From an `index` that counts the trips, and the carried tensors, to those and a row to stack."""


def scan(
    step: Step, carried: Tensors, sequences: Tensors, backwards: bool = False
) -> tuple[Tensors, Tensors]:
    """Steps along the first axis. Returns the last carried tensors, and the rows, stacked.

    It is a loop however short it is, unless every step gives known tensors.
    """
    length = _length(sequences)
    emitter = emitter_of([*carried, *sequences])
    if emitter is not None:
        return _scan_in_a_loop(emitter, step, carried, sequences, backwards)
    state = carried
    rows: dict[int, Tensors] = {}
    for time in range(length)[:: -1 if backwards else 1]:
        state, rows[time] = step(state, [row(x, time) for x in sequences])
        if emitter := emitter_of([*state, *rows[time]]):  # The step reads a value of run time.
            return _scan_in_a_loop(emitter, step, carried, sequences, backwards)
    return state, stacked([rows[time] for time in range(length)])


def running_totals(
    combine: Callable[[Tensor, Tensor], Tensor],
    start: Tensor,
    rows: Tensor,
    exclusive: bool,
    backwards: bool,
) -> Tensor:
    """Gives the total up to each row along the first axis. An exclusive one leaves that row out."""

    def step(carried: Tensors, row: Tensors) -> tuple[Tensors, Tensors]:
        after = [combine(carried[0], row[0])]
        return after, carried if exclusive and backwards else after

    _, [totals] = scan(step, [start], [rows], backwards)
    if backwards or not exclusive:
        return totals
    # As a shift, it shows streaming that a total does not wait for its own row.
    return along(concat([stack([start]), totals], 0), 0, slice(-1))


def stacked(rows: Sequence[Tensors]) -> Tensors:
    """Stacks what each trip of a loop gave, with the trips along a new first axis."""
    return [stack(column) for column in zip(*rows, strict=True)]


def _length(sequences: Tensors) -> int:
    length = sequences[0].shape[0]
    require(all(x.shape[0] == length for x in sequences), "the sequences differ in length")
    if length == 0:
        raise Unsupported("its sequence is empty")
    return length


def _scan_in_a_loop(
    emitter: Emitter, step: Step, carried: Tensors, sequences: Tensors, backwards: bool
) -> tuple[Tensors, Tensors]:
    sources = [emitter.value(x) for x in sequences]

    def trip(time: SSAValue, before: Tensors) -> tuple[Tensors, Tensors]:
        slices = (_read_row(emitter.builder, source, time) for source in sources)
        rows = [emitter.wrap(v, x.dtype) for v, x in zip(slices, sequences, strict=True)]
        return step(before, rows)

    return repeat(emitter, _length(sequences), trip, carried, backwards)


def repeat(
    emitter: Emitter, length: int, trip: Trip, carried: Tensors, backwards: bool = False
) -> tuple[Tensors, Tensors]:
    """Builds a loop of `length` trips. Returns the last carried tensors, and the rows, stacked."""
    outer = emitter.builder
    starts = [emitter.value(x) for x in carried]
    dtypes = [x.dtype for x in carried]
    bounds = [outer.index(bound) for bound in (0, length, 1)]

    def body(b: Builder, counter: SSAValue, *arguments: SSAValue) -> Sequence[SSAValue]:
        with emitter.inside(b):
            time = b.sub(b.index(length - 1), counter) if backwards else counter
            before = [emitter.wrap(*pair) for pair in zip(arguments, dtypes, strict=True)]
            after, produced = trip(time, before)
            require_same_types(carried, after, "what it carries changes its shape or type")
            results = [emitter.value(x) for x in after]
            # Only the trip knows the shape of its rows, so the loop gains its buffers here.
            for x in produced:
                type = type_for([length, *x.shape], x.dtype)
                starts.append(outer.zero(type))
                dtypes.append(x.dtype)
                buffer = b.block.insert_arg(type, len(b.block.args))
                newest = emitter.value(reshape(x, [1, *x.shape]))
                results.append(b.insert_slice(newest, buffer, [time, *[0] * x.rank]))
        return results

    region = outer.region([bounds[0].type, *(x.type for x in starts)], body, "scf.yield")
    loop = outer.op("scf.for", [*bounds, *starts], [x.type for x in starts], None, [region])
    results = [emitter.wrap(*pair) for pair in zip(loop.results, dtypes, strict=True)]
    return results[: len(carried)], results[len(carried) :]


def _read_row(b: Builder, source: SSAValue, time: SSAValue) -> SSAValue:
    shape = shape_of(source.type)[1:]
    return b.slice(source, [time, *[0] * len(shape)], [1, *shape], shape=shape)


def branch(
    condition: Tensor, then: Callable[[], Tensors], otherwise: Callable[[], Tensors]
) -> Tensors:
    """Computes one of two sides, by a condition that is known only at run time."""
    emitter = condition.emitter
    sides: list[Tensors] = []
    assert emitter is not None

    def side(compute: Callable[[], Tensors]) -> Callable[[Builder], Sequence[SSAValue]]:
        def build(b: Builder) -> Sequence[SSAValue]:
            with emitter.inside(b):
                sides.append(compute())
                return [emitter.value(x) for x in sides[-1]]

        return build

    test = emitter.builder.extract(emitter.value(reshape(condition, ())))
    values = emitter.builder.if_(test, side(then), side(otherwise))
    if _types(sides[0]) != _types(sides[1]):
        condition.known("condition")
    return [emitter.wrap(value, x.dtype) for value, x in zip(values, sides[0], strict=True)]


def repeat_while(emitter: Emitter, carried: Tensors, step: Callable[[Tensors], Tensors]) -> Tensors:
    """Repeats `step` for as long as the first carried tensor, a scalar, is true."""

    def wrapped(values: Sequence[SSAValue]) -> Tensors:
        return [emitter.wrap(value, x.dtype) for value, x in zip(values, carried, strict=True)]

    def body(b: Builder, *values: SSAValue) -> Sequence[SSAValue]:
        with emitter.inside(b):
            after = step(wrapped(values))
            require_same_types(carried, after, "what it carries changes its shape or type")
            return [emitter.value(x) for x in after]

    starts = [emitter.value(x) for x in carried]
    return wrapped(emitter.builder.while_(starts, lambda b, going, *_: b.extract(going), body))


def require_same_types(first: Tensors, second: Tensors, message: str) -> None:
    if _types(first) != _types(second):
        raise Unsupported(message)


def _types(tensors: Tensors) -> list[object]:
    return [(x.shape, x.dtype) for x in tensors]
