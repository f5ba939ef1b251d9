"""The C routines of a native build as Python callables, so that the interpreter can call them."""

import ctypes
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from xdsl.ir import Attribute

from lus.arrays import Array, dtype_of
from lus.base.types import byte_size, shape_of
from lusc.codegen.generated import External, Parameter
from lusc.numerics import ExternalTable
from lusc.runtime.native import NativeLibrary


def linked_externals(library: NativeLibrary, in_python: Collection[str]) -> ExternalTable:
    """Makes the externals of linked C files callable by the interpreter.

    Kernels are left out: the interpreter always follows a composite's decomposition.
    """
    declared = library.generated.externals
    addresses = (ctypes.c_void_p * len(declared)).in_dll(library.code, "lus_addresses")
    return {
        external.name: _Routine(library, external, address)
        for external, address in zip(declared, addresses, strict=True)
        if external.kind != "kernel" and external.name not in in_python
    }


class _Routine:
    def __init__(self, library: NativeLibrary, external: External, address: int) -> None:
        self._library = library  # which must stay loaded
        self._external = external
        self._result: Any = None if external.returns is None else _by_value(external.returns)
        self._types: list[Any] = [_passed_as(parameter) for parameter in external.parameters]
        self._function = ctypes.CFUNCTYPE(self._result, *self._types)(address)

    def __call__(self, operands: Sequence[Array]) -> list[Array]:
        external = self._external
        remaining = iter(operands)
        values = [
            _buffer(parameter, next(remaining) if self._is_given(parameter) else None)
            for parameter in external.parameters
        ]
        returned = self._function(
            *(
                value.ctypes.data
                if type is ctypes.c_void_p
                else type.from_buffer_copy(value.tobytes())
                for type, value in zip(self._types, values, strict=True)
            )
        )
        if external.returns is not None:
            return [np.array(returned, self._result).view(dtype_of(external.returns))]
        return [
            value
            for parameter, value in zip(external.parameters, values, strict=True)
            if parameter.role == "output" or (parameter.role == "state" and value.size)
        ]

    def _is_given(self, parameter: Parameter) -> bool:
        if parameter.role == "state":
            return self._external.kind == "step" and byte_size(parameter.type) > 0
        return parameter.role == "input"


def _buffer(parameter: Parameter, value: Array | None) -> Array:
    buffer = np.zeros(shape_of(parameter.type), dtype_of(parameter.type))
    if value is not None:
        buffer[...] = value
    return buffer


def _passed_as(parameter: Parameter) -> Any:
    if "*" in parameter.c_type:
        return ctypes.c_void_p
    if parameter.unsigned:
        return getattr(ctypes, f"c_uint{8 * byte_size(parameter.type)}")
    return _by_value(parameter.type)


def _by_value(type: Attribute) -> Any:
    """Gives the ctypes type of a scalar argument. A 16-bit float travels as its bits."""
    dtype = dtype_of(type)
    is_half = dtype.itemsize == 2 and dtype.kind != "i"
    return ctypes.c_uint16 if is_half else np.ctypeslib.as_ctypes_type(dtype)
