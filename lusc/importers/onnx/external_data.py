"""Tensors that a model keeps in other files. It can name no file outside its own folder."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from math import prod
from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import Message
from onnx import helper, numpy_helper

from lus.arrays import Array
from lusc.arrays.dtypes import is_packed
from lusc.arrays.refusals import Malformed

_HELP = "the file must be whole and, once links are followed, lie in the model's folder"


def read_external(proto: onnx.TensorProto, model: Path | None) -> Array:
    entries = {entry.key: entry.value for entry in proto.external_data}
    location = entries.get("location", "")
    if model is None:
        raise Malformed(
            f"its data is in the file {location}, so the model must be given by its path"
        )
    try:
        data = _read(_locate(location, model), entries) if all(proto.dims) else b""
        return from_raw_data(proto, data)
    except (OSError, ValueError) as problem:
        raise Malformed(f"cannot read its data from {location}: {problem}", _HELP) from None


def from_raw_data(proto: onnx.TensorProto, data: bytes) -> Array:
    """Gives a tensor whose bytes are `data`, with no copy unless several numbers share a byte."""
    dtype = np.dtype(helper.tensor_dtype_to_np_dtype(proto.data_type))
    if len(data) == prod(proto.dims) * dtype.itemsize and not is_packed(dtype):
        return np.frombuffer(data, dtype).reshape(proto.dims)
    loaded = onnx.TensorProto(dims=proto.dims, data_type=proto.data_type, raw_data=data)
    return numpy_helper.to_array(loaded)


def _read(file: Path, entries: Mapping[str, str]) -> bytes:
    """Reads one tensor's bytes. onnx's own reader refuses any file that has a second name."""
    if not file.is_file():
        raise ValueError("there is no such file")
    size = file.stat().st_size
    offset = int(entries.get("offset", 0))
    length = int(entries.get("length", 0)) or size - offset
    if not 0 <= offset <= offset + length <= size:
        raise ValueError(f"the tensor does not lie within the file's {size:,} bytes")
    with file.open("rb") as stream:
        stream.seek(offset)
        return stream.read(length)


def data_files(proto: onnx.ModelProto, model: Path) -> list[Path]:
    """Lists the files that hold a model's tensors, even those that an import leaves unread."""
    files: list[Path] = []
    for location in dict.fromkeys(_locations(proto)):
        with suppress(ValueError):  # Reading the tensor reports it.
            files.append(_locate(location, model))
    return files


def _locations(message: Message) -> Iterator[str]:
    if isinstance(message, onnx.TensorProto):
        yield from (entry.value for entry in message.external_data if entry.key == "location")
        return
    for field, value in message.ListFields():
        if field.type == field.TYPE_MESSAGE:
            for inner in [value] if isinstance(value, Message) else value:
                yield from _locations(inner)


def _locate(location: str, model: Path) -> Path:
    """Finds the file behind all links. A linked model has two folders: its and its target's."""
    folders = [_resolved(model.parent), _resolved(model).parent]
    named = [folder / location for folder in folders]
    file = _resolved(next(filter(os.path.lexists, named), named[0]))
    if not any(folder in file.parents for folder in folders):
        raise ValueError("it leads out of the model's folder")
    return file


def _resolved(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Unlike `resolve`, this never raises on a loop of links.
