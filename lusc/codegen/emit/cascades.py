"""A loop that has the kernel of `kernels/cascade`, as calls of that."""

from collections.abc import Sequence

from lusc.codegen import c
from lusc.codegen.emit.moves import moves
from lusc.codegen.emit.places import Places
from lusc.codegen.ir.ops import Loop
from lusc.codegen.ir.values import F32, Value
from lusc.codegen.kernels.cascade import Cascade

_TURN = c.Name("turn")
_KEPT = c.Name("kept")


def emit(places: Places, loop: Loop, kernel: Cascade) -> list[c.Statement]:
    """Writes the whole loop, from its inits to its results."""
    assert loop.trips is not None
    # The first two only count the turns.
    columns = [*zip(loop.inits, loop.carried, loop.results, strict=True)][2:]
    states = [(init, result) for init, carried, result in columns if carried.is_scalar]
    inits, filled, results = ([x[n] for x in columns if not x[1].is_scalar] for n in range(3))
    before = moves(places, filled, inits)
    code = kernel.code
    turn = _TURN if loop.trips > code.turns else 0
    rows = [places.pointer(x.tensor) + (turn * x.step + x.offset) for x in code.elements]
    is_in_place = _are_updated_in_place(places, states)
    kept = c.Unary("&", places.scalar(states[0][0])) if is_in_place else _KEPT
    factors = places.pointer(kernel.constants[0])
    body: list[c.Statement] = [c.Do(c.call(code.function(places.unit), factors, kept, *rows))]
    if loop.trips > code.turns:
        body = [c.For(_TURN.text, 0, loop.trips, body, code.turns)]
    if not is_in_place:
        first = c.Braces([places.scalar(init) for init, _ in states])
        places.time = places.liveness.times[loop.body][1]
        body.insert(0, c.Declare("float", f"{_KEPT.text}[{len(states)}]", first))
        read = [(n, x) for n, (_, x) in enumerate(states) if places.liveness.is_read(x)]
        body = [c.Compound([*body, *(c.Assign(places.scalar(x), _KEPT[n]) for n, x in read)])]
    places.time = places.liveness.times[loop.body][1]
    return [*before, *body, *moves(places, results, filled)]


def _are_updated_in_place(places: Places, states: Sequence[tuple[Value, Value]]) -> bool:
    """Whether the inits are neighbours in the node's state, and the results take their places."""
    neighbours = [x for x in places.allocation.routine.state if x.is_scalar and x.dtype == F32]
    inits = [init for init, _ in states]
    if (
        inits[0] not in neighbours
        or inits != neighbours[neighbours.index(inits[0]) :][: len(inits)]
    ):
        return False
    return all(places.identity(init) is places.identity(result) for init, result in states)
