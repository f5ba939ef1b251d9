"""From a vector of sums to what is stored: the output stage in lanes, and then the rest."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lusc.codegen import c
from lusc.codegen.ir.ops import Load
from lusc.codegen.ir.ranges import limits
from lusc.codegen.ir.values import I8, I16, I32, I64, Value, View
from lusc.codegen.kernel_api import KernelSite, call_apart
from lusc.codegen.kernels import epilogue
from lusc.codegen.kernels.dots.scaling import LaneScaling
from lusc.codegen.kernels.dots.words import SUMS, Words
from lusc.codegen.kernels.integer.steps import Statements
from lusc.codegen.kernels.quantized import QuantizedLayer
from lusc.codegen.targets import Target
from lusc.codegen.writing.integer_lanes import IntegerLanes
from lusc.codegen.writing.unit import Unit

_TABLE, _OUT, _Y, _LANE = map(c.Name, ("table", "out", "y", "lane"))


class Spot(NamedTuple):
    """Where the sums of one vector belong."""

    first: Callable[[View], c.Term]
    """How far any view of the op has moved at the first lane."""
    step: Callable[[View], int]
    """How far it moves from lane to lane."""
    lanes: int
    """How many are in use."""


def can_end(layer: QuantizedLayer, words: Words, target: Target) -> bool:
    """Whether the epilogue runs in lanes. Wide sums are finished one by one, and take any."""
    return words.is_wide or epilogue.has_vector_form(layer.stage.rest, target)


def ending_views(layer: QuantizedLayer, words: Words) -> list[View]:
    """The target, and what the epilogue reads besides its table."""
    code = layer.op.epilogue if words.is_wide else layer.stage.rest
    return list(dict.fromkeys([layer.op.target, *(load.view for load in code.loads)]))


class LaneEnding:
    """Begins and ends the sums of one layer, and wraps its kernel in a function.

    `channels` has a row for each vector of sums: the channel of each lane, through all groups.
    """

    def __init__(self, layer: QuantizedLayer, words: Words, channels: NDArray[np.intp]) -> None:
        self._layer = layer
        self._stage = layer.stage
        self._lanes = channels.shape[1]
        self._scaling = LaneScaling(layer)
        if words.is_wide:
            assert layer.weight_values is not None
            columns = [-layer.input.zero_point * layer.weight_values.sum(-1).ravel()]
        else:
            bias = layer.stage.bias - words.lift * words.weights.sum(-1).ravel()
            columns = [bias, *self._scaling.factors]
        self._dtype = I64 if words.is_wide else I32
        self._columns = [each.astype(self._dtype) for each in columns]
        self._stored = [n for n, each in enumerate(self._columns) if (each != each[0]).any()]
        rows = [self._columns[n][channels] for n in self._stored]
        self.tables = (Value.of(np.stack(rows, 1)),) if rows else ()
        _, *extras = ending_views(layer, words)
        self._extras = {view: c.Name(f"extra{n}") for n, view in enumerate(extras)}

    def _start(self, column: int, vector: c.Term) -> c.Term:
        return (vector * len(self._stored) + self._stored.index(column)) * self._lanes

    def _entry(self, column: int, vector: c.Term) -> c.Expr:
        if column not in self._stored:
            return _splat(self._columns[column][0])
        return c.call("lus_vi32_load", _TABLE + self._start(column, vector))

    def bias(self, vector: c.Term) -> c.Expr:
        return c.Cast(SUMS, self._entry(0, vector))

    def factors(self, vector: c.Term, prefix: str) -> tuple[Statements, list[c.Expr]]:
        """Loads what `stored` needs for one vector, into variables whose names start so."""
        loads: Statements = []
        factors = [self._entry(column, vector) for column in range(len(self._columns))]
        for column in filter(None, self._stored):
            loads.append(c.Declare("lus_vi32", f"{prefix}_{column}", factors[column]))
            factors[column] = c.Name(f"{prefix}_{column}")
        return loads, factors[1:]

    def stored(
        self, unit: Unit, sums: c.Expr, factors: Sequence[c.Expr], spot: Spot
    ) -> c.Statement:
        """Finishes and stores a vector of biased sums."""
        vectors = IntegerLanes(unit, 4)
        stage = self._stage
        target = self._layer.op.target

        def loaded(load: Load) -> c.Expr:
            pointer = self._extras[load.view] + spot.first(load.view)
            if step := spot.step(load.view):
                return vectors.load(pointer, load.view.dtype, step, spot.lanes)
            return vectors.splat(pointer[0], load.view.dtype)

        code: Statements = [c.Declare("lus_vi32", _Y.text, c.Cast("lus_vi32", sums))]
        code += [c.Assign(_Y, each) for each in self._scaling.steps(vectors, _Y, factors)]
        low, high = limits(target.dtype)
        is_saturated = stage.is_all and target.dtype in (I8, I16) and spot.step(target) == 1
        is_saturated = is_saturated and low <= stage.low and stage.high <= high
        low, high = (low, high) if is_saturated else limits(I32)
        if stage.low > low:
            code.append(c.Assign(_Y, vectors.routine("max", _Y, _splat(stage.low))))
        if stage.high < high:
            code.append(c.Assign(_Y, vectors.routine("min", _Y, _splat(stage.high))))
        rest, y = ([], _Y) if is_saturated else epilogue.in_vectors(vectors, stage.rest, _Y, loaded)
        pointer = _OUT + spot.first(target)
        code += [*rest, c.Declare(vectors.type(target.dtype), "z", y)]
        code += vectors.store(pointer, c.Name("z"), target.dtype, spot.step(target), spot.lanes)
        return c.Compound(code)

    def stored_wide(self, unit: Unit, totals: c.Expr, vector: c.Term, spot: Spot) -> c.Statement:
        """Finishes and stores the sums of 64 bits that an array holds, which have no bias yet."""

        def element(pointer: c.Expr, view: View) -> c.Expr:
            return pointer[_LANE * spot.step(view) + spot.first(view)]

        def loaded(load: Load) -> c.Expr:
            return element(self._extras[load.view], load.view)

        start = c.literal(self._columns[0][0], I64)
        if self._stored:
            start = _TABLE[_LANE + self._start(0, vector)]
        op = self._layer.op
        code, result = epilogue.in_scalars(unit, op.epilogue, totals[_LANE] + start, loaded)
        return c.For(_LANE.text, 0, spot.lanes, [*code, c.Assign(element(_OUT, op.target), result)])

    def call(
        self, site: KernelSite, hint: str, own: dict[str, View], body: Statements
    ) -> Statements:
        """Calls a function with this body, on the kernel's own arrays and the ending's."""
        arrays = own | ({_TABLE.text: View(self.tables[0])} if self.tables else {})
        arrays |= {name.text: view for view, name in self._extras.items()}
        arrays[_OUT.text] = self._layer.op.target
        site.unit.include("dots.h")
        return call_apart(site, hint, arrays, ("patch", "out"), body)


def _splat(number: int) -> c.Expr:
    return c.call("lus_vi32_splat", c.literal(number, I32))
