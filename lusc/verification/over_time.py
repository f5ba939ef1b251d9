"""Oracles for a node that was imported with `--stream` or `--slide`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from lus.analysis.top_node import top_node
from lus.arrays import Array
from lus.base.multiples import round_up
from lus.ops.periodic import Word
from lusc.importers.origin import TimeRecord, origin_of
from lusc.runtime.machine import Fault, Stream
from lusc.support.ports import Interface
from lusc.traces.chunk import Chunk
from lusc.verification.model_oracle import ModelOracle
from lusc.verification.runner import Runner
from lusc.verification.takes import Takes

_LONGEST_TAKE = 4096
"""Cycles, after the first result. The model runs again on all of a take with each chunk."""


def oracle_for(path: Path, module: ModuleOp, interface: Interface) -> ModelOracle:
    """Picks the oracle that runs a model as its node was imported."""
    origin = origin_of(top_node(module, interface.name))
    if origin is None or origin.over_time is None:
        return ModelOracle(path, module, interface)
    kind = _SlidingOracle if origin.over_time.mode == "slide" else _SequenceOracle
    return kind(path, module, interface, origin.over_time)


class _OracleOverTime(ModelOracle):
    """Gathers the streamed inputs, and gives each output in the cycles that the import recorded."""

    def __init__(
        self, path: Path, module: ModuleOp, interface: Interface, record: TimeRecord
    ) -> None:
        self._record = record
        super().__init__(path, module, interface)
        self._words = [Word.parse(output.word) for output in record.outputs]
        self._ports = dict(zip(self._origin.inputs, interface.inputs, strict=True))
        name, axis, _ = record.inputs[0]
        self._hop = self._ports[name].shape[axis]

    def reset(self) -> None:
        super().reset()
        self._cycle = 0
        self._sequences: dict[str, Array] = {}

    def _require_ports(self) -> None:
        record = self._record
        carriers = sum(output.word != "(1)" for output in record.outputs)
        self._require_counts(carriers)
        ranks = dict(zip(self._origin.inputs, self._interface.inputs, strict=True))
        fits = all(x.name in ranks and x.axis < len(ranks[x.name].shape) for x in record.inputs)
        if not fits or not record.inputs or len(record.outputs) != len(self._origin.outputs):
            raise self._error(f"@{self._interface.name} no longer has the ports that it streamed")

    def _take_in(self, inputs: Chunk) -> list[Array]:
        """Appends a chunk to the sequences. Gives each output's presence in it."""
        for name, axis, _ in self._record.inputs:
            before = [self._sequences[name]] if name in self._sequences else []
            hops = inputs.streams[self._ports[name].label].values
            self._sequences[name] = np.concatenate([*before, *hops], axis)
        cycles = range(self._cycle, self._cycle + inputs.cycles)
        self._cycle += inputs.cycles
        return [np.array([word[cycle] for cycle in cycles], bool) for word in self._words]

    def _outputs(
        self, inputs: Chunk, values: Sequence[Sequence[Array]], present: Sequence[Array]
    ) -> Chunk:
        streams = [Stream(np.array(x), ticks) for x, ticks in zip(values, present, strict=True)]
        always = np.ones(inputs.cycles, bool)
        pairs = zip(self._record.outputs, present, strict=True)
        streams += [Stream(ticks, always) for output, ticks in pairs if output.word != "(1)"]
        labels = (port.label for port in self._interface.outputs)
        return Chunk(inputs.start, inputs.cycles, dict(zip(labels, streams, strict=True)))


class _SlidingOracle(_OracleOverTime):
    """Runs the model on each whole window."""

    def answer(self, inputs: Chunk) -> tuple[Chunk, Fault | None]:
        present = self._take_in(inputs)
        rows: list[list[Array]] = []
        fault = None
        done = inputs.cycles
        for cycle in np.flatnonzero(present[0]).tolist():
            given = {name: inputs.streams[x.label].values[cycle] for name, x in self._ports.items()}
            for name, axis, length in self._record.inputs:
                given[name], _ = np.split(self._sequences[name], [length], axis)
                _, self._sequences[name] = np.split(self._sequences[name], [self._hop], axis)
            try:
                rows.append(self._step(list(given.values())))
            except Fault as stop:
                fault = stop
                done = cycle
                break
        values = [[row[n] for row in rows] for n in range(len(present))]
        return self._outputs(inputs, values, present).first(done), fault


class _SequenceOracle(_OracleOverTime):
    """Runs the model on the whole sequence so far, with zeros for the rest."""

    def paired(self, runner: Runner) -> Runner:
        streamed = {x.name for x in self._record.inputs}
        held = [port.label for name, port in self._ports.items() if name not in streamed]
        takes = Takes(runner, self._take_length(), held)
        return Runner(runner.name, takes.answer, takes.reset)

    def reset(self) -> None:
        super().reset()
        self._given = [0] * len(self._record.outputs)

    def answer(self, inputs: Chunk) -> tuple[Chunk, Fault | None]:
        present = self._take_in(inputs)
        given = {name: inputs.streams[port.label].values[0] for name, port in self._ports.items()}
        stride = self._record.stride
        more = round_up(self._cycle * self._hop, stride) if self._record.mode == "open" else 0
        for name, axis, length in self._record.inputs:
            widths = [(0, 0)] * given[name].ndim
            widths[axis] = (0, length + more - self._cycle * self._hop)
            given[name] = np.pad(self._sequences[name], widths)
        self.session.reset()
        try:
            wholes = self._results(list(given.values()))
        except Fault as fault:
            return self._outputs(inputs, [[]] * len(present), present).first(0), fault
        values = [self._next(n, x, int(present[n].sum())) for n, x in enumerate(wholes)]
        return self._outputs(inputs, values, present), None

    def _next(self, output: int, whole: Array, count: int) -> list[Array]:
        """Cuts the next values of an output from its whole result."""
        port = self._interface.outputs[output]
        axis = self._record.outputs[output].axis
        if axis < 0:
            return [self._as_output(whole, port)] * count
        first = self._given[output]
        self._given[output] += count
        ends = np.arange(first, first + count + 1) * port.shape[axis]
        return [self._as_output(x, port) for x in np.split(whole, ends, axis)[1:-1]]

    def _take_length(self) -> int:
        """Counts the cycles that one run of the model can vouch for."""
        if self._record.mode == "open":
            return _LONGEST_TAKE + max(word.prefix_length for word in self._words)
        cycles = min(length for _, _, length in self._record.inputs) // self._hop
        ports = self._interface.outputs
        for (_, axis, intact), word, port in zip(
            self._record.outputs, self._words, ports, strict=False
        ):
            given = np.cumsum([word[cycle] for cycle in range(cycles)])
            cycles = cycles if axis < 0 else int(np.sum(given * port.shape[axis] <= intact))
        if cycles == 0:
            raise self._error("the model's sequence is too short to compare even one cycle with")
        return cycles
