"""Counts a node's instructions and stack on an emulated Cortex-M."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from lus.diagnostics import Code, Diagnostic, Error, error
from lusc.codegen import Generated
from lusc.firmware import boards
from lusc.firmware.profiling import harness
from lusc.firmware.profiling.executed import LOG_FLAGS, Executed
from lusc.firmware.profiling.figures import Profile, by_clock, by_line
from lusc.firmware.profiling.places import LOCATOR, SiteFinder
from lusc.traces.chunk import chunk_length
from lusc.traces.feed import Feed

_DRIVER = Path(__file__).with_suffix(".c")
_PACKAGES = {
    boards.COMPILER: "gcc-arm-none-eabi and libnewlib-arm-none-eabi",
    LOCATOR: "binutils-arm-none-eabi",
    boards.SIZER: "binutils-arm-none-eabi",
    boards.EMULATOR: "qemu-system-arm",
}
_SHOWN_LINES = 12


def require_tools(target: str) -> None:
    missing = [tool for tool in _PACKAGES if shutil.which(tool) is None]
    if missing:
        packages = ", ".join(dict.fromkeys(_PACKAGES[tool] for tool in missing))
        message = f"a profile for {target} needs {', '.join(missing)} on the PATH"
        raise error(Code.UNSUPPORTED, message, help=f"on Debian, install {packages}")


def profile(
    marked: Generated, target: str, feed: Feed, link: Sequence[Path], folder: Path
) -> Profile:
    """Calls `N_step` for each cycle."""
    records = folder / "records"
    chunks = feed.chunks(chunk_length(marked.interface.ports))
    cycles = harness.write_records(records, marked.interface, chunks, 1)
    source = harness.write_node(marked, folder, 1)
    memory = boards.BOARDS[target].memory
    memory = memory._replace(stack_bytes=memory.stack_bytes + marked.stack_bytes)

    def build(name: str, flags: Sequence[str | Path]) -> Path:
        node = folder / f"{name}.o"
        image = folder / f"{name}.elf"
        _build([boards.COMPILER, *boards.code_flags(target), *flags, "-c", source, "-o", node])
        files = ["-O2", "-g", f"-I{folder}", f"-iquote{source.parent}", _DRIVER, node, *link]
        _build(boards.build_command(target, image, files, memory))
        return image

    counting = build("counting", ["-O1", "-include", folder / "node-sites.h"])
    visits = harness.reports(_run(marked, target, counting, records), "visits")
    image = build("shipped", ["-O2", "-g"])
    executed = Executed(SiteFinder(image, source, _DRIVER))
    said = _run(marked, target, image, records, executed)
    if executed.calls != cycles:
        raise error(Code.UNSUPPORTED, f"the log of this {boards.EMULATOR} cannot be read")
    (deepest,), (caller,) = (harness.reports(said, label) for label in ("stack", "caller"))
    measured = {
        "worst_cycle": executed.worst_call,
        "stack_bytes": max(0, deepest - caller),
        "code_bytes": boards.code_bytes(image.with_suffix(".o")),
        "image_bytes": boards.footprint(image).flash,
    }
    costs = executed.by_site
    clocks = by_clock(marked, costs, dict(enumerate(visits)), cycles)
    lines = by_line(marked, costs)
    return Profile(marked, "instructions", cycles, costs.total(), clocks, lines, measured)


def _build(command: Sequence[str | Path]) -> None:
    ended = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if ended.returncode:
        said = ended.stderr.splitlines()
        overflows = [line.rpartition(": ")[2] for line in said if "overflowed" in line]
        message = "the node does not fit the board" if overflows else f"{boards.COMPILER} failed"
        raise Error(
            [Diagnostic(Code.INPUT, message, notes=tuple(overflows or said[:_SHOWN_LINES]))]
        )


def _run(
    node: Generated, target: str, image: Path, records: Path, executed: Executed | None = None
) -> str:
    """Gives what the board reported. The emulator's log comes through a pipe, since it is long."""
    reading, writing = os.pipe()
    logging = [*LOG_FLAGS, "-D", f"/dev/fd/{writing}"] if executed else []
    command = [*boards.run_command(target, image, is_counting=False), *logging]
    said = image.with_suffix(".txt")
    with os.fdopen(reading, "rb") as log, records.open("rb") as stdin, said.open("wb") as out:
        try:
            emulator = subprocess.Popen(
                command, stdin=stdin, stdout=out, stderr=out, pass_fds=[writing]
            )
        finally:
            os.close(writing)
        try:
            if executed:
                executed.read(log)
            emulator.wait()
        finally:
            emulator.kill()
            emulator.wait()
    text = said.read_text(errors="replace")
    harness.require_finished(node, emulator.returncode, text)
    return text
