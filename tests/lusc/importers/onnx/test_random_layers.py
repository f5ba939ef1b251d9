"""Seeded random layers agree with ONNX Runtime, at old and new opsets."""

from functools import cache

import numpy as np
import pytest
from onnx.helper import make_node

from tests.lusc.importers.onnx.harness import BACKENDS, against_onnxruntime, failures, model_of

COUNT = 40


class Draw:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)

    def between(self, low, high, count=None):
        return self.random.integers(low, high + 1, count).tolist()

    def one_of(self, *choices):
        return choices[self.between(0, len(choices) - 1)]

    def maybe(self, chance=0.5):
        return self.random.random() < chance

    def floats(self, *shape):
        return self.random.uniform(-1, 1, shape).astype(np.float32)

    def geometry(self, rank, window):
        return {
            "kernel_shape": window,
            "strides": self.between(1, 3, rank),
            "dilations": self.between(1, 2, rank) if self.maybe() else [1] * rank,
            "pads": self.between(0, 3, 2 * rank),
        }


def layer(draw, op, operands, attributes, opset, outputs=("y",), streams=("x",)):
    """The operands that are no streams are usually weights, and sometimes inputs too."""
    names = [name if value is not None else "" for name, value in operands.items()]
    given = {name: value for name, value in operands.items() if value is not None}
    inputs = {name: x for name, x in given.items() if name in streams or draw.maybe(0.15)}
    weights = {name: x for name, x in given.items() if name not in inputs}
    return model_of(
        [make_node(op, names, outputs, **attributes)], inputs, outputs, weights, opset
    ), inputs


def reaches(attributes):
    pairs = zip(attributes["kernel_shape"], attributes["dilations"], strict=True)
    return [(window - 1) * dilation + 1 for window, dilation in pairs]


def conv(draw):
    rank, groups = draw.one_of(1, 1, 2, 2, 3), draw.one_of(1, 1, 2, 3)
    window = draw.between(1, 4 if rank < 3 else 2, rank)
    attributes = draw.geometry(rank, window) | {"group": groups}
    if draw.maybe(0.3):
        attributes |= {"pads": [0] * 2 * rank, "strides": [draw.one_of(1, 2)] * rank}
    pads = attributes["pads"]
    least = [max(n - pads[i] - pads[i + rank], 1) for i, n in enumerate(reaches(attributes))]
    if draw.maybe(0.25):
        del attributes["pads"]
        attributes |= {
            "auto_pad": draw.one_of("VALID", "SAME_UPPER", "SAME_LOWER"),
            "dilations": [1] * rank,
        }
        least = window
    inputs, outputs = draw.between(1, 4), groups * draw.between(1, 4)
    sizes = [n + draw.one_of(0, 0, 1, 2, 5) for n in least]
    operands = {
        "x": draw.floats(draw.between(1, 2), groups * inputs, *sizes),
        "w": draw.floats(outputs, inputs, *window),
        "b": draw.floats(outputs) if draw.maybe() else None,
    }
    return layer(draw, "Conv", operands, attributes, draw.one_of(9, 11, 22))


def conv_transpose(draw):
    rank, groups = draw.one_of(1, 1, 2, 2, 3), draw.one_of(1, 1, 2, 3)
    window, sizes = (draw.between(1, 5 if rank < 3 else 2, rank) for _ in range(2))
    attributes = draw.geometry(rank, window) | {"group": groups}
    strides = attributes["strides"]
    attributes["output_padding"] = extras = [draw.between(0, stride - 1) for stride in strides]
    parts = zip(sizes, strides, reaches(attributes), extras, strict=True)
    whole = [(size - 1) * stride + reach + extra for size, stride, reach, extra in parts]
    attributes["pads"] = [
        min(pad, (n - 1) // 2) for pad, n in zip(attributes["pads"], whole * 2, strict=True)
    ]
    if draw.maybe(0.4):
        del attributes["pads"]
        attributes["auto_pad"] = draw.one_of("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
        if attributes["auto_pad"] != "VALID" and draw.maybe():
            attributes["output_shape"] = [
                max(n - draw.between(0, 3), size) for n, size in zip(whole, sizes, strict=True)
            ]
        elif attributes["auto_pad"].startswith("SAME"):
            stretched = [size * stride for size, stride in zip(sizes, strides, strict=True)]
            if any(np.less(whole, stretched)):  # ONNX Runtime would stop at the last tap.
                attributes["output_shape"] = stretched
    inputs, outputs = groups * draw.between(1, 3), draw.between(1, 3)
    operands = {
        "x": draw.floats(draw.between(1, 2), inputs, *sizes),
        "w": draw.floats(inputs, outputs, *window),
        "b": draw.floats(groups * outputs) if draw.maybe() else None,
    }
    return layer(draw, "ConvTranspose", operands, attributes, draw.one_of(9, 11, 22))


def pool(draw):
    rank, op = draw.between(1, 2), draw.one_of("MaxPool", "AveragePool", "AveragePool", "LpPool")
    window = draw.between(1, 4, rank)
    attributes = draw.geometry(rank, window) | {"ceil_mode": draw.between(0, 1)}
    attributes["pads"] = [
        min(pad, n - 1) for pad, n in zip(attributes["pads"], window * 2, strict=True)
    ]
    if op == "AveragePool":
        attributes["count_include_pad"] = draw.between(0, 1)
    x = draw.floats(1, 2, *(reach + draw.between(0, 6) for reach in reaches(attributes)))
    return layer(draw, op, {"x": x}, attributes, 22, ["y", "at"] if op == "MaxPool" else ["y"])


def recurrent(draw, op, gates, activations, attributes, states):
    direction = draw.one_of("forward", "forward", "reverse", "bidirectional")
    ways, time = 2 if direction == "bidirectional" else 1, draw.one_of(1, 1, 2, 5)
    batch, width, hidden = draw.between(1, 3), draw.between(1, 9), draw.between(1, 9)
    attributes |= {"direction": direction, "hidden_size": hidden}
    if draw.maybe(0.25):
        attributes["clip"] = 0.75
    if draw.maybe(0.3):
        choices = ("Relu", "Tanh", "Sigmoid", "Softsign", "HardSigmoid", "ScaledTanh", "Affine")
        attributes["activations"] = names = [
            draw.one_of(*choices) for _ in range(activations * ways)
        ]
        count = len(names) if op == "RNN" else sum(name in choices[4:] for name in names)
        for key in ("activation_alpha", "activation_beta") if count else ():
            attributes[key] = [0.4] * count if op == "RNN" else draw.floats(count).tolist()
    operands = {
        "x": draw.floats(time, batch, width),
        "w": draw.floats(ways, gates * hidden, width) / 2,
        "r": draw.floats(ways, gates * hidden, hidden) / 2,
        "b": draw.floats(ways, 2 * gates * hidden) if draw.maybe(0.8) else None,
        "lengths": np.int32(draw.between(1, time, batch)) if draw.maybe(0.3) else None,
        **{name: draw.floats(ways, batch, hidden) if draw.maybe(0.7) else None for name in states},
    }
    if op == "LSTM" and draw.maybe(0.3):
        operands["peepholes"] = draw.floats(ways, 3 * hidden)
    outputs = ["y", *(f"last_{name}" for name in states)]
    return layer(draw, op, operands, attributes, draw.one_of(9, 14, 22), outputs, ("x", *states))


def gru(draw):
    return recurrent(draw, "GRU", 3, 2, {"linear_before_reset": draw.between(0, 1)}, ["h"])


def lstm(draw):
    return recurrent(draw, "LSTM", 4, 3, {"input_forget": int(draw.maybe(0.2))}, ["h", "c"])


def rnn(draw):
    return recurrent(draw, "RNN", 1, 1, {}, ["h"])


@cache
def cases_of(family, seeds=range(COUNT)):
    return [against_onnxruntime(f"seed_{seed}", *family(Draw(seed))) for seed in seeds]


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("family", [conv, conv_transpose, pool, gru, lstm, rnn])
def test_agrees_with_onnxruntime(family, backend):
    assert failures(cases_of(family), backend) == {}
