"""From vectors of sums to what is stored, with a table that is laid out as the lanes are."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lus.base.multiples import round_up
from lusc.codegen import c
from lusc.codegen.ir.ops import Load
from lusc.codegen.ir.primitives import Prim
from lusc.codegen.ir.ranges import limits
from lusc.codegen.ir.values import I8, I32, Value, View
from lusc.codegen.kernels.epilogue import Finished, has_vector_form, in_vectors
from lusc.codegen.kernels.integer.ending import Ending, narrowest_rescaling
from lusc.codegen.kernels.integer.steps import Statements
from lusc.codegen.kernels.quantized import QuantizedLayer
from lusc.codegen.targets import Target
from lusc.codegen.writing.helium import LaneFactor, rescaled, vectors_for
from lusc.codegen.writing.unit import Unit

LANES = 4
VECTOR = "lus_vi32"

_ROWS, _ROW, _OUT = map(c.Name, ("rows", "row", "out"))
_FLOAT_LIMIT = 2**20
"""Where `RESCALE_FLOAT` clamps."""


class LaneSums(NamedTuple):
    """A vector of sums, of which the first `used` lanes count."""

    vector: c.Expr
    used: int
    channel: Callable[[int], c.Term]
    """Of a lane. It counts through all groups."""
    place: Callable[[int, View], c.Term]
    """How far any view of the op has moved at a lane."""


def is_better_apart(layer: QuantizedLayer) -> bool:
    """Whether floats follow the rescaling. They get vectors only in a nest of their own."""
    return layer.stage.rescaling is not None and _has_floats(layer)


def _has_floats(layer: QuantizedLayer) -> bool:
    return any(op.result.dtype.kind not in "ib" for op in layer.stage.rest.body)


def ends_in_lanes(layer: QuantizedLayer, target: Target, lane_loops: Sequence[int]) -> bool:
    """Whether the ending has a vector form, for lanes that count through these loops."""
    rest = layer.stage.rest
    views = [layer.op.target, *(op.view for op in rest.loads)]
    is_even = all(layer.step(view, lane_loops) is not None for view in views)
    is_narrow = rest.total.dtype == I32 and not layer.needs_wide_sums and not _has_floats(layer)
    return is_even and is_narrow and has_vector_form(rest, target)


class HeliumEnding(Ending):
    """Ends sums in their lanes, or else one at a time, as any other integer kernel does.

    The table has a row for each vector of a pixel, and in it a vector for each column that varies.
    A kernel opens the table at each pixel, and moves on by a row for each vector that it finishes.
    """

    def __init__(
        self,
        layer: QuantizedLayer,
        target: Target,
        lane_loops: Sequence[int],
        channels: NDArray[np.intp],
        starts: Mapping[str, NDArray[Any] | int],
    ) -> None:
        """`channels` has those of each row.

        `starts` names the columns that the kernel's sums begin with, each with what it wants in
        them besides the bias.
        """
        super().__init__(layer)
        self._lane_loops = lane_loops
        self._is_in_lanes = ends_in_lanes(layer, target, lane_loops)
        # One at a time, the sums get their bias at the end.
        bias = layer.stage.bias * self._is_in_lanes
        columns = {name: bias + more for name, more in starts.items()}
        if self._is_in_lanes:
            self.tables = ()
            _, factors = narrowest_rescaling(layer)
            columns |= dict(zip(("multiplier", "shift"), factors, strict=False))
        self._numbers = {name: each.astype(I32) for name, each in columns.items()}
        self._varying = [name for name, each in self._numbers.items() if (each != each[0]).any()]
        rows = [self._numbers[name][channels] for name in self._varying]
        self.arrays = {_ROWS.text: View(Value.of(np.stack(rows, 1)))} if rows else {}

    @property
    def constants(self) -> tuple[Value, ...]:
        return *self.tables, *(view.base for view in self.arrays.values())

    def opened(self, row: c.Term = 0) -> Statements:
        first = _ROWS + row * (LANES * len(self._varying))
        return [c.Declare("const int32_t *", _ROW.text, first)] if self._varying else []

    def advanced(self, rows: int) -> Statements:
        return [c.Assign(_ROW, rows * LANES * len(self._varying), "+=")] if self._varying else []

    def column(self, name: str, ahead: int = 0) -> c.Expr:
        """The vector of the present row, or of one that lies so many ahead."""
        if name not in self._varying:
            return c.call(f"{VECTOR}_splat", c.literal(self._numbers[name][0], I32))
        index = ahead * len(self._varying) + self._varying.index(name)
        return c.call(f"{VECTOR}_load", _ROW + LANES * index)

    def finished(self, unit: Unit, vectors: Sequence[LaneSums]) -> Statements:
        """Finishes and stores some vectors of the present row."""
        if not self._is_in_lanes:
            return [statement for sums in vectors for statement in self._one_by_one(unit, sums)]
        statements = [c.Assign(sums.vector, self._in_lanes(sums.vector)) for sums in vectors]
        target = self._layer.op.target
        for sums in vectors:
            code, result = self._rest_in_lanes(unit, sums)
            pointer = _OUT + sums.place(0, target)
            stores = vectors_for(unit, 4).store(
                pointer, result, target.dtype, self._lane_step(target), sums.used
            )
            statements = [*statements, c.Compound([*code, *stores])]
        return list(statements)

    def finished_alternately(self, unit: Unit, even: LaneSums, odd: LaneSums) -> Statements:
        """Finishes eight neighbours from two rows, in lanes, where the epilogue loads nothing."""
        stage = self._stage
        target = self._layer.op.target
        pointer = _OUT + even.place(0, target)
        fills_bytes = target.dtype == I8 and (stage.low, stage.high) == limits(I8)
        if stage.is_all and fills_bytes and stage.low <= stage.zero_point <= stage.high:
            halves = self._rescaled(even.vector, 0), self._rescaled(odd.vector, 1)
            return [c.Do(c.call("lus_store_saturated", pointer, *halves, stage.zero_point))]
        statements: Statements = []
        for ahead, sums in enumerate((even, odd)):
            statements.append(c.Assign(sums.vector, self._in_lanes(sums.vector, ahead)))
            code, result = self._rest_in_lanes(unit, sums)
            statements += [c.Compound([*code, c.Assign(sums.vector, result)])] if code else []
        routine = f"lus_store_alternate_i{8 * target.dtype.itemsize}"
        return [*statements, c.Do(c.call(routine, pointer, even.vector, odd.vector))]

    def _one_by_one(self, unit: Unit, sums: LaneSums) -> Statements:
        def stored(lane: int) -> c.Statement:
            channel = sums.channel(lane)
            total = c.Cast(self.sum_type, sums.vector[lane]) + self.bias(channel)
            return self.stored(unit, channel, [(total, partial(sums.place, lane))])

        return [stored(lane) for lane in range(sums.used)]

    def _lane_step(self, view: View) -> int:
        return self._layer.step(view, self._lane_loops) or 0

    def _rest_in_lanes(self, unit: Unit, sums: LaneSums) -> Finished:
        if self._stage.is_all:
            return [], sums.vector
        vectors = vectors_for(unit, 4)

        def loaded(op: Load) -> c.Expr:
            array = self._extras[op.view]
            index = sums.place(0, op.view)
            if step := self._lane_step(op.view):
                return vectors.load(array + index, op.view.dtype, step, sums.used)
            return vectors.splat(array[index], op.view.dtype)

        return in_vectors(vectors, self._stage.rest, sums.vector, loaded)

    def _in_lanes(self, x: c.Expr, ahead: int = 0) -> c.Expr:
        """The output stage, after its bias."""
        stage = self._stage
        x = self._rescaled(x, ahead)
        if stage.zero_point:
            x = c.call("lus_saturated_sum_by", x, stage.zero_point)
        clamps = zip(("max", "min"), (stage.low, stage.high), limits(I32), strict=True)
        for name, end, limit in clamps:
            if end != limit:
                x = c.call(f"{VECTOR}_{name}", x, c.call(f"{VECTOR}_splat", end))
        return x

    def _rescaled(self, x: c.Expr, ahead: int) -> c.Expr:
        """It may be off where the stage's clamp hides that."""
        stage = self._stage
        if self._rescaling is None:
            return x
        if self._rescaling is Prim.RESCALE_FLOAT:
            ends = (end - stage.zero_point for end in (stage.low, stage.high))
            is_clamped = all(abs(end) < _FLOAT_LIMIT for end in ends)
            routine = "lus_scaled_in_floats" if is_clamped else "lus_helium_rescale_float"
            return c.call(routine, x, c.Cast("lus_vf32", self.column("multiplier", ahead)))
        factors = (self._factor(name, ahead) for name in ("multiplier", "shift"))
        return rescaled(self._rescaling, x, *factors, is_rectified=stage.low >= stage.zero_point)

    def _factor(self, name: str, ahead: int) -> LaneFactor:
        numbers = self._numbers[name]
        return LaneFactor(self.column(name, ahead), int(numbers.min()), int(numbers.max()))


def in_rows(count: int) -> NDArray[np.intp]:
    """The numbers below `count` by fours. The lanes to spare repeat the last."""
    return np.minimum(np.arange(round_up(count, LANES)), count - 1).reshape(-1, LANES)
