"""Networks shaped like public models for speech and music, in the ops that their exports use."""

from collections.abc import Callable, Sequence

import numpy as np
import onnx

from benchmarks.speed.networks import Network


def _sliced(net: Network, x: str, axis: int, start: int, stop: int) -> str:
    return net.op("Slice", x, *(net.stored([n], np.int64) for n in (start, stop, axis)))


def _padded(net: Network, x: str, pads: Sequence[int], mode: str = "constant") -> str:
    return net.op("Pad", x, net.stored(pads, np.int64), mode=mode)


def _recurrent(net: Network, kind: str, x: str, inputs: int, hidden: int, ways: int = 1) -> str:
    """From steps by batch by inputs, to steps by batch by `ways * hidden`."""
    rows = hidden * {"GRU": 3, "LSTM": 4}[kind]
    weights = [net.weights(ways, rows, n, terms=2 * n) for n in (inputs, hidden)]
    options = {"linear_before_reset": 1} if kind == "GRU" else {}
    direction = "bidirectional" if ways == 2 else "forward"
    biases = net.weights(ways, 2 * rows)
    y = net.op(kind, x, *weights, biases, hidden_size=hidden, direction=direction, **options)
    return net.reshaped(net.op("Transpose", y, perm=[0, 2, 1, 3]), 0, 0, -1)


def denoiser() -> onnx.ModelProto:
    """A frame of a tiny speech enhancer: grouped convolutions and GRUs, along frequency."""
    net = Network(1, 9, 1, 129)

    def activated(x: str, channels: int) -> str:
        return net.op("PRelu", net.normalized(x, channels), net.stored([[[0.25]]]))

    def attended(x: str) -> str:
        energy = net.op("ReduceMean", net.op("Pow", x, net.stored(2)), axes=[3], keepdims=0)
        y = _recurrent(net, "GRU", net.op("Transpose", energy, perm=[2, 0, 1]), 8, 16)
        return net.op("Mul", x, net.reshaped(net.op("Sigmoid", net.dense(y, 16, 8)), 1, 8, 1, 1))

    def temporal(x: str, dilation: int) -> str:
        wide = _padded(net, _sliced(net, x, 1, 0, 8), [0, 0, 0, 1] * 2)
        bands = [_sliced(net, wide, 3, n, n + 33) for n in range(3)]
        y = net.reshaped(net.op("Concat", *bands, axis=2), 1, 24, 1, 33)
        y = activated(net.conv(y, 24, 16, (1, 1)), 16)
        cache = net.state(1, 16, 2 * dilation, 33)
        y = net.op("Concat", cache, y, axis=2)
        net.update(cache, _sliced(net, y, 2, 1, 99))
        y = net.conv(y, 16, 16, group=16, dilations=[dilation, 1], pads=[0, 1, 0, 1])
        y = attended(net.normalized(net.conv(activated(y, 16), 16, 8, (1, 1)), 8))
        return net.reshaped(net.op("Concat", y, _sliced(net, x, 1, 8, 16), axis=2), 1, 16, 1, 33)

    def grouped(x: str, hidden: int, ways: int) -> str:
        halves = (_sliced(net, x, 2, n, n + 8) for n in (0, 8))
        y = net.op("Concat", *(_recurrent(net, "GRU", h, 8, hidden, ways) for h in halves), axis=2)
        y = net.reshaped(net.dense(y, 16, 16), 33, 16)
        scale = net.stored(np.ones((33, 16)))
        return net.op("LayerNormalization", y, scale, net.weights(33, 16), axis=0)

    def widened(x: str, outputs: int, group: int) -> str:
        kernel = net.weights(16, outputs // group, 1, 5, terms=40)
        geometry = {"strides": [1, 2], "pads": [0, 2, 0, 2], "group": group}
        return net.op("ConvTranspose", x, kernel, net.weights(outputs), **geometry)

    skips = [activated(net.conv("x", 9, 16, (1, 5), strides=[1, 2]), 16)]
    skips.append(activated(net.conv(skips[0], 16, 16, (1, 5), strides=[1, 2], group=2), 16))
    for dilation in (1, 2, 5):
        skips.append(temporal(skips[-1], dilation))
    x = net.op("Transpose", net.reshaped(skips[-1], 16, 33))
    for _ in range(2):
        x = net.op("Add", x, grouped(net.reshaped(x, 33, 1, 16), 4, 2))
        x = net.op("Add", x, grouped(net.reshaped(x, 1, 33, 16), 8, 1))
    x = net.reshaped(net.op("Transpose", x), 1, 16, 1, 33)
    for dilation in (5, 2, 1):
        x = temporal(net.op("Add", x, skips.pop()), dilation)
    x = activated(widened(net.op("Add", x, skips.pop()), 16, 2), 16)
    return net.model(net.op("Tanh", widened(net.op("Add", x, skips.pop()), 2, 1)))


def transcriber() -> onnx.ModelProto:
    """Notes from sound: a constant-Q transform, stacked harmonics, and wide, thin convolutions."""
    net = Network(1, 1, 43844)
    x = "x"
    octaves: list[str] = []
    for octave in range(9):
        if octave:
            x = net.conv(x, 1, 1, [256], strides=[2], pads=[127, 127])
        wide = _padded(net, x, [0, 0, 128] * 2, "reflect")
        parts = [net.conv(wide, 1, 36, [256], strides=[256 >> octave], pads=[0, 0]) for _ in "ri"]
        octaves.append(net.op("Add", *(net.op("Mul", part, part) for part in parts)))
    x = net.op("Log", net.op("Add", net.op("Concat", *octaves, axis=1), net.stored(1)))
    x = net.reshaped(net.op("Transpose", x, perm=[0, 2, 1]), 1, 172, 324, 1)
    x = _padded(net, x, [0, 0, 36, 0, 0, 0, 48, 0])
    shifts = (0, 36, 72, 93, 108, 120, 129, 137)
    x = net.op("Concat", *(_sliced(net, x, 2, n, n + 264) for n in shifts), axis=3)
    x = net.op("Transpose", x, perm=[0, 3, 1, 2])
    contours = net.op("Sigmoid", net.conv(net.op("Relu", net.conv(x, 8, 8, (3, 39))), 8, 1, (5, 5)))
    y = net.op("Relu", net.conv(contours, 1, 32, (7, 7), strides=[1, 3], pads=[3, 2, 3, 2]))
    notes = net.op("Sigmoid", net.conv(y, 32, 1, (7, 3)))
    y = net.op("Relu", net.conv(x, 8, 32, (5, 5), strides=[1, 3], pads=[2, 1, 2, 1]))
    return net.model(net.op("Sigmoid", net.conv(net.op("Concat", notes, y, axis=1), 33, 1)))


def pitch_tracker() -> onnx.ModelProto:
    """Convolutions of 512 and 64 taps on a frame of sound, most of which lie in the padding."""
    net = Network(1, 1, 1024, 1)
    x = net.conv("x", 1, 128, (512, 1), strides=[4, 1], pads=[254, 0, 254, 0])
    x = net.pool(net.normalized(net.op("Relu", x), 128), window=(2, 1))
    for inputs, channels in ((128, 16), (16, 16), (16, 16), (16, 32), (32, 64)):
        x = net.op("Relu", net.conv(x, inputs, channels, (64, 1), pads=[31, 0, 32, 0]))
        x = net.pool(net.normalized(x, channels), window=(2, 1))
    x = net.reshaped(net.op("Transpose", x, perm=[0, 2, 1, 3]), 1, 256)
    return net.model(net.op("Sigmoid", net.dense(x, 256, 360)))


def segmenter() -> onnx.ModelProto:
    """Speakers from sound: long filters, instance norm, and bidirectional LSTMs."""
    net = Network(1, 1, 32000)

    def normalized(x: str, channels: int) -> str:
        scale = net.stored(np.ones(channels))
        return net.op("InstanceNormalization", x, scale, net.weights(channels))

    x = net.op("Abs", net.conv(normalized("x", 1), 1, 80, [251], strides=[10], pads=[0, 0]))
    x = net.op("LeakyRelu", normalized(net.pool(x, window=[3]), 80))
    for inputs in (80, 60):
        x = net.pool(net.conv(x, inputs, 60, [5], pads=[0, 0]), window=[3])
        x = net.op("LeakyRelu", normalized(x, 60))
    x = net.op("Transpose", x, perm=[2, 0, 1])
    for inputs in (60, 256):
        x = _recurrent(net, "LSTM", x, inputs, 128, 2)
    x = net.op("LeakyRelu", net.dense(x, 256, 128))
    return net.model(net.op("LogSoftmax", net.dense(x, 128, 7)))


def beat_tracker() -> onnx.ModelProto:
    """Convolutions that pool over frequency alone, and then dilated ones over time, with ELU."""
    net = Network(1, 1, 500, 81)
    x = "x"
    for inputs, window in ((1, (3, 3)), (20, (1, 10)), (20, (3, 3))):
        x = net.conv(x, inputs, 20, window, pads=[window[0] // 2, 0] * 2)
        x = net.pool(net.op("Elu", x), window=(1, 3))
    x = net.reshaped(x, 1, 20, 500)
    for level in range(8):
        pair = (net.conv(x, 20, 20, [5], dilations=[n << level]) for n in (1, 2))
        y = net.conv(net.op("Elu", net.op("Concat", *pair, axis=1)), 40, 20, [1])
        x = net.op("Add", net.conv(x, 20, 20, [1]), y)
    return net.model(net.conv(x, 20, 1, [1]))


def separator() -> onnx.ModelProto:
    """A U-Net: strided convolutions down, transposed ones up, and concatenations across."""
    net = Network(1, 2, 64, 128)
    x = "x"
    skips: list[str] = []
    for inputs, channels in ((2, 16), (16, 32), (32, 64)):
        skips.append(net.conv(x, inputs, channels, (5, 5), strides=[2, 2], pads=[1, 1, 2, 2]))
        x = net.op("LeakyRelu", net.normalized(skips[-1], channels))
    for inputs, channels in ((64, 32), (64, 16), (32, 1)):
        x = net.op("Concat", skips.pop(), x, axis=1) if len(skips) < 3 else skips.pop()
        kernel = net.weights(inputs, channels, 5, 5, terms=6 * inputs)
        x = net.op("ConvTranspose", x, kernel, strides=[2, 2], pads=[1, 1, 2, 2])
        x = net.normalized(net.op("Relu", x), channels)
    mask = net.op("Sigmoid", net.conv(x, 1, 2, (4, 4), dilations=[2, 2], pads=[3] * 4))
    return net.model(net.op("Mul", mask, "x"))


def voice_detector() -> onnx.ModelProto:
    """Long depthwise convolutions over time, each with a pointwise one."""
    net = Network(1, 80, 100)
    x = "x"
    inputs = 80
    for channels, taps in ((128, 11), (64, 13), (64, 13), (64, 15), (64, 17), (128, 29)):
        y = net.conv(net.conv(x, inputs, inputs, [taps], group=inputs), inputs, channels, [1])
        x = net.op("Relu", net.op("Add", y, net.conv(x, inputs, channels, [1])))
        inputs = channels
    return net.model(net.dense(net.op("Transpose", x, perm=[0, 2, 1]), 128, 2))


AUDIO: dict[str, Callable[[], onnx.ModelProto]] = {
    "like GTCRN": denoiser,
    "like Basic Pitch": transcriber,
    "like CREPE": pitch_tracker,
    "like pyannote": segmenter,
    "like madmom's TCN": beat_tracker,
    "like Spleeter": separator,
    "like MarbleNet": voice_detector,
}
