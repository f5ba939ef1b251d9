"""Runs kernels and headers on their own, many to a program, on arrays of exactly their size."""

from types import SimpleNamespace

import numpy as np

from lusc.codegen import c, targets
from lusc.codegen.ir.values import Value
from tests.machines import compile_for, run
from tests.support import ROOT

INCLUDE = ROOT / "lusc" / "codegen" / "include"


class Rig:
    """A `KernelSite` and its unit.

    Arrays reach the program on its standard input and return on its output.
    """

    def __init__(self, target):
        self.target = targets.target(target)
        self.unit = self
        self.pool = SimpleNamespace(pointer=self.constant)
        self.body = []
        self._pointers = {}
        self.constant_bytes = 0
        self._arrays, self._headers, self._functions = {}, {"base.h": None}, {}
        if self.target.has_helium:
            self.include("helium_floats.h")

    def array(self, values):
        name = c.Name(f"array{len(self._arrays)}")
        self._arrays[name] = np.array(values, order="C")
        return name

    def constant(self, values):
        self.constant_bytes += values.nbytes
        return self.array(values)

    def value(self, values, is_static=False):
        """An array of the IR, which `address` finds."""
        value = Value(values.dtype, values.size, data=values if is_static else None)
        self._pointers[value] = self.array(values)
        return value

    def address(self, view):
        base = view.base
        if base not in self._pointers and base.data is None:  # A kernel's scratch.
            self._pointers[base] = self.array(np.full(base.size, np.nan, base.dtype))
        elif base not in self._pointers:
            self._pointers[base] = self.constant(base.data)
        return self._pointers[base] + view.offset

    def function(self, hint, parameters, body, result="void", is_small=False, is_apart=False):
        text = c.text([c.Function(f"static {result}", "NAME", parameters, body)])
        return self._functions.setdefault(text, f"{hint}_{len(self._functions)}")

    def include(self, header):
        self._headers[header] = None

    def run(self, folder, flags=("-O2",), sanitize=False):
        """Each array as the program left it, by name."""
        source = folder / "rig.c"
        source.write_text(self._source())
        flags = (*flags, f"-I{INCLUDE}")
        command = compile_for(self.target.name, [source], folder / "rig", flags, sanitize)
        output = run(command, b"".join(array.tobytes() for array in self._arrays.values()))
        arrays, start = {}, 0
        for name, array in self._arrays.items():
            arrays[name] = np.ndarray(array.shape, array.dtype, output, start)
            start += array.nbytes
        return arrays

    def _source(self):
        arrays = [(name.text, array) for name, array in self._arrays.items()]
        lines = [f"#define {name} {value}" for name, value in self.target.defines.items()]
        lines += ["#include <stdio.h>", "#include <stdlib.h>"]
        lines += [f'#include "{header}"' for header in self._headers]
        lines += [f"static {c.storage_type(array.dtype)} *{name};" for name, array in arrays]
        lines += [text.replace("NAME", name, 1) for text, name in self._functions.items()]
        lines += [_TRANSFER, "int main(void) {"]
        lines += [f"{name} = take({array.nbytes});" for name, array in arrays]
        lines += [c.text(self.body)]
        lines += [f"give({name}, {array.nbytes});" for name, array in arrays]
        return "\n".join([*lines, "return 0; }", ""])


_TRANSFER = """
__attribute__((noinline)) static void *take(size_t size) {
  void *memory = malloc(size);
  if (fread(memory, 1, size, stdin) != size) abort();
  return memory;
}
__attribute__((noinline)) static void give(void *memory, size_t size) {
  fwrite(memory, 1, size, stdout);
  free(memory);
}
"""
