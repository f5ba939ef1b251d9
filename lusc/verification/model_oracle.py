"""A model under its own runtime, a step a call, with state carried as in the imported node."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import OpResult

from lus.analysis.top_node import top_node
from lus.arrays import Array, to_array
from lus.diagnostics import Code, Error, Span, error
from lus.ops import FbyOp, NodeOp
from lusc.arrays.dtypes import as_signed
from lusc.importers.origin import Provenance, origin_of
from lusc.pipeline import embed_weights
from lusc.runtime.machine import Fault, Stream
from lusc.support import packages
from lusc.support.ports import Interface, Port
from lusc.support.values import kind_of
from lusc.traces.chunk import Chunk
from lusc.traces.sources import listing
from lusc.verification.growing_cache import GrowingCache
from lusc.verification.onnx_session import OnnxSession
from lusc.verification.runner import Runner
from lusc.verification.session import ModelSession, RuntimeFailure

_HELP = "name the node that `lusc import` made from this model, with --node"


class ModelOracle:
    def __init__(self, path: Path, module: ModuleOp, interface: Interface) -> None:
        """Pairs the node's ports with the model's.

        A node that was not imported stands for a stateless model with its ports' names.
        """
        self._path = path
        self._interface = interface
        node = top_node(embed_weights(module, interface.name), interface.name)
        labels = ([port.label for port in side] for side in (interface.inputs, interface.outputs))
        self._origin = origin_of(node) or Provenance(*labels, states=[], fixed={})
        self._is_imported = origin_of(node) is not None
        if self._origin.is_random:
            message = "this model draws random numbers, and no two runtimes draw the same"
            raise self._error(message, "without --against, the two back ends are compared")
        with self._failing_as(Error):
            self.session = _open(path)
        self._first = self._first_state(node)
        self._require_match()
        self.reset()

    def reset(self) -> None:
        self._state = self._first
        self._cache = GrowingCache(self._origin.cache)
        self.session.reset()

    def paired(self, runner: Runner) -> Runner:
        """Returns either side of a comparison with this model, fed as the model needs it."""
        return runner

    def answer(self, inputs: Chunk) -> tuple[Chunk, Fault | None]:
        """Runs the model over a chunk.

        An input that the runtime rejects, such as an index out of range, is a fault.
        """
        streams = [_filled(inputs.streams[port.label]) for port in self._interface.inputs]
        rows = list[list[Array]]()
        fault = None
        try:
            for cycle in range(inputs.cycles):
                rows.append(self._step([values[cycle] for values in streams]))
        except Fault as stop:
            fault = stop
        columns = [values[: len(rows)] for values in streams]
        columns += (np.array([row[n] for row in rows]) for n in range(len(self._origin.outputs)))
        outputs = {
            port.label: _sampled(columns[position], port, columns)
            for position, port in enumerate(self._interface.outputs, len(streams))
        }
        return Chunk(inputs.start, len(rows), outputs), fault

    def _first_state(self, node: NodeOp) -> dict[str, Array]:
        """Reads each state's start from the delays with which an imported node opens.

        A state that has a default is left out, so that the model says how it starts.
        """
        defaults = self.session.defaults
        starts = (op.init for op in node.block.ops if isinstance(op, FbyOp))
        first: dict[str, Array] = {}
        for pair in self._origin.states:
            start = next(starts, None)
            if not isinstance(start, OpResult) or start.op.name != "arith.constant":
                raise self._error(f"the state `{pair.input}` no longer starts from a constant")
            value = np.array(to_array(start.op.properties["value"]))
            if pair.input not in defaults or self._origin.overrides_default(pair.input, value):
                first[pair.input] = value
        return first

    def _step(self, values: Sequence[Array]) -> list[Array]:
        return list(map(self._as_output, self._results(values), self._interface.outputs))

    def _results(self, values: Sequence[Array]) -> list[Array]:
        origin = self._origin
        given = {**origin.fixed, **self._state, **dict(zip(origin.inputs, values, strict=True))}
        given |= self._cache.inputs()
        names = list(dict.fromkeys([*origin.outputs, *(pair.output for pair in origin.states)]))
        names += self._cache.outputs
        feeds = {name: self._as_declared(name, x) for name, x in given.items()}
        with self._failing_as(Fault):
            results = dict(zip(names, self.session.run(feeds, names), strict=True))
        self._state = {pair.input: results[pair.output] for pair in origin.states}
        self._cache.advance(results)
        return [results[name] for name in origin.outputs]

    def _as_declared(self, name: str, value: Array) -> Array:
        """Gives a value the type that the model declares.

        Unsigned states and fixed inputs are held as signed numbers with the same bits.
        """
        value = np.asarray(value)
        element = self.session.inputs[name]
        is_unsigned = element == f"u{value.dtype.name}"
        return value.view(element) if is_unsigned else value

    def _as_output(self, result: Any, port: Port) -> Array:
        value = as_signed(np.asarray(result))
        if value.dtype == bool and value.size == 1 and not port.shape:
            value = value.reshape(())  # A carrier is a scalar, whatever the model's rank.
        if value.shape != port.shape or kind_of(value.dtype) != kind_of(port.dtype):
            found = f"{value.dtype} of shape {list(value.shape)}"
            raise self._error(
                f"%{port.label} is a {port.shown_type}, but the model gives {found}", _HELP
            )
        return value.view(f"u{value.itemsize}") if port.unsigned else value

    def _require_counts(self, carriers: int) -> None:
        interface = self._interface
        counts = len(self._origin.inputs), len(self._origin.outputs) + carriers
        if counts != (len(interface.inputs), len(interface.outputs)):
            raise self._error(f"@{interface.name} no longer has the ports it was imported with")

    def _require_ports(self) -> None:
        self._require_counts(carriers=0)
        interface = self._interface
        if any(port.clock for port in interface.ports) and not self._is_imported:
            raise self._error(f"@{interface.name} has ports on subclocks, unlike a model", _HELP)

    def _require_match(self) -> None:
        self._require_ports()
        origin = self._origin
        given = [*origin.inputs, *origin.fixed, *(pair.input for pair in origin.states)]
        taken = [*origin.outputs, *(pair.output for pair in origin.states)]
        cache = GrowingCache(origin.cache)
        given += cache.inputs()
        taken += cache.outputs
        session = self.session
        needed = [name for name in session.inputs if name not in session.defaults]
        for message, names, known in (
            ("the model has no input {}", given, session.inputs),
            ("the model has no output {}", taken, session.outputs),
            ("the node gives nothing for the model's input {}", needed, given),
        ):
            if strays := [f"`{name}`" for name in names if name not in known]:
                raise self._error(message.format(listing(strays)), _HELP)

    @contextmanager
    def _failing_as(self, kind: type[Error]) -> Iterator[None]:
        try:
            yield
        except RuntimeFailure as failure:
            raise kind(self._error(str(failure)).diagnostics) from None

    def _error(self, message: str, help: str | None = None) -> Error:
        return error(Code.INPUT, message, Span(str(self._path)), help)


def _filled(stream: Stream) -> Array:
    """Gives an input a value for each cycle. The model gets zeros where it is absent."""
    values = np.zeros((len(stream.present), *stream.values.shape[1:]), stream.values.dtype)
    values[stream.present] = stream.values
    return values


def _sampled(values: Array, port: Port, columns: Sequence[Array]) -> Stream:
    """Keeps an output's values on the ticks of its clock. `columns` has those of all ports."""
    present = np.ones(len(values), bool)
    for case in port.clock:
        present &= columns[case.carrier] == case.value
    return Stream(values[present], present)


def _open(path: Path) -> ModelSession:
    with path.open("rb") as file:
        is_tflite = file.read(8).startswith(b"TFL3", 4)
    if not is_tflite:
        return OnnxSession(path)
    packages.require("tflite", "--against")
    from lusc.verification.tflite_session import TfliteSession

    return TfliteSession(path)
