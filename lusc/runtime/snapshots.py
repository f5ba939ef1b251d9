"""A node's state as bytes that any back end, target and later release can restore.

    "LUSSTATE" | format: u32 | header's length: u64 | header | values | SHA-256 of all before

The header is JSON. Its `state` maps the name of each of `state_entries`, in their order, to a dtype
and a shape, or to null for an op that is as at a reset. The values follow in that order, row-major.
All numbers are little-endian.
"""

import json
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from math import prod
from typing import Any, Self

import numpy as np

from lus.analysis.state import StateEntry
from lus.arrays import dtype_of
from lus.base.types import shape_of
from lus.diagnostics import Code, Error, error
from lus.ops import KPeriodicOp
from lusc.runtime.machine import StateValues

FORMAT = 2
"""Format 1 was a copy of one build's memory, with the same checksum and no mark."""

_MARK = b"LUSSTATE"
_PREAMBLE = struct.Struct("<8sIQ")
_CHECKSUM_BYTES = sha256().digest_size


@dataclass(frozen=True)
class Snapshot:
    node: str
    program: str
    """Its `fingerprint`."""
    cycle: int
    layout: dict[str, Any]
    """The header's `state`."""
    data: bytes | memoryview

    @classmethod
    def of(cls, node: str, program: str, cycle: int, values: StateValues) -> Self:
        layout = {
            name: None if value is None else _form(value.dtype, value.shape)
            for name, value in values.items()
        }
        data = b"".join(value.tobytes() for value in values.values() if value is not None)
        return cls(node, program, cycle, layout, data)

    @classmethod
    def from_bytes(cls, stored: object) -> Self:
        whole = bytes(stored) if isinstance(stored, bytes | bytearray | memoryview) else b""
        content = memoryview(whole)[:-_CHECKSUM_BYTES]
        if len(content) < _PREAMBLE.size or sha256(content).digest() != whole[-_CHECKSUM_BYTES:]:
            raise _damaged()
        mark, format, length = _PREAMBLE.unpack_from(content)
        _require_readable(format if mark == _MARK else 1)
        rest = content[_PREAMBLE.size :]
        try:
            header = json.loads(bytes(rest[:length]))
        except ValueError:
            raise _damaged() from None
        match header:
            case {"node": str(node), "program": str(program), "cycle": int(cycle), "state": dict()}:
                return cls(node, program, cycle, header["state"], rest[length:])
        raise _damaged()

    def to_bytes(self) -> bytes:
        header = {"node": self.node, "program": self.program, "cycle": self.cycle}
        text = json.dumps(header | {"state": self.layout}).encode()
        content = b"".join([_PREAMBLE.pack(_MARK, FORMAT, len(text)), text, self.data])
        return content + sha256(content).digest()

    def values(self, entries: Sequence[StateEntry]) -> StateValues:
        """Checked against the entries of its program, and under the names that they have now.

        An op is known by its place among the entries, since printing a program may rename values.
        """
        if len(self.layout) != len(entries):
            raise _damaged()
        values: StateValues = {}
        start = 0
        for entry, form in zip(entries, self.layout.values(), strict=True):
            values[entry.name] = None
            if form is None:
                continue
            dtype = dtype_of(entry.type)
            shape = shape_of(entry.type)
            end = start + prod(shape) * dtype.itemsize
            if form != _form(dtype, shape) or end > len(self.data):
                raise _damaged()
            values[entry.name] = value = np.frombuffer(self.data[start:end], dtype).reshape(shape)
            if isinstance(entry.op, KPeriodicOp) and not 0 <= value < entry.op.word.ends[-1]:
                raise _damaged()
            start = end
        if start != len(self.data):
            raise _damaged()
        return values


def _form(dtype: np.dtype[Any], shape: Sequence[int]) -> dict[str, Any]:
    return {"dtype": dtype.name, "shape": list(shape)}


def _require_readable(format: int) -> None:
    if format > FORMAT:
        message = f"this snapshot has format {format}, but this lusc reads up to format {FORMAT}"
        raise error(Code.INPUT, message, help="upgrade lusc")
    if format < FORMAT:
        message = (
            "this state was saved by lusc 0.1.0, in that release's own layout (format 1), "
            "and must be converted with migrations/snapshots.py"
        )
        help = (
            "under lusc 0.1.0, run `python migrations/snapshots.py OLD NEW` from today's source; "
            "add `--program FILE` for a snapshot that is not in a pickle"
        )
        raise error(Code.INPUT, message, help=help)


def _damaged() -> Error:
    return error(Code.INPUT, "this is no snapshot, or it is damaged")
