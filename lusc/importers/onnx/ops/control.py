"""Branches, loops and sequences. A sequence is a list whose length is known at import."""

from collections.abc import Sequence
from typing import Any

from lusc.arrays import arithmetic as a
from lusc.arrays import layout
from lusc.arrays.dtypes import INT64
from lusc.arrays.layout import axis_of, flip, move_axis, reshape, stack
from lusc.arrays.loops import Tensors, branch, repeat_while, scan
from lusc.arrays.refusals import Unsupported, require
from lusc.arrays.tensor import Tensor, constant
from lusc.importers.onnx.registry import Flag, Node, Subgraph, Value, rule, rules
from lusc.importers.problems import Blocked

Ints = Sequence[int]

_MOST_UNROLLED = 1024


def _tensors(values: Sequence[Any]) -> Tensors:
    if not all(isinstance(value, Tensor) for value in values):
        raise Unsupported("a sequence cannot depend on a choice that is made at run time")
    return values


@rule("If")
def if_(condition: Tensor, *, then_branch: Subgraph, else_branch: Subgraph) -> tuple[Value, ...]:
    if condition.array is not None:
        return tuple((then_branch if condition.item("condition") else else_branch)())

    def then() -> Tensors:
        try:
            return _tensors(then_branch())
        except Blocked:
            else_branch()  # So that its refusals are listed too.
            raise

    return tuple(branch(condition, then, lambda: _tensors(else_branch())))


@rule("Scan")
def scan_(
    *inputs: Tensor,
    body: Subgraph,
    num_scan_inputs: int,
    scan_input_axes: Ints = (),
    scan_input_directions: Ints = (),
    scan_output_axes: Ints = (),
    scan_output_directions: Ints = (),
) -> tuple[Tensor, ...]:
    count = len(inputs) - num_scan_inputs

    def step(carried: Tensors, rows: Tensors) -> tuple[Tensors, Tensors]:
        results = _tensors(body(*carried, *rows))
        return results[:count], results[count:]

    sequences = [move_axis(x, _at(scan_input_axes, n), 0) for n, x in enumerate(inputs[count:])]
    sequences = [
        flip(x, 0) if _at(scan_input_directions, n) else x for n, x in enumerate(sequences)
    ]
    last, stacks = scan(step, inputs[:count], sequences)
    stacks = [flip(x, 0) if _at(scan_output_directions, n) else x for n, x in enumerate(stacks)]
    return *last, *(move_axis(x, 0, _at(scan_output_axes, n)) for n, x in enumerate(stacks))


def _at(settings: Ints, position: int) -> int:
    return settings[position] if settings else 0


@rule("Loop")
def loop(
    trips: Tensor | None = None,
    condition: Tensor | None = None,
    *starts: Value,
    node: Node,
    body: Subgraph,
) -> tuple[Value, ...]:
    """Unrolled for as long as it is known to go on, since shapes may change on the way."""
    require(trips or condition, "it never ends")
    count = len(starts)

    def goes_on(counter: Tensor, going: Tensor) -> Tensor:
        going = reshape(going, ()) if condition else constant(True)
        if trips is None:
            return going
        in_range = a.compare("lt", counter, reshape(trips, ()))
        return (
            in_range
            if in_range.array is not None and not in_range.array
            else a.and_(going, in_range)
        )

    def step(state: Sequence[Any]) -> tuple[list[Any], Tensors]:
        going, *results = body(state[1], constant(True), *state[2:])
        counter = a.add(state[1], 1)
        return [goes_on(counter, going), counter, *results[:count]], results[count:]

    zero, rows = constant(0, INT64), list[Tensors]()
    state: Sequence[Any] = [goes_on(zero, condition or constant(True)), zero, *starts]
    while state[0].array is not None and state[0].array and len(rows) < _MOST_UNROLLED:
        state, produced = step(state)
        rows.append(produced)
    is_over = state[0].array is not None and not state[0].array
    if any(node.wanted[count:]) and not (is_over and rows):
        state[0].known("number of trips")
        raise Unsupported(f"it stacks results, so it must make 1 to {_MOST_UNROLLED} trips")
    if not is_over:
        state = repeat_while(node.emitter, _tensors(state), lambda s: _tensors(step(s)[0]))
    return *state[2:], *(stack(column) for column in zip(*rows, strict=True))


@rule("SequenceEmpty")
def sequence_empty(*, dtype: int = 1) -> list[Tensor]:
    return []


@rule("SequenceInsert")
def sequence_insert(items: list[Tensor], x: Tensor, position: Tensor | None = None) -> list[Tensor]:
    at = position.item("position") if position else len(items)
    require(abs(at) <= len(items), f"a sequence of {len(items)} has no position {at}")
    return [*items[:at], x, *items[at:]]


@rule("SequenceErase")
def sequence_erase(items: list[Tensor], position: Tensor | None = None) -> list[Tensor]:
    rest = list(items)
    del rest[position.item("position") if position else -1]
    return rest


@rule("SplitToSequence")
def split_to_sequence(
    x: Tensor, sizes: Tensor | None = None, *, axis: int = 0, keepdims: Flag = 1
) -> list[Tensor]:
    axis = axis_of(axis, x.rank)
    if sizes and sizes.rank:
        return layout.split(x, sizes.ints("sizes"), axis)
    each = sizes.item("size") if sizes else 1
    parts = [layout.along(x, axis, slice(at, at + each)) for at in range(0, x.shape[axis], each)]
    return parts if sizes or keepdims else [layout.squeeze(part, axis) for part in parts]


@rule("ConcatFromSequence")
def concat_from_sequence(items: list[Tensor], *, axis: int, new_axis: Flag = 0) -> Tensor:
    return (stack if new_axis else layout.concat)(items, axis)


rules(
    {
        "SequenceConstruct": lambda *items: list(items),
        "SequenceAt": lambda items, position: items[position.item("position")],
        "SequenceLength": lambda items: constant(len(items), INT64),
    }
)
