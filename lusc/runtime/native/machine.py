"""One instance of a compiled node."""

import ctypes
from collections.abc import Callable, Sequence
from functools import partial
from math import prod
from typing import Any

import numpy as np

from lus.analysis.state import StateEntry
from lus.arrays import Array
from lusc.numerics import ExternalTable
from lusc.runtime.machine import Fault, StateValues, Stream
from lusc.runtime.native.bridge import FIRST_PORT
from lusc.runtime.native.callbacks import Callbacks
from lusc.runtime.native.library import NativeLibrary
from lusc.runtime.native.state import NativeState
from lusc.runtime.presence import carriers_first, ticks_of
from lusc.support.ports import Port

SAMPLED_OUTPUT_BYTES = 2**26
"""An output on a subclock needs room for a tick in every cycle. Long runs are cut to bound that."""
_CACHE_LINE = 64


class NativeMachine:
    """A `Machine` that calls compiled code. ctypes releases the GIL during each call."""

    def __init__(self, library: NativeLibrary, externals: ExternalTable) -> None:
        generated = library.generated
        self._library = library
        self._interface = generated.interface
        self._callbacks = Callbacks(generated.externals, externals)
        self._memory = _aligned((), np.dtype(np.uint8), generated.ram_bytes)
        self._state = self._memory[: generated.state_bytes]
        self._counts = np.zeros(2, np.uintp)
        self._makers = [_buffer_maker(port) for port in self._interface.outputs]

        # `step` copies through buffers whose addresses are taken once, which is the costly part.
        self._inputs = [_buffer_maker(port)() for port in self._interface.inputs]
        self._input_places = list(enumerate(self._inputs))
        self._outputs = [(make(), _all_present(1)) for make in self._makers]
        self._readers = [(_reader(value), flag.data) for value, flag in self._outputs]
        for buffer in (self._memory, *self._inputs):
            buffer[...] = 0
        head = [array.ctypes.data for array in (self._memory, self._counts, self._counts[1:])]
        ports = self._addresses(self._inputs, self._outputs)
        frame_type = ctypes.c_void_p * (len(head) + len(ports))
        frame = frame_type(*head, *ports)
        self._run_frame = frame_type(*head)
        self._step = self._entry("step", frame)
        self._reset = self._entry("reset", frame)
        self._run_entry = self._entry("run", self._run_frame)
        self._sampled_bytes = sum(_size(port) for port in self._interface.outputs if port.clock)
        self.reset()
        if library.state_at_reset is None:
            library.state_at_reset = self._state.copy()

    def reset(self) -> None:
        if status := self._reset():
            raise self._failure(status)

    def step(self, inputs: Sequence[Array | None]) -> list[Array | None]:
        for place, buffer in self._input_places:
            if (value := inputs[place]) is not None:
                buffer[...] = value
        if status := self._step():
            raise self._failure(status)
        outputs: list[Array | None] = []
        for read, present in self._readers:  # Before Python 3.12, a comprehension costs a call.
            outputs.append(read() if present[0] else None)
        return outputs

    def run(self, inputs: Sequence[Array], cycles: int) -> list[Stream]:
        sampled = self._sampled_bytes
        longest = max(1, SAMPLED_OUTPUT_BYTES // sampled) if sampled else cycles
        if cycles <= longest:
            status, done, outputs = self._run(inputs, cycles)
        else:
            status, done, outputs = self._run_in_pieces(inputs, cycles, longest)
        if status:
            raise self._failure(status, done, outputs)
        return outputs

    def read_state(self, entries: Sequence[StateEntry]) -> StateValues:
        state = NativeState(self._state, self._library.generated.state)
        return {entry.name: state.read(entry) for entry in entries}

    def write_state(self, entries: Sequence[StateEntry], values: StateValues) -> None:
        self._state[:] = self._library.state_at_reset
        state = NativeState(self._state, self._library.generated.state)
        for entry in entries:
            if (value := values[entry.name]) is not None:
                state.write(entry, value)

    def _run(self, inputs: Sequence[Array], cycles: int) -> tuple[int, int, list[Stream]]:
        ports = self._interface.outputs
        inputs = [x if x.flags.c_contiguous and x.flags.aligned else x.copy() for x in inputs]
        outputs = [(make(cycles), _all_present(cycles)) for make in self._makers]
        self._counts[0] = cycles
        self._run_frame[FIRST_PORT:] = self._addresses(inputs, outputs)
        status = self._run_entry()
        done = int(self._counts[1]) if status else cycles
        streams = [
            Stream(values[: np.count_nonzero(present[:done])].copy(), present[:done])
            if port.clock
            else Stream(values[:done], present[:done])
            for port, (values, present) in zip(ports, outputs, strict=True)
        ]
        return status, done, streams

    def _run_in_pieces(
        self, inputs: Sequence[Array], cycles: int, longest: int
    ) -> tuple[int, int, list[Stream]]:
        given: dict[int, Stream] = {}
        for place in carriers_first(self._interface):
            ticks = ticks_of(self._interface.inputs[place], given, cycles)
            given[place] = Stream(inputs[place], ticks)
        rest = list(inputs)
        pieces = []
        status = 0
        done = 0
        while done < cycles and not status:
            status, count, outputs = self._run(rest, min(longest, cycles - done))
            for place, stream in given.items():
                rest[place] = rest[place][np.count_nonzero(stream.present[done : done + count]) :]
            pieces.append(outputs)
            done += count
        return status, done, [_joined(port) for port in zip(*pieces, strict=True)]

    def _addresses(
        self, inputs: Sequence[Array], outputs: Sequence[tuple[Array, Array]]
    ) -> list[int]:
        """Gives the addresses of the ports, as a frame of `bridge` lists them."""
        arrays = list(inputs)
        for port, (values, present) in zip(self._interface.outputs, outputs, strict=True):
            arrays += [values, present] if port.clock else [values]
        return [array.ctypes.data for array in arrays]

    def _entry(self, name: str, frame: Any) -> Callable[[], int]:
        code = self._library.code
        entry = getattr(code, f"lus_enter_{name}")
        if self._library.calls_python:
            return partial(code.lus_enter_with_callback, entry, frame, self._callbacks.pointer)
        return partial(entry, ctypes.byref(frame))

    def _failure(
        self, status: int, cycle: int = 0, outputs: Sequence[Stream] = ()
    ) -> BaseException:
        if status < 0:
            return self._callbacks.take_exception()
        return Fault([self._library.generated.faults[status - 1]], cycle, outputs)


def _size(port: Port) -> int:
    return port.size * port.dtype.itemsize


def _buffer_maker(port: Port) -> Callable[..., Array]:
    """Makes a function that allocates room for a port.

    It takes the count of ticks, or nothing for one value.
    """
    return partial(_aligned, port.shape, port.dtype)


def _all_present(cycles: int) -> Array:
    flags = np.empty(cycles, bool)
    flags.fill(True)  # quicker than `np.ones`
    return flags


def _reader(buffer: Array) -> Callable[[], Array]:
    """Gives a copy of a tensor, and a scalar as a NumPy scalar."""
    return buffer.copy if buffer.ndim else partial(buffer.__getitem__, ())


def _aligned(row: tuple[int, ...], dtype: np.dtype[Any], *rows: int) -> Array:
    """Allocates an array that starts on a cache line.

    A vector that straddles two cache lines is slower to load and to store.
    """
    shape = (*rows, *row)
    memory = np.empty(prod(shape) * dtype.itemsize + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % _CACHE_LINE)


def _joined(pieces: Sequence[Stream]) -> Stream:
    values = np.concatenate([piece.values for piece in pieces])
    return Stream(values, np.concatenate([piece.present for piece in pieces]))
