"""From a sum to what is stored: the output stage, with a table for its channels, and the rest."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lusc.codegen import c
from lusc.codegen.ir.primitives import Prim
from lusc.codegen.ir.ranges import limits
from lusc.codegen.ir.values import I32, I64, Value, View
from lusc.codegen.kernel_api import KernelSite, call_apart
from lusc.codegen.kernels.epilogue import in_scalars
from lusc.codegen.kernels.integer.steps import Statements, Steps
from lusc.codegen.kernels.quantized import QuantizedLayer
from lusc.codegen.writing import scalars
from lusc.codegen.writing.unit import Unit

Place = Callable[[View], c.Term]
"""Tells how far any view of the op has moved at one sum."""

_TABLE = c.Name("table")
_OUT = c.Name("out")
_HEADROOM = 2**20
"""More than twice any zero point of the short form."""


class Ending:
    """Begins and ends the sums of one layer, and wraps its kernel in a function.

    The usual factors take a short form. One product and one shift give twice the result, rounded
    down. Adding an odd number and halving then both rounds it and moves it to the zero point.
    """

    def __init__(self, layer: QuantizedLayer) -> None:
        self._layer = layer
        self._stage = layer.stage
        self.sum_bits = 64 if layer.needs_wide_sums else 32
        self._rescaling, factors = narrowest_rescaling(layer)
        short = _short_factors(layer, self._rescaling, factors)
        self._is_short = short is not None
        self._columns = [self._stage.bias, *(short or factors)]
        self._stored = [n for n, each in enumerate(self._columns) if (each != each[0]).any()]
        self._dtype = I64 if layer.needs_wide_sums else I32
        rows = np.array([self._columns[n] for n in self._stored]).T
        self.tables = (Value.of(rows, self._dtype),) if self._stored else ()
        loads = self._stage.rest.loads
        self._extras = {op.view: c.Name(f"extra{n}") for n, op in enumerate(loads)}

    @property
    def sum_type(self) -> str:
        return f"uint{self.sum_bits}_t"

    def bias(self, channel: c.Term) -> c.Expr:
        """For a channel that counts through all groups."""
        return c.Cast(self.sum_type, self._entry(0, channel))

    def _entry(self, column: int, channel: c.Term) -> c.Expr:
        if column not in self._stored:
            return c.literal(self._columns[column][0], self._dtype)
        return _TABLE[channel * len(self._stored) + self._stored.index(column)]

    def stored(
        self, unit: Unit, channel: c.Term, sums: Sequence[tuple[c.Expr, Place]]
    ) -> c.Statement:
        """Finishes and stores some biased sums of one channel."""
        steps = Steps(unit.target.has_dsp)
        columns = range(1, len(self._columns))
        factors = [steps.named("int32_t", self._entry(n, channel)) for n in columns]
        for total, place in sums:
            value = self._staged(unit, steps, c.Cast(f"int{self.sum_bits}_t", total), factors)
            steps.statements.append(c.Compound(self._rest(unit, value, place)))
        return steps.block()

    def _rest(self, unit: Unit, value: c.Expr, place: Place) -> Statements:
        rest = self._stage.rest
        code, result = in_scalars(
            unit, rest, value, lambda op: self._extras[op.view][place(op.view)]
        )
        return [*code, c.Assign(_OUT[place(self._layer.op.target)], result)]

    def _staged(self, unit: Unit, steps: Steps, x: c.Expr, factors: Sequence[c.Expr]) -> c.Expr:
        stage = self._stage
        if self._rescaling is None:
            return x
        if self._is_short:
            return self._short(unit, steps, x, *factors)
        if self._rescaling is Prim.RESCALE_FLOAT:
            factors = [c.call("lus_f32_from_bits", c.Cast("uint32_t", factors[0]))]
        x = c.Cast("int32_t", scalars.rescaled(unit, self._rescaling, [x, *factors]))
        low = stage.low - stage.zero_point
        high = stage.high - stage.zero_point
        return _clamped(x, low, high, limits(I32)) + stage.zero_point

    def _short(self, unit: Unit, steps: Steps, x: c.Expr, factor: c.Expr, places: c.Expr) -> c.Expr:
        stage = self._stage
        has_dsp = unit.target.has_dsp
        if self._rescaling is Prim.RESCALE_ONCE:
            x = c.call("lus_high_product", x, factor)
        else:
            x = steps.named("int32_t", c.call(f"lus_{'dsp_' * has_dsp}shrunk", x, factor))
            if stage.low < stage.zero_point:  # Else the clamp hides which way a negative tie goes.
                x += c.Binary(">>", x, 31)
        twice = c.Binary(">>", x, places) + (2 * stage.zero_point + 1)
        for bits in (8, 16) if has_dsp else ():
            span = limits(np.dtype(f"int{bits}"))
            if span[0] <= stage.low and stage.high <= span[1]:
                return _clamped(c.call(f"lus_half_in_{bits}", twice), stage.low, stage.high, span)
        return _clamped(c.Binary(">>", twice, 1), stage.low, stage.high, limits(I32))

    def call(
        self, site: KernelSite, hint: str, own: dict[str, View], body: Statements
    ) -> Statements:
        """Calls a function with this body, on the kernel's own arrays and the ending's."""
        arrays = own | ({_TABLE.text: View(self.tables[0])} if self.tables else {})
        arrays |= {name.text: view for view, name in self._extras.items()}
        arrays[_OUT.text] = self._layer.op.target
        site.unit.include("dsp.h" if site.unit.target.has_dsp else "rescale.h")
        return call_apart(site, hint, arrays, ("patch", "panel", "out"), body)


def narrowest_rescaling(layer: QuantizedLayer) -> tuple[Prim | None, list[NDArray[Any]]]:
    """The rescaling for the width that the sums really have, and its factors as integers."""
    stage = layer.stage
    if stage.rescaling is Prim.RESCALE_FLOAT:
        return stage.rescaling, [stage.factors[0].view(np.int32)]
    factors = [each.astype(np.int64) for each in stage.factors]
    if stage.rescaling is Prim.RESCALE_WIDE and not layer.needs_wide_sums:
        return Prim.RESCALE_ONCE, [factors[0] << 16, factors[1]]
    return stage.rescaling, factors


def _short_factors(
    layer: QuantizedLayer, rescaling: Prim | None, factors: Sequence[NDArray[Any]]
) -> list[NDArray[Any]] | None:
    """The multipliers and the shifts of the short form, if it is exact for every channel."""
    if rescaling not in (Prim.RESCALE_ONCE, Prim.RESCALE_TWICE):
        return None
    if 2 * abs(layer.stage.zero_point) + 2 >= _HEADROOM:
        return None
    multipliers, shifts = factors
    # A factor of 0 is as good as one of 2**-33.
    shifts = np.where(multipliers == 0, -32, shifts)
    if rescaling is Prim.RESCALE_ONCE:
        return [multipliers, -2 - shifts] if (shifts <= -2).all() else None
    multipliers = np.where(multipliers == 0, 2**30, multipliers)
    has_room = (shifts < -1) | (shifts == -1) & layer.stays_below(2**31 - _HEADROOM)
    is_exact = has_room.all() and (multipliers >= 2**30).all()
    return [2 * multipliers - 2**32, -1 - shifts] if is_exact else None


def _clamped(x: c.Expr, low: int, high: int, span: tuple[int, int]) -> c.Expr:
    if low > span[0]:
        x = c.call("lus_at_least", x, low)
    return c.call("lus_at_most", x, high) if high < span[1] else x
