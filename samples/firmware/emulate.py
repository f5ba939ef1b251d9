"""Builds the speech gate as Cortex-M4 firmware, and runs it under QEMU beside the interpreter.

python -m samples.firmware.emulate [FOLDER]
"""

import subprocess
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import lusc
from lusc.codegen import targets
from lusc.runtime.machine import Stream
from samples.recording import RATE, synthesize

HERE = Path(__file__).resolve().parent
PROGRAM = HERE.parent / "speech_gate.mlir"
FLAGS = ("speech", "frame", "active", "has_active", "has_voice")
REPORT = np.dtype([("y", "<f4"), ("voice", "<f4", 8), *((flag, "?") for flag in FLAGS)], align=True)
"""As in main.c."""


def build(folder: Path) -> Path:
    generated = lusc.load(PROGRAM).compile(target="cortex-m4")
    (folder / "speech_gate.h").write_text(generated.header)
    (folder / "speech_gate.c").write_text(generated.source)
    compiler = ["arm-none-eabi-gcc", *targets.target("cortex-m4").flags, "-O2", "-Wall", "-Wextra"]
    sources = ["-I.", "speech_gate.c", HERE / "main.c", HERE / "board.c"]
    linking = ["-nostartfiles", "--specs=nano.specs", "-Wl,--gc-sections", "-T", HERE / "board.ld"]
    subprocess.run([*compiler, *sources, *linking, "-lm", "-o", "gate.elf"], cwd=folder, check=True)
    return folder / "gate.elf"


def emulate(image: Path, samples: NDArray[np.float32]) -> dict[str, Stream]:
    samples.astype("<f4").tofile(image.with_name("microphone.f32"))
    board = ["qemu-system-arm", "-machine", "mps2-an386", "-display", "none", "-semihosting"]
    subprocess.run([*board, "-kernel", image.name], cwd=image.parent, check=True, timeout=120)
    reports = np.fromfile(image.with_name("trace.bin"), REPORT)
    always = np.ones(len(reports), bool)
    present = {"active": reports["has_active"], "voice": reports["has_voice"]}
    ticks = {
        port: present.get(port, always) for port in ("y", "speech", "frame", "active", "voice")
    }
    return {port: Stream(reports[port][flags], flags) for port, flags in ticks.items()}


def compare(trace: dict[str, Stream], samples: NDArray[np.float32]) -> None:
    """Raises unless this is the interpreter's trace."""
    expected = lusc.load(PROGRAM).instantiate(backend="reference").run({"x": samples})
    for port, stream in expected.items():
        np.testing.assert_array_equal(trace[port].present, stream.present, err_msg=port)
        np.testing.assert_allclose(trace[port].values, stream.values, atol=1e-4, err_msg=port)


def main(folder: str = "build/firmware") -> None:
    Path(folder).mkdir(parents=True, exist_ok=True)
    image, samples = build(Path(folder)), synthesize().samples
    subprocess.run(["arm-none-eabi-size", image], check=True)
    trace = emulate(image, samples)
    changes = np.flatnonzero(np.diff(trace["speech"].values, prepend=False, append=False))
    for start, end in changes.reshape(-1, 2) / RATE:
        print(f"speech from {start:.2f} s to {end:.2f} s")
    compare(trace, samples)
    print(f"All {len(samples):,} cycles agree with the interpreter.")


if __name__ == "__main__":
    main(*sys.argv[1:])
