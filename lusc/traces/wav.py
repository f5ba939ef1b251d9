"""WAV: a port takes as many samples a tick as it has elements."""

import os
import re
import struct
from collections.abc import Callable
from fractions import Fraction
from typing import IO, Literal

import numpy as np
import soundfile

from lus.arrays import Array, dtype_of
from lus.base.types import element_of
from lus.diagnostics import Code, Span, error
from lusc.support.ports import Port
from lusc.support.values import kind_of
from lusc.traces.chunk import Chunk, size_of
from lusc.traces.sources import TickSource, Warn, warning
from lusc.traces.spool import Spool

Channel = int | Literal["mix"] | None
"""Which to take of several: by number from 0, their mean, or whatever the port asks for."""

_BITS = {"PCM_U8": 8, "PCM_S8": 8, "PCM_16": 16, "PCM_24": 24, "PCM_32": 32}
_OVERSTATED = re.compile(r"^\s*data\s*: (\d+) \(should be (\d+)\)", re.M)
_UNSTATED_SIZE = 0x7FFF0000
"""Programs that write to a pipe state a size from here up."""
_PCM, _FLOAT = 1, 3
_LARGEST_BYTES = 2**32 - 64


class WavReader(TickSource):
    def __init__(
        self, name: str, file: IO[bytes], port: Port, channel: Channel, warn: Warn
    ) -> None:
        super().__init__(name, port, 0)
        try:
            # By descriptor: calls back into Python would swallow an interrupt.
            os.lseek(file.fileno(), 0, os.SEEK_SET)
            self._sound = soundfile.SoundFile(os.dup(file.fileno()))
        except soundfile.LibsndfileError as problem:
            raise self.error(f"cannot read this recording: {problem.error_string}") from None
        self._channel = channel
        self._bits = _BITS.get(self._sound.subtype)
        is_by_channel = channel is None and port.shape[-1:] == (self._sound.channels,)
        self.channels = self._sound.channels if is_by_channel else 1
        """How many channels reach the port, along its last axis."""
        self._require_fit()
        self.frames_per_tick = size_of(port) // self.channels
        self.total = -(-self._sound.frames // self.frames_per_tick)
        self.rate: int = self._sound.samplerate
        if (sizes := _OVERSTATED.search(self._sound.extra_info)) and int(sizes[1]) < _UNSTATED_SIZE:
            message = f"the recording is cut short: {sizes[2]} of its {sizes[1]} bytes are there"
            warn(warning(message, Span(name)))

    def close(self) -> None:
        self._sound.close()

    def _require_fit(self) -> None:
        port, kind, channels = self.port, kind_of(self.port.dtype), self._sound.channels
        if kind not in "fi" or not size_of(port):
            raise self.error(f"%{port.label} is a {port.shown_type}, which cannot take samples")
        if kind == "i" and (self._bits is None or self._bits > 8 * port.dtype.itemsize):
            samples = self._sound.subtype_info.lower()
            element = element_of(port.shown_type)
            message = f"%{port.label}: samples in {samples} do not fit {element}"
            raise self.error(message, "an integer port takes the samples as they are stored")
        if isinstance(self._channel, int) and self._channel >= channels:
            raise self.error(f"there is no channel {self._channel}: the last is {channels - 1}")

    def _read(self, ticks: int) -> Array:
        wanted, is_scaled = ticks * self.frames_per_tick, kind_of(self.port.dtype) != "i"
        there = min(wanted, self._sound.frames - self.taken * self.frames_per_tick)
        try:
            frames = self._sound.read(there, "float64" if is_scaled else "int32", always_2d=True)
        except soundfile.LibsndfileError as problem:
            raise self.error(f"this recording is damaged: {problem.error_string}") from None
        if len(frames) < there:
            raise self.error("this recording is cut short")
        if self._bits is not None and not is_scaled:
            frames = np.right_shift(frames, 32 - self._bits)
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
            message = f"the recording's {count} channels differ, but %{self.port.label} takes one"
            help = f"pass `--channel 0` or `--channel mix`, or give the port a last axis of {count}"
            raise self.error(message, help)
        return frames[:, self._channel or 0]


def _as_unsigned(samples: Array, port: Port) -> Array:
    """An unsigned port has silence in the middle of its range, as an 8-bit file does."""
    signed = samples.astype(dtype_of(port.type))
    return port.outward(signed ^ np.iinfo(signed.dtype).min)


def _as_signed(values: Array, port: Port) -> Array:
    """The inverse of `_as_unsigned`."""
    bits = port.inward(values)
    return bits ^ np.iinfo(bits.dtype).min


def can_hold(port: Port) -> bool:
    return size_of(port) > 0 and port.dtype.kind != "c" and dtype_of(port.type) != np.int64


class WavWriter:
    """Floats are stored as floats, so nothing is clipped or rounded; a flag is 0 or 1.

    libsndfile would need the rate before the samples and a file in which to seek, and it stamps
    the time into what it writes.
    """

    def __init__(
        self,
        file: IO[bytes],
        port: Port,
        channels: int,
        rate_for: Callable[[int], Fraction],
        scratch: IO[bytes],
    ) -> None:
        """`rate_for` gives the rate in ticks a second, once it is told how many there were."""
        self._file, self._port, self._channels, self._rate_for = file, port, channels, rate_for
        dtype = dtype_of(port.type)
        is_stored_as_is = dtype.kind == "i" or dtype == np.float64
        self._spool = Spool(scratch, dtype if is_stored_as_is else np.dtype(np.float32))

    def write(self, chunk: Chunk) -> None:
        values = chunk.streams[self._port.label].values
        if self._port.unsigned:
            values = _as_signed(values, self._port)
        # 8-bit samples alone are unsigned, with silence at 128.
        self._spool.append(values ^ np.int8(-128) if values.dtype == np.int8 else values)
        if self._spool.size > _LARGEST_BYTES:
            message = f"%{self._port.label} has outgrown the 4 GiB that a WAV file can hold"
            raise error(Code.LIMIT, message, help="write it to a .npy file")

    def finish(self) -> None:
        frames_per_tick = size_of(self._port) // self._channels
        rate = max(1, round(self._rate_for(self._spool.ticks) * frames_per_tick))
        size, width = self._spool.size, self._spool.dtype.itemsize
        frame, is_float = width * self._channels, self._spool.dtype.kind == "f"
        if rate * frame >= 2**32 or frame >= 2**16:
            message = f"no WAV file holds {self._channels} channels at {rate} Hz"
            raise error(Code.LIMIT, message, help="pass `--sample-rate`, or write a .npy file")
        fields = (
            _FLOAT if is_float else _PCM,
            self._channels,
            rate,
            rate * frame,
            frame,
            8 * width,
        )
        header = b"WAVE" + _part(b"fmt ", struct.pack("<HHIIHH", *fields) + bytes(2 * is_float))
        if is_float:
            header += _part(b"fact", struct.pack("<I", size // frame))
        header += b"data" + struct.pack("<I", size)
        self._file.write(b"RIFF" + struct.pack("<I", len(header) + size + size % 2) + header)
        self._spool.copy_to(self._file)
        self._file.write(bytes(size % 2))


def _part(tag: bytes, content: bytes) -> bytes:
    return tag + struct.pack("<I", len(content)) + content
