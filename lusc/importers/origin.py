"""How an imported node stands to its model, kept in an attribute for `lusc verify --against`."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, StringAttr
from xdsl.ir import Attribute, Operation

from lus.arrays import Array, element_type, to_array, to_attr
from lus.base.locations import span_of
from lus.base.types import is_data, tensor
from lus.diagnostics import Code, error
from lusc.arrays.dtypes import as_signed

ORIGIN = "imported"


class StatePair(NamedTuple):
    input: str
    output: str
    type: Attribute


@dataclass(frozen=True)
class Provenance:
    """What became of a model's ports, by the model's own names."""

    inputs: list[str]
    outputs: list[str]
    """One for each port of the node."""
    states: list[StatePair]
    fixed: dict[str, Array]
    initial: list[str] | None = None
    """The states that start from another value than their default in the model, if recorded."""

    def overrides_default(self, state: str, start: Array) -> bool:
        """Tells whether the user chose a state's start. Without a record, all but zeros were."""
        return bool(start.any()) if self.initial is None else state in self.initial

    def to_attr(self) -> Attribute:
        states = (ArrayAttr([StringAttr(i), StringAttr(o), type]) for i, o, type in self.states)
        fixed = (ArrayAttr([StringAttr(name), _dense(x)]) for name, x in self.fixed.items())
        fields = {
            "inputs": ArrayAttr(map(StringAttr, self.inputs)),
            "outputs": ArrayAttr(map(StringAttr, self.outputs)),
            "states": ArrayAttr(states),
            "fixed": ArrayAttr(fixed),
        }
        kept = {key: items for key, items in fields.items() if items.data}
        if self.states and self.initial is not None:
            kept["initial"] = ArrayAttr(map(StringAttr, self.initial))
        return DictionaryAttr(kept)


def origin_of(node: Operation) -> Provenance | None:
    """Reads a node's record, or gives None if it was not imported."""
    record: Any = node.attributes.get(ORIGIN)
    if record is None:
        return None
    try:
        inputs, outputs, states, fixed = (
            record.data.get(key, ()) for key in ("inputs", "outputs", "states", "fixed")
        )
        initial = record.data.get("initial")
        origin = Provenance(
            [_text(name) for name in inputs],
            [_text(name) for name in outputs],
            [StatePair(_text(i), _text(o), type) for i, o, type in states],
            {_text(name): to_array(value) for name, value in fixed},
            None if initial is None else [_text(name) for name in initial],
        )
        if all(is_data(pair.type) for pair in origin.states):
            return origin
    except (AttributeError, KeyError, TypeError, ValueError):
        pass
    message = f"the attribute `{ORIGIN}` is not as `lusc import` writes it"
    raise error(Code.INPUT, message, span_of(node), "import the model again")


def _dense(array: Array) -> Attribute:
    array = as_signed(np.array(array))
    return to_attr(array, tensor(array.shape, element_type(array.dtype)))


def _text(attr: Attribute) -> str:
    if not isinstance(attr, StringAttr):
        raise TypeError(attr)
    return attr.data
