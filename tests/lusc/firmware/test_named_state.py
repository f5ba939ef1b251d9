"""The header reads and writes what `Instance.state` and `set_state` do."""

import numpy as np
import pytest

import lusc
from tests.lusc.codegen.rig import HOST
from tests.machines import compile_for, run

PROGRAM = """
lus.node @inner(%x: f32) -> (%y: f32) {
  %zero = arith.constant 0.0 : f32
  %total = lus.fby %zero %y : f32
  %y = arith.addf %total, %x : f32
  lus.yield(%y : f32)
}
lus.node @main(%x: f32) -> (%y: f32) {
  %zero = arith.constant 0.0 : f32
  %short0 = arith.constant dense<0.0> : tensor<9xf32>
  %long0 = arith.constant dense<0.0> : tensor<200xf32>
  %pair0 = arith.constant dense<0.0> : tensor<2xf32>
  %z0 = complex.constant [0.0 : f32, 0.0 : f32] : complex<f32>
  %c1 = arith.constant 1 : index
  %c197 = arith.constant 197 : index
  %short = lus.window %short0 %x : (tensor<9xf32>, f32) -> tensor<9xf32>
  %long = lus.window %long0 %x : (tensor<200xf32>, f32) -> tensor<200xf32>
  %late = lus.fby %x %x : f32
  %sum = lus.instance @inner(%x) : (f32) -> f32
  %pair = tensor.from_elements %x, %sum : tensor<2xf32>
  %line = lus.delay 7 %pair0 %pair : tensor<2xf32>
  %new = complex.create %x, %sum : complex<f32>
  %z = lus.fby %z0 %new : complex<f32>
  %a = tensor.extract %short[%c1] : tensor<9xf32>
  %b = tensor.extract %long[%c197] : tensor<200xf32>
  %c = tensor.extract %line[%c1] : tensor<2xf32>
  %d = complex.im %z : complex<f32>
  %ab = arith.addf %a, %b : f32
  %cd = arith.addf %c, %d : f32
  %abcd = arith.addf %ab, %cd : f32
  %y = arith.addf %abcd, %late : f32
  lus.yield(%y : f32)
}
"""
MOVING = r"""
#include <stdio.h>
#include "main.h"
static main_state old, copy;
static unsigned char bytes[800];
int main(void) {
  const main_named_state *entry;
  float y;
  main_reset(&old);
  main_reset(&copy);
  if (main_named_state_read(&old, "late", bytes, 4) != 3) return 1;
  if (main_named_state_read(&old, "lat", bytes, 4) != 1) return 2;
  if (main_named_state_write(&old, "late", bytes, 8) != 2) return 3;
  for (int n = 0; n < 213; n++) main_step(&old, (float)n, &y);
  for (int n = 0; n < COPY_CYCLES; n++) main_step(&copy, -1, &y);
  for (size_t n = 0; (entry = main_named_state_at(n)); n++) {
    if (main_named_state_read(&old, entry->name, bytes, entry->bytes)) return 4;
    if (main_named_state_write(&copy, entry->name, bytes, entry->bytes)) return 5;
    printf("%s ", entry->name);
    for (size_t at = 0; at < entry->bytes; at++) printf("%02x", bytes[at]);
    printf("\n");
  }
  for (int n = 213; n < 420; n++) main_step(&copy, (float)n, &y), printf("%.0f ", y);
  return 0;
}
"""


@pytest.mark.parametrize(("target", "copy_cycles"), [(HOST, 0), ("portable", 5)])
def test_state_moves_between_instances_by_name(target, copy_cycles, tmp_path):
    program = lusc.loads(PROGRAM)
    code = program.compile(target=target)
    for name, text in {"main.h": code.header, "main.c": code.source, "moving.c": MOVING}.items():
        (tmp_path / name).write_text(text)
    sources = [tmp_path / "main.c", tmp_path / "moving.c"]
    flags = ["-O1", f"-DCOPY_CYCLES={copy_cycles}"]
    command = compile_for(target, sources, tmp_path / "moving", flags, sanitize=True)
    *entries, outputs = run(command).decode().split("\n")

    instance = program.instantiate(backend="reference")
    instance.run({"x": np.arange(213.0)})
    expected = {name: value.tobytes().hex() for name, value in instance.state().items()}
    assert dict(map(str.split, entries)) == expected and "sum/total" in expected
    later = instance.run({"x": np.arange(213.0, 420)})["y"].values
    assert list(map(float, outputs.split())) == later.tolist()
