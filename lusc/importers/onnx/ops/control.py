"""Branches and loops. A loop stays one, unless its trips decide shapes: then it is unrolled."""

from collections.abc import Sequence
from typing import Any

from xdsl.ir import SSAValue

from lusc.arrays import arithmetic as a
from lusc.arrays.computing import emitter_of
from lusc.arrays.dtypes import INT64, Shape, element_for
from lusc.arrays.layout import flip, move_axis, reshape, row
from lusc.arrays.loops import Step, Tensors, branch, repeat, repeat_while, scan, stacked
from lusc.arrays.refusals import Unsupported, require
from lusc.arrays.tensor import Tensor, constant
from lusc.importers.onnx.registry import Node, Subgraph, Value, rule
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
    node: Node,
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
    last, stacks = _scanned(step, inputs[:count], sequences, node)
    stacks = [flip(x, 0) if _at(scan_output_directions, n) else x for n, x in enumerate(stacks)]
    return *last, *(move_axis(x, 0, _at(scan_output_axes, n)) for n, x in enumerate(stacks))


def _scanned(
    step: Step, carried: Tensors, sequences: Tensors, node: Node
) -> tuple[Tensors, Tensors]:
    """Scans in a loop, or else step by step, so that what is known of a step may decide shapes."""
    lengths = {x.shape[0] for x in sequences}
    if len(lengths) != 1 or not 0 < min(lengths) <= _MOST_UNROLLED:
        return scan(step, carried, sequences)
    with node.problems.tentatively():
        return scan(step, carried, sequences)
    rows: list[Tensors] = []
    for time in range(min(lengths)):
        carried, produced = step(carried, [row(x, time) for x in sequences])
        rows.append(produced)
    return carried, stacked(rows)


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
    """Follows the trips while it is known to go on. If all have the same shapes, it is a loop."""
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

    zero = constant(0, INT64)
    state: Sequence[Any] = [goes_on(zero, condition or constant(True)), zero, *starts]
    rows: list[Tensors] = []
    shapes: set[tuple[Shape, ...]] = set()
    while state[0].array is not None and state[0].array and len(rows) < _MOST_UNROLLED:
        mark = len(node.shapes)
        state, produced = step(state)
        rows.append(produced)
        shapes.add(tuple(node.shapes[mark:]))
    is_over = state[0].array is not None and not state[0].array
    if any(node.wanted[count:]) and not (is_over and rows):
        state[0].known("number of trips")
        raise Unsupported(f"it stacks results, so it must make 1 to {_MOST_UNROLLED} trips")
    if not is_over:
        state = repeat_while(node.emitter, _tensors(state), lambda s: _tensors(step(s)[0]))
    unrolled = (*state[2:], *stacked(rows))
    if is_over and len(shapes) == 1:
        with node.problems.tentatively():
            return _rolled(
                body, len(rows), _tensors(starts), _tensors(unrolled), shapes.pop(), node
            )
    return unrolled


def _rolled(
    body: Subgraph,
    trips: int,
    starts: Tensors,
    unrolled: Tensors,
    shapes: Sequence[Shape],
    node: Node,
) -> tuple[Tensor, ...]:
    """Builds a loop for those `unrolled` results that are not known. Each trip had `shapes`."""
    emitter = emitter_of(unrolled)
    if emitter is None:
        return tuple(unrolled)

    def trip(time: SSAValue, carried: Tensors) -> tuple[Tensors, Tensors]:
        counter = emitter.wrap(emitter.builder.cast(time, element_for(INT64)))
        mark = len(node.shapes)
        _, *results = body(counter, constant(True), *carried)
        # A slice at a known index is clamped to its tensor, and one at a run-time index is not.
        require(list(node.shapes[mark:]) == list(shapes), "its counter decides a shape")
        return results[: len(starts)], results[len(starts) :]

    last, stacks = repeat(emitter, trips, trip, starts)
    pairs = zip(unrolled, (*last, *stacks), strict=True)
    return tuple(new if old.array is None else old for old, new in pairs)
