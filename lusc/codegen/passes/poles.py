"""The poles of a feedback loop whose factors are static.

A change has a row for each element of a value, or for each point of a nest's loops, and a column
for each element of the state. Where the elements never mix, as in a bank of filters, each is a
small system of its own, and a column for each state will do.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lus.arrays import Array
from lusc.codegen.ir.ops import Branch, Compute, Load, Nest, Op, Slide, Write
from lusc.codegen.ir.values import Value, View
from lusc.codegen.passes.feedback import Round, Untraceable

_MOST_COLUMNS = 256
_MOST_NUMBERS = 2**20
"""In one change."""


class ExactRound(Round):
    """`following` gives each state's next value, and `destinations` the reverse, past choices."""

    def __init__(
        self,
        members: set[Value],
        following: dict[Value, Value],
        destinations: dict[Value, Value],
        ops: Sequence[Op],
    ) -> None:
        self._following = following
        self._destinations = destinations
        self._loads: dict[Value, View] = {}
        sizes = [state.size for state in following]
        self._is_bank = len(set(sizes)) == 1 and all(
            _keeps_lanes(op, members, sizes[0]) for op in ops
        )
        self._columns = len(sizes) if self._is_bank else sum(sizes)
        self._require_room(max(sizes, default=0))
        rows = np.eye(self._columns)
        if self._is_bank:
            seeds = [np.broadcast_to(row, (sizes[0], len(row))) for row in rows]
        else:
            seeds = np.split(rows, np.cumsum(sizes)[:-1])
        super().__init__(members, dict(zip(following, seeds, strict=True)))

    def largest_pole(self) -> float:
        """Its distance from the origin, once all the loop's ops have been followed."""
        rows = [self._of(value, state.size) for state, value in self._following.items()]
        matrices = np.stack(rows, axis=1) if self._is_bank else np.concatenate(rows)
        if not np.isfinite(matrices).all():
            raise Untraceable
        return float(np.abs(np.linalg.eigvals(matrices)).max(initial=0))

    def enter(self, body: Sequence[Op]) -> None:
        self._loads = {op.result: op.view for op in body if isinstance(op, Load)}

    def negated(self, change: Array) -> Array:
        return -change

    def factor(self, value: Value) -> Array:
        view = self._loads.get(value, View(value))
        if not view.is_static:
            raise Untraceable
        return view.array().astype(float).reshape(-1, 1)

    def divisor(self, value: Value) -> Array:
        return self.factor(value)

    def chosen(self, result: Value, first: Array, second: Array) -> Array:
        """Of a state that is either updated or held, as on a subclock, the update counts."""
        state = self._destinations.get(result)
        if np.array_equal(first, second):
            return first
        if state is not None and state in self._following:
            for held, updated in (first, second), (second, first):
                if np.array_equal(held, self.changes[state]):
                    return updated
        raise Untraceable

    def loaded(self, op: Load) -> Array | None:
        base = op.view.base
        return self.changes[base][self._places(op.view)] if base in self.changes else None

    def stored(self, write: Write, kept: Value | None) -> Array:
        tensor = write.target.base
        places = self._places(write.target)
        whole = self._of(tensor if tensor in self.changes else kept, tensor.size).copy()
        whole[places] = self._of(write.start or write.value, len(places))
        if write.start is not None:
            np.add.at(whole, places, self._of(write.value, len(places)))
        return whole

    def slid(self, op: Slide) -> Array:
        whole = self._of(op.kept, op.result.size).copy()
        whole[: op.length] = np.concatenate([whole[1 : op.length], self._of(op.newest, 1)])
        whole[op.length :] = 0
        return whole

    def _of(self, value: Value | None, rows: int) -> Array:
        self._require_room(rows)
        change = self.changes.get(value, 0.0) if value else 0.0
        return np.broadcast_to(change, (rows, self._columns))

    def _places(self, view: View) -> Array:
        """The element of its base that a view reaches at each point."""
        self._require_room(max(view.size, view.base.size))
        if view.shift is not None:
            raise Untraceable
        return replace(view, base=Value.of(np.arange(view.base.size))).array().reshape(-1)

    def _require_room(self, rows: int) -> None:
        if not 0 < self._columns <= _MOST_COLUMNS or rows * self._columns > _MOST_NUMBERS:
            raise Untraceable


def _keeps_lanes(op: Op, members: set[Value], lanes: int) -> bool:
    """Whether each element that it gives the loop comes from those at the same place."""
    if not isinstance(op, Nest):
        return isinstance(op, Branch) or (isinstance(op, Compute) and lanes == 1)
    views = [*(load.view for load in op.loads), *(write.target for write in op.writes)]
    scalars = [x for x in op.reads() if x in members and x.is_scalar]
    is_whole = (x.is_whole and x.size == lanes for x in views if x.base in members)
    return all(is_whole) and not (scalars and lanes > 1)
