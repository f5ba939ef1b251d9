"""Where a node's scratch memory, constants and code lie."""

import re

import numpy as np
import pytest

import lusc
from lusc.firmware import boards
from tests import cli
from tests.lusc.codegen.rig import HOST, reference
from tests.lusc.codegen.tensor_programs import random_inputs, random_node
from tests.machines import compile_for, run
from tests.support import tool

CYCLES = 6
FLAGS = """
lus.node @main(%c: i1, %x: tensor<40xf32>) -> (%y: tensor<40xi1>) {
  %zero = arith.constant dense<0.0> : tensor<40xf32>
  %no = arith.constant dense<false> : tensor<40xi1>
  %slow = lus.when %c %x : tensor<40xf32>
  %signs = arith.cmpf olt, %slow, %zero : tensor<40xf32>
  %y = lus.current %c %no %signs : tensor<40xi1>
  lus.yield(%y : tensor<40xi1>)
}
"""
LEVELS = """
const bank: f32[8, 257] = [[cos(f32(i * j)) + 2.0 for j in 0 .. 256] for i in 0 .. 7];
node levels(x: f32[512]) returns (y: f32[8]);
let
  y = log(bank @ abs(rfft(x)));
tel
"""
SHARING = """
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
{includes}
static void *port(size_t size, int is_read) {{
  void *bytes = calloc(1, size);
  if (is_read && fread(bytes, 1, size, stdin) != size) exit(2);
  return bytes;
}}
int main(void) {{
  union {{ {members} }} *arena = malloc(sizeof *arena);
  {states}
  for (int cycle = -1; cycle < {cycles}; cycle++) {{
    if (cycle % 2) memset(arena, 0xff, sizeof *arena);
    {calls}
  }}
  free(arena);
  return 0;
}}
"""


def call_of(code):
    """Resets or steps a node, between standard input and output."""
    ports = code.interface.ports
    inputs = len(code.interface.inputs)
    sizes = [int(np.prod(port.shape)) * port.dtype.itemsize for port in ports]
    buffers = ", ".join(f"port({size}, {int(n < inputs)})" for n, size in enumerate(sizes))
    arguments = "".join(f", b[{n}]" for n in range(len(ports)))
    ending = [f"fwrite(b[{n}], 1, {sizes[n]}, stdout);" for n in range(inputs, len(ports))]
    ending += [f"free(b[{n}]);" for n in range(len(ports))]
    name = code.name
    return f"""if (cycle < 0) {name}_reset(&{name}, arena); else {{
      void *b[] = {{{buffers}}};
      if ({name}_run(&{name}, arena, 1{arguments}, NULL)) return 1;
      {" ".join(ending)}
    }}"""


@pytest.mark.parametrize("target", [HOST, "portable"])
def test_nodes_that_are_compiled_apart_share_one_arena(target, tmp_path):
    texts = [random_node(3, "f32", 12), random_node(4, "i32", 12), FLAGS]
    programs = [lusc.loads(text.replace("@main", f"@n{n}")) for n, text in enumerate(texts)]
    codes = [program.compile(target=target, scratch_apart=True) for program in programs]
    assert all(code.scratch_bytes > 16 for code in codes[:2])
    for code in codes:
        (tmp_path / f"{code.name}.h").write_text(code.header)
        (tmp_path / f"{code.name}.c").write_text(code.source)
        assert "scratch" not in re.search(r"typedef struct.*?\}", code.header, re.S)[0]
    (tmp_path / "sharing.c").write_text(
        SHARING.format(
            includes="\n".join(f'#include "{code.name}.h"' for code in codes),
            members=" ".join(f"{code.name}_scratch {code.name};" for code in codes),
            states=" ".join(f"{code.name}_state {code.name};" for code in codes),
            cycles=CYCLES,
            calls="\n".join(map(call_of, codes)),
        )
    )
    command = compile_for(target, sorted(tmp_path.glob("*.c")), tmp_path / "x", ["-O1"], True)
    inputs = [random_inputs(code.interface, CYCLES) for code in codes]
    inputs = [
        [np.asarray(x, port.dtype) for x, port in zip(given, code.interface.inputs, strict=True)]
        for given, code in zip(inputs, codes, strict=True)
    ]
    outputs = [reference(p, given, CYCLES) for p, given in zip(programs, inputs, strict=True)]
    given = b"".join(x[n].tobytes() for n in range(CYCLES) for each in inputs for x in each)
    written = run(command, given)
    for expected in (y[n] for n in range(CYCLES) for each in outputs for y in each):
        found = np.frombuffer(written, expected.dtype, expected.size)
        np.testing.assert_array_equal(found, expected.ravel())
        written = written[expected.nbytes :]


@pytest.mark.parametrize(
    ("target", "constants", "level", "prefix"),
    [("cortex-m4", "c", "-O2", "LEVELS"), ("cortex-m55", "binary", "-Os", "LUSC")],
)
def test_macros_move_all_code_and_constants(target, constants, level, prefix, tmp_path):
    flags = "--target", target, "--constants", constants
    (path := tmp_path / "levels.lus").write_text(LEVELS)
    cli.lusc("compile", path, "-o", tmp_path, *flags, status=0)
    stated = int(re.search(r"CONSTANT_BYTES (\d+)", (tmp_path / "levels.h").read_text())[1])
    macros = f'-D{prefix}_CODE_SECTION=".fast"', f'-D{prefix}_CONSTANT_SECTION=".far"'
    linking = "--specs=nosys.specs", "-nostartfiles", "-Wl,-e,levels_step", "-lm"
    image = tmp_path / "image.elf"
    compiler = [tool(boards.COMPILER), *boards.code_flags(target), level, "-Wall", "-Werror"]
    run([*compiler, *macros, tmp_path / "levels.c", *linking, "-o", image])
    table = run([tool("arm-none-eabi-objdump"), "-t", image]).decode()
    ours = re.findall(r" (\.\w+)\t\w+ (?:\.hidden )?((?:lus|levels)_\S+)", table)
    assert {section for section, name in ours if "constant" in name} == {".far"}
    assert {section for section, name in ours if "constant" not in name} == {".fast"}
    sizes = run([tool(boards.SIZER), "-A", image]).decode()
    assert stated <= int(re.search(r"\.far +(\d+)", sizes)[1]) < stated + 512
