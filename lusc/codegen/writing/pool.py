"""Constant arrays, in whichever form the C compiler reads quickest."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xdsl.ir import Attribute

from lusc.codegen import c
from lusc.codegen.ir.constants import fingerprint
from lusc.codegen.ir.values import F32, F64, DType
from lusc.codegen.targets import Target
from lusc.codegen.writing.binary_file import included

_NAME = re.compile(r"\blus_constant_\d+\b")
_LISTED_BYTES = 4096
"""A compiler takes about 3 s for a megabyte of numbers, and a tenth of that for a string."""
_ESCAPES = np.array([list(b"\\%03o" % byte) for byte in range(256)], np.uint8)


def _rows(array: NDArray[Any]) -> Iterator[str]:
    words = c.literals(array)
    for start in range(0, len(words), 8):
        yield f"  {', '.join(words[start : start + 8])},"


class Pool:
    """The constant arrays of a C file, each stored once."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._names: dict[tuple[DType, bytes], str] = {}
        self._arrays: dict[str, NDArray[Any]] = {}
        self._origins: dict[str, Attribute | None] = {}
        self.origin: Attribute | None = None
        """What an array is charged to if it has no place of its own, as a kernel's has none."""

    def pointer(self, values: NDArray[Any], origin: Attribute | None = None) -> c.Expr:
        flat = np.ascontiguousarray(values).reshape(-1)
        name = self._names.setdefault(fingerprint(flat), f"lus_constant_{len(self._names)}")
        self._arrays.setdefault(name, flat)
        self._origins.setdefault(name, origin or self.origin)
        return c.Name(name)

    def contents(self) -> list[tuple[NDArray[Any], Attribute | None]]:
        return [(array, self._origins[name]) for name, array in self._arrays.items()]

    def keep_only(self, code: str) -> int:
        """Drops those that `code` does not name, as weights since packed. Gives the bytes left."""
        used = set(_NAME.findall(code))
        self._arrays = {name: array for name, array in self._arrays.items() if name in used}
        return sum(array.nbytes for array in self._arrays.values())

    def definitions(self, node: str, in_file: bool) -> tuple[list[c.Statement], list[memoryview]]:
        """The C, and the pieces of the binary file that holds the big arrays if `in_file`."""
        big = {name: array for name, array in self._arrays.items() if array.nbytes > _LISTED_BYTES}
        lines, pieces = included(node, big if in_file else {})
        for name, array in self._arrays.items():
            if name in big and in_file:
                continue
            if name in big and self._target.vector_bytes:
                lines += self._as_string(name, array)
            elif array.dtype in (F32, F64) and np.isnan(array).any():
                lines += self._as_bits(name, array)
            else:
                lines += self._as_list(name, array)
        return [c.Line(line) for line in lines], pieces

    def _aligned(self, array: NDArray[Any]) -> str:
        width = self._target.vector_bytes
        return f" __attribute__((aligned({width})))" if 0 < width <= array.nbytes else ""

    def _as_list(self, name: str, array: NDArray[Any]) -> Iterator[str]:
        element = c.storage_type(array.dtype)
        yield f"static LUS_CONSTANT const {element} {name}[{array.size}]{self._aligned(array)} = {{"
        yield from _rows(array)
        yield "};\n"

    def _as_bits(self, name: str, array: NDArray[Any]) -> Iterator[str]:
        """Defines an array by its bits, since only so does a NaN keep its payload."""
        bits = array.view(f"u{array.itemsize}")
        values = f"{c.storage_type(array.dtype)} values[{array.size}];"
        union = f"union {{ {c.storage_type(bits.dtype)} bits[{array.size}]; {values} }}"
        yield f"static LUS_CONSTANT const {union} {name}_data{self._aligned(array)} = {{{{"
        yield from _rows(bits)
        yield "}};"
        yield f"#define {name} ({name}_data.values)\n"

    def _as_string(self, name: str, array: NDArray[Any]) -> Iterator[str]:
        """Defines an array as a string.

        Every target with vectors is little-endian, and its compilers take long strings.
        """
        values = f"{c.storage_type(array.dtype)} values[{array.size}];"
        union = f"union {{ char bytes[{array.nbytes + 1}]; {values} }}"
        yield f"static LUS_CONSTANT const {union} {name}_data{self._aligned(array)} = {{"
        text = _ESCAPES[array.view(np.uint8)].tobytes().decode()
        yield "\n".join(f'  "{text[start : start + 1024]}"' for start in range(0, len(text), 1024))
        yield "};"
        yield f"#define {name} ({name}_data.values)\n"
