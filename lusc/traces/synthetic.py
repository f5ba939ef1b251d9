"""Inputs that come from no file."""

import numpy as np

from lus.arrays import Array
from lus.base.types import element_of, index
from lusc.support.ports import Port
from lusc.traces.sources import ENDLESS, TickSource

_FLAG_BIASES = (0.5, 0.05, 0.95, 0.5)
_TICKS_PER_BIAS = 64


class Held(TickSource):
    """The same value on every tick."""

    def __init__(self, port: Port, value: Array) -> None:
        super().__init__("--set", port, ENDLESS)
        self._value = value

    def _read(self, ticks: int) -> Array:
        return np.broadcast_to(self._value, (ticks, *self.port.shape))


class Random(TickSource):
    """Values that depend on the seed, the label and the tick only, not on the chunks."""

    def __init__(self, port: Port, seed: int) -> None:
        super().__init__("the random input", port, ENDLESS)
        self._random = np.random.default_rng([seed, *port.label.encode(errors="replace")])
        self._phase = int(self._random.integers(len(_FLAG_BIASES)))

    def _read(self, ticks: int) -> Array:
        shape = (ticks, *self.port.shape)
        random = self._random
        match self.port.dtype.kind:
            case _ if self.port.enum:
                return np.floor(random.uniform(0, len(self.port.enum), shape))
            case "b":
                # Long calm stretches let state grow between resets, and let subclocks rest.
                turn = (self.taken + np.arange(ticks)) // _TICKS_PER_BIAS + self._phase
                return (np.take(_FLAG_BIASES, turn, mode="wrap") > random.random(shape).T).T
            case "i":
                low, high = (0, 4) if element_of(self.port.type) == index else (-100, 100)
                return np.floor(random.uniform(low, high, shape))
            case "u":
                # On both sides of the top bit, which a mix-up with signed numbers would flip.
                offsets = np.floor(random.uniform(-100, 100, shape)).astype(np.int64)
                return offsets.astype(self.port.dtype)
            case "c":
                return random.uniform(-1, 1, (*shape, 2)).view(np.complex128)
            case _:
                return random.uniform(-1, 1, shape)
