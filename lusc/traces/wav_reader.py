"""Reads WAV: a port takes as many samples a tick as it has elements."""

import os
import re
from fractions import Fraction
from typing import IO, Literal

import numpy as np
import soundfile

from lus.arrays import Array, dtype_of
from lus.base.multiples import ceil_div
from lus.base.spelled import spelled_type
from lus.base.types import element_of
from lusc.support.ports import Port
from lusc.support.values import kind_of
from lusc.traces.riff import RiffFile
from lusc.traces.sources import TickSource

Channel = int | Literal["mix"] | None
"""Which to take of several: by number from 0, their mean, or whatever the port asks for."""

_BITS = {"PCM_U8": 8, "PCM_S8": 8, "PCM_16": 16, "PCM_24": 24, "PCM_32": 32}
_UNFINISHED_OGG = re.compile("Last page lacks an end-of-stream|Junk after the last page")


class WavReader(TickSource):
    def __init__(self, name: str, file: IO[bytes], port: Port, channel: Channel) -> None:
        super().__init__(name, port, 0)
        try:
            # By descriptor: calls back into Python would swallow an interrupt.
            os.lseek(file.fileno(), 0, os.SEEK_SET)
            self._sound = soundfile.SoundFile(os.dup(file.fileno()))
        except soundfile.LibsndfileError as problem:
            raise self.error(f"cannot read this recording: {problem.error_string}") from None
        self._require_whole(file.fileno())
        self._channel = channel
        self.bits = _BITS.get(self._sound.subtype)
        """The depth of its samples, if they are integers."""
        is_by_channel = channel is None and port.shape[-1:] == (self._sound.channels,)
        self.channels = self._sound.channels if is_by_channel else 1
        """How many channels reach the port, along its last axis."""
        self._require_fit()
        self.frames_per_tick = port.size // self.channels
        self.total = ceil_div(self._sound.frames, self.frames_per_tick)
        self.rate: int = self._sound.samplerate
        self.ticks_per_second = Fraction(self.rate, self.frames_per_tick)

    def _require_whole(self, descriptor: int) -> None:
        if _UNFINISHED_OGG.search(self._sound.extra_info):
            raise self.error("the recording is cut short: it does not end with a last page")
        with open(descriptor, "rb", buffering=0, closefd=False) as file:
            place = file.tell()  # which libsndfile shares
            damage = RiffFile(file).damage(self._sound.frames)
            file.seek(place)
        if damage:
            help = "to use what is there, copy it with `sox --ignore-length IN OUT`"
            raise self.error(damage, help)

    def close(self) -> None:
        self._sound.close()

    def _require_fit(self) -> None:
        port = self.port
        kind = kind_of(port.dtype)
        channels = self._sound.channels
        if kind not in "fi" or not port.size:
            raise self.error(f"{port.spelled} is a {port.type_text}, which cannot take samples")
        if kind == "i" and (self.bits is None or self.bits > 8 * port.dtype.itemsize):
            samples = self._sound.subtype_info.lower()
            element = spelled_type(element_of(port.shown_type), port.notation)
            message = f"{port.spelled}: samples in {samples} do not fit {element}"
            raise self.error(message, "an integer port takes the samples as they are stored")
        if isinstance(self._channel, int) and self._channel >= channels:
            raise self.error(f"there is no channel {self._channel}: the last is {channels - 1}")

    def _read(self, ticks: int) -> Array:
        wanted = ticks * self.frames_per_tick
        is_scaled = kind_of(self.port.dtype) != "i"
        there = min(wanted, self._sound.frames - self.taken * self.frames_per_tick)
        try:
            frames = self._sound.read(there, "float64" if is_scaled else "int32", always_2d=True)
        except soundfile.LibsndfileError as problem:
            raise self.error(f"this recording is damaged: {problem.error_string}") from None
        if len(frames) < there:
            raise self.error("this recording is cut short")
        if self.bits is not None and not is_scaled:
            frames = np.right_shift(frames, 32 - self.bits)
        if there < wanted:
            frames = np.pad(frames, [(0, wanted - there), (0, 0)])
        frames = frames if frames.shape[1] == self.channels else self._one_channel(frames)
        return _as_unsigned(frames, self.port) if self.port.unsigned else frames

    def _one_channel(self, frames: Array) -> Array:
        if isinstance(self._channel, str):
            mean = frames.mean(axis=1)
            return mean.round() if frames.dtype.kind == "i" else mean
        if self._channel is None and (frames != frames[:, :1]).any():
            count = frames.shape[1]
            message = f"the recording's {count} channels differ, but {self.port.spelled} takes one"
            help = f"pass `--channel 0` or `--channel mix`, or give the port a last axis of {count}"
            raise self.error(message, help)
        return frames[:, self._channel or 0]


def _as_unsigned(samples: Array, port: Port) -> Array:
    """An unsigned port has silence in the middle of its range, as an 8-bit file does."""
    signed = samples.astype(dtype_of(port.type))
    return port.outward(signed ^ np.iinfo(signed.dtype).min)
