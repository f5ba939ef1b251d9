"""Finds the scale and zero point of a port, which ONNX states only at the ops that use it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import onnx

from lus.arrays import Array
from lusc.arrays.dtypes import DType, Shape
from lusc.arrays.scaling import scaling_of
from lusc.importers.model import PortScale, Storage
from lusc.importers.onnx import protos

Positions = tuple[int | None, int]
"""Which of an op's inputs are a tensor's scale and its zero point."""

_ONE: dict[int, Positions] = {0: (1, 2)}
_TWO: dict[int, Positions] = {0: (1, 2), 3: (4, 5)}
_OPS: dict[str, tuple[dict[int, Positions], Positions | None]] = {
    # for each input that is quantized, and for the output
    "QuantizeLinear": ({}, (1, 2)),
    "DequantizeLinear": (_ONE, None),
    "QGemm": (_TWO, (7, 8)),
    "MatMulIntegerToFloat": ({0: (2, 4), 1: (3, 5)}, None),
    **dict.fromkeys(("ConvInteger", "MatMulInteger"), ({0: (None, 2), 1: (None, 3)}, None)),
    **{f"QLinear{name}": (_TWO, (6, 7)) for name in ("Conv", "MatMul", "Add", "Mul")},
    **{
        f"QLinear{name}": (_ONE, (3, 4))
        for name in ("Sigmoid", "LeakyRelu", "Softmax", "AveragePool", "GlobalAveragePool")
    },
}
_MOVES = (
    *("Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Slice", "Split"),
    *("Gather", "Pad", "Tile", "Expand", "MaxPool", "Concat"),
)


class Stated(NamedTuple):
    """What an op says of a tensor. Each array is one number, or one for each index of `axis`."""

    scale: Array | None
    zero_point: Array
    axis: int

    def port_scale(self, dtype: DType) -> PortScale | None:
        """Returns the one scale and zero point of a port of this type, if it has such."""
        if self.scale is None or self.zero_point.dtype.kind not in "iu":
            return None
        scaling = scaling_of(self.scale, self.zero_point) if self.scale.ndim <= 1 else None
        if scaling is None or scaling.axis is not None:
            return None
        [point] = scaling.zero_points
        fits = np.iinfo(dtype).min <= point <= np.iinfo(dtype).max
        return PortScale(scaling.scales[0], point) if fits else None

    def zeros(self, shape: Shape) -> Array | None:
        """Returns the integers of this shape that stand for zero, if the zero points fit it."""
        points = self.zero_point
        if points.size == 1:
            return np.broadcast_to(points.reshape(()), shape)
        axis = self.axis + len(shape) * (self.axis < 0)
        if points.ndim != 1 or not 0 <= axis < len(shape) or points.size != shape[axis]:
            return None
        return np.broadcast_to(points.reshape(-1, *[1] * (len(shape) - axis - 1)), shape)


def stated_scales(
    graph: onnx.GraphProto, ports: Iterable[str], fixed: dict[str, Array], storage: Storage
) -> dict[str, Stated]:
    """Finds for each port the nearest op that states its zero point, across ops that only move."""
    graphs = list(_graphs(graph))
    nodes = [node for each in graphs for node in each.node]
    stored = {tensor.name: tensor for each in graphs for tensor in each.initializer}
    constants = {
        node.output[0]: node for node in nodes if node.op_type == "Constant" and node.output
    }

    def array(name: str) -> Array | None:
        if name in stored:
            return protos.array_of(stored[name], storage)
        if name in constants and constants[name].attribute:
            return np.asarray(protos.attribute_value(constants[name].attribute[0], storage))
        return fixed.get(name)

    statements: dict[str, tuple[onnx.NodeProto, Positions]] = {}
    neighbours: dict[str, list[str]] = defaultdict(list)
    for node in nodes:
        for name, positions in _quantized_by(node):
            statements.setdefault(name, (node, positions))
        if node.op_type in _MOVES:
            sources = node.input if node.op_type == "Concat" else node.input[:1]
            for target in node.output if node.op_type == "Split" else node.output[:1]:
                neighbours[target] += sources
                for source in sources:
                    neighbours[source].append(target)

    found: dict[str, Stated] = {}
    for port in ports:
        name = next((name for name in _nearest_first(port, neighbours) if name in statements), None)
        if name is None:
            continue
        node, positions = statements[name]
        scale, zero = (node.input[n] if n and n < len(node.input) else "" for n in positions)
        zero_point = array(zero) if zero else np.asarray(0)
        axis = next((each.i for each in node.attribute if each.name == "axis"), 1)
        # Zero points along an axis say nothing of a tensor that has been moved.
        if zero_point is not None and (zero_point.size == 1 or name == port):
            found[port] = Stated(array(scale), zero_point, axis)
    return found


def _graphs(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    yield graph
    for node in graph.node:
        for inner in protos.subgraphs(node):
            yield from _graphs(inner)


def _quantized_by(node: onnx.NodeProto) -> Iterator[tuple[str, Positions]]:
    inputs, output = _OPS.get(node.op_type, ({}, None))
    if node.op_type == "QLinearConcat":
        inputs = {n: (n + 1, n + 2) for n in range(2, len(node.input), 3)}
        output = (0, 1)
    yield from ((node.input[n], at) for n, at in inputs.items() if n < len(node.input))
    if output and node.output:
        yield node.output[0], output


def _nearest_first(start: str, neighbours: dict[str, list[str]]) -> Iterator[str]:
    queue = [start]
    seen = {start}
    for name in queue:
        yield name
        fresh = [other for other in dict.fromkeys(neighbours.get(name, ())) if other not in seen]
        seen.update(fresh)
        queue += fresh
