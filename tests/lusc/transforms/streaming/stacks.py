"""Random ONNX models over time, with how much input each of their positions needs."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np
from onnx import TensorProto
from onnx.helper import make_node, make_tensor_value_info

from tests.lusc.importers.onnx.harness import model_of

LENGTH = 144
NEVER = 10**9
"""What a position needs that touches the padding at the far end."""


class Signal(NamedTuple):
    """A tensor [1, channels, time]."""

    name: str
    channels: int
    needs: np.ndarray
    """For each position, how many of the input's decide it and all before it."""
    ratio: Fraction

    def like(self, name, needs=None, channels=None, ratio=1):
        needs = self.needs if needs is None else np.maximum.accumulate(needs)
        return Signal(name, channels or self.channels, needs, self.ratio * ratio)


def padded(needs, before, after):
    needs = needs[max(-before, 0) : len(needs) + min(after, 0)]
    return np.concatenate([[0] * max(before, 0), needs, [NEVER] * max(after, 0)]).astype(int)


def windowed(needs, taps, dilation, stride):
    starts = np.arange(0, len(needs) - (taps - 1) * dilation, stride)
    return needs[starts[:, None] + np.arange(taps) * dilation].max(axis=1)


class Stack:
    """Builds a graph. Each layer takes a `Signal` and gives one."""

    def __init__(self, seed, length=LENGTH):
        self.random = np.random.default_rng(seed)
        self.length = length
        self.nodes = []
        self.weights = {}
        self.input = Signal("x", 2, np.arange(1, length + 1), Fraction(1))

    def model(self, outputs, is_open=False):
        shape = [1, self.input.channels, "time" if is_open else self.length]
        inputs = {"x": make_tensor_value_info("x", TensorProto.FLOAT, shape)}
        ends = [make_node("Identity", [y.name], [f"y{n}"]) for n, y in enumerate(outputs)]
        names = [end.output[0] for end in ends]
        return model_of([*self.nodes, *ends], inputs, names, self.weights)

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def op(self, kind, *inputs, **attributes):
        names = [self.stored(x) if isinstance(x, list | np.ndarray) else x for x in inputs]
        name = f"{kind.lower()}_{len(self.nodes)}"
        self.nodes.append(make_node(kind, names, [name], name, **attributes))
        return name

    def stored(self, array):
        self.weights[name := f"w{len(self.weights)}"] = np.asarray(array)
        return name

    def floats(self, *shape):
        scale = np.prod(shape[1:]) ** -0.5
        return self.random.normal(0, scale, shape).astype(np.float32)

    def stride(self, x):
        """One that leaves a whole number of positions, and enough of them."""
        fitting = [s for s in (2, 3, 4) if self.length * x.ratio % s == 0 and len(x.needs) > 16 * s]
        return self.pick(1, 1, 1, *fitting)

    def window(self, x, stride):
        taps = self.pick(1, 2, 2, 3, 4, 7)
        dilation = self.pick(1, 1, 2, 3, 9) if len(x.needs) > 12 * taps + 16 * stride else 1
        return taps, dilation, (taps - 1) * dilation

    def conv(self, x, stride=None):
        stride = stride or self.stride(x)
        taps, dilation, back = self.window(x, stride)
        centred = (back // 2, back - back // 2)
        pads = self.pick((back, 0), (back, 0), centred, (0, 0), (back + 2, 1), (back // 3, 0))
        groups = self.pick(1, 1, x.channels)
        channels = groups * self.pick(1, 2) if 1 < groups < 4 else self.pick(2, 3)
        groups = groups if channels % groups == 0 else 1
        kernel = self.floats(channels, x.channels // groups, taps)
        geometry = {"strides": [stride], "dilations": [dilation], "pads": pads, "group": groups}
        name = self.op("Conv", x.name, kernel, self.floats(channels), **geometry)
        needs = windowed(padded(x.needs, *pads), taps, dilation, stride)
        return x.like(name, needs, channels, Fraction(1, stride))

    def transposed(self, x, stride=None):
        stride = stride or (self.pick(1, 2, 2, 3) if x.ratio < 3 else 1)
        taps = self.pick(1, stride, stride + 1, 2 * stride, 5)
        dilation = self.pick(1, 1, 1, 2)
        pads = self.pick((0, 0), (0, taps - 1), (taps // 2, taps // 3))
        groups = self.pick(1, x.channels)
        kernel = self.floats(x.channels, 1 if groups > 1 else 2, taps)
        channels = groups * kernel.shape[1]
        geometry = {"strides": [stride], "dilations": [dilation], "pads": pads, "group": groups}
        name = self.op("ConvTranspose", x.name, kernel, self.floats(channels), **geometry)
        size = (len(x.needs) - 1) * stride + (taps - 1) * dilation + 1
        needs = padded(np.repeat(x.needs, stride), 0, size - stride * len(x.needs))
        return x.like(name, padded(needs, -pads[0], -pads[1]), channels, stride)

    def pool(self, x):
        stride = self.stride(x)
        taps = self.pick(2, 3, 4)
        pads = self.pick((0, 0), (taps - 1, 0), (taps // 2, (taps - 1) // 2))
        kind, options = self.pick(
            ("MaxPool", {}), ("AveragePool", {}), ("AveragePool", {"count_include_pad": 1})
        )
        name = self.op(kind, x.name, kernel_shape=[taps], strides=[stride], pads=pads, **options)
        needs = windowed(padded(x.needs, *pads), taps, 1, stride)
        return x.like(name, needs, ratio=Fraction(1, stride))

    def planar(self, x):
        """A 2-D convolution and a pool, with the channels as the other axis."""
        stride = self.stride(x)
        taps, dilation, back = self.window(x, stride)
        before = self.pick(back, back // 2, 0)
        turn = self.pick(lambda pair: pair, lambda pair: pair[::-1])
        order = [0, 1, *turn([2, 3])]
        image = self.op("Transpose", self.op("Unsqueeze", x.name, [1]), perm=order)
        image = self.op(
            "Conv",
            image,
            self.floats(2, 1, *turn([3, taps])),
            pads=[*turn([1, before]), *turn([1, 0])],
            strides=turn([1, stride]),
            dilations=turn([1, dilation]),
        )
        image = self.op("MaxPool", image, kernel_shape=turn([x.channels, 1]))
        name = self.op("Reshape", self.op("Transpose", image, perm=order), [1, 2, -1])
        needs = windowed(padded(x.needs, before, 0), taps, dilation, stride)
        return x.like(name, needs, 2, Fraction(1, stride))

    def pad(self, x, before=None):
        before = self.pick(1, 2, 5, -1, -3) if before is None else before
        after = self.pick(0, 0, 2)
        fill = np.array(self.pick(0, 0.5), np.float32)
        name = self.op("Pad", x.name, [0, 0, before, 0, 0, after], fill)
        return x.like(name, padded(x.needs, before, after))

    def mirrored(self, x):
        """Pads with the signal's own positions."""
        mode = self.pick("reflect", "edge")
        widths = (self.pick(1, 2, 9), self.pick(0, 3))
        more = self.pick(0, 1)
        name = self.op("Pad", x.name, [0, more, widths[0], 0, 0, widths[1]], mode=mode)
        name = self.op("Pad", name, [0, 0, 0, 0, more, 0], mode=mode)
        needs = padded(np.pad(x.needs, (widths[0], 0), mode), 0, widths[1])
        return x.like(name, needs, x.channels + 2 * more)

    def cut(self, x, front=None, back=None, step=None):
        front = self.pick(0, 1, 4) if front is None else front
        back = self.pick(0, 3) if back is None else back
        step = step or self.stride(x)
        name = self.op("Slice", x.name, [front], [-back or NEVER], [2], [step])
        return x.like(name, padded(x.needs, -front, -back)[::step], ratio=Fraction(1, step))

    def recurrent(self, x):
        kind, gates = self.pick(("RNN", 1), ("GRU", 3), ("LSTM", 4))
        rows = self.op("Transpose", x.name, perm=[2, 0, 1])
        weights = [self.floats(3 * gates, n)[None] for n in (x.channels, 3)]
        start = self.floats(3)[None, None]
        y = self.op(kind, rows, *weights, self.floats(6 * gates)[None], "", start, hidden_size=3)
        return x.like(self.op("Transpose", self.op("Squeeze", y, [1]), perm=[1, 2, 0]), channels=3)

    def cumulative(self, x):
        total = self.op("CumSum", self.op("Sin", x.name), np.array(2))
        return x.like(self.op("Mul", total, np.array(0.05, np.float32)))

    def spectrum(self, x):
        stride = self.stride(x)
        mono = self.op("ReduceMean", x.name, [1], keepdims=0)
        window = np.hanning(6)[1:5].astype(np.float32)
        bins = self.op("STFT", self.op("Unsqueeze", mono, [2]), np.array(stride), window)
        name = self.op("Transpose", self.op("Reshape", bins, [1, -1, 6]), perm=[0, 2, 1])
        return x.like(name, windowed(x.needs, 4, 1, stride), 6, Fraction(1, stride))

    def shuffle(self, x):
        """Trades channels for time, or time for channels."""
        rows = self.op("Transpose", x.name, perm=[0, 2, 1])
        if x.channels % 2 == 0 and x.ratio < 3:
            shape = x.like("", np.repeat(x.needs, 2), x.channels // 2, 2)
        elif len(x.needs) % 2 == 0 == self.length * x.ratio % 2 and x.channels < 4:
            shape = x.like("", x.needs[1::2], x.channels * 2, Fraction(1, 2))
        else:
            return x
        rows = self.op("Reshape", rows, [1, -1, shape.channels])
        return shape._replace(name=self.op("Transpose", rows, perm=[0, 2, 1]))

    def alone(self, x):
        """What works on each position by itself."""
        kind = self.pick("Tanh", "Sigmoid", "Softmax", "MatMul", "LayerNormalization", "CumSum")
        if kind in ("Tanh", "Sigmoid"):
            return x.like(self.op(kind, x.name))
        if kind == "Softmax":
            return x.like(self.op(kind, x.name, axis=1))
        if kind == "CumSum":
            return x.like(self.op(kind, x.name, np.array(1)))
        rows = self.op("Reshape", self.op("Transpose", x.name, perm=[0, 2, 1]), [-1, x.channels])
        if kind == "MatMul":
            rows = self.op(kind, rows, self.floats(x.channels, x.channels))
        else:
            rows = self.op(kind, rows, self.floats(x.channels), epsilon=0.5)
        rows = self.op("Reshape", rows, [1, -1, x.channels])
        return x.like(self.op("Transpose", rows, perm=[0, 2, 1]))

    def branches(self, x):
        """A residual, a gate or a skip. One side may go down to a lower rate and up again."""
        stride = self.stride(x)
        left = self.conv(x, stride)
        left = self.pick(self.alone, self.recurrent, self.pad, lambda y: self.conv(y, 1))(left)
        left = self.transposed(left, stride) if stride > 1 else left
        right = self.pick(x, x, self.conv(x, 1), self.pad(x))
        size = min(len(left.needs), len(right.needs))
        sides = []
        for side in (left, right):
            front = self.pick(0, 0, len(side.needs) - size)
            sides.append(self.cut(side, front, len(side.needs) - size - front, 1))
        needs = np.maximum(*(side.needs for side in sides))
        names = [side.name for side in sides]
        if left.channels != right.channels:
            name = self.op("Concat", *names, axis=1)
            return x.like(name, needs, left.channels + right.channels)
        name = self.op(self.pick("Add", "Mul"), names[0], self.op("Sigmoid", names[1]))
        return x.like(name, needs, left.channels)

    def layers(self, count, kinds=None):
        """Returns the signal after each layer."""
        kinds = kinds or (
            *(self.conv, self.conv, self.transposed, self.pool, self.planar, self.pad, self.cut),
            *(self.recurrent, self.cumulative, self.spectrum, self.shuffle, self.alone),
            *(self.branches, self.branches, self.branches),
        )
        signals = [self.input]
        while len(signals) <= count and len(signals[-1].needs) > 24:
            signals.append(self.pick(*kinds)(signals[-1]))
        return signals[1:]
