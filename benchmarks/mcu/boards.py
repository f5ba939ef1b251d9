"""Builds bare-metal C for QEMU's Cortex-M boards, and runs it there."""

import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from lusc.codegen import targets

HERE = Path(__file__).parent
COMPILER = "arm-none-eabi-gcc"
EMULATOR = "qemu-system-arm"
_STACK_BYTES = 16 * 1024
"""What board.ld sets aside."""


class Board(NamedTuple):
    machine: str
    flash_bytes: int


BOARDS = {"cortex-m4": Board("mps2-an386", 0x400000), "cortex-m55": Board("mps3-an547", 0x80000)}
"""By target."""


class Footprint(NamedTuple):
    flash: int
    ram: int
    """Without the stack."""


def build_command(target: str, image: Path, arguments: Sequence[str | Path]) -> list[str | Path]:
    """The command that compiles sources and flags into an image. They may include board.h."""
    flash = f"-Wl,--defsym=flash_bytes={BOARDS[target].flash_bytes}"
    trimming = ["-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections"]
    board = ["-nostartfiles", f"-I{HERE}", flash, f"-T{HERE / 'board.ld'}", HERE / "board.c"]
    flags = [*targets.target(target).flags, "-ffp-contract=off", *trimming]
    return [COMPILER, *flags, *board, *arguments, "-lm", "-o", image]


def run_command(target: str, image: Path) -> list[str | Path]:
    """The command that runs an image, with the exit status of its `main`."""
    quiet = ["-display", "none", "-serial", "null", "-monitor", "none"]
    counting = ["-semihosting", "-icount", "shift=3"]
    return [EMULATOR, "-machine", BOARDS[target].machine, *quiet, *counting, "-kernel", image]


def footprint(image: Path) -> Footprint:
    sizes = subprocess.check_output(["arm-none-eabi-size", image], text=True).splitlines()[1]
    text, data, zeroed = map(int, sizes.split()[:3])
    return Footprint(text + data, data + zeroed - _STACK_BYTES)
