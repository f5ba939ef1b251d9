"""Runs upstream MLIR on LLVM's own `mlir-runner`, as a second opinion on what it computes.

A generated entry point reads the arguments from standard input and writes the results to standard
output, both as raw bytes. Where the language defines what MLIR leaves undefined (faults, over-wide
shifts, casts out of range), the answer here means nothing. `math.isinf` and `math.isnormal` have no
lowering in MLIR 22, and that of `math.clampf` mixes up the bounds, so those three are refused.
"""

import shutil
import subprocess
import tempfile
from itertools import count
from pathlib import Path

import numpy as np
from xdsl.dialects.builtin import StringAttr, SymbolRefAttr

from lus.arrays import dtype_of
from lus.base.types import byte_size, element_of, is_tensor, shape_of
from lus.text.printer import to_text
from lus.upstream.context import make_context
from lus.upstream.parser import FixedParser
from lusc.support.ports import Interface
from tests.support import tool

ENTRY = "harness_entry"

# A tool that runs away then fails one test, and not the machine.
MEMORY_CAP = ["prlimit", f"--data={2 << 30}"] if shutil.which("prlimit") else []

# Copy before every write: left to its analysis, the bufferizer lets a loop overwrite a constant.
BUFFERIZE = (
    "bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map"
    " allow-return-allocs-from-loops copy-before-write"
)
PASSES = [
    # With `copy-before-write`, MLIR 22 crashes, spins or eats all memory on a call with tensors.
    "--inline=default-pipeline=",
    "--convert-elementwise-to-linalg",
    "--convert-tensor-to-linalg",
    f"--one-shot-bufferize={BUFFERIZE}",
    "--convert-bufferization-to-memref",
    "--convert-linalg-to-loops",
    "--expand-strided-metadata",
    "--lower-affine",
    "--convert-complex-to-standard",
    "--convert-math-to-funcs",
    "--convert-scf-to-cf",
    "--convert-math-to-llvm",
    "--convert-math-to-libm",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]


def mlir_opt(text, *flags):
    """What `mlir-opt` prints. The test fails if it refuses the text."""
    command = [*MEMORY_CAP, tool("mlir-opt-22"), *flags]
    done = subprocess.run(command, input=text, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr[:4000]
    return done.stdout


def call(text, function, *arguments):
    """The results of `@function`, as a list of arrays."""
    return call_all(text, {function: [arguments]})[function][0]


def call_all(text, calls):
    """From `{function: [arguments, …]}` to `{function: [results, …]}`, in one process."""
    functions, harness = _functions(_parse(text)), _Harness()
    signatures = {name: _signature(functions[name]) for name in calls}
    for name, rows in calls.items():
        harness.repeat(name, *signatures[name], rows)
    results = harness.run(text)
    return {
        name: [[results(type) for type in signatures[name][1]] for _ in rows]
        for name, rows in calls.items()
    }


def run_trace(lowered, node, cycles):
    """Runs `@node_init`, then `@node_step` on each cycle, as `Machine.step` would.

    A cycle is a list of values in port order, with `None` for absent. So is each one returned.
    """
    return run_traces([(lowered, node, cycles)])[0]


def run_traces(jobs):
    """`run_trace` for each `(lowered, node, cycles)`, in one process. A module may be text or IR."""
    harness, texts, interfaces = _Harness(), [], []
    for number, (lowered, node, cycles) in enumerate(jobs):
        module = _parse(lowered) if isinstance(lowered, str) else lowered
        step = _functions(module)[f"{node}_step"]
        interface = Interface.of_step(step)
        inputs = [port.type for port in interface.inputs]
        outputs = [port.type for port in interface.outputs + interface.escaped]
        operands, _ = _signature(step)
        states, name = operands[: len(operands) - len(inputs)], f"job{number}.{node}"
        harness.repeat(f"{name}_step", inputs, outputs, cycles, states, f"{name}_init")
        texts.append(_with_prefix(module, f"job{number}."))
        interfaces.append(interface)
    take = harness.run("\n".join(texts))
    return [
        [_outputs(interface, given, take) for given in cycles]
        for interface, (_, _, cycles) in zip(interfaces, jobs, strict=True)
    ]


def _outputs(interface, given, take):
    values = [*given, *(take(port.type) for port in interface.outputs + interface.escaped)]
    return [
        value if all(values[n] == case for n, case in interface.clock_inside(port)) else None
        for port, value in zip(interface.outputs, values[len(given) :], strict=False)
    ]


def _with_prefix(module, prefix):
    """The text of a module's functions, with those that it defines renamed."""
    module = module.clone()
    defined = {name for name, op in _functions(module).items() if op.regions[0].blocks}
    for op in module.walk():
        if op.name == "func.func" and (name := op.properties["sym_name"].data) in defined:
            op.properties["sym_name"] = StringAttr(prefix + name)
        if op.name == "func.call" and (name := op.properties["callee"].string_value()) in defined:
            op.properties["callee"] = SymbolRefAttr(prefix + name)
    return to_text(module).strip().partition("\n")[2].removesuffix("}")


def _parse(text):
    return FixedParser(make_context(), text).parse_module()


def _functions(module):
    return {op.properties["sym_name"].data: op for op in module.ops if op.name == "func.func"}


def _signature(function):
    type = function.properties["function_type"]
    return list(type.inputs), list(type.outputs)


def _list(items):
    return ", ".join(map(str, items))


def _memref(type):
    return f"memref<{''.join(f'{size}x' for size in shape_of(type))}{element_of(type)}>"


class _Harness:
    def __init__(self):
        self.lines = []
        self.input = bytearray()
        self.names = (f"%v{n}" for n in count())

    def emit(self, operation, results=1):
        names = [next(self.names) for _ in range(results)]
        self.lines.append(f"{_list(names)} = {operation}" if names else operation)
        return names

    def call(self, function, values, operands, results):
        type = f"({_list(operands)}) -> ({_list(results)})"
        return self.emit(
            f"func.call @{StringAttr(function)}({_list(values)}) : {type}", len(results)
        )

    def transfer(self, direction, descriptor, buffer, type):
        [pointer] = self.emit(
            f"memref.extract_aligned_pointer_as_index {buffer} : {_memref(type)} -> index"
        )
        [file] = self.emit(f"arith.constant {descriptor} : i32")
        [size] = self.emit(f"arith.constant {byte_size(type)} : index")
        self.call(direction, [file, pointer, size], ["i32", "index", "index"], ["index"])

    def read(self, type):
        [buffer] = self.emit(f"memref.alloc() : {_memref(type)}")
        self.transfer("read", 0, buffer, type)
        if is_tensor(type):
            load = f"bufferization.to_tensor {buffer} restrict : {_memref(type)} to {type}"
            return self.emit(load)[0]
        return self.emit(f"memref.load {buffer}[] : {_memref(type)}")[0]

    def write(self, value, type):
        if is_tensor(type):
            store = f"bufferization.to_buffer {value} read_only : {type} to {_memref(type)}"
            [buffer] = self.emit(store)
        else:
            [buffer] = self.emit(f"memref.alloc() : {_memref(type)}")
            self.emit(f"memref.store {value}, {buffer}[] : {_memref(type)}", 0)
        self.transfer("write", 1, buffer, type)

    def repeat(self, function, inputs, outputs, rows, states=(), init=None):
        """A loop that calls `function` on each row, threading `states` through it."""
        for row in rows:
            for value, type in zip(row, inputs, strict=True):
                array = np.asarray(0 if value is None else value, dtype_of(type))
                self.input += np.broadcast_to(array, shape_of(type)).tobytes()
        first = self.call(init, [], [], states) if init else []
        start, stop, step = (self.emit(f"arith.constant {n} : index")[0] for n in (0, len(rows), 1))
        carried = [next(self.names) for _ in states]
        pairs = _list(f"{name} = {value}" for name, value in zip(carried, first, strict=True))
        threading = f"iter_args({pairs}) -> ({_list(states)})" if states else ""
        self.emit(f"scf.for %i = {start} to {stop} step {step} {threading} {{", len(states))
        values = carried + [self.read(type) for type in inputs]
        results = self.call(function, values, [*states, *inputs], [*states, *outputs])
        for value, type in zip(results[len(states) :], outputs, strict=True):
            self.write(value, type)
        if states:
            self.emit(f"scf.yield {_list(results[: len(states)])} : {_list(states)}", 0)
        self.emit("}", 0)

    def run(self, text):
        """A function that takes the next result, given its type."""
        program = mlir_opt(text).rstrip().removesuffix("}")
        for name in ("read", "write"):
            program += f"func.func private @{name}(i32, index, index) -> index\n"
        program += "\n".join([f"func.func @{ENTRY}() {{", *self.lines, "return", "}", "}"])
        output = memoryview(_execute(mlir_opt(program, *PASSES), self.input))

        def take(type):
            nonlocal output
            data, output = output[: byte_size(type)], output[byte_size(type) :]
            if dtype_of(type) == np.bool_:
                data = (np.frombuffer(data, np.uint8) & 1).tobytes()
            return np.frombuffer(data, dtype_of(type)).reshape(shape_of(type))

        return take


def _execute(llvm_dialect, data):
    runner = Path(tool("mlir-runner-22")).resolve()
    support = min((runner.parent.parent / "lib").glob("libmlir_c_runner_utils.so*"))
    with tempfile.TemporaryDirectory() as folder:
        source, input = Path(folder, "program.mlir"), Path(folder, "input")
        source.write_text(llvm_dialect)
        input.write_bytes(data)  # Unlike a pipe, a file never gives a short read.
        command = [*MEMORY_CAP, runner, source, f"-e={ENTRY}", "--entry-point-result=void"]
        with input.open("rb") as stdin:
            done = subprocess.run(
                [*command, f"--shared-libs={support}"],
                stdin=stdin,
                capture_output=True,
                timeout=120,
            )
    assert done.returncode == 0, done.stderr.decode()[:4000]
    return done.stdout
