"""Walks a graph, applies each node's rule, and collects every refusal on the way."""

import re
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from xdsl.utils.exceptions import VerifyException

from lus.base import limits
from lus.diagnostics import Code, Diagnostic, Error, error
from lusc.arrays.arithmetic import astype, widened
from lusc.arrays.tensor import Emitter, Tensor, constant, verify
from lusc.importers.model import label_for
from lusc.importers.onnx import protos, schemas
from lusc.importers.onnx.ops import EXPANDED, RULES
from lusc.importers.onnx.ordering import needed
from lusc.importers.onnx.refusals import Blocked, Malformed, Refusal, TooLarge, Unsupported, require
from lusc.importers.onnx.registry import Node, Value
from lusc.runtime.machine import Fault

_CODES = {Unsupported: Code.UNSUPPORTED, Malformed: Code.INPUT, TooLarge: Code.LIMIT}
# What NumPy and the verifiers raise on sizes and attributes that make no sense together.
_NONSENSE = (
    *(ArithmeticError, AttributeError, LookupError, TypeError, ValueError),
    *(Error, Fault, VerifyException),
)


class _Endless(Exception):
    """Functions and loops unfold into too many nodes."""


@dataclass(frozen=True)
class Scope:
    opset: int
    values: ChainMap[str, Value | None] = field(default_factory=ChainMap[str, Value | None])
    """None is an optional input that was left out."""
    attributes: Mapping[str, onnx.AttributeProto] = field(default_factory=dict)
    """Those of the call, inside a function."""
    caller: str | None = None
    """The node to blame, inside ONNX's definition of an op."""
    depth: int = 0


class Converter:
    def __init__(self, model: onnx.ModelProto, path: Path | None) -> None:
        self.emitter = Emitter()
        self._path = path
        self._functions = {(f.domain, f.name, f.overload): f for f in model.functions}
        self._problems: dict[Diagnostic, None] = {}
        self._surveyed: set[tuple[str, str, str]] = set()
        self._steps = 0

    def convert(self, graph: onnx.GraphProto, opset: int, inputs: dict[str, Any]) -> list[Any]:
        """The graph's outputs. Raises one `Error` with every problem."""
        outputs: list[Any] = []
        try:
            with self.trying("the graph"):
                outputs = self._graph(graph, Scope(opset, ChainMap(inputs)))
        except _Endless:
            raise error(Code.LIMIT, f"the model has more than {limits.OPS:,} ops") from None
        self.raise_problems()
        return outputs

    def survey(self, graph: onnx.GraphProto, opset: int) -> list[Diagnostic]:
        """Every problem so far, and those of the graph's that show without its inputs."""
        with self.trying("the graph"):
            self._survey(graph.node, Scope(opset), [output.name for output in graph.output])
        return list(self._problems)

    def raise_problems(self) -> None:
        if self._problems:
            raise Error(self._problems)

    @contextmanager
    def trying(self, culprit: str) -> Iterator[None]:
        """Records a refusal, and goes on after the block."""
        with suppress(Blocked), self._blaming(culprit):
            yield

    @contextmanager
    def _blaming(self, culprit: str) -> Iterator[None]:
        """Records a refusal, and goes on as `Blocked`."""
        try:
            with np.errstate(all="ignore"):
                yield
        except (Refusal, *_NONSENSE) as problem:
            if isinstance(problem, Error):
                problem = Malformed(problem.diagnostics[0].message)
            elif not isinstance(problem, Refusal):
                problem = Malformed(f"its inputs and attributes do not fit together ({problem})")
            found = Diagnostic(_CODES[type(problem)], f"{culprit}: {problem}", help=problem.help)
            self._problems[found] = None
            raise Blocked from None

    def _graph(self, graph: onnx.GraphProto, outer: Scope, *arguments: Value) -> list[Any]:
        scope = replace(outer, values=outer.values.new_child(), depth=outer.depth + 1)
        stored = [(t.name, t) for t in graph.initializer]
        for name, proto in [*stored, *((t.values.name, t) for t in graph.sparse_initializer)]:
            with self._blaming(f"the tensor `{name}`"):
                scope.values[name] = constant(protos.array_of(proto, self._path), name=_short(name))
        require(len(arguments) <= len(graph.input), "its graph takes too few inputs")
        scope.values.update(zip((i.name for i in graph.input), arguments, strict=False))
        return self._nodes(graph.node, scope, [output.name for output in graph.output])

    def _nodes(
        self, nodes: Sequence[onnx.NodeProto], scope: Scope, outputs: Sequence[str]
    ) -> list[Any]:
        _require_shallow(scope)
        ordered, used = needed(nodes, outputs)
        missing: set[str] = set()
        for node in ordered:
            try:
                with self._blaming(scope.caller or _describe(node)):
                    self._node(node, scope, used, missing)
            except Blocked:
                missing.update(filter(None, node.output))
        if missing.intersection(outputs):
            raise Blocked
        return [_lookup(scope, name) for name in outputs]

    def _node(self, node: onnx.NodeProto, scope: Scope, used: set[str], missing: set[str]) -> None:
        self._steps += 1
        if self._steps > limits.OPS:
            raise _Endless
        compute = self._plan(node, scope, used)
        if missing.intersection(protos.names_read(node)):
            self._survey_within(node, scope)
            raise Blocked
        inputs = [_lookup(scope, name) for name in node.input]
        while inputs and inputs[-1] is None:
            inputs.pop()
        block = self.emitter.builder.block
        last_before = block.last_op
        results = compute(inputs)
        op = block.last_op
        while op is not None and op is not last_before:
            verify(op)
            op = op.prev_op
        for position, name in enumerate(node.output):
            if name in used:
                if position >= len(results) or (result := results[position]) is None:
                    raise Unsupported(f"its output `{name}` is not supported")
                if isinstance(result, Tensor) and scope.caller is None:
                    result.call(_short(name))
                scope.values[name] = result

    def _plan(
        self, node: onnx.NodeProto, scope: Scope, used: set[str]
    ) -> Callable[[list[Any]], Sequence[Any]]:
        """Checks all that does not depend on the node's inputs."""
        given = _resolved(node.attribute, scope)
        if function := self._functions.get((node.domain, node.op_type, node.overload)):
            return partial(self._call, function, given, scope, node, used)
        name = _op_name(node)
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
        context = Node(scope.opset, tuple(output in used for output in node.output), self.emitter)

        def compute(inputs: list[Any]) -> Sequence[Any]:
            if schema:
                inputs = schemas.with_wide_indices(schema, inputs)
                schemas.check_inputs(schema, inputs)
            return RULES[name].apply(inputs, attributes, context)

        return compute

    def _expand(
        self,
        schema: onnx.defs.OpSchema,
        given: Sequence[onnx.AttributeProto],
        scope: Scope,
        node: onnx.NodeProto,
        used: set[str],
        inputs: list[Any],
    ) -> list[Any]:
        """By ONNX's own definition. 16-bit floats are computed in 32 bits, and rounded once."""
        inputs = schemas.with_wide_indices(schema, inputs)
        schemas.check_inputs(schema, inputs)
        halves = schemas.half_outputs(schema, inputs)
        if any(half is not None for half in halves):
            inputs = [x and widened(x) for x in inputs]
        call = onnx.NodeProto(op_type=node.op_type, input=node.input, output=node.output)
        call.attribute.extend(given)
        definition = schemas.definition(schema, scope.opset, call, inputs)
        inner = replace(scope, caller=scope.caller or _describe(node))
        results = self._call(definition, given, inner, node, used, inputs)
        pairs = zip(results, halves, strict=False)
        return [x if x is None or half is None else astype(x, half) for x, half in pairs]

    def _attribute(self, attribute: onnx.AttributeProto, scope: Scope) -> Any:
        value = protos.attribute_value(attribute, self._path)
        return partial(self._graph, value, scope) if isinstance(value, onnx.GraphProto) else value

    def _call(
        self,
        function: onnx.FunctionProto,
        given: Sequence[onnx.AttributeProto],
        outer: Scope,
        node: onnx.NodeProto,
        used: set[str],
        inputs: list[Any],
    ) -> list[Any]:
        scope = _scope_of(function, given, outer, inputs)
        pairs = zip(function.output, node.output, strict=False)
        return self._nodes(function.node, scope, [a if b in used else "" for a, b in pairs])

    def _survey(
        self, nodes: Sequence[onnx.NodeProto], scope: Scope, outputs: Sequence[str]
    ) -> None:
        """Looks for unsupported ops among nodes that cannot be converted."""
        _require_shallow(scope)
        for node in needed(nodes, outputs)[0]:
            with self.trying(scope.caller or _describe(node)):
                self._plan(node, scope, set())
                self._survey_within(node, scope)

    def _survey_within(self, node: onnx.NodeProto, scope: Scope) -> None:
        for graph in protos.subgraphs(node):
            inner = replace(scope, depth=scope.depth + 1)
            self._survey(graph.node, inner, [output.name for output in graph.output])
        key = (node.domain, node.op_type, node.overload)
        if (function := self._functions.get(key)) and key not in self._surveyed:
            self._surveyed.add(key)
            inner = _scope_of(function, _resolved(node.attribute, scope), scope, ())
            self._survey(function.node, inner, function.output)


def standard_opset(holder: onnx.ModelProto | onnx.FunctionProto) -> int | None:
    return next((o.version for o in holder.opset_import if not protos.domain_of(o)), None)


def _scope_of(
    function: onnx.FunctionProto,
    given: Sequence[onnx.AttributeProto],
    outer: Scope,
    inputs: Sequence[Any],
) -> Scope:
    values = dict.fromkeys(function.input) | dict(zip(function.input, inputs, strict=False))
    attributes = {a.name: a for a in (*function.attribute_proto, *given)}
    opset = standard_opset(function) or outer.opset
    return Scope(opset, ChainMap(values), attributes, outer.caller, outer.depth + 1)


def _require_shallow(scope: Scope) -> None:
    if scope.depth > limits.NESTING:
        raise TooLarge(f"graphs and functions are nested more than {limits.NESTING} deep")


def _resolved(attributes: Sequence[onnx.AttributeProto], scope: Scope) -> list[onnx.AttributeProto]:
    """Inside a function, an attribute may stand for one of the call's."""
    resolved: list[onnx.AttributeProto] = []
    for attribute in attributes:
        if not attribute.ref_attr_name:
            resolved.append(attribute)
        elif attribute.ref_attr_name in scope.attributes:
            resolved.append(copy := onnx.AttributeProto())
            copy.CopyFrom(scope.attributes[attribute.ref_attr_name])
            copy.name = attribute.name
    return resolved


def _lookup(scope: Scope, name: str) -> Value | None:
    require(not name or name in scope.values, f"nothing defines `{name}`")
    return scope.values.get(name)


def _op_name(node: onnx.NodeProto) -> str:
    return ".".join(filter(None, (protos.domain_of(node), node.op_type)))


def _describe(node: onnx.NodeProto) -> str:
    return f"{_op_name(node)} `{node.name or next(iter(node.output), '')}`"


def _short(name: str) -> str:
    """`/model/encoder/Conv_output_0` is `encoder.Conv`."""
    path = re.sub(r"_output(_0$|(?=_\d+$))|:0$", "", name).strip("/").split("/")
    return label_for(".".join(path[-2:])).rstrip("_") or "value"
