"""What a `.tflite` file says, as plain data. `flatbuffer.py` has checked every index in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite, prod
from typing import Any

import numpy as np

from lus.arrays import Array
from lusc.arrays.dtypes import DType, Shape
from lusc.arrays.refusals import Unsupported, require

_DTYPES = {
    name: np.dtype(name)
    for name in (
        *("bool", "float16", "float32", "float64"),
        *("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    )
} | {"int4": np.dtype(np.int8), "resource": np.dtype(np.int32)}


@dataclass(frozen=True, eq=False)
class TensorRecord:
    """A tensor as it is declared. An integer `n` in it stands for `(n - zero_point) * scale`."""

    name: str
    type: str
    """As the schema calls it, in lower case: `int8`, `float32`, `int4`, `resource`."""
    shape: Shape
    open_axes: frozenset[int]
    """Those whose size in `shape` is only an example."""
    scales: Array
    zero_points: Array
    """Both have no entry, one, or one for each index of `axis`."""
    axis: int
    data: memoryview
    is_variable: bool
    encoding: str | None
    """A way of storing the elements that is not the plain one."""

    @property
    def dtype(self) -> DType:
        """That of its elements once they are read. A resource is the number of a variable."""
        if self.type not in _DTYPES:
            raise Unsupported(f"tensors of {self.type} are not supported")
        return _DTYPES[self.type]

    @property
    def is_quantized(self) -> bool:
        return self.scales.size > 0 and "int" in self.type

    @property
    def scale(self) -> float:
        """The one scale of the whole tensor. It is exactly an `f32`."""
        require(self.scales.size, f"`{self.name}` holds {self.type}, but has no scale")
        if self.scales.size > 1:
            raise Unsupported(f"`{self.name}` has a scale for each channel")
        scale = float(self.scales[0])
        require(isfinite(scale) and scale > 0, f"`{self.name}` has the scale {scale}")
        return scale

    @property
    def zero_point(self) -> int:
        """The first one, or 0 if there is none."""
        if not self.is_quantized or not self.zero_points.size:
            return 0
        zero_point = int(self.zero_points[0])
        limits = np.iinfo(self.dtype)
        fits = limits.min <= zero_point <= limits.max
        require(fits, f"the zero point of `{self.name}`, {zero_point}, is no {self.type}")
        return zero_point

    def elements(self) -> Array:
        """Decodes the data of a constant."""
        if self.encoding:
            raise Unsupported(f"`{self.name}` is {self.encoding}, which is not supported")
        count = prod(self.shape)
        size = (count + 1) // 2 if self.type == "int4" else count * self.dtype.itemsize
        found = len(self.data)
        require(found >= size, f"`{self.name}` has {found} bytes of data, but needs {size}")
        if self.type == "int4":
            pairs = np.frombuffer(self.data, np.int8, size)
            return np.stack([pairs << 4 >> 4, pairs >> 4], 1).ravel()[:count].reshape(self.shape)
        stored = np.dtype(np.uint8) if self.type == "bool" else self.dtype.newbyteorder("<")
        own = bytes(self.data[:size])  # A constant can take these over, with no second copy.
        return np.frombuffer(own, stored).astype(self.dtype, copy=False).reshape(self.shape)


class OpOptions(dict[str, Any]):
    """A builtin op's options by their names in the schema. Without a table, all are 0."""

    def __missing__(self, name: str) -> int:
        return 0


@dataclass(frozen=True, eq=False)
class OpRecord:
    name: str
    """`CONV_2D`, or a custom op's own name."""
    inputs: Sequence[TensorRecord | None]
    outputs: Sequence[TensorRecord]
    options: OpOptions
    custom_options: bytes
    """Those of a custom op, most often a FlexBuffer."""


@dataclass(frozen=True, eq=False)
class GraphRecord:
    inputs: Sequence[TensorRecord]
    outputs: Sequence[TensorRecord]
    ops: Sequence[OpRecord]
    """In the order in which they run."""

    @property
    def input_names(self) -> list[str]:
        return _port_names(self.inputs, "input")

    @property
    def output_names(self) -> list[str]:
        return _port_names(self.outputs, "output")


def _port_names(tensors: Sequence[TensorRecord], side: str) -> list[str]:
    """Calls ports by their tensors' names or, unless those tell them apart, by number."""
    names = [tensor.name for tensor in tensors]
    if all(names) and len(set(names)) == len(names):
        return names
    return [f"{side}{position}" for position in range(len(names))]
