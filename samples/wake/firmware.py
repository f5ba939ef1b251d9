"""Builds the detector for a Cortex-M board, and runs it there under QEMU."""

import re
import subprocess
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

import lusc
from lusc.firmware import boards
from samples.recording import RATE
from samples.wake.speech import Samples

MAIN = Path(__file__).with_name("main.c")


class BoardRun(NamedTuple):
    woke: NDArray[np.bool_]
    flash: int
    """The whole image, with start-up code and what it takes from the C library."""
    ram: int
    """All the image's variables, and the deepest that the stack went."""
    instructions_a_second: float
    dearest_block: int
    """The most instructions that 10 ms took."""


def build(program: lusc.Program, target: str, folder: Path) -> Path:
    generated = program.compile(target=target)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "wake.h").write_text(generated.header)
    (folder / "wake.c").write_text(generated.source)
    image = folder / "wake.elf"
    arguments = ["-O2", "-Wall", "-Wextra", f"-I{folder}", folder / "wake.c", MAIN]
    subprocess.run(boards.build_command(target, image, arguments), check=True)
    return image


def emulate(image: Path, target: str, samples: Samples) -> BoardRun:
    command = boards.run_command(target, image)
    microphone = samples.astype("<i2").tobytes()
    ended = subprocess.run(command, input=microphone, capture_output=True, check=True)

    def reported(label: str) -> list[int]:
        return [int(n) for n in re.findall(rf"{label}=(\d+)", ended.stderr.decode())]

    flash, variables = boards.footprint(image)
    instructions = reported("instructions")
    return BoardRun(
        woke=np.frombuffer(ended.stdout, bool),
        flash=flash,
        ram=variables + max(reported("stack")),
        instructions_a_second=sum(instructions) * RATE / len(samples),
        dearest_block=max(instructions),
    )
