"""Whole networks against ONNX Runtime, with one spectrogram a call."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import numpy as np
import onnx

import lusc
from benchmarks.speed import audio_networks, networks
from benchmarks.speed.peers import session
from benchmarks.speed.racing import Peer, Row, Setting, Unavailable, race
from benchmarks.speed.streaming import BANDS, FRAMES
from samples.models import fetch


def stacks(setting: Setting) -> Iterator[Row]:
    return _generated(setting, networks.STACKS, goal=1.1)


def other_networks(setting: Setting) -> Iterator[Row]:
    return _generated(setting, networks.OTHERS, goal=1)


def audio_models(setting: Setting) -> Iterator[Row]:
    return _generated(setting, audio_networks.AUDIO, goal=1)


def whole_embedding(setting: Setting) -> list[Row]:
    try:
        path = fetch.speech_embedding()
    except fetch.Unreachable as problem:
        raise Unavailable(problem) from None
    workload = "openWakeWord's embedding, a whole window"
    return _race(setting, workload, path, {"input_1": (1, FRAMES, BANDS, 1)}, goal=2)


def _generated(
    setting: Setting, models: Mapping[str, Callable[[], onnx.ModelProto]], goal: float
) -> Iterator[Row]:
    path = setting.folder / "network.onnx"
    for workload, make in models.items():
        onnx.save(make(), path)
        yield from _race(setting, workload, path, {}, goal)


def _race(
    setting: Setting, workload: str, path: Path, shapes: dict[str, tuple[int, ...]], goal: float
) -> list[Row]:
    theirs = session(path)
    past = {x.name: np.zeros(x.shape, np.float32) for x in theirs.get_inputs()[1:]}
    state = {name: f"{name}_out" for name in past}
    ours = setting.instantiate(lusc.import_model(path, shapes=shapes, state=state).load())
    (port,) = ours.interface.inputs
    output = ours.interface.outputs[0].label
    feeds = {port.label: np.random.default_rng(0).normal(5, 2, port.shape).astype(np.float32)}
    all_feeds = feeds | past
    peer = Peer("ONNX Runtime", lambda: theirs.run(None, all_feeds)[0], goal)
    return race(setting, workload, 1, lambda: ours.step(feeds)[output], [peer])
