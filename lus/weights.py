"""The files behind `lus.weights`. They are only ever read as data: never as pickles."""

import json
import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NamedTuple

from xdsl.dialects.builtin import bf16, f16, f32, f64, i1, i8, i16, i32, i64
from xdsl.ir import Attribute

from lus.base import limits
from lus.base.locations import origin_of, span_of
from lus.base.suggest import did_you_mean
from lus.base.types import byte_size, c64, c128, element_of, index, shape_of
from lus.diagnostics import Code, Error, error
from lus.ops import WeightsOp

if TYPE_CHECKING:
    from numpy import dtype as DType
    from numpy.typing import NDArray

# Each element type as safetensors and as NumPy name it.
_NAMES: dict[Attribute, tuple[str, ...]] = {
    i1: ("BOOL", "bool"),
    i8: ("I8", "int8"),
    i16: ("I16", "int16"),
    i32: ("I32", "int32"),
    i64: ("I64", "int64"),
    index: ("I64", "int64"),
    f16: ("F16", "float16"),
    bf16: ("BF16",),
    f32: ("F32", "float32"),
    f64: ("F64", "float64"),
    c64: ("C64", "complex64"),
    c128: ("complex128",),
}
_LONGEST_HEADER = 100_000_000
"""The bound that the safetensors format sets."""


class Entry(NamedTuple):
    dtype: str
    shape: tuple[int, ...]
    offset: int = 0


def safetensors_name(element: Attribute) -> str:
    return _NAMES[element][0]


def file_of(op: WeightsOp) -> Path:
    """An op that was built in Python counts its path from the current folder."""
    origin = origin_of(op.location)
    return (origin.source.root if origin else Path()) / op.path.data


@dataclass
class WeightFiles:
    """Reads each file's table of contents once."""

    _contents: dict[Path, dict[str | None, Entry]] = field(default_factory=dict)

    def entry(self, op: WeightsOp) -> Entry:
        """Finds what the op's file holds under its key, whatever type the op states."""
        path = file_of(op)
        if path not in self._contents:
            with _reading(op):
                self._contents[path] = _table_of_contents(path)
        return _find(op, self._contents[path])

    def verify(self, op: WeightsOp) -> Entry:
        """Checks the op against its file, reading no numbers."""
        type = op.result.type
        if byte_size(type) > limits.MEMORY_BYTES:
            raise error(Code.LIMIT, "these weights are larger than 2 GiB", span_of(op))
        entry = self.entry(op)
        if entry.shape != shape_of(type) or entry.dtype not in _NAMES[element_of(type)]:
            found = f"{entry.dtype} of shape {list(entry.shape)}"
            message = f"{op.path.data} holds {found} there, not {type}"
            help = "nothing is cast or reshaped implicitly: state the type as it is stored"
            raise error(Code.TYPE, message, span_of(op), help)
        return entry

    def load(self, op: WeightsOp) -> "NDArray[Any]":
        from lus.arrays import dtype_of

        return self.read(op, self.verify(op), dtype_of(op.result.type))

    def read(self, op: WeightsOp, entry: Entry, dtype: "DType[Any]") -> "NDArray[Any]":
        """Reads the op's entry, whose elements are of `dtype`."""
        import numpy as np

        path = file_of(op)
        size = math.prod(entry.shape) * dtype.itemsize
        if size > limits.MEMORY_BYTES:
            raise error(Code.LIMIT, "these weights are larger than 2 GiB", span_of(op))
        with _reading(op), path.open("rb") as file:
            if path.suffix.lower() == ".safetensors":
                file.seek(entry.offset)
                array = np.frombuffer(file.read(size), dtype)
            else:
                stored = np.load(file, allow_pickle=False)
                array = stored if op.key is None else stored[op.key.data]
            if dtype == np.bool_:
                array = array.view(np.uint8) != 0
            return np.ascontiguousarray(array, dtype).reshape(entry.shape)


def _find(op: WeightsOp, contents: dict[str | None, Entry]) -> Entry:
    key = None if op.key is None else op.key.data
    if key in contents:
        return contents[key]
    keys = [name for name in contents if name is not None]
    listing = "it has " + (", ".join(f'"{name}"' for name in keys[:8]) or "none")
    if None in contents:
        message = "a .npy file holds one tensor, under no key"
        help = "leave the key out"
    elif key is None:
        message = f"a key must say which tensor of {op.path.data} is meant"
        help = listing
    else:
        message = f'{op.path.data} has no tensor "{key}"'
        help = did_you_mean(key, keys, '"{}"') or listing
    raise error(Code.INPUT, message, span_of(op), help)


@contextmanager
def _reading(op: WeightsOp) -> Iterator[None]:
    try:
        yield
    except Error:
        raise
    except Exception as problem:  # Damaged archives fail in many ways, in several libraries.
        reason = getattr(problem, "strerror", None) or problem
        message = f"cannot read the weights in {op.path.data}: {reason}"
        raise error(Code.INPUT, message, span_of(op)) from None


def _table_of_contents(path: Path) -> dict[str | None, Entry]:
    kind = path.suffix.lower()
    if kind not in (".safetensors", ".npz", ".npy"):
        raise ValueError("the file must be a .safetensors, .npz or .npy")
    if not path.is_file():
        raise ValueError("there is no such file beside the source")
    with path.open("rb") as file:
        if kind == ".safetensors":
            return _safetensors_contents(file, path.stat().st_size)
        if kind == ".npy":
            return {None: _npy_entry(file)}
        with zipfile.ZipFile(file) as archive:
            names = [name for name in archive.namelist() if name.endswith(".npy")]
            return {name[:-4]: _npy_entry(archive.open(name)) for name in names}


def _safetensors_contents(file: IO[bytes], size: int) -> dict[str | None, Entry]:
    """Read here because the library needs NumPy, which `lusc check` has no time to import."""
    length = int.from_bytes(file.read(8), "little")
    if not 2 <= length <= min(size - 8, _LONGEST_HEADER):
        raise ValueError("it is no safetensors file, or is cut short")
    header = json.loads(file.read(length))
    header.pop("__metadata__", None)
    sizes = {names[0]: byte_size(type) for type, names in _NAMES.items()}
    contents: dict[str | None, Entry] = {}
    for key, stored in header.items():
        (start, end) = stored["data_offsets"]
        shape = tuple(stored["shape"])
        wanted = math.prod(shape) * sizes[stored["dtype"]] if stored["dtype"] in sizes else None
        if not 0 <= start <= end <= size - 8 - length or wanted not in (None, end - start):
            raise ValueError("it is damaged, or cut short")
        contents[key] = Entry(stored["dtype"], shape, 8 + length + start)
    return contents


def _npy_entry(file: IO[bytes]) -> Entry:
    from numpy.lib import format

    is_first_version = format.read_magic(file) == (1, 0)
    read_header = format.read_array_header_1_0 if is_first_version else format.read_array_header_2_0
    shape, _, dtype = read_header(file)
    return Entry(dtype.name, shape)
