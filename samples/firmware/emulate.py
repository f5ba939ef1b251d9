"""Builds the speech gate as Cortex-M4 firmware, and runs it under QEMU beside the interpreter.

python -m samples.firmware.emulate [FOLDER]
"""

import subprocess
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import lusc
from lusc.firmware import boards
from lusc.runtime.machine import Stream
from samples.recording import RATE, synthesize

HERE = Path(__file__).resolve().parent
PROGRAM = HERE.parent / "speech_gate.lus"
TARGET = "cortex-m4"
MEMORY = boards.BoardMemory(flash_bytes=64 * 1024, ram_bytes=16 * 1024, stack_bytes=1024)
"""As much as a small part has."""
FLAGS = ("speech", "frame", "active", "has_active", "has_voice")
REPORT = np.dtype([("y", "<f4"), ("voice", "<f4", 8), *((flag, "?") for flag in FLAGS)], align=True)
"""As in main.c."""


def build(folder: Path) -> Path:
    generated = lusc.load(PROGRAM).compile(target=TARGET)
    (folder / "speech_gate.h").write_text(generated.header)
    (folder / "speech_gate.c").write_text(generated.source)
    sources = [f"-I{folder}", folder / "speech_gate.c", HERE / "main.c"]
    image = folder / "gate.elf"
    flags = ["-O2", "-Wall", "-Wextra", "--specs=nano.specs"]
    subprocess.run(boards.build_command(TARGET, image, [*flags, *sources], MEMORY), check=True)
    return image


def emulate(image: Path, samples: NDArray[np.float32]) -> dict[str, Stream]:
    microphone = samples.astype("<f4").tobytes()
    sent = subprocess.check_output(boards.run_command(TARGET, image), input=microphone, timeout=120)
    reports = np.frombuffer(sent, REPORT)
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
    flash, ram = boards.footprint(image)
    print(f"The image takes {flash:,} bytes of flash, and {ram:,} of RAM besides its stack.")
    trace = emulate(image, samples)
    changes = np.flatnonzero(np.diff(trace["speech"].values, prepend=False, append=False))
    for start, end in changes.reshape(-1, 2) / RATE:
        print(f"speech from {start:.2f} s to {end:.2f} s")
    compare(trace, samples)
    print(f"All {len(samples):,} cycles agree with the interpreter.")


if __name__ == "__main__":
    main(*sys.argv[1:])
