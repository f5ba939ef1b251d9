"""Runs a node on a board, checks its outputs, and takes its figures."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import lusc
from benchmarks.mcu.emulating import emulate
from lusc.codegen import c
from lusc.support.ports import Interface

STEPS = 4

_MAIN = """
#include "board.h"
#include "{name}.h"

static {name}_state state;
bool is_present;
{buffers}

int main(void) {{
  {name}_reset(&state);
  for (int step = 0; step < {steps}; step++) {{
    {reads}
    count_start();
    int fault = {name}_step(&state, {arguments});
    report("instructions", count_stop());
    if (fault) return 1;
    {writes}
  }}
  return 0;
}}
"""


class Figures(NamedTuple):
    instructions: int
    """Of the dearest step."""
    flash: int
    """The whole image: code, constants, the C library's routines and the board's start-up."""
    constants: int
    ram: int
    """The node's state and scratch memory, a buffer for each port, and the board's few words."""
    stack: int


def measure(program: lusc.Program, target: str, folder: Path, steps: int = STEPS) -> Figures:
    """Takes some steps on random inputs. Raises unless they give the reference back end's bits.

    The ports must be integer tensors or flags, and the inputs on the base clock.
    """
    code = program.compile(target=target)
    source = folder / f"{code.name}.c"
    source.write_text(code.source)
    source.with_suffix(".h").write_text(code.header)
    driver = folder / "the driver.c"
    driver.write_text(_main(code.name, code.interface, steps))

    inputs = _random_inputs(code.interface, steps)
    ran = emulate(target, ["-O2", source, driver], _by_step(inputs, steps), folder)
    expected = program.instantiate(backend="reference").run(inputs)
    layout = np.dtype([(port.label, port.dtype, port.shape) for port in code.interface.outputs])
    written = np.frombuffer(ran.written, layout)
    for label, stream in expected.items():
        is_same = np.array_equal(written[label][stream.present], stream.values)
        assert is_same, f"{target} differs from the reference back end"
    return Figures(max(ran.instructions), ran.flash, code.constant_bytes, ran.ram, ran.stack)


def _random_inputs(ports: Interface, steps: int) -> dict[str, NDArray[Any]]:
    random = np.random.default_rng(0)
    inputs = {}
    for port in ports.inputs:
        limits = np.iinfo(port.dtype)
        shape = (steps, *port.shape)
        inputs[port.label] = random.integers(limits.min, limits.max, shape, port.dtype, True)
    return inputs


def _by_step(streams: dict[str, NDArray[Any]], steps: int) -> bytes:
    return b"".join(values[step].tobytes() for step in range(steps) for values in streams.values())


def _main(name: str, ports: Interface, steps: int) -> str:
    buffers = [
        f"static {c.storage_type(port.dtype)} port{n}[{port.size}];"
        for n, port in enumerate(ports.ports)
    ]
    names = [f"port{n}" for n in range(len(buffers))]
    inputs = names[: len(ports.inputs)]
    outputs = names[len(ports.inputs) :]
    pairs = zip(names, ports.ports, strict=True)
    arguments = [f"{name}, &is_present" if port.clock else name for name, port in pairs]
    return _MAIN.format(
        name=name,
        steps=steps,
        buffers="\n".join(buffers),
        arguments=", ".join(arguments),
        reads=" ".join(f"board_read({port}, sizeof {port});" for port in inputs),
        writes=" ".join(f"board_write({port}, sizeof {port});" for port in outputs),
    )
