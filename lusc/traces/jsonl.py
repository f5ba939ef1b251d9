"""JSON Lines: an object a cycle, keyed by label, in which `null` or no key is absent."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Any, TextIO

import numpy as np

from lus.arrays import Array
from lus.base.shortening import quoted
from lus.diagnostics import Code, Span, error
from lusc.runtime.machine import Stream
from lusc.support.ports import Port
from lusc.support.values import (
    Misfit,
    allowed_integers,
    does_not_fit,
    enum_names,
    kind_of,
    overflow_bound,
    widened,
)
from lusc.traces.cells import NANS, cell_reader
from lusc.traces.chunk import Chunk, by_cycle, time_label
from lusc.traces.columns import TIME, NamedColumns
from lusc.traces.lines import Lines
from lusc.traces.rows import Row, RowSource
from lusc.traces.sources import Warn, listing, port_named
from lusc.traces.times import TimeKind

# An object comes as a tuple of pairs, which keeps a repeated key. A number with a fraction stays
# text until its port is known, so that `1e999` does not turn into an infinity unseen.
_DECODER = json.JSONDecoder(object_pairs_hook=tuple, parse_float=str, parse_constant=str)
_ONE_A_LINE = 'write one whole object on each line, as in {"x": 1}; `jq -c ".[]"` converts an array'


class JsonReader(RowSource):
    def __init__(
        self, lines: Lines, ports: Sequence[Port], takes_all: bool, warn: Warn, named: NamedColumns
    ) -> None:
        """Unless it takes all of `ports`, it has those that its first object names."""
        self._named = named
        time = [TIME] * bool(named.times)
        keys = _first_keys(lines) if time or not takes_all else []
        span = Span(lines.name, 1)
        columns = self._columns(keys, [*ports, *time], span)
        if keys and time and TIME not in columns:
            listed = listing([quoted(key) for key in keys])
            raise error(
                Code.INPUT, f"there is no key for {named.wanted(TIME)} among {listed}", span
            )
        super().__init__(lines, [p for p in ports if takes_all or p in columns] + time, warn)
        self._note_time(keys, columns)
        self._readers = [_value_reader(port) for port in self.ports]
        self._getters = lru_cache(maxsize=256)(self._find_getters)
        self._strays: list[str] = []

    def hint(self, port: Port) -> str | None:
        return f"these keys name no input: {listing(self._strays)}" if self._strays else None

    def _parse(self) -> Iterator[Row | None]:
        for text in self.lines:
            line = self.lines.number
            if text.isspace():
                yield self._blank(line)
                continue
            pairs = _decode(text, self.name, line)
            keys, items = zip(*pairs, strict=True) if pairs else ((), ())
            values = []
            for port, read, get in zip(self.ports, self._readers, self._getters(keys), strict=True):
                item = get and get(items)
                try:
                    values.append(None if item is None else read(item))
                except Misfit as misfit:
                    if not (port.clock and _is_nan(item)):
                        raise self._misfit(port.label, misfit, line) from None
                    values.append(None)
            yield Row(line, values)

    def _find_getters(self, keys: tuple[str, ...]) -> list[Callable[[Any], Any] | None]:
        """For each port, what takes its value from the items under these keys."""
        columns = self._columns(keys, self.ports, Span(self.name, self.lines.number))
        taken = {place for places in columns.values() for place in places}
        strays = [
            quoted(key)
            for place, key in enumerate(keys)
            if place not in taken and port_named(key, self.ports) is None
        ]
        self._strays = self._strays or strays
        return [_getter(port, columns[port]) if port in columns else None for port in self.ports]

    def _columns(
        self, keys: Sequence[str], ports: Sequence[Port], span: Span
    ) -> dict[Port, list[int]]:
        """Where among these keys each port is."""
        columns = self._named.find(keys, ports, span, nests=True)
        labelled = [port for port in ports if not self._named.covers(port)]
        owners = [port_named(key, labelled) for key in keys]
        for port in labelled:
            found = [place for place, other in enumerate(owners) if other is port]
            found = [place for place in found if keys[place] == port.label] or found
            if len(found) > 1:
                raise error(Code.INPUT, f"this object has two values for {port.spelled}", span)
            if found:
                columns[port] = found
        return columns


def _first_keys(lines: Lines) -> list[str]:
    return [key for key, _ in _decode(lines.peek() or "{}", lines.name, 1)]


def _getter(port: Port, places: Sequence[int]) -> Callable[[Any], Any]:
    def gather(items: Sequence[Any]) -> Any:
        elements = np.fromiter((items[place] for place in places), object, len(places))
        return (
            elements.reshape(port.shape).tolist() if any(x is not None for x in elements) else None
        )

    return itemgetter(places[0]) if len(places) == 1 else gather


def _is_nan(item: Any) -> bool:
    """Tells what a logger writes for no value, which a port of integers cannot take as one."""
    if type(item) is list:
        return bool(item) and all(map(_is_nan, item))
    return type(item) is str and item in NANS


def _decode(text: str, file: str, line: int) -> tuple[tuple[str, Any], ...]:
    try:
        decoded = _DECODER.decode(text)
    except json.JSONDecodeError as problem:
        text = text.rstrip("\n")
        span = Span(
            file, line, min(problem.pos, len(text)) + 1, 1, text if len(text) < 200 else None
        )
        raise error(Code.INPUT, f"this is not JSON: {problem.msg}", span, _ONE_A_LINE) from None
    except (ValueError, RecursionError):
        message = "a number here is too long, or lists are nested too deep"
        raise error(Code.INPUT, message, Span(file, line)) from None
    if type(decoded) is not tuple:
        raise error(Code.INPUT, "this line is no JSON object", Span(file, line), _ONE_A_LINE)
    return decoded


def read_value(text: str, port: Port) -> Array:
    """A value written alone. A single element stands for a tensor full of it."""
    try:
        item = text if text in port.enum else _DECODER.decode(text)
    except (ValueError, RecursionError):
        item = text  # perhaps as in a CSV cell
    if type(item) is list and port.shape:
        return np.array(_value_reader(port)(item), port.dtype).reshape(port.shape)
    return np.full(port.shape, _element_reader(port)(item), port.dtype)


def _value_reader(port: Port) -> Callable[[Any], Any]:
    if port is TIME:
        return lambda item: item.strip() if type(item) is str else _described(item).strip("`")
    read = _element_reader(port)

    def read_tensor(value: Any) -> list[Any]:
        items = [value]
        for size in port.shape:
            for item in items:
                if type(item) is not list or len(item) != size:
                    message = f"expected a list of {size}, not {_described(item)}"
                    raise Misfit(message, help=f"the port's type is {port.type_text}")
            items = [inner for item in items for inner in item]
        return list(map(read, items))

    return read_tensor if port.shape else read


def _element_reader(port: Port) -> Callable[[Any], Any]:
    kind = kind_of(port.dtype)
    read_text = cell_reader(port)
    if kind in "bi":
        low = allowed_integers(port).start - 1
        high = allowed_integers(port).stop
    else:
        high = min(overflow_bound(port.dtype), np.finfo(float).max.item())
        low = -high

    def read_real(item: Any) -> Any:
        if type(item) is str:
            return read_text(item)
        if type(item) is int and low < item < high:
            return item if kind in "bi" else float(item)
        if type(item) is bool and kind == "b":
            return item
        raise does_not_fit(_described(item), port)

    def read_complex(item: Any) -> complex:
        if type(item) is list and len(item) == 2:
            real, imaginary = map(read_real, item)
            if not real.imag and not imaginary.imag:
                return complex(real.real, imaginary.real)
        raise Misfit(f"expected [re, im], not {_described(item)}")

    return read_complex if kind == "c" else read_real


def _described(item: Any) -> str:
    if type(item) is list:
        return f"a list of {len(item)}"
    if type(item) is tuple:
        return "an object"
    return quoted(item if type(item) is str else json.dumps(item))


class JsonWriter:
    def __init__(self, file: TextIO, ports: Sequence[Port], time: str | None = None) -> None:
        self._file = file
        self._ports = ports
        labels = [time_label(time, ports)] * bool(time) + [port.label for port in ports]
        keys = (json.dumps(label).replace("%", "%%") for label in labels)
        self._template = "{" + ", ".join(f"{key}: %s" for key in keys) + "}\n"

    def write(self, chunk: Chunk) -> None:
        columns = [_texts(chunk.streams[port.label], port) for port in self._ports]
        if times := chunk.times:
            is_number = times.kind is TimeKind.NUMBER
            columns.insert(0, times.texts if is_number else [f'"{text}"' for text in times.texts])
        rows = zip(*columns, strict=True) if columns else [()] * chunk.cycles
        self._file.write("".join([self._template % row for row in rows]))
        self._file.flush()

    def finish(self) -> None:
        pass


def _texts(stream: Stream, port: Port) -> list[str]:
    """A float is written with its exact value, so it reads back the same at any precision."""
    values = widened(stream.values)
    if port.enum:
        values = np.array(enum_names(values, port), object).reshape(values.shape)
    if values.dtype.kind == "c":
        values = np.stack([np.real(values), np.imag(values)], axis=-1)
    if values.ndim == 1 and len(values):
        texts = json.dumps(values.tolist())[1:-1].split(", ")
    else:
        texts = list(map(json.dumps, values.tolist()))
    return by_cycle(texts, stream, "null")
