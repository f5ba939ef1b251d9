"""Offline models as streams: a WaveNet against tract, and openWakeWord against whole windows."""

from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

import lusc
from benchmarks.speed.peers import Signal, session
from benchmarks.speed.racing import Peer, Row, Setting, Unavailable, race
from samples.models import fetch

CHANNELS = 16
DILATIONS = [2**n for n in range(10)] * 2
WAVENET_GOALS = {1: 5, 64: 1.5}
"""By hop."""
FRAMES = 76
BANDS = 32
"""Of the window that openWakeWord's embedding takes."""


def wavenet(setting: Setting) -> Iterator[Row]:
    """Both sides are called from Python once a hop, as a live signal would have it."""
    if find_spec("tract") is None:
        raise Unavailable("tract is not installed")
    path = setting.folder / "wavenet.onnx"
    onnx.save(wavenet_model(), path)
    for hop, goal in WAVENET_GOALS.items():
        hops = np.random.default_rng(0).normal(size=(max(4096 // hop, 64), 1, 1, hop))
        yield from _race_tract(setting, path, hops.astype(np.float32), goal)


def _race_tract(setting: Setting, path: Path, hops: Signal, goal: float) -> list[Row]:
    hop = hops.shape[-1]
    ours = setting.instantiate(lusc.import_model(path, stream={"x": 2}, hop=hop).load())
    theirs = _pulsed(path, hop)
    peer = Peer("tract, pulsed", lambda: [theirs.run([x])[0].to_numpy() for x in hops], goal)
    workload = f"WaveNet, a hop of {hop} a call"
    return race(
        setting, workload, len(hops), lambda: [ours.step({"x": x})["y"] for x in hops], [peer]
    )


def _pulsed(path: Path, hop: int) -> Any:
    tract = import_module("tract")
    model = tract.onnx().load(str(path)).into_model()
    model.transform(tract.Pulse(hop, symbol="time"))
    return model.into_runnable().spawn_state()


def wavenet_model() -> onnx.ModelProto:
    """Gated causal layers of two taps, each with a residual and a skip, at random weights."""
    random = np.random.default_rng(0)
    nodes: list[onnx.NodeProto] = []
    weights: list[onnx.TensorProto] = []

    def op(kind: str, *inputs: str, **attributes: Any) -> str:
        nodes.append(helper.make_node(kind, inputs, [f"v{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def stored(*shape: int) -> str:
        array = random.normal(0, 0.15, shape).astype(np.float32)
        weights.append(numpy_helper.from_array(array, f"w{len(weights)}"))
        return weights[-1].name

    def conv(x: str, outputs: int = CHANNELS, inputs: int = CHANNELS, dilation: int = 0) -> str:
        kernel = stored(outputs, inputs, 2 if dilation else 1)
        return op("Conv", x, kernel, stored(outputs), dilations=[dilation or 1], pads=[dilation, 0])

    x = conv("x", inputs=1)
    skips = ""
    for dilation in DILATIONS:
        signal = op("Tanh", conv(x, dilation=dilation))
        gated = op("Mul", signal, op("Sigmoid", conv(x, dilation=dilation)))
        skips = op("Add", skips, conv(gated)) if skips else conv(gated)
        x = op("Add", x, conv(gated))
    nodes.append(helper.make_node("Identity", [conv(op("Relu", skips), outputs=1)], ["y"]))
    x_port, y_port = (
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, 1, "time"]) for name in "xy"
    )
    graph = helper.make_graph(nodes, "wavenet", [x_port], [y_port], weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)


def embedding(setting: Setting) -> list[Row]:
    """openWakeWord's embedding, which its makers run on a whole window every eight frames."""
    try:
        path = fetch.speech_embedding()
    except fetch.Unreachable as problem:
        raise Unavailable(problem) from None
    hop = 8
    count = 64
    wait = (FRAMES - 1) // hop
    frames = np.random.default_rng(0).normal(5, 2, (1, (wait + count) * hop, BANDS, 1))
    frames = frames.astype(np.float32)
    hops = np.split(frames, wait + count, axis=1)
    windows = [frames[:, n * hop : n * hop + FRAMES] for n in range(count)]

    shapes = {"input_1": windows[0].shape}
    imported = lusc.import_model(path, shapes=shapes, slide={"input_1": 1}, hop=hop)
    ours = setting.instantiate(imported.load())
    for x in hops[:wait]:
        ours.step({"input_1": x})
    output = ours.interface.outputs[0].label
    theirs = session(path)
    peer = Peer(
        "ONNX Runtime, each whole window",
        lambda: [theirs.run(None, {"input_1": x}) for x in windows],
        8,
    )

    def slide() -> list[Signal]:
        return [ours.step({"input_1": x})[output] for x in hops[wait:]]

    return race(setting, "openWakeWord's embedding, a hop of 8 a call", count, slide, [peer])
