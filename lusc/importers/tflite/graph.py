"""Walks a graph, applies each op's rule, and collects every refusal on the way."""

import inspect
from collections.abc import Sequence
from math import prod

from lus.base import limits
from lus.base.locations import name_origin
from lus.diagnostics import Code, error
from lusc.arrays.computing import built_since, verify
from lusc.arrays.dtypes import type_for
from lusc.arrays.layout import reshape
from lusc.arrays.refusals import Malformed, NotKnown, TooLarge, Unsupported, require
from lusc.arrays.tensor import Emitter, Tensor, constant, full
from lusc.importers.labels import label_for
from lusc.importers.problems import Blocked, Problems
from lusc.importers.tflite.ops import RULES
from lusc.importers.tflite.records import GraphRecord, OpRecord, TensorRecord
from lusc.importers.tflite.registry import Edge, OpCall
from lusc.importers.tflite.variables import Variables

Values = dict[TensorRecord, Tensor]

_DEEPEST = 8
"""Of subgraphs within subgraphs."""


class _TooManyOps(Exception):
    """Subgraphs call each other too often."""


class Translation:
    """Translates the graphs of one model into the block of `emitter`."""

    def __init__(self, graphs: Sequence[GraphRecord]) -> None:
        self.emitter = Emitter()
        self.variables = Variables(self.emitter)
        self.problems = Problems()
        self._graphs = graphs
        self._constants: Values = {}
        self._running: list[int] = []
        self._visited: set[int] = set()
        self._is_resized = False
        self._steps = 0

    def run(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        """Returns the model's outputs. Raises one `Error` with every problem."""
        declared = [record.shape for record in self._graphs[0].inputs]
        self._is_resized = [x.shape for x in inputs] != declared
        outputs: list[Tensor] = []
        try:
            with self.problems.trying("the model"):
                outputs = self._graph(0, inputs)
        except _TooManyOps:
            raise error(Code.LIMIT, f"the model has more than {limits.OPS:,} ops") from None
        if any(self.problems):
            self.survey()
        self.problems.require_none()
        return outputs

    def survey(self) -> None:
        """Records the unsupported ops of the graphs that have not been translated."""
        for number, graph in enumerate(self._graphs):
            for position, op in enumerate(() if number in self._visited else graph.ops):
                with self.problems.trying(_culprit(op, position, number)):
                    _require_rule(op)

    def _graph(self, number: int, inputs: Sequence[Tensor]) -> list[Tensor]:
        require(0 <= number < len(self._graphs), f"there is no subgraph {number}")
        require(number not in self._running, f"subgraph {number} calls itself")
        if len(self._running) > _DEEPEST:
            raise TooLarge(f"subgraphs nest more than {_DEEPEST} deep")
        graph = self._graphs[number]
        fits = [x.dtype for x in inputs] == [record.dtype for record in graph.inputs]
        require(fits, f"its inputs are not those of subgraph {number}")
        self._visited.add(number)
        self._running.append(number)
        try:
            return self._ops(number, dict(zip(graph.inputs, inputs, strict=True)))
        finally:
            self._running.pop()

    def _ops(self, number: int, values: Values) -> list[Tensor]:
        graph = self._graphs[number]
        missing: set[TensorRecord | None] = set()
        has_failed = False
        block = self.emitter.builder.block
        for position, op in enumerate(graph.ops):
            is_starved = not missing.isdisjoint(op.inputs)
            try:
                with self.problems.blaming(_culprit(op, position, number)):
                    _require_rule(op)
                    if is_starved:
                        self._rehearse(op, values, missing)
                    last_before = block.last_op
                    values.update(self._op(op, values))
                    for built in built_since(block, last_before):
                        name_origin(built, _layer_name(op, position, number))
            except Blocked:
                missing.update(op.outputs)
                has_failed = True
        if has_failed:
            raise Blocked
        return [self._value(record, values) for record in graph.outputs]

    def _rehearse(self, op: OpRecord, values: Values, missing: set[TensorRecord | None]) -> None:
        """Tries an op behind one that failed, on made-up inputs, to see what else it refuses."""
        try:
            absent = [record for record in op.inputs if record and record in missing]
            self._op(op, values | {record: self._made_up(record) for record in absent})
        except (NotKnown, Malformed):
            pass
        raise Blocked

    def _made_up(self, record: TensorRecord) -> Tensor:
        value = self.emitter.builder.empty(type_for(record.shape, record.dtype))
        return self.emitter.wrap(value, record.dtype)

    def _op(self, op: OpRecord, values: Values) -> Values:
        self._steps += 1
        if self._steps > limits.OPS:
            raise _TooManyOps
        inputs = [record and Edge(self._value(record, values), record) for record in op.inputs]
        while inputs and inputs[-1] is None:
            inputs.pop()
        layer = OpCall(op, self.variables, self._graph, self.problems)
        try:
            inspect.signature(RULES[op.name]).bind(layer, *inputs)
        except TypeError:
            raise Malformed(f"it cannot have {len(inputs)} inputs") from None
        block = self.emitter.builder.block
        last_before = block.last_op
        answer = RULES[op.name](layer, *inputs)
        for built in built_since(block, last_before):
            verify(built)
        results = [answer] if isinstance(answer, Tensor) else answer
        require(len(results) == len(op.outputs), f"it cannot have {len(op.outputs)} outputs")
        pairs = zip(op.outputs, results, strict=True)
        return {record: self._as_declared(record, x) for record, x in pairs}

    def _as_declared(self, record: TensorRecord, x: Tensor) -> Tensor:
        """Checks a result against the file. Other input shapes than the file's outdate that."""
        require(x.dtype == record.dtype, f"its result is {x.dtype}, not {record.type}")
        if not (self._is_resized or record.open_axes):
            # The runtimes take a declared shape on trust, and converters omit some.
            fits = x.size == prod(record.shape)
            shapes = f"{list(x.shape)}, not {list(record.shape)}"
            require(fits or not record.shape, f"its result has the shape {shapes}")
            x = reshape(x, record.shape) if fits and record.shape else x
        if name := _short_name(record):
            x.call(name)
        return x

    def _value(self, record: TensorRecord, values: Values) -> Tensor:
        if record in values:
            return values[record]
        if record.is_variable:
            start = full(record.shape, record.zero_point * (record.type == "int8"), record.dtype)
            start.name = _short_name(record)
            return self.variables.read(record, start)
        is_stored = len(record.data) or 0 in record.shape
        require(is_stored, f"nothing gives `{record.name}` a value")
        if record not in self._constants:
            self._constants[record] = constant(record.elements(), name=_short_name(record))
        return self._constants[record]


def _require_rule(op: OpRecord) -> None:
    if op.name not in RULES:
        is_flex = op.name.startswith("Flex")
        help = "convert the model without SELECT_TF_OPS" if is_flex else None
        raise Unsupported("this op is not supported", help)


def _culprit(op: OpRecord, position: int, graph: int) -> str:
    return f"{op.name} (op {position}{f' of subgraph {graph}' if graph else ''})"


def _layer_name(op: OpRecord, position: int, graph: int) -> str:
    """Adds the name of its result, which is all the name that an op has."""
    name = _short_name(op.outputs[0]) if op.outputs else None
    return _culprit(op, position, graph) + (f" `{name}`" if name else "")


def _short_name(record: TensorRecord) -> str | None:
    """Shortens a name. The converter joins the paths of all the ops that it fused."""
    name = ".".join(record.name.split(";")[0].split("/")[-2:])[-40:]
    return label_for(name) if name else None
