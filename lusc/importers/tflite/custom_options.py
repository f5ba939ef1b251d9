"""The options of a custom op, which are a FlexBuffer map of numbers."""

import struct

from flatbuffers import flexbuffers

from lusc.arrays.refusals import Malformed, require
from lusc.importers.tflite.records import OpRecord

_DAMAGE = (ArithmeticError, AssertionError, LookupError, TypeError, ValueError, struct.error)
"""What the library raises on bytes that are no such map."""


def custom_option(op: OpRecord, name: str, low: int = 0, high: int = 2**31 - 1) -> int:
    """Reads an integer, or a flag as 0 or 1. It must lie from `low` to `high`."""
    try:
        value = int(flexbuffers.GetRoot(op.custom_options).AsMap[name].AsInt)
    except _DAMAGE:
        raise Malformed(f"its options give no `{name}`") from None
    require(low <= value <= high, f"its `{name}` is {value}, and must be from {low} to {high}")
    return value
