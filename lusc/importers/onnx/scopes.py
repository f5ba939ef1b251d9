"""What names and attributes mean inside a graph or a function, and how nodes are called."""

import re
from collections import ChainMap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import onnx

from lus.base import limits
from lusc.arrays.refusals import TooLarge, require
from lusc.importers.labels import label_for
from lusc.importers.onnx import protos
from lusc.importers.onnx.registry import Value

Attributes = Sequence[onnx.AttributeProto]


@dataclass(frozen=True)
class GraphScope:
    """The values and attributes that the nodes of one graph or function can see."""

    opset: int
    values: ChainMap[str, Value | None] = field(default_factory=ChainMap[str, Value | None])
    """None is an optional input that was left out."""
    attributes: Mapping[str, onnx.AttributeProto] = field(default_factory=dict)
    """Those of the call, inside a function."""
    caller: str | None = None
    """The node to blame, inside ONNX's definition of an op."""
    depth: int = 0

    def nested(self) -> "GraphScope":
        """Returns the scope of a subgraph, which sees this one's values."""
        return replace(self, values=self.values.new_child(), depth=self.depth + 1)

    def of_call(
        self, function: onnx.FunctionProto, given: Attributes, inputs: Sequence[Any]
    ) -> "GraphScope":
        """Returns the scope of a function's body, which sees only what it is given."""
        values = dict.fromkeys(function.input) | dict(zip(function.input, inputs, strict=False))
        attributes = {a.name: a for a in (*function.attribute_proto, *given)}
        opset = standard_opset(function) or self.opset
        return GraphScope(opset, ChainMap(values), attributes, self.caller, self.depth + 1)

    def require_shallow(self) -> None:
        if self.depth > limits.NESTING:
            raise TooLarge(f"graphs and functions are nested more than {limits.NESTING} deep")

    def lookup(self, name: str) -> Value | None:
        """Returns the value of a name. The empty name is an input that was left out."""
        require(not name or name in self.values, f"nothing defines `{name}`")
        return self.values.get(name)

    def attributes_of(self, node: onnx.NodeProto) -> list[onnx.AttributeProto]:
        """Returns a node's attributes. In a function, some may stand for those of the call."""
        resolved: list[onnx.AttributeProto] = []
        for attribute in node.attribute:
            if not attribute.ref_attr_name:
                resolved.append(attribute)
            elif attribute.ref_attr_name in self.attributes:
                copy = onnx.AttributeProto()
                copy.CopyFrom(self.attributes[attribute.ref_attr_name])
                copy.name = attribute.name
                resolved.append(copy)
        return resolved

    def culprit(self, node: onnx.NodeProto) -> str:
        """Says which node of the user's model a problem in `node` is blamed on."""
        return self.caller or f"{op_name(node)} `{node.name or next(iter(node.output), '')}`"


def standard_opset(holder: onnx.ModelProto | onnx.FunctionProto) -> int | None:
    """Returns the version of ONNX's own ops that a model or function states."""
    return next((o.version for o in holder.opset_import if not protos.domain_of(o)), None)


def op_name(node: onnx.NodeProto) -> str:
    """Returns a node's op, after its domain unless that is ONNX's own."""
    return ".".join(filter(None, (protos.domain_of(node), node.op_type)))


def short_name(name: str) -> str:
    """Shortens a value's name to a label: `/model/encoder/Conv_output_0` is `encoder.Conv`."""
    path = re.sub(r"_output(_0$|(?=_\d+$))|:0$", "", name).strip("/").split("/")
    return label_for(".".join(path[-2:])).rstrip("_") or "value"
