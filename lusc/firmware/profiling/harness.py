"""The files that a driver needs around a node: its C, its ports, and its inputs as records."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from lus.base.multiples import round_up
from lus.diagnostics import Code, Error, error
from lusc.codegen import Generated, c
from lusc.codegen.emit.ports import pointers_of
from lusc.codegen.externals import goes_by_value
from lusc.files import atomic_write
from lusc.support.ports import Interface, Port
from lusc.traces.chunk import Chunk

_WORD = 8
"""Each member of a record takes whole words, so that no compiler pads it."""


def write_node(generated: Generated, folder: Path, length: int) -> Path:
    """Writes a node and `node-ports.h`, for records of `length` cycles. Gives the C file."""
    source = folder / "node" / f"{generated.name}.c"
    source.parent.mkdir(parents=True)
    atomic_write(source, generated.source)
    atomic_write(source.with_suffix(".h"), generated.header)
    atomic_write(source.with_suffix(".c.bin"), generated.binary)
    atomic_write(folder / "node-ports.h", _ports_header(generated, length))
    atomic_write(folder / "node-sites.h", _sites_header(generated))
    return source


def _sites_header(generated: Generated) -> str:
    """Makes each mark say where the code is, and count ticks if it opens a clock's guard."""
    lines = [
        "extern volatile unsigned lus_site, lus_visits[];",
        "#define LUS_SITE(number) lus_site = number LUS_COUNT_##number",
    ]
    for number, site in enumerate(generated.sites):
        count = "" if site.ticks_of is None else f", lus_visits[{number}]++"
        lines.append(f"#define LUS_COUNT_{number} {count}")
    return "\n".join([*lines, ""])


def _room(port: Port, length: int) -> int:
    size = max(1, length * port.size * port.dtype.itemsize)
    return round_up(size, _WORD)


def _ports_header(generated: Generated, length: int) -> str:
    name = generated.name
    inputs: list[c.Statement] = [c.Declare("uint64_t", "cycles")]
    outputs: list[c.Statement] = []
    for_run: list[str] = []
    for_step: list[str] = []
    for pointer in pointers_of(generated.interface, name):
        element = "bool" if pointer.is_presence else c.storage_type(pointer.port.dtype)
        member = f"lus_{pointer.name}"
        array = c.Declare(element, f"{member}[{_room(pointer.port, length)} / sizeof({element})]")
        if pointer.is_input:
            inputs.append(array)
        else:
            size = max(1, length * pointer.step)
            outputs.append(c.Declare(f"static {element}", f"{member}[{size}]"))
        for_run.append(f", lus_in.{member}" if pointer.is_input else f", {member}")
        for_step.append(
            for_run[-1] + "[0]" * (pointer.is_input and goes_by_value(pointer.port.type))
        )
    return c.text(
        [
            c.Line(f'#include "node/{name}.h"'),
            c.Struct("lus_record", inputs),
            c.Declare("static lus_record", "lus_in"),
            *outputs,
            c.Line(
                f"static {name}_state lus_state __attribute__((aligned({generated.alignment})));"
            ),
            c.Line(f"volatile unsigned lus_site, lus_visits[{len(generated.sites) + 1}];"),
            c.Line(f"#define LUS_SITES {len(generated.sites)}"),
            c.Line(f"#define LUS_RESET() {name}_reset(&lus_state)"),
            c.Line(f"#define LUS_STEP() {name}_step(&lus_state{''.join(for_step)})"),
            c.Line(f"#define LUS_RUN(n, done) {name}_run(&lus_state, n{''.join(for_run)}, done)"),
        ]
    )


def write_records(path: Path, interface: Interface, chunks: Iterable[Chunk], length: int) -> int:
    """Writes a record for each cycle if `length` is 1, else for each chunk. Gives the cycles."""
    cycles = 0
    with path.open("wb") as file:
        for chunk in chunks:
            file.write(np.hstack(list(_columns(interface, chunk, length))).tobytes())
            cycles += chunk.cycles
    if not cycles:
        raise error(Code.INPUT, "the input holds no cycle to profile")
    return cycles


def _columns(interface: Interface, chunk: Chunk, length: int) -> Iterator[np.ndarray]:
    """Each member of the chunk's records, as a row of bytes for each record."""
    counts = [1] * chunk.cycles if length == 1 else [chunk.cycles]
    yield np.array(counts, np.uint64)[:, None].view(np.uint8)
    for port in interface.inputs:
        stream = chunk.streams[port.label]
        data = np.ascontiguousarray(stream.values, port.dtype).reshape(-1).view(np.uint8)
        column = np.zeros((len(counts), _room(port, length)), np.uint8)
        if length > 1:
            column[0, : data.size] = data
        elif data.size:
            rows = data.reshape(len(stream.values), -1)
            column[stream.present, : rows.shape[1]] = rows
        yield column


def reports(text: str, label: str) -> list[int]:
    """The numbers that a driver printed as `label=number`."""
    return [int(number) for number in re.findall(rf"(?m)^{label}=(\d+)$", text)]


def require_finished(generated: Generated, status: int, said: str) -> None:
    """Raises the node's fault, or whatever else stopped a driver."""
    if faults := reports(said, "fault"):
        fault = generated.faults[faults[0] - 1]
        note = f"at cycle {reports(said, 'cycle')[0]}"
        help = "profile it on input that it can take, with --input or --set"
        raise Error([replace(fault, notes=(note,), help=help)])
    if status:
        last_words = said.strip().rpartition("\n")[2]
        raise error(Code.FAULT, f"the profiled program ended with status {status}: {last_words}")
