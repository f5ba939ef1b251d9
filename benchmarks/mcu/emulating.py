"""Builds an image, runs it on its board, and reads what it reports."""

import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from lusc.firmware import boards
from lusc.firmware.profiling.harness import reports

_LONGEST_SECONDS = 300


class Emulation(NamedTuple):
    written: bytes
    instructions: list[int]
    """Of each stretch that the image counted."""
    flash: int
    ram: int
    """Without the stack."""
    stack: int


def emulate(target: str, arguments: Sequence[str | Path], given: bytes, folder: Path) -> Emulation:
    """Builds sources and flags in a folder, and runs them on some input. Raises if either fails."""
    image = folder / "image.elf"
    subprocess.run(boards.build_command(target, image, arguments), check=True)
    command = boards.run_command(target, image)
    ended = subprocess.run(command, input=given, capture_output=True, timeout=_LONGEST_SECONDS)
    said = ended.stderr.decode(errors="replace")
    assert ended.returncode == 0, said
    flash, ram = boards.footprint(image)
    stack = max(reports(said, "stack"))
    return Emulation(ended.stdout, reports(said, "instructions"), flash, ram, stack)
