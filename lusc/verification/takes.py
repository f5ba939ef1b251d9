"""Cuts a run into takes, for an oracle that can vouch for only so many cycles at once."""

from collections.abc import Collection, Sequence

import numpy as np

from lus.arrays import Array
from lusc.runtime.machine import Fault, Stream
from lusc.traces.chunk import Chunk
from lusc.verification.runner import Runner


class Takes:
    """Resets a runner every so many cycles, and holds some inputs still for as long."""

    def __init__(self, runner: Runner, length: int, held: Collection[str]) -> None:
        self._runner = runner
        self._length = length
        self._held = held
        self._done = 0
        self._firsts: dict[str, Array] = {}

    def reset(self) -> None:
        self._runner.reset()
        self._done = 0

    def answer(self, inputs: Chunk) -> tuple[Chunk, Fault | None]:
        parts: list[Chunk] = []
        fault = None
        while inputs.cycles and fault is None:
            if self._done == self._length:
                self.reset()
            piece = inputs.first(min(inputs.cycles, self._length - self._done))
            part, fault = self._runner.answer(self._stilled(piece))
            parts.append(part)
            self._done += piece.cycles
            inputs = inputs.after(piece.cycles)
        return _joined(parts), fault

    def _stilled(self, piece: Chunk) -> Chunk:
        if self._done == 0:
            self._firsts = {label: piece.streams[label].values[:1] for label in self._held}
        streams = dict(piece.streams)
        for label, first in self._firsts.items():
            streams[label] = Stream(np.repeat(first, piece.cycles, 0), streams[label].present)
        return Chunk(piece.start, piece.cycles, streams)


def _joined(parts: Sequence[Chunk]) -> Chunk:
    streams: dict[str, Stream] = {}
    for label, first in parts[0].streams.items():
        pieces = [part.streams[label] for part in parts]
        values = [piece.values for piece in pieces if len(piece.values)] or [first.values]
        streams[label] = Stream(np.concatenate(values), np.concatenate([x.present for x in pieces]))
    return Chunk(parts[0].start, sum(part.cycles for part in parts), streams)
