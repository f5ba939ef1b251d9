"""ExternalTable that are bound in Python, as generated code calls them."""

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np
from xdsl.ir import Attribute

from lus.arrays import Array, dtype_of
from lus.base.types import byte_size, shape_of
from lusc.codegen.generated import External
from lusc.numerics import ExternalTable

_Callback = ctypes.CFUNCTYPE(
    None, ctypes.c_int, ctypes.POINTER(ctypes.c_void_p), ctypes.POINTER(ctypes.c_int)
)


class Callbacks:
    """The Python side of `callbacks.h`."""

    def __init__(self, declared: Sequence[External], externals: ExternalTable) -> None:
        self._declared = declared
        self._externals = externals
        self._raised: BaseException | None = None
        self.pointer = _Callback(self._called)

    def take_exception(self) -> BaseException:
        """Hands over what a callback raised.

        Only an interrupt can arrive too early to be caught.
        """
        raised, self._raised = self._raised, None
        return KeyboardInterrupt() if raised is None else raised

    def _called(self, number: int, addresses: Any, returned: Any) -> None:
        try:
            self._call(self._declared[number], addresses)
            returned[0] = 1
        except BaseException as raised:
            self._raised = raised

    def _call(self, external: External, addresses: Any) -> None:
        operands: list[Array] = []
        results: list[Array] = []
        for place, parameter in enumerate(external.parameters):
            if parameter.role == "state" and not byte_size(parameter.type):
                continue
            value = _value_at(addresses[place], parameter.type)
            if parameter.role != "output" and external.kind != "reset":
                operands.append(value.copy())
            if parameter.role != "input":
                results.append(value)
        if external.returns is not None:
            results.append(_value_at(addresses[len(external.parameters)], external.returns))
        for result, value in zip(results, self._externals[external.name](operands), strict=True):
            result[...] = value


def _value_at(address: int | None, type: Attribute) -> Array:
    if address is None:
        return np.zeros(shape_of(type), dtype_of(type))
    memory = (ctypes.c_char * byte_size(type)).from_address(address)
    return np.ndarray(shape_of(type), dtype_of(type), memoryview(memory))
