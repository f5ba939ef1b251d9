"""Comparisons, flags, and choices by flags."""

from lusc.arrays import arithmetic as a
from lusc.arrays.layout import aligned
from lusc.arrays.refusals import require
from lusc.arrays.tensor import Tensor
from lusc.importers.tflite import fixed_point as fixed
from lusc.importers.tflite.quantized import centred
from lusc.importers.tflite.registry import Edge, OpCall, rule

_RELATIONS = {
    "EQUAL": "eq",
    "NOT_EQUAL": "ne",
    "LESS": "lt",
    "LESS_EQUAL": "le",
    "GREATER": "gt",
    "GREATER_EQUAL": "ge",
}


@rule(*_RELATIONS)
def compare(op: OpCall, x: Edge, y: Edge) -> Tensor:
    require(x.type == y.type, f"it mixes the types {x.type} and {y.type}")
    return a.compare(_RELATIONS[op.record.name], _comparable(x), _comparable(y))


def _comparable(x: Edge) -> Tensor:
    """Counts a quantized number in 256ths, so finer differences are lost."""
    if x.type in ("int8", "uint8", "int16") and x.record.is_quantized:
        return fixed.rescale(a.multiply(centred(x), 256), x.scale)
    return x.value


@rule("LOGICAL_AND", "LOGICAL_OR")
def connect(op: OpCall, x: Edge, y: Edge) -> Tensor:
    op.require_one_type("bool", x, y)
    return (a.and_ if op.record.name == "LOGICAL_AND" else a.or_)(x.value, y.value)


@rule("LOGICAL_NOT")
def invert(op: OpCall, x: Edge) -> Tensor:
    op.require_one_type("bool", x)
    return a.invert(x.value)


@rule("SELECT", "SELECT_V2")
def select(op: OpCall, condition: Edge, x: Edge, y: Edge) -> Tensor:
    require(condition.type == "bool", f"its condition is {condition.type}")
    flags = condition.value
    if op.record.name == "SELECT" and flags.rank == 1:  # The older op chooses whole rows.
        flags = aligned(flags, 0, x.value.rank)
    return a.where(flags, x.value, y.value)
