"""Compiling and running C for each target: natively where this machine can, Arm under QEMU."""

import subprocess

import pytest

from lusc.codegen import targets
from lusc.firmware import boards
from tests.support import ROOT, tool

TARGETS = ("avx512", "avx2", "sse2", "neon", "portable")
MICROCONTROLLERS = tuple(boards.BOARDS)
"""Their programs have 4 MiB of RAM or more, and no files but standard input and output."""
STRICT = ("-Wall", "-Wextra", "-Werror", "-ffp-contract=off")
SANITIZERS = ("-fsanitize=address,undefined", "-fno-sanitize-recover=all")


def run(command, stdin=b"", **options):
    """The standard output of a command that must succeed."""
    words = list(map(str, command))
    ended = subprocess.run(words, input=stdin, capture_output=True, timeout=300, **options)
    assert ended.returncode == 0, (ended.stderr or ended.stdout).decode(errors="replace")[:4000]
    return ended.stdout


def compile_for(name, sources, program, flags=("-O2",), sanitize=False):
    """Builds `program`, and returns the command that runs it. Emulated code is not sanitized."""
    target = targets.target(name)
    dialect = () if target.vector_bytes else ("-std=c99", "-pedantic")
    if name in boards.BOARDS:
        tool(boards.COMPILER)
        tool(boards.EMULATOR)
        console = [ROOT / "tests" / "console.c", "--specs=nosys.specs", "-Wl,--wrap=main"]
        run(boards.build_command(name, program, [*STRICT, *dialect, *flags, *sources, *console]))
        return boards.run_command(name, program)
    if target in targets.runnable():
        compiler, launcher = [tool("gcc"), *(SANITIZERS if sanitize else ())], []
    elif name.startswith("neon"):
        compiler, launcher = [tool("aarch64-linux-gnu-gcc"), "-static"], [tool("qemu-aarch64")]
    else:
        pytest.skip(f"this processor has no {name}")
    run([*compiler, *STRICT, *dialect, *target.flags, *flags, *sources, "-o", program, "-lm"])
    return [*launcher, program]
