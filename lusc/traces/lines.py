"""The lines of a text file in any common encoding, as soon as each has arrived."""

import io
from collections import deque
from typing import Any, Self

from lus.base import limits
from lus.base.decoding import decoder_for
from lus.diagnostics import Code, Span, error

BLOCK_BYTES = 2**16


class Lines:
    """An iterator whose lines end in `\\n`. `head` is what has been read of `file` already."""

    def __init__(self, name: str, head: bytes, file: Any) -> None:
        self.name = name
        self.number = 0
        """Of the latest line, from 1."""
        self.is_exhausted = False
        """Whether a line past the last was asked for."""
        self.is_live = not file.seekable()
        self._file = file
        self._bytes_read = 0
        self._size = None if self.is_live else _size(file)
        self._decoder = io.IncrementalNewlineDecoder(decoder_for(head), translate=True)
        self._whole: deque[str] = deque()
        self._begun: list[str] = []
        self._begun_length = 0
        self._at_end = False
        self._absorb(head)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> str:
        while not self._whole:
            if self._at_end:
                self.is_exhausted = True
                raise StopIteration
            self._absorb(self._file.read1(BLOCK_BYTES))
        self.number += 1
        line = self._whole.popleft()
        if "\0" in line:
            raise self._not_text(self.number)
        return line + "\n"

    def peek(self) -> str:
        """The first line ahead that is not blank, stripped; empty if there is none."""
        while not (found := next(filter(None, map(str.strip, self._whole)), "")):
            if self._at_end or len(self._whole) > BLOCK_BYTES:
                break
            self._absorb(self._file.read1(BLOCK_BYTES))
        return found

    def ahead(self, size: int) -> tuple[str, int]:
        """The next lines as one text, and their number, without taking them.

        They fill about `size` bytes, or are those that a pipe has delivered.
        """
        goal = self._bytes_read + size
        while not self._at_end:
            if self._whole and (self.is_live or self._bytes_read >= goal):
                break
            self._absorb(self._file.read1(size))
        return "\n".join(self._whole), len(self._whole)

    def skip_ahead(self) -> None:
        """Takes the lines that `ahead` gave."""
        self.number += len(self._whole)
        self._whole.clear()

    @property
    def known_bytes(self) -> int:
        """The size of a file, or how much has come through a pipe."""
        return self._size or self._bytes_read

    def would_wait(self) -> bool:
        """Whether the next line depends on another program."""
        return self.is_live and not self._whole

    def progress(self) -> float | None:
        return self._bytes_read / self._size if self._size else None

    def _absorb(self, block: bytes) -> None:
        self._bytes_read += len(block)
        self._at_end = not block
        *ended, rest = self._decoder.decode(block, final=self._at_end).split("\n")
        if ended:
            ended[0] = "".join([*self._begun, ended[0]])
            self._whole.extend(ended)
            self._begun = []
            self._begun_length = 0
        self._begun.append(rest)
        self._begun_length += len(rest)
        if self._at_end and self._begun_length:
            self._whole.append("".join(self._begun))
        elif "\0" in rest and not self._whole:
            raise self._not_text(self.number + 1)
        elif self._begun_length > limits.SOURCE_BYTES:
            message = "this line is longer than 256 MiB"
            raise error(Code.LIMIT, message, Span(self.name, self.number + 1))

    def _not_text(self, line: int) -> Exception:
        help = "a trace is JSON Lines, CSV, .npy, .npz or WAV"
        return error(Code.INPUT, "this is binary data, not text", Span(self.name, line), help)


def _size(file: Any) -> int:
    place = file.tell()
    size = file.seek(0, io.SEEK_END)
    file.seek(place)
    return size
