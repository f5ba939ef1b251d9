"""Compiles a node with every warning as an error, and runs it in buffers of the exact size."""

import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

import lusc
from lusc.codegen import targets
from lusc.runtime.reference.machine import ReferenceMachine
from tests.machines import compile_for, run

HOST = targets.target("host").name

DRIVER = """
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "{name}.h"
int main(void) {{
  static const size_t sizes[] = {{{sizes}}};
  void *b[sizeof sizes / sizeof *sizes];
  size_t n, done, count = sizeof sizes / sizeof *sizes;
  {name}_state *state = malloc({ram});
  int fault;
  for (n = 0; n < count; n++) {{
    b[n] = malloc(sizes[n]);
    if (fread(b[n], 1, sizes[n], stdin) != sizes[n]) return 1;
  }}
  {name}_reset(state);
  memset((char *)state + {state}, 0x5a, {ram} - {state});
  fault = {name}_run(state, {cycles}{ports}, &done);
  printf("%d %lu %s\\n", fault, (unsigned long)done, {name}_fault_message(fault));
  for (n = 0; n < count; n++) {{
    fwrite(b[n], 1, sizes[n], stdout);
    free(b[n]);
  }}
  free(state);
  return 0;
}}
"""


class Outcome(NamedTuple):
    outputs: list
    """Each output's values on its ticks."""
    fault: int
    done: int
    message: str


def native(program, inputs, cycles, target=HOST, flags=("-O1",), sanitize=False, c="", **options):
    """`inputs` has each input's values on its ticks; `c` defines the externals."""
    program = lusc.loads(program) if isinstance(program, str) else program
    code = program.compile(target=target, **options)
    ports = code.interface
    buffers = [np.asarray(x, port.dtype) for x, port in zip(inputs, ports.inputs, strict=True)]
    for port in ports.outputs:
        buffers.append(np.zeros((cycles, *port.shape), port.dtype))
        buffers += [np.zeros(cycles, bool)] * bool(port.clock)
    driver = DRIVER.format(
        name=code.name,
        sizes=", ".join(str(size) for size in [*(x.nbytes for x in buffers), 0]),
        ports="".join(f", b[{n}]" for n in range(len(buffers))),
        ram=code.ram_bytes,
        state=code.state_bytes,
        cycles=cycles,
    )
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / f"{code.name}.h").write_text(code.header)
        sources = {f"{code.name}.c": code.source, "the driver.c": driver}
        sources |= {"the user's.c": f'#include "{code.name}.h"\n{c}'} if c else {}
        for file, text in sources.items():
            (folder / file).write_text(text)
        paths = [folder / file for file in sources]
        command = compile_for(target, paths, folder / "program", flags, sanitize)
        status, _, data = run(command, b"".join(x.tobytes() for x in buffers)).partition(b"\n")
    fault, done, message = status.decode().split(" ", 2)
    return Outcome(_outputs(ports, buffers, data), int(fault), int(done), message)


def _outputs(ports, buffers, data):
    starts = np.cumsum([0, *(x.nbytes for x in buffers)])
    arrays = [
        np.frombuffer(data, x.dtype, x.size, start).reshape(x.shape)
        for x, start in zip(buffers, starts, strict=False)
    ]
    written, outputs = iter(arrays[len(ports.inputs) :]), []
    for port in ports.outputs:
        values = next(written)
        outputs.append(values[: next(written).sum()] if port.clock else values)
    return outputs


def reference(program, inputs, cycles):
    program = lusc.loads(program) if isinstance(program, str) else program
    ports = program.interface()
    arrays = [np.asarray(x, port.dtype) for x, port in zip(inputs, ports.inputs, strict=True)]
    return [s.values for s in ReferenceMachine(program.module, ports.name).run(arrays, cycles)]


def assert_agrees(program, inputs, cycles, **how):
    """Exactly: the tests choose numbers whose sums need no rounding."""
    program = lusc.loads(program) if isinstance(program, str) else program
    outcome = native(program, inputs, cycles, **how)
    assert (outcome.fault, outcome.done) == (0, cycles), outcome.message
    expected = reference(program, inputs, cycles)
    for port, ours, theirs in zip(
        program.interface().outputs, outcome.outputs, expected, strict=True
    ):
        np.testing.assert_array_equal(ours, theirs, err_msg=f"%{port.label}")
    return outcome.outputs


def node(inputs, outputs, lines):
    """`inputs` and `outputs` map values, without their `%`, to types."""
    arguments = ", ".join(f"%{name}: {type}" for name, type in inputs.items())
    results = ", ".join(f"%out_{name}: {type}" for name, type in outputs.items())
    yielded = ", ".join(f"%{name} : {type}" for name, type in outputs.items())
    body = "\n".join(lines)
    return f"lus.node @main({arguments}) -> ({results}) {{\n{body}\nlus.yield({yielded})\n}}\n"
