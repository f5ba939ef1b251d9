"""How an imported node stands to its model, kept in an attribute for `lusc verify --against`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, IntegerAttr, StringAttr, UnitAttr, i64
from xdsl.ir import Attribute, Operation

from lus.arrays import Array, dtype_of, element_type, to_array, to_attr
from lus.base.locations import span_of
from lus.base.types import is_data, shape_of, tensor
from lus.diagnostics import Code, error
from lus.ops.periodic import Word
from lusc.arrays.dtypes import as_signed

ORIGIN = "imported"


class StatePair(NamedTuple):
    input: str
    output: str
    type: Attribute


class InputOverTime(NamedTuple):
    name: str
    axis: int
    length: int
    """At which the model was read."""


class OutputOverTime(NamedTuple):
    word: str
    """The cycles in which it is present."""
    axis: int
    """Along which its values are joined, or -1 if each is whole."""
    intact: int
    """How many positions of the model's result, at that length, the stream has too."""


class TimeRecord(NamedTuple):
    """How a model was streamed."""

    mode: str
    """`slide`, `stream`, or `open` for a stream of a model that takes any length."""
    stride: int
    """An open length may grow by multiples of this."""
    inputs: list[InputOverTime]
    outputs: list[OutputOverTime]


class CachePair(NamedTuple):
    input: str
    output: str
    type: Attribute
    """The input's."""
    axis: int


class CacheRecord(NamedTuple):
    """How a model's cache is held: the latest `kept` positions, with any empty ones in front."""

    pairs: list[CachePair]
    kept: int
    new: int
    """How many positions a step adds."""
    fed: list[tuple[str, Attribute]]
    """The mask and any input of positions, with their types."""

    def fed_values(self, count: int) -> dict[str, Array]:
        """Gives what those inputs are fed after `count` positions."""
        (mask, type), *positions = self.fed
        values: dict[str, Any] = {mask: np.arange(shape_of(type)[-1]) >= self.kept - count}
        for name, type in positions:
            values[name] = count + (
                np.arange(self.new) if shape_of(type)[-1:] == (self.new,) else 0
            )
        return {
            name: np.broadcast_to(values[name], shape_of(type)).astype(dtype_of(type))
            for name, type in self.fed
        }

    def trimmed(self, inputs: Mapping[str, Array], count: int) -> dict[str, Array]:
        """Cuts a step's pasts and its mask down to the positions that are not empty."""
        axes = {pair.input: pair.axis for pair in self.pairs} | {self.fed[0][0]: -1}
        empty = range(max(self.kept - count, 0))
        return {
            name: np.delete(value, empty, axes[name]) if name in axes else value
            for name, value in inputs.items()
        }


@dataclass(frozen=True)
class Provenance:
    """What became of a model's ports, by the model's own names."""

    inputs: list[str]
    outputs: list[str]
    """One for each port of the node, but for the carriers of a streamed one."""
    states: list[StatePair]
    fixed: dict[str, Array]
    initial: list[str] | None = None
    """The states that start from another value than their default in the model, if recorded."""
    over_time: TimeRecord | None = None
    is_random: bool = False
    cache: CacheRecord | None = None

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
        if self.over_time is not None:
            kept["over_time"] = _nested(self.over_time)
        if self.cache is not None:
            kept["cache"] = _nested(self.cache)
        return DictionaryAttr(kept | ({"random": UnitAttr()} if self.is_random else {}))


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
            _time_record(record.data["over_time"]) if "over_time" in record.data else None,
            "random" in record.data,
            cache=_cache_record(record.data["cache"]) if "cache" in record.data else None,
        )
        if all(is_data(pair.type) for pair in origin.states):
            return origin
    except (AttributeError, KeyError, TypeError, ValueError):
        pass
    message = f"the attribute `{ORIGIN}` is not as `lusc import` writes it"
    raise error(Code.INPUT, message, span_of(node), "import the model again")


def _nested(items: Sequence[Any]) -> ArrayAttr[Attribute]:
    def attribute(item: Any) -> Attribute:
        if isinstance(item, Attribute):
            return item
        if isinstance(item, str):
            return StringAttr(item)
        return IntegerAttr(item, i64) if isinstance(item, int) else _nested(item)

    return ArrayAttr(map(attribute, items))


def _time_record(attr: Any) -> TimeRecord:
    mode, stride, inputs, outputs = attr
    return TimeRecord(
        _text(mode),
        stride.value.data,
        [InputOverTime(_text(name), axis.value.data, n.value.data) for name, axis, n in inputs],
        [OutputOverTime(_word(word), axis.value.data, n.value.data) for word, axis, n in outputs],
    )


def _cache_record(attr: Any) -> CacheRecord:
    pairs, kept, new, fed = attr
    record = CacheRecord(
        [CachePair(_text(i), _text(o), type, axis.value.data) for i, o, type, axis in pairs],
        kept.value.data,
        new.value.data,
        [(_text(name), type) for name, type in fed],
    )
    is_sound = all(is_data(x.type) and x.axis < len(shape_of(x.type)) for x in record.pairs)
    if not (is_sound and record.fed and all(is_data(type) for _, type in record.fed)):
        raise ValueError(attr)
    return record


def _word(attr: Attribute) -> str:
    Word.parse(_text(attr))
    return _text(attr)


def _dense(array: Array) -> Attribute:
    array = as_signed(np.array(array))
    return to_attr(array, tensor(array.shape, element_type(array.dtype)))


def _text(attr: Attribute) -> str:
    if not isinstance(attr, StringAttr):
        raise TypeError(attr)
    return attr.data
