"""From the bytes of a `.tflite` file to records.

The `tflite` package follows a file's offsets on demand and checks none. So everything is read here
at once, and whatever points outside the file is an `input` error.
"""

import inspect
import re
import struct
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeVar

import numpy as np
import tflite
from flatbuffers.number_types import Int32Flags

from lus.arrays import Array
from lus.base import limits
from lus.diagnostics import Code, error
from lusc.importers.tflite.records import GraphRecord, OpOptions, OpRecord, TensorRecord

T = TypeVar("T")

_VERSION = 3
_OMITTED = -1
_BUILTIN_CODE = 10
"""The field's slot in an `OperatorCode`."""


def _names_of(enumeration: type) -> dict[int, str]:
    return {code: name for name, code in vars(enumeration).items() if not name.startswith("_")}


_OPS = _names_of(tflite.BuiltinOperator)
_OPTIONS = _names_of(tflite.BuiltinOptions)
_TYPES = _names_of(tflite.TensorType)


class _WholeBytes(np.ndarray[Any, Any]):
    """A view of bytes that refuses a slice past their end, where others would shorten it."""

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, slice) and key.stop > len(self):
            raise IndexError(key)
        return super().__getitem__(key)


def parse(data: bytes) -> list[GraphRecord]:
    """Returns a model's graphs, of which the first is the one that runs."""
    if not data.startswith(b"TFL3", 4):
        raise error(Code.INPUT, "this is no TensorFlow Lite model")
    try:
        return _FileReader(data).graphs()
    except (struct.error, ArithmeticError, LookupError, TypeError, ValueError):
        raise error(Code.INPUT, "this TensorFlow Lite model is damaged or cut short") from None


class _FileReader:
    def __init__(self, data: bytes) -> None:
        self._data = np.frombuffer(data, np.uint8).view(_WholeBytes)
        self._entries_left = len(data)
        self._model: Any = tflite.Model.GetRootAs(self._data)
        self._buffers = self._each(self._model, "Buffers", self._buffer)
        self._op_names = self._each(self._model, "OperatorCodes", _op_name)

    def graphs(self) -> list[GraphRecord]:
        model = self._model
        if model.Version() != _VERSION:
            message = f"the model's schema has version {model.Version()}, not {_VERSION}"
            raise error(Code.INPUT, message)
        # These are of no use here, but a file may be cut in them.
        model.Description()
        self._each(model, "Metadata", lambda entry: entry.Name())
        self._each(model, "SignatureDefs", lambda entry: entry.SignatureKey())
        graphs = self._each(model, "Subgraphs", self._graph)
        if not graphs or not graphs[0].outputs:
            raise error(Code.INPUT, "the model has no outputs; it may be damaged")
        return graphs

    def _each(self, table: Any, field: str, read: Callable[[Any], T]) -> list[T]:
        """Reads a vector. Vectors may overlap, so the file's size bounds all of them together."""
        count = getattr(table, f"{field}Length")()
        self._entries_left -= count
        if self._entries_left < 0:
            raise ValueError(field)
        return [read(getattr(table, field)(position)) for position in range(count)]

    def _buffer(self, buffer: Any) -> memoryview:
        if buffer.Offset() > 1:  # The data follows the flatbuffer.
            return np.frombuffer(self._data, np.uint8, buffer.Size(), buffer.Offset()).data
        return _numbers(buffer, "Data").data

    def _graph(self, graph: Any) -> GraphRecord:
        tensors = self._each(graph, "Tensors", self._tensor)

        def tensor(index: int) -> TensorRecord:
            return _at(tensors, index)

        def op(table: Any) -> OpRecord:
            return OpRecord(
                name=self._op_names[table.OpcodeIndex()],
                inputs=self._each(table, "Inputs", lambda n: None if n == _OMITTED else tensor(n)),
                outputs=self._each(table, "Outputs", tensor),
                options=self._options(table),
                custom_options=_numbers(table, "CustomOptions").tobytes(),
            )

        graph.Name()
        return GraphRecord(
            self._each(graph, "Inputs", tensor),
            self._each(graph, "Outputs", tensor),
            self._each(graph, "Operators", op),
        )

    def _tensor(self, tensor: Any) -> TensorRecord:
        shape = tuple(self._each(tensor, "Shape", int))
        if min(shape, default=0) < 0 or len(shape) > limits.RANK:
            raise ValueError(shape)
        signature = self._each(tensor, "ShapeSignature", int)
        quantization = tensor.Quantization()
        encoding = None
        if tensor.Sparsity():
            encoding = "sparse"
        elif quantization and quantization.DetailsType():
            encoding = "quantized in blocks or by a custom scheme"
        return TensorRecord(
            name=(tensor.Name() or b"").decode(),
            type=_TYPES.get(tensor.Type(), f"type {tensor.Type()}").lower(),
            shape=shape,
            open_axes=frozenset(axis for axis, size in enumerate(signature) if size < 0),
            scales=_numbers(quantization, "Scale"),
            zero_points=_numbers(quantization, "ZeroPoint"),
            axis=quantization.QuantizedDimension() if quantization else 0,
            data=self._buffers[tensor.Buffer()],
            is_variable=bool(tensor.IsVariable()),
            encoding=encoding,
        )

    def _options(self, op: Any) -> OpOptions:
        table = op.BuiltinOptions()
        kind = getattr(tflite, _OPTIONS.get(op.BuiltinOptionsType(), "NONE"), None)
        options = OpOptions()
        if table is None or kind is None:
            return options
        reader = kind()
        reader.Init(table.Bytes, table.Pos)
        for name, field in _fields(kind).items():
            is_vector = hasattr(kind, f"{field}Length")
            value = self._each(reader, field, int) if is_vector else getattr(reader, field)()
            options[name] = value
        return options


@cache
def _fields(kind: type) -> dict[str, str]:
    """Maps the schema's names for a table's fields to those of their accessors."""
    methods = [name for name, member in vars(kind).items() if inspect.isfunction(member)]
    helpers = {name + end for name in methods for end in ("Length", "AsNumpy", "IsNone")}
    fields = [name for name in methods if name != "Init" and name not in helpers]
    return {re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower(): name for name in fields}


def _op_name(code: Any) -> str:
    # A file may have either field alone, but `BuiltinCode` ignores the newer one below 127.
    number = max(code._tab.GetSlot(_BUILTIN_CODE, 0, Int32Flags), code.DeprecatedBuiltinCode())
    if number == tflite.BuiltinOperator.CUSTOM:
        return (code.CustomCode() or b"CUSTOM").decode()
    return _OPS.get(number, f"builtin op {number}")


def _numbers(table: Any, field: str) -> Array:
    """Views a vector of numbers, which may be absent, as may its table."""
    if table is None or getattr(table, f"{field}IsNone")():
        return np.zeros(0, np.uint8)
    return getattr(table, f"{field}AsNumpy")()


def _at(items: Sequence[T], index: int) -> T:
    if index < 0:
        raise IndexError(index)
    return items[index]
