"""Walks a graph, applies each node's rule, and collects every refusal on the way."""

from collections import ChainMap
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import onnx

from lus.base import limits
from lus.base.locations import name_origin
from lus.diagnostics import Code, Diagnostic, error
from lusc.arrays.arithmetic import astype, widened
from lusc.arrays.computing import built_since, verify
from lusc.arrays.dtypes import Shape, is_half
from lusc.arrays.recipes import is_weights, unfolded
from lusc.arrays.refusals import Unsupported, require
from lusc.arrays.tensor import Emitter, Tensor, constant
from lusc.importers.model import Storage
from lusc.importers.onnx import protos, schemas
from lusc.importers.onnx.generator import Generator
from lusc.importers.onnx.ops import EXPANDED, RULES
from lusc.importers.onnx.ordering import needed
from lusc.importers.onnx.registry import Node, Value
from lusc.importers.onnx.scopes import Attributes, GraphScope, op_name, short_name
from lusc.importers.problems import Blocked, Problems

_MOST_WIDENED = 2**15


class _Endless(Exception):
    """Functions and loops unfold into too many nodes."""


class Converter:
    """Translates the graph of one model into the block of `emitter`."""

    def __init__(self, model: onnx.ModelProto, storage: Storage) -> None:
        self.emitter = Emitter()
        self.generator = Generator(self.emitter)
        self._storage = storage
        self._functions = {(f.domain, f.name, f.overload): f for f in model.functions}
        self.problems = Problems()
        self._surveyed: set[tuple[str, str, str]] = set()
        self._shapes: list[Shape] = []
        self._steps = 0

    def convert(self, graph: onnx.GraphProto, opset: int, inputs: dict[str, Any]) -> list[Any]:
        """Returns the graph's outputs. Raises one `Error` with every problem."""
        outputs: list[Any] = []
        try:
            with self.problems.trying("the graph"):
                outputs = self._graph(graph, GraphScope(opset, ChainMap(inputs)))
        except _Endless:
            raise error(Code.LIMIT, f"the model has more than {limits.OPS:,} ops") from None
        self.problems.require_none()
        self.generator.close()
        return outputs

    def survey(self, graph: onnx.GraphProto, opset: int) -> list[Diagnostic]:
        """Lists every problem so far, and those of the graph that show without its inputs."""
        with self.problems.trying("the graph"):
            self._survey(graph.node, GraphScope(opset), [output.name for output in graph.output])
        return list(self.problems)

    def _graph(self, graph: onnx.GraphProto, outer: GraphScope, *arguments: Value) -> list[Any]:
        scope = outer.nested()
        stored = [(t.name, t) for t in graph.initializer]
        for name, proto in [*stored, *((t.values.name, t) for t in graph.sparse_initializer)]:
            with self.problems.blaming(f"the tensor `{name}`"):
                scope.values[name] = constant(
                    protos.array_of(proto, self._storage), name=short_name(name)
                )
        require(len(arguments) <= len(graph.input), "its graph takes too few inputs")
        scope.values.update(zip((i.name for i in graph.input), arguments, strict=False))
        return self._nodes(graph.node, scope, [output.name for output in graph.output])

    def _nodes(
        self, nodes: Sequence[onnx.NodeProto], scope: GraphScope, outputs: Sequence[str]
    ) -> list[Any]:
        scope.require_shallow()
        ordered, used = needed(nodes, outputs)
        missing: set[str] = set()
        for node in ordered:
            try:
                with self.problems.blaming(scope.culprit(node)):
                    self._node(node, scope, used, missing)
            except Blocked:
                missing.update(filter(None, node.output))
        if missing.intersection(outputs):
            raise Blocked
        return [scope.lookup(name) for name in outputs]

    def _node(
        self, node: onnx.NodeProto, scope: GraphScope, used: set[str], missing: set[str]
    ) -> None:
        self._steps += 1
        if self._steps > limits.OPS:
            raise _Endless
        compute = self._plan(node, scope, used)
        if missing.intersection(protos.names_read(node)):
            self._survey_within(node, scope)
            raise Blocked
        inputs = [scope.lookup(name) for name in node.input]
        while inputs and inputs[-1] is None:
            inputs.pop()
        block = self.emitter.builder.block
        last_before = block.last_op
        results = compute(_keeping_weights([self._unknown_if_large(x, node) for x in inputs]))
        for op in built_since(block, last_before):
            verify(op)
            name_origin(op, scope.culprit(node))
        for position, name in enumerate(node.output):
            if name in used:
                if position >= len(results) or (result := results[position]) is None:
                    raise Unsupported(f"its output `{name}` is not supported")
                if isinstance(result, Tensor):
                    self._shapes.append(result.shape)
                    if scope.caller is None:
                        result.call(short_name(name))
                scope.values[name] = result

    def _unknown_if_large(self, x: Any, reader: onnx.NodeProto) -> Any:
        """Hides the numbers of large narrow weights, of which a rule would make a wide copy."""
        if not isinstance(x, Tensor) or x.recipe or x.array is None:
            return x
        is_dequantized = x.dtype == np.int8 and reader.op_type == "DequantizeLinear"
        is_large = x.size > _MOST_WIDENED and any(x.array.strides)
        if is_large and (is_half(x.dtype) or is_dequantized):
            return self.emitter.wrap(self.emitter.value(x))
        return x

    def _plan(
        self, node: onnx.NodeProto, scope: GraphScope, used: set[str]
    ) -> Callable[[list[Any]], Sequence[Any]]:
        """Returns what computes a node, having checked all that does not depend on its inputs."""
        given = scope.attributes_of(node)
        if function := self._functions.get((node.domain, node.op_type, node.overload)):
            return partial(self._call, function, given, scope, node, used)
        name = op_name(node)
        if name not in RULES and name not in EXPANDED:
            raise Unsupported("this op is not supported")
        schema = None if protos.domain_of(node) else schemas.schema_for(name, scope.opset)
        if schema:
            schemas.check_attributes(schema, given)
        if schema and name in EXPANDED:
            return partial(self._expand, schema, given, scope, node, used)
        attributes = {a.name: self._attribute(a, scope) for a in given}
        if objections := list(RULES[name].objections(attributes)):
            raise Unsupported("; ".join(objections))
        wanted = tuple(output in used for output in node.output)
        context = Node(
            scope.opset, wanted, self.emitter, self.problems, self._shapes, self.generator
        )

        def compute(inputs: list[Any]) -> Sequence[Any]:
            if schema:
                inputs = schemas.with_wide_indices(schema, inputs)
                schemas.check_inputs(schema, inputs)
            return RULES[name].apply(inputs, attributes, context)

        return compute

    def _expand(
        self,
        schema: onnx.defs.OpSchema,
        given: Attributes,
        scope: GraphScope,
        node: onnx.NodeProto,
        used: set[str],
        inputs: list[Any],
    ) -> list[Any]:
        """Follows ONNX's own definition of an op. 16-bit floats are computed in 32 bits."""
        inputs = schemas.with_wide_indices(schema, inputs)
        schemas.check_inputs(schema, inputs)
        halves = schemas.half_outputs(schema, inputs)
        if any(half is not None for half in halves):
            inputs = [x and widened(x) for x in inputs]
        call = onnx.NodeProto(op_type=node.op_type, input=node.input, output=node.output)
        call.attribute.extend(given)
        definition = schemas.definition(schema, scope.opset, call, inputs)
        inner = replace(scope, caller=scope.culprit(node))
        results = self._call(definition, given, inner, node, used, inputs)
        pairs = zip(results, halves, strict=False)
        return [x if x is None or half is None else astype(x, half) for x, half in pairs]

    def _attribute(self, attribute: onnx.AttributeProto, scope: GraphScope) -> Any:
        value = protos.attribute_value(attribute, self._storage)
        return partial(self._graph, value, scope) if isinstance(value, onnx.GraphProto) else value

    def _call(
        self,
        function: onnx.FunctionProto,
        given: Attributes,
        outer: GraphScope,
        node: onnx.NodeProto,
        used: set[str],
        inputs: list[Any],
    ) -> list[Any]:
        scope = outer.of_call(function, given, inputs)
        pairs = zip(function.output, node.output, strict=False)
        return self._nodes(function.node, scope, [a if b in used else "" for a, b in pairs])

    def _survey(
        self, nodes: Sequence[onnx.NodeProto], scope: GraphScope, outputs: Sequence[str]
    ) -> None:
        """Looks for unsupported ops among nodes that cannot be converted."""
        scope.require_shallow()
        for node in needed(nodes, outputs)[0]:
            with self.problems.trying(scope.culprit(node)):
                self._plan(node, scope, set())
                self._survey_within(node, scope)

    def _survey_within(self, node: onnx.NodeProto, scope: GraphScope) -> None:
        for graph in protos.subgraphs(node):
            inner = scope.nested()
            self._survey(graph.node, inner, [output.name for output in graph.output])
        key = (node.domain, node.op_type, node.overload)
        if (function := self._functions.get(key)) and key not in self._surveyed:
            self._surveyed.add(key)
            inner = scope.of_call(function, scope.attributes_of(node), ())
            self._survey(function.node, inner, function.output)


def _keeping_weights(inputs: list[Any]) -> list[Any]:
    """Marks the weights of a node on constants alone, so that it is translated and not folded."""
    tensors = [x for x in inputs if isinstance(x, Tensor)]
    if any(x.array is None for x in tensors):
        return inputs
    return [unfolded(x) if isinstance(x, Tensor) and is_weights(x) else x for x in inputs]
