"""Writes a model for whole recordings, as a training script would: python model.py OUT.onnx

It gives the loudness of four bands at 100 Hz, from audio at 16 kHz. Its weights are designed.
"""

import sys

import numpy as np
import onnx

RATE = 16_000
CENTRES = (300, 800, 2000, 5000)
"""Of the bands, in hertz."""
TAPS = 63

GRAPH = """
<ir_version: 10, opset_import: ["" : 21]>
bands (float[1, 1, samples] audio) => (float[1, 4, frames] decibels) {
    filtered = Conv <pads = [31, 31]> (audio, filters)
    power = Mul(filtered, filtered)
    framed = AveragePool <kernel_shape = [160], strides = [160]> (power)
    smooth = Conv <group = 4, dilations = [2], pads = [8, 0]> (framed, decay, floor)
    nepers = Log(smooth)
    decibels = Mul(nepers, to_decibels)
}
"""


def offline_model() -> onnx.ModelProto:
    taper = np.hanning(TAPS)
    waves = np.cos(2 * np.pi * np.outer(CENTRES, np.arange(TAPS) - TAPS // 2) / RATE)
    decay = 2.0 ** np.arange(5)
    weights = {
        "filters": (2 * waves * taper / taper.sum())[:, None],
        "decay": np.tile(decay / decay.sum(), (len(CENTRES), 1, 1)),
        "floor": np.full(len(CENTRES), 1e-9),
        "to_decibels": 10 / np.log(10),
    }
    model = onnx.parser.parse_model(GRAPH)
    for name, array in weights.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(array, "f4"), name))
    return model


if __name__ == "__main__":
    onnx.save(offline_model(), sys.argv[1])
