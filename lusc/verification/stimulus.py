"""Random input that turns loud."""

from collections.abc import Sequence

import numpy as np
from ml_dtypes import finfo

from lus.arrays import Array
from lusc.runtime.machine import Stream
from lusc.support.ports import Port
from lusc.traces.chunk import Chunk
from lusc.traces.synthetic import Random
from lusc.verification.comparison import TOLERANCES

_OFFSETS = (0, 10, 0, -300, 10_000, 0, 0)
_TONES = (0, 0, 10, 0, 0, 300, 10_000)
"""For each stretch. Quieter ones come first, since a loud one may ring on."""
_ROOT_FOR_HALVES = 3
"""They get this root of each level, so that sums of their squares still fit."""
_NUDGE = 0.01
"""As a share of the tolerance. That is several roundings of an `f32`."""


def loud_starts(cycles: int) -> list[int]:
    """Where each loud stretch of a random run starts. They share its second half."""
    count = len(_TONES) - 1
    return [cycles - cycles * (count - stretch) // (2 * count) for stretch in range(count)]


def is_float(port: Port) -> bool:
    return port.dtype.name in TOLERANCES


class Stimulus(Random):
    """Floats are noise at first. Then it rides on an offset and on a tone, at rising levels."""

    def __init__(self, port: Port, seed: int, cycles: int) -> None:
        super().__init__(port, seed)
        self._starts = loud_starts(cycles)
        self._pitch = np.random.default_rng(seed).uniform(0.1, 3)

    def _read(self, ticks: int) -> Array:
        noise = super()._read(ticks)
        if not is_float(self.port):
            return noise
        levels = np.array([_OFFSETS, _TONES])
        if self.port.dtype.itemsize == 2:
            levels = np.sign(levels) * np.abs(levels) ** (1 / _ROOT_FOR_HALVES)
        size = self.port.size
        tick = self.taken + np.arange(ticks)[:, None]
        offset, amplitude = levels[:, np.searchsorted(self._starts, tick, side="right")]
        # A tensor may be a frame of samples, so the tone runs on through its elements.
        tone = np.sin(self._pitch * (tick * size + np.arange(size)))
        return noise.reshape(ticks, size) + offset + amplitude * tone


def nudged(inputs: Chunk, ports: Sequence[Port], share: float = 0) -> Chunk:
    """The same input, with the floats of some ports moved in their last bits, or by a `share`."""
    random = np.random.default_rng(inputs.start)
    streams = dict(inputs.streams)
    for port in ports:
        stream = streams[port.label]
        most = max(share, _NUDGE * TOLERANCES[port.dtype.name], float(finfo(port.dtype).eps))
        moved = stream.values * (1 + random.uniform(-most, most, stream.values.shape))
        streams[port.label] = Stream(moved.astype(port.dtype), stream.present)
    return Chunk(inputs.start, inputs.cycles, streams)
