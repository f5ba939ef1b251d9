"""Made the other files of this folder from the hand-written ones. It runs under commit e8435a8."""

import json
import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx

import lusc

CYCLES = 48
STOPPED_AT = 29


def command(line, output=None):
    done = subprocess.run(
        [sys.executable, "-m", "lusc", *line.split()], capture_output=True, text=True
    )
    assert done.returncode == 0 or line.startswith("check"), done.stderr
    if output:
        Path(output).write_text(done.stdout)
    return done.stdout


def keys(value, path=""):
    if isinstance(value, list):
        return {key for item in value for key in keys(item, path)}
    if isinstance(value, dict):
        return {key for name, item in value.items() for key in keys(item, f"{path}/{name}")}
    return {path}


rng = np.random.default_rng(1)
np.save("taps.npy", rng.integers(-4, 5, 200).astype("f") / 8)
inputs = {
    "x": rng.integers(-8, 9, CYCLES).astype("f") / 16,
    "c": rng.random(CYCLES) < 0.5,
    "r": rng.random(CYCLES) < 0.1,
}
np.savez("inputs.npz", **inputs)

command("opt written.mlir -o custom.mlir")
command("opt written.mlir --print-op-generic -o generic.mlir")
command("opt written.mlir -p lus-check -o clocked.mlir")
command("opt written.mlir -p lus-check --print-op-generic -o clocked-generic.mlir")
command("opt written.mlir -p lus-check,lus-expand-sugar,lus-inline -o inlined.mlir")
command("run written.mlir -i inputs.npz --backend reference -o outputs.jsonl")

for suffix in "csv", "tsv", "jsonl", "npy", "npz":
    command(f"run echo.mlir -i inputs.npz -o trace.{suffix}")
command("run echo.mlir -i inputs.npz -o trace.wav --sample-rate 8000")
command("run echo.mlir -i inputs.npz --cycles 4 -o trace.vcd")

model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["" : 21]>
    net (float[1, 8] x, float[1, 8] h) => (float[1, 8] y, uint8[1, 8] q, float[1, 8] h_out) <float s = {0.005}, uint8 z = {0}> {
        both = Add(x, h)
        mixed = MatMul(both, w)
        h_out = Tanh(mixed)
        y = Softmax(h_out)
        level = Abs(x)
        q = QuantizeLinear(level, s, z)
    }""")
model.graph.initializer.append(
    onnx.numpy_helper.from_array(rng.standard_normal((8, 8)).astype("f"), "w")
)
onnx.save(model, "model.onnx")
command("import model.onnx -o model.mlir --state h=h_out")
np.save("model-inputs.npy", rng.uniform(-1, 1, (4, 1, 8)).astype("f"))
command("run model.mlir -i model-inputs.npy -o model-outputs.npz")

program = lusc.load("written.mlir")
Path("program.pickle").write_bytes(pickle.dumps(program))
Path("warned.pickle").write_bytes(
    pickle.dumps(
        lusc.loads(
            "lus.node @main(%x: f32) -> (%y: f32) {\n  %y = lus.pre %x : f32\n  lus.yield(%y : f32)\n}"
        )
    )
)
for backend in "reference", "native":
    instance = program.instantiate(backend=backend)
    Path(f"fresh-{backend}.pickle").write_bytes(pickle.dumps(instance))
    instance.run({label: values[:STOPPED_AT] for label, values in inputs.items()})
    Path(f"running-{backend}.pickle").write_bytes(pickle.dumps(instance))
    Path(f"{backend}.snapshot").write_bytes(instance.snapshot())

command("compile written.mlir --target portable -o build")
subprocess.run(
    ["cc", "-Ibuild", "firmware.c", "build/main.c", "-lm", "-o", "build/firmware"], check=True
)
Path("firmware.txt").write_bytes(subprocess.check_output("build/firmware"))

commands = ["check", "clocks", "graph", "run", "verify", "compile", "lower", "opt", "import"]
surface = {
    "flags": {
        name: sorted(set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", command(f"{name} --help"))))
        for name in commands
    },
    "passes": re.findall(r"^lus-[\w-]+", command("opt --list-passes"), re.M),
    "json": sorted(keys(json.loads(command("check echo.mlir mismatch.mlir --format json")))),
    "sarif": sorted(keys(json.loads(command("check echo.mlir mismatch.mlir --format sarif")))),
}
Path("surface.json").write_text(json.dumps(surface, indent=1) + "\n")
