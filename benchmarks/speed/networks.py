"""Networks of the kinds that are used on sound, as ONNX models at random weights."""

from collections.abc import Callable, Sequence
from functools import partial
from math import prod
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import helper, numpy_helper


def _port(name: str, shape: Sequence[int | str] | None = None) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)


class Network:
    """A graph in the making. Each layer takes a tensor's name and gives that of its result."""

    def __init__(self, *shape: int | str) -> None:
        self._random = np.random.default_rng(0)
        self._nodes: list[onnx.NodeProto] = []
        self._weights: list[onnx.TensorProto] = []
        self._inputs = [_port("x", shape)]
        self._outputs = [_port("y")]

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = f"v{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, inputs, [name], **attributes))
        return name

    def state(self, *shape: int) -> str:
        """Adds an input, whose next value `update` makes an output."""
        self._inputs.append(_port(f"state{len(self._inputs)}", shape))
        return self._inputs[-1].name

    def update(self, state: str, value: str) -> None:
        self._nodes.append(helper.make_node("Identity", [value], [f"{state}_out"]))
        self._outputs.append(_port(f"{state}_out"))

    def stored(self, array: ArrayLike, dtype: type = np.float32) -> str:
        name = f"w{len(self._weights)}"
        self._weights.append(numpy_helper.from_array(np.asarray(array, dtype), name))
        return name

    def weights(self, *shape: int, terms: int = 100) -> str:
        """Of a size that keeps a sum of so many terms near the size of its inputs."""
        return self.stored(self._random.normal(0, (2 / terms) ** 0.5, shape))

    def conv(
        self, x: str, inputs: int, outputs: int, window: Sequence[int] = (3, 3), **geometry: Any
    ) -> str:
        """Pads as much as keeps the size, unless `pads` says otherwise."""
        inputs //= geometry.get("group", 1)
        spacings = geometry.get("dilations", [1] * len(window))
        margins = [size // 2 * spacing for size, spacing in zip(window, spacings, strict=True)]
        kernel = self.weights(outputs, inputs, *window, terms=inputs * prod(window))
        return self.op("Conv", x, kernel, self.weights(outputs), **{"pads": margins * 2} | geometry)

    def normalized(self, x: str, channels: int) -> str:
        scale, variance = (self.stored(self._random.uniform(0.5, 1.5, channels)) for _ in range(2))
        shift, mean = (self.weights(channels) for _ in range(2))
        return self.op("BatchNormalization", x, scale, shift, mean, variance)

    def pool(self, x: str, kind: str = "MaxPool", window: Sequence[int] = (2, 2)) -> str:
        return self.op(kind, x, kernel_shape=window, strides=window)

    def dense(self, x: str, inputs: int, outputs: int) -> str:
        product = self.op("MatMul", x, self.weights(inputs, outputs, terms=inputs))
        return self.op("Add", product, self.weights(outputs))

    def reshaped(self, x: str, *shape: int) -> str:
        return self.op("Reshape", x, self.stored(shape, np.int64))

    def classified(self, x: str, channels: int) -> str:
        return self.dense(self.op("Flatten", self.op("GlobalAveragePool", x)), channels, 12)

    def model(self, result: str) -> onnx.ModelProto:
        nodes = [*self._nodes, helper.make_node("Identity", [result], ["y"])]
        graph = helper.make_graph(nodes, "network", self._inputs, self._outputs, self._weights)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
        return onnx.shape_inference.infer_shapes(model)


def stack(height: int, width: int, depth: int) -> onnx.ModelProto:
    """Three stages of `depth` 3×3 convolutions with ReLU, each stage ending in a max pool."""
    net = Network(1, 1, height, width)
    x = "x"
    inputs = 1
    for channels in (32, 64, 128):
        for _ in range(depth):
            x = net.op("Relu", net.conv(x, inputs, channels))
            inputs = channels
        x = net.pool(x)
    return net.model(x)


def residual() -> onnx.ModelProto:
    """A ResNet for keywords, with batch norm, strides and channels that fill no vector."""
    net = Network(1, 1, 101, 40)
    x = net.op("Relu", net.conv("x", 1, 19))
    for inputs, channels, stride in ((19, 19, 1), (19, 45, 2), (45, 45, 1), (45, 90, 2)):
        y = net.conv(x, inputs, channels, strides=[stride] * 2)
        y = net.op("Relu", net.normalized(y, channels))
        y = net.normalized(net.conv(y, channels, channels), channels)
        if stride > 1:
            x = net.conv(x, inputs, channels, (1, 1), strides=[stride] * 2)
        x = net.op("Relu", net.op("Add", x, y))
    return net.model(net.classified(x, 90))


def separable() -> onnx.ModelProto:
    """A MobileNet as Keras exports it: channels last at its input, and clipped activations."""
    net = Network(1, 96, 64, 1)

    def clipped(x: str) -> str:
        return net.op("Clip", x, net.stored(0), net.stored(6))

    x = net.op("Transpose", "x", perm=[0, 3, 1, 2])
    x = clipped(net.conv(x, 1, 32, strides=[2, 2], pads=[0, 0, 1, 1]))
    inputs = 32
    for channels, stride in ((64, 1), (128, 2), (128, 1), (256, 2), (256, 1)):
        x = clipped(net.conv(x, inputs, inputs, group=inputs, strides=[stride] * 2))
        x = clipped(net.conv(x, inputs, channels, (1, 1)))
        inputs = channels
    return net.model(net.classified(x, inputs))


def recurrent() -> onnx.ModelProto:
    """A CRNN: convolutions with leaky ReLU and average pools, and then a GRU over time."""
    net = Network(1, 1, 128, 64)
    x = "x"
    for inputs, channels, window in ((1, 16, (5, 5)), (16, 32, (3, 3)), (32, 64, (3, 3))):
        x = net.normalized(net.conv(x, inputs, channels, window), channels)
        x = net.pool(net.op("LeakyRelu", x), "AveragePool")
    x = net.reshaped(net.op("Transpose", x, perm=[2, 0, 1, 3]), 16, 1, 512)
    weights = net.weights(1, 192, 512, terms=512), net.weights(1, 192, 64), net.weights(1, 384)
    x = net.op("GRU", x, *weights, hidden_size=64, linear_before_reset=1)
    return net.model(net.op("Sigmoid", net.dense(net.reshaped(x, 16, 64), 64, 10)))


def temporal() -> onnx.ModelProto:
    """Convolutions over time alone: dilated ones, and long depthwise ones with residuals."""
    net = Network(1, 64, 200)
    x = net.op("Relu", net.conv("x", 64, 128, [5], strides=[2]))
    for taps, dilation in ((13, 1), (15, 2), (17, 4)):
        y = net.conv(x, 128, 128, [taps], group=128)
        y = net.op("Relu", net.normalized(net.conv(y, 128, 128, [1]), 128))
        y = net.conv(y, 128, 128, [3], dilations=[dilation])
        x = net.op("Relu", net.op("Add", x, y))
    return net.model(net.classified(x, 128))


def transformer() -> onnx.ModelProto:
    """Two layers of attention with four heads, over 98 frames."""
    frames = 98
    width = 64
    net = Network(1, frames, 40)

    def normalized(x: str) -> str:
        return net.op("LayerNormalization", x, net.stored(np.ones(width)), net.weights(width))

    def heads(x: str, order: Sequence[int]) -> str:
        split = net.reshaped(net.dense(x, width, width), 1, frames, 4, -1)
        return net.op("Transpose", split, perm=order)

    x = net.dense("x", 40, width)
    for _ in range(2):
        y = normalized(x)
        scores = net.op("MatMul", heads(y, [0, 2, 1, 3]), heads(y, [0, 2, 3, 1]))
        shares = net.op("Softmax", net.op("Mul", scores, net.stored(0.25)))
        y = net.op("Transpose", net.op("MatMul", shares, heads(y, [0, 2, 1, 3])), perm=[0, 2, 1, 3])
        x = net.op("Add", x, net.dense(net.reshaped(y, 1, frames, width), width, width))
        y = net.dense(normalized(x), width, 4 * width)
        gate = net.op("Add", net.op("Erf", net.op("Div", y, net.stored(2**0.5))), net.stored(1))
        y = net.op("Mul", net.op("Mul", y, gate), net.stored(0.5))
        x = net.op("Add", x, net.dense(y, 4 * width, width))
    return net.model(net.dense(net.op("ReduceMean", x, axes=[1]), width, 12))


STACKS: dict[str, Callable[[], onnx.ModelProto]] = {
    "6 3×3 convolutions on 128×160": partial(stack, 128, 160, 2),
    "3 3×3 convolutions on 900×120": partial(stack, 900, 120, 1),
}
OTHERS: dict[str, Callable[[], onnx.ModelProto]] = {
    "ResNet": residual,
    "MobileNet": separable,
    "CRNN": recurrent,
    "1-D convolutions": temporal,
    "transformer": transformer,
}
