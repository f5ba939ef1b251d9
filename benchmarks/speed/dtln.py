"""The two networks of the DTLN denoiser. The FFTs around them are left out on both sides."""

from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import lusc
from benchmarks.speed.peers import Signal, Stepper, reading, session
from benchmarks.speed.racing import Peer, Row, Setting, Unavailable, race
from lusc.models.formats import import_model
from samples.recording import synthesize

LENGTH, HOP = 512, 128
STEPS = 256

_PROGRAM = """
lus.include "stage1.mlir"
lus.include "stage2.mlir"

!bins = tensor<1x1x257xf32>
!frame = tensor<1x1x512xf32>

lus.node @main(%magnitudes: !bins, %frame: !frame) -> (%mask: !bins, %clean: !frame) {
  %mask = lus.instance @stage1(%magnitudes) : (!bins) -> (!bins)
  %clean = lus.instance @stage2(%frame) : (!frame) -> (!frame)
  lus.yield(%mask : !bins, %clean : !frame)
}
"""


def both_stages(setting: Setting) -> list[Row]:
    first, second = (_stage(setting, number) for number in (1, 2))
    ours = setting.instantiate(lusc.loads(_PROGRAM, folder=setting.folder))
    # The mask is at most 1; this brings the frames, and so the second output, to that scale.
    audio = 10 * synthesize(use_espeak=False).samples
    frames = sliding_window_view(audio, LENGTH)[::HOP][:STEPS, None, None].copy()
    inputs = {"magnitudes": np.abs(np.fft.rfft(frames)), "frame": frames}

    def in_one_call() -> Signal:
        outputs = ours.run(inputs)
        return np.concatenate([outputs["mask"].values, outputs["clean"].values], axis=-1)

    def a_step_a_call() -> Signal:
        pairs = zip(*inputs.values(), strict=True)
        return np.array([np.concatenate([first.step(a), second.step(b)], -1) for a, b in pairs])

    weights = sum(path.stat().st_size for path in setting.folder.glob("*.safetensors"))
    peers = [
        Peer("ONNX Runtime, a step a call", a_step_a_call, 1.5),
        reading(setting, weights, STEPS),
    ]
    return race(setting, "DTLN, both stages", STEPS, in_one_call, peers)


def _stage(setting: Setting, number: int) -> Stepper:
    """Imports it, and returns its peer."""
    model = _find(setting.dtln, number)
    ports = session(model)
    (signal, state), (_, new_state) = ports.get_inputs(), ports.get_outputs()
    name = f"stage{number}"
    import_model(
        model, setting.folder / f"{name}.mlir", name=name, state={state.name: new_state.name}
    )
    return Stepper(model, signal.name, {state.name: np.zeros(state.shape, np.float32)})


def _find(folder: Path | None, number: int) -> Path:
    if folder is None:
        raise Unavailable("name the folder of the DTLN models with --dtln")
    if not (found := sorted(folder.glob(f"*_{number}.onnx"))):
        raise Unavailable(f"{folder} has no *_{number}.onnx")
    return found[0]
