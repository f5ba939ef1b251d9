"""Writes WAV: a port gives as many samples a tick as it has elements."""

import struct
from fractions import Fraction
from typing import IO

import numpy as np

from lus.arrays import Array
from lus.diagnostics import Code, error
from lusc.support.ports import Port
from lusc.traces.chunk import Chunk
from lusc.traces.pace import Pace
from lusc.traces.spool import Spool

MOST_BITS = 32
_PCM = 1
_FLOAT = 3
_LARGEST_BYTES = 2**32 - 64


def can_hold(port: Port) -> bool:
    return port.size > 0 and port.dtype.kind != "c"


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
        bits: int | None,
        rate: int | Pace,
        scratch: IO[bytes],
    ) -> None:
        """`bits` is the depth of an integer port's samples, and None for any other port."""
        self._file = file
        self._port = port
        self._channels = channels
        self._bits = bits
        self._rate = rate
        floats = np.dtype(np.float64 if port.dtype == np.float64 else np.float32)
        self._spool = Spool(scratch, np.dtype(np.uint8) if bits else floats)

    def write(self, chunk: Chunk) -> None:
        if isinstance(self._rate, Pace):
            self._rate.see(chunk)
        values = chunk.streams[self._port.label].values
        self._spool.append(self._pcm(values, self._bits, chunk) if self._bits else values)
        if self._spool.size > _LARGEST_BYTES:
            message = f"{self._port.spelled} has outgrown the 4 GiB that a WAV file can hold"
            raise error(Code.LIMIT, message, help="write it to a .npy file")

    def _pcm(self, values: Array, bits: int, chunk: Chunk) -> Array:
        """The bytes of integer samples."""
        port = self._port
        samples = (_as_signed(values, port) if port.unsigned else values).ravel()
        is_beyond = (samples >> (bits - 1)) != (samples >> (8 * samples.itemsize - 1))
        if is_beyond.any():
            place = int(np.argmax(is_beyond))
            cycles = np.flatnonzero(chunk.streams[port.label].present)
            cycle = chunk.start + cycles[place // port.size]
            message = (
                f"at cycle {cycle}, {port.spelled} is {values.flat[place]}, "
                f"which does not fit the {bits}-bit samples of its WAV file"
            )
            help = "samples have the depth of the input recording, unless --output-bits sets it"
            raise error(Code.INPUT, message, help=help if bits < MOST_BITS else None)
        low_bytes = samples.astype("<i4").view(np.uint8).reshape(-1, 4)[:, : bits // 8]
        # 8-bit samples alone are unsigned, with silence at 128.
        return low_bytes ^ np.uint8(128) if bits == 8 else low_bytes

    def finish(self) -> None:
        rate = self._rate
        if isinstance(rate, Pace):
            frames_per_tick = Fraction(self._port.size, self._channels)
            rate = max(1, round(rate.ticks_per_second() * frames_per_tick))
        size = self._spool.size
        bits = self._bits or 8 * self._spool.dtype.itemsize
        frame = bits // 8 * self._channels
        if rate * frame >= 2**32 or frame >= 2**16:
            message = f"no WAV file holds {self._channels} channels at {rate} Hz"
            raise error(Code.LIMIT, message, help="pass `--sample-rate`, or write a .npy file")
        is_float = self._bits is None
        fields = (_FLOAT if is_float else _PCM, self._channels, rate, rate * frame, frame, bits)
        header = b"WAVE" + _part(b"fmt ", struct.pack("<HHIIHH", *fields) + bytes(2 * is_float))
        if is_float:
            header += _part(b"fact", struct.pack("<I", size // frame))
        header += b"data" + struct.pack("<I", size)
        self._file.write(b"RIFF" + struct.pack("<I", len(header) + size + size % 2) + header)
        self._spool.copy_to(self._file)
        self._file.write(bytes(size % 2))


def _as_signed(values: Array, port: Port) -> Array:
    """Moves an unsigned port's silence from the middle of its range to zero."""
    bits = port.inward(values)
    return bits ^ np.iinfo(bits.dtype).min


def _part(tag: bytes, content: bytes) -> bytes:
    return tag + struct.pack("<I", len(content)) + content
