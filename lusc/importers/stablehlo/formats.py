"""The containers that StableHLO comes in. Telling them apart needs no jaxlib."""

import re
import struct
from typing import NamedTuple

from lus.base.decoding import decoded

BYTECODE_MAGIC = b"ML\xefR"
_TEXT_SIGNS = re.compile(r"\b(?:(?:stable|[cmv])hlo\.|func\.func|HloModule)")

# Byte offsets in the vtable of `Exported`, the root of jax.export's FlatBuffers schema.
_MODULE_SLOT = 30
_KEPT_ARGUMENTS_SLOT = 34


class Payload(NamedTuple):
    module: bytes
    """MLIR text or bytecode."""
    kept_arguments: tuple[int, ...] | None = None
    """JAX drops unused arguments: the function's own position of each that the module has."""


def is_stablehlo(data: bytes) -> bool:
    """Whether `data` is for this front end to read, or to refuse with advice."""
    if data.startswith(BYTECODE_MAGIC) or _exported(data) is not None:
        return True
    return "\0" not in decoded(data[:4096]) and _TEXT_SIGNS.search(decoded(data)) is not None


def unwrap(data: bytes) -> Payload:
    """The module as MLIR reads it: bytecode, or text in UTF-8."""
    if data.startswith(BYTECODE_MAGIC):
        return Payload(data)
    return _exported(data) or Payload(decoded(data).encode())


def _exported(data: bytes) -> Payload | None:
    """The content of what `jax.export.Exported.serialize` wrote, if `data` is that."""
    try:
        start, size = _vector(data, _MODULE_SLOT)
        if not data.startswith(BYTECODE_MAGIC, start):
            return None
        first, count = _vector(data, _KEPT_ARGUMENTS_SLOT)
        return Payload(data[start : start + size], struct.unpack_from(f"<{count}H", data, first))
    except struct.error:
        return None


def _vector(data: bytes, slot: int) -> tuple[int, int]:
    """Where a vector of the root table starts, and its length."""

    def number(format: str, position: int) -> int:
        return struct.unpack_from(format, data, position)[0]

    table = number("<I", 0)
    field = table + number("<H", table - number("<i", table) + slot)
    vector = field + number("<I", field)
    return vector + 4, number("<I", vector)
