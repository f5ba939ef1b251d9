"""Holds a model's large tensors apart from its protobuf message, each once.

Protobuf would copy each into its message and out again, and a model may be read several times.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import onnx

HELD = "lusc.held"
"""The key of `external_data` that gives the number of a tensor that is held apart."""

_LARGE_BYTES = 2**16
_PATH = (7, 5, 9)
"""The fields that lead to the numbers: a model's graph, its initializers, and their raw data."""
_VARINT = 0
_DELIMITED = 2
_FIXED_BYTES = {1: 8, 5: 4}


class _Field(NamedTuple):
    number: int
    whole: memoryview
    content: memoryview | None
    """Of a message or a string."""


def split_weights(data: bytes) -> tuple[bytes, list[bytes]]:
    """Gives a model without the numbers of its large tensors, and those. A damaged one is kept."""
    held: list[bytes] = []
    try:
        return _lightened(memoryview(data), _PATH, held), held
    except (IndexError, KeyError):
        return data, []


def _lightened(message: memoryview, path: Sequence[int], held: list[bytes]) -> bytes:
    parts: list[bytes | memoryview] = []
    for number, whole, content in _fields(message):
        if number != path[0] or content is None or len(content) <= _LARGE_BYTES:
            parts.append(whole)
        elif len(path) > 1:
            inner = _lightened(content, path[1:], held)
            parts += [_encoded(number << 3 | _DELIMITED), _encoded(len(inner)), inner]
        else:
            mark = onnx.StringStringEntryProto(key=HELD, value=str(len(held)))
            parts.append(onnx.TensorProto(external_data=[mark]).SerializeToString())
            held.append(bytes(content))
    return b"".join(parts)


def _fields(message: memoryview) -> Iterator[_Field]:
    end = 0
    while (start := end) < len(message):
        tag, end = _decoded(message, start)
        content = None
        if tag & 7 == _VARINT:
            end = _decoded(message, end)[1]
        elif tag & 7 == _DELIMITED:
            length, end = _decoded(message, end)
            content = message[end : end + length]
            end += length
        else:
            end += _FIXED_BYTES[tag & 7]
        if end > len(message):
            raise IndexError("the message is cut short")
        yield _Field(tag >> 3, message[start:end], content)


def _decoded(message: memoryview, start: int) -> tuple[int, int]:
    """Reads a number of seven bits to a byte, and gives where it ends."""
    number = 0
    for place, byte in enumerate(message[start : start + 10]):
        number |= (byte & 127) << 7 * place
        if byte < 128:
            return number, start + place + 1
    raise IndexError("the number has no end")


def _encoded(number: int) -> bytes:
    digits = [number >> shift & 127 for shift in range(0, max(number.bit_length(), 1), 7)]
    return bytes([*(digit | 128 for digit in digits[:-1]), digits[-1]])
