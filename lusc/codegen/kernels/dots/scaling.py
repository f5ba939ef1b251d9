"""A layer's rescaling and zero point in lanes, in as few instructions as its factors allow."""

from collections.abc import Sequence

import numpy as np

from lusc.codegen import c
from lusc.codegen.ir.primitives import Prim
from lusc.codegen.ir.ranges import limits
from lusc.codegen.ir.values import I32
from lusc.codegen.kernels.integer.ending import narrowest_rescaling
from lusc.codegen.kernels.quantized import QuantizedLayer
from lusc.codegen.writing.integer_lanes import IntegerLanes

_ROOM = 2**30
"""Neither a product of the short form nor its addend is larger, so their sum cannot overflow."""


class LaneScaling:
    """The usual factors take a short form: a product, an addition and a shift.

    The addend rounds the result and, where there is room, also moves it to the zero point.
    """

    def __init__(self, layer: QuantizedLayer) -> None:
        self._kind, self.factors = narrowest_rescaling(layer)
        self._zero_point = layer.stage.zero_point
        self._product: str | None = None
        # A tie below zero goes downward, unless the clamp hides which way it goes.
        self._is_nudged = self._kind is Prim.RESCALE_TWICE and layer.stage.low < self._zero_point
        if self._kind in (Prim.RESCALE_ONCE, Prim.RESCALE_TWICE):
            self._shorten(layer)

    def _shorten(self, layer: QuantizedLayer) -> None:
        multipliers, shifts = self.factors
        places = np.where(multipliers == 0, 2, -shifts)  # A factor of 0 may have any shift.
        is_once = self._kind is Prim.RESCALE_ONCE
        if places.min() >= 2 and not self._is_nudged:
            self._product = "upper_product" if is_once else "halved_product"
            places = places - 1
        elif places.min() >= 1 and not is_once and layer.stays_below(_ROOM).all():
            self._product = "rounded_product"
        else:
            return
        addends = 1 << (places - 1)
        if (2 * abs(self._zero_point) + 1 <= _ROOM // addends).all():
            addends *= 2 * self._zero_point + 1
            self._zero_point = 0
        self.factors = [multipliers, addends, places]

    def steps(self, vectors: IntegerLanes, y: c.Expr, factors: Sequence[c.Expr]) -> list[c.Expr]:
        """The values that `y` takes in turn. `factors` hold the lanes of `self.factors`."""
        if self._kind is None:
            return []
        if self._product:
            multiplier, addend, places = factors
            nudged = [y + c.Binary(">>", y, 31)] * self._is_nudged
            shifted = vectors.routine("shifted", y + addend, places) + self._zero_point
            return [vectors.routine(self._product, y, multiplier), *nudged, shifted]
        if self._kind is Prim.RESCALE_FLOAT:
            vectors.unit.include("rescale_lanes.h")
            scaled = vectors.routine(self._kind.spelling, y, c.Cast("lus_vf32", factors[0]))
        else:
            bounds = [(int(each.min()), int(each.max())) for each in self.factors]
            scaled = vectors.rescaled(self._kind, [y, *factors], [limits(I32), *bounds])
        return [scaled + self._zero_point]
