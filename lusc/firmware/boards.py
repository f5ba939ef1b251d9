"""Builds bare-metal C for QEMU's Cortex-M boards, and runs it there."""

import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from lusc.codegen import targets

COMPILER = "arm-none-eabi-gcc"
SIZER = "arm-none-eabi-size"
EMULATOR = "qemu-system-arm"
_FILES = Path(__file__).parent / "board"
_MIB = 2**20


class BoardMemory(NamedTuple):
    """What an image may take. `board.ld` knows these by name."""

    flash_bytes: int
    ram_bytes: int
    stack_bytes: int = 16 * 1024
    """A part of the RAM."""
    flash_start: int = 64
    ram_start: int = 0x2000_0000


class Board(NamedTuple):
    machine: str
    memory: BoardMemory


BOARDS = {
    "cortex-m4": Board("mps2-an386", BoardMemory(4 * _MIB - 64, 4 * _MIB)),
    "cortex-m55": Board(
        "mps3-an547",
        BoardMemory(16 * _MIB, 16 * _MIB, flash_start=0x6000_0000, ram_start=0x6100_0000),
    ),
}
"""By target."""


class Footprint(NamedTuple):
    flash: int
    ram: int
    """Without the stack."""


def code_flags(target: str) -> list[str]:
    trimming = ["-ffunction-sections", "-fdata-sections"]
    return [*targets.target(target).flags, "-ffp-contract=off", *trimming]


def build_command(
    target: str, image: Path, arguments: Sequence[str | Path], memory: BoardMemory | None = None
) -> list[str | Path]:
    """The command that compiles sources and flags into an image. They may include board.h."""
    sizes = (memory or BOARDS[target].memory)._asdict()
    script = [*(f"-Wl,--defsym={name}={n}" for name, n in sizes.items()), f"-T{_FILES}/board.ld"]
    board = ["-nostartfiles", f"-I{_FILES}", *script, _FILES / "board.c"]
    return [
        COMPILER,
        *code_flags(target),
        "-Wl,--gc-sections",
        *board,
        *arguments,
        "-lm",
        "-o",
        image,
    ]


def run_command(target: str, image: Path, is_counting: bool = True) -> list[str | Path]:
    """The command that runs an image, with the exit status of its `main`.

    `count_start` and `count_stop` count instructions only if it `is_counting`.
    """
    quiet = ["-display", "none", "-serial", "null", "-monitor", "none"]
    counting = ["-semihosting", *["-icount", "shift=3"] * is_counting]
    return [EMULATOR, "-machine", BOARDS[target].machine, *quiet, *counting, "-kernel", image]


def footprint(image: Path) -> Footprint:
    sizes = _section_sizes(image)
    in_flash = (sizes.get(name, 0) for name in (".vectors", ".text", ".ARM.exidx", ".data"))
    return Footprint(sum(in_flash), sizes.get(".data", 0) + sizes.get(".bss", 0))


def code_bytes(object_file: Path) -> int:
    return sum(n for name, n in _section_sizes(object_file).items() if name.startswith(".text"))


def _section_sizes(file: Path) -> dict[str, int]:
    rows = subprocess.check_output([SIZER, "-A", file], text=True, errors="replace").splitlines()
    return {row.split()[0]: int(row.split()[1]) for row in rows if row.startswith(".")}
