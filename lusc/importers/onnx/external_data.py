"""Tensors that a model keeps in other files. It can name no file outside its own folder."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import onnx
from google.protobuf.message import Message
from onnx import numpy_helper

from lus.arrays import Array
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
        file = _locate(location, model)
        located = onnx.TensorProto()
        located.CopyFrom(proto)
        del located.external_data[:]
        for key, value in (entries | {"location": file.name}).items():
            located.external_data.add(key=key, value=value)
        return numpy_helper.to_array(located, str(file.parent))
    except (onnx.checker.ValidationError, OSError, ValueError) as problem:
        raise Malformed(f"cannot read its data from {location}: {problem}", _HELP) from None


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
