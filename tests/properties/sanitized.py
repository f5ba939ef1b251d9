"""Builds many generated nodes into one program under ASan and UBSan, and runs traces on it."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np

from tests.support import tool

RESET, STEP, RUN = range(3)
GARBAGE = b"\xa5"
FLAGS = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all", "-pipe"]
C_TYPES = {"bool": "bool", "float32": "float", "float64": "double"}


class NativeFailure(Exception):
    pass


def build(nodes, folder):
    """`nodes` are results of `generate`, under different names."""
    for node in nodes:
        (folder / f"{node.name}.h").write_text(node.header)
        (folder / f"{node.name}.c").write_text(node.source)
    table = ", ".join(f"{{{n.state_bytes}, {n.ram_bytes}, call_{n.name}}}" for n in nodes)
    glue = "".join(map(_glue, nodes)) + f"static const struct node nodes[] = {{{table}}};\n"
    (folder / "nodes.h").write_text(glue)
    shutil.copy(Path(__file__).with_name("driver.c"), folder)
    sources = ["driver.c", *(f"{node.name}.c" for node in nodes)]
    _execute([tool("gcc"), *FLAGS, *sources, "-o", "driver", "-lm"], b"", folder)
    return folder / "driver"


def _glue(node):
    ports, name = node.interface, node.name
    count = len(ports.inputs) + sum(2 if port.clock else 1 for port in ports.outputs)
    pointers = [f", b[{n}]" for n in range(count)]
    values = pointers.copy()
    for n, port in enumerate(ports.inputs):
        if not port.shape:
            values[n] = f", *({C_TYPES.get(port.dtype.name, f'{port.dtype.name}_t')} *)b[{n}]"
    return f"""#include "{name}.h"
static int call_{name}(int kind, void *state, size_t cycles, void **b) {{
    size_t done = 0;
    if (kind == STEP) return {name}_step(state{"".join(values)});
    if (kind == RUN) return {name}_run(state, cycles{"".join(pointers)}, &done) || done != cycles;
    {name}_reset(state);
    return 0;
}}
"""


def _execute(command, data, folder=None):
    environment = os.environ | {"ASAN_OPTIONS": "detect_leaks=0:symbolize=0"}
    done = subprocess.run(
        command, input=data, cwd=folder, env=environment, capture_output=True, timeout=1800
    )
    if done.returncode:
        raise NativeFailure(f"status {done.returncode}: {done.stderr.decode()[:1500]}")
    return done.stdout


def run(driver, number, interface, rows):
    """The trace from `N_step`; and after a reset, the trace from `N_run` in two uneven calls."""
    cut = len(rows) // 11
    calls = [(RESET, []), *((STEP, [row]) for row in rows)]
    calls += [(RESET, []), (RUN, rows[:cut]), (RUN, rows[cut:])]
    request = b"".join(_request(interface, kind, part) for kind, part in calls)
    answer = memoryview(_execute([driver, str(number)], request))

    def take(size):
        nonlocal answer
        taken, answer = answer[:size], answer[size:]
        return bytes(taken)

    trace = [row for _, part in calls if part for row in _rows(interface, len(part), take)]
    return trace[: len(rows)], trace[len(rows) :]


def _request(interface, kind, rows):
    inputs, outputs = [], []
    if kind != RESET:
        for n, port in enumerate(interface.inputs):
            data = b"".join(row[n].tobytes() for row in rows if row[n] is not None)
            is_by_value = kind == STEP and not port.shape
            inputs.append(data.ljust(_size(port) * is_by_value, b"\0"))
        for port in interface.outputs:
            outputs += [_size(port) * len(rows), len(rows)][: 2 if port.clock else 1]
    head = [kind, len(rows), len(inputs), len(outputs), *map(len, inputs), *outputs]
    return np.array(head, np.uint64).tobytes() + b"".join(inputs)


def _rows(interface, cycles, take):
    columns = []
    for port in interface.outputs:
        data = take(_size(port) * cycles)
        present = take(cycles) if port.clock else b"\1" * cycles
        if set(present) - {0, 1} or data[_size(port) * sum(present) :].strip(GARBAGE):
            raise NativeFailure(f"%{port.label} was written while absent, or its flag was not")
        values = iter(np.frombuffer(data, port.dtype).reshape(cycles, *port.shape))
        columns.append([next(values) if flag else None for flag in present])
    return [[column[cycle] for column in columns] for cycle in range(cycles)]


def _size(port):
    return int(np.prod(port.shape)) * port.dtype.itemsize
