"""Whether a WAV file holds just the samples that its header states.

libsndfile reads what the header and the file have in common, and reports neither's excess.
"""

import io
from typing import IO

_MAGIC = (b"RIFF", b"RIFX", b"RF64")
_UNSTATED_SIZES = (range(0x7FFF0000, 0x80010000), range(0xFFFF0000, 2**32))
"""What programs state that write to a pipe, and so cannot come back to the header."""
_METADATA = (b"LIST", b"id3 ", b"ID3", b"TAG", b"APET")
_SECTOR_BYTES = 512
_MOST_PADDING = 4096


class RiffFile:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._end = file.seek(0, io.SEEK_END)
        self._magic = self._bytes(0, 4)

    def damage(self, frames: int) -> str | None:
        """What is wrong, given that libsndfile has found this many frames."""
        place = 12
        long_size = None
        frame_bytes = 1
        while self._magic in _MAGIC and place + 8 <= self._end:
            tag, size = self._part(place)
            place += 8
            if tag == b"ds64":
                long_size = self._number(place + 8, 8)
            elif tag == b"fmt ":
                frame_bytes = max(1, self._number(place + 12, 2))
            elif tag == b"data":
                stated = size if long_size is None else long_size
                if long_size is None and any(size in sizes for sizes in _UNSTATED_SIZES):
                    return None
                if stated == 0 and frames == (self._end - place) // frame_bytes:
                    return None  # libsndfile finishes a header that it has left itself.
                return self._damage_of_samples(place, stated, frame_bytes)
            place += size + size % 2
        return None

    def _damage_of_samples(self, start: int, stated: int, frame_bytes: int) -> str | None:
        there = self._end - start
        if stated > there:
            return f"the recording is cut short: {there:,} of its {stated:,} bytes are there"
        # Some programs forget the byte that pads an odd size.
        ends = {start + stated, start + stated + stated % 2}
        if there - stated < frame_bytes or any(map(self._has_only_parts, ends)):
            return None
        if stated and self._is_padding(start + stated):
            return None
        return f"the recording is unfinished: its header states {stated:,} of its {there:,} bytes"

    def _has_only_parts(self, place: int) -> bool:
        """Whether all from here on is metadata, as against more samples."""
        while place < self._end:
            tag, size = self._part(place)
            if tag.startswith(_METADATA):
                return True
            if not (tag.isascii() and tag.decode().isprintable()) or place + 8 + size > self._end:
                return False
            place += 8 + size + size % 2
        return True

    def _is_padding(self, place: int) -> bool:
        """Whether only zeros follow, up to the end of a disk's sector."""
        is_short = self._end % _SECTOR_BYTES == 0 and self._end - place < _MOST_PADDING
        return is_short and not any(self._bytes(place, _MOST_PADDING))

    def _part(self, place: int) -> tuple[bytes, int]:
        return self._bytes(place, 4), self._number(place + 4, 4)

    def _number(self, place: int, count: int) -> int:
        order = "big" if self._magic == b"RIFX" else "little"
        return int.from_bytes(self._bytes(place, count), order)

    def _bytes(self, place: int, count: int) -> bytes:
        self._file.seek(place)
        return self._file.read(count)
