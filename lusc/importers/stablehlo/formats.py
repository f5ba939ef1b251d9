"""The containers that StableHLO comes in. Telling them apart needs no jaxlib."""

import re
import struct
from typing import NamedTuple

BYTECODE_MAGIC = b"ML\xefR"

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
    is_text = b"\0" not in data[:4096]
    return (
        is_text
        and re.search(rb"\b(?:(?:stable|[cmv])hlo\.|func\.func|HloModule)", data) is not None
    )


def unwrap(data: bytes) -> Payload:
    return _exported(data) or Payload(data.removeprefix(b"\xef\xbb\xbf"))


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
