"""The time and the peak memory that a model of 200 MB takes to import, compile and first run.

python -m benchmarks.large_model [--halves]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from multiprocessing import get_context
from pathlib import Path

MOST_SECONDS = 10
MOST_COPIES = 3
"""Of the weights, in the largest process."""

_CACHE = "--cache past_key_values.*=present.* --cache-mask attention_mask"
_CACHE += " --cache-position position_ids --shape input_ids=1x1 --shape past*=1x4x256x64"
COMMANDS = {
    "import": f"import decoder.onnx -o decoder.mlir {_CACHE}",
    "compile": "compile decoder.mlir -o build",
    "first run": "run decoder.mlir --backend native --set input_ids=7 --cycles 1 -o logits=y.npy",
}


def write_model(path: Path, halves: bool) -> None:
    """With `halves` it has twice the weights, which it stores as `f16` and casts."""
    import onnx

    from samples.decoder.model import Config, decoder_model

    copies = 1 + halves
    model = decoder_model(Config(32_000 * copies, 768, 4 * copies, 12, 4, 3072))
    for tensor in model.graph.initializer:
        if halves and len(tensor.dims) == 2:
            name = tensor.name
            narrow = onnx.numpy_helper.to_array(tensor).astype("f2")
            tensor.CopyFrom(onnx.numpy_helper.from_array(narrow, f"{name}_f16"))
            model.graph.node.insert(0, onnx.helper.make_node("Cast", [tensor.name], [name], to=1))
    onnx.save(model, path)


def measured(command: str, folder: Path) -> tuple[float, int]:
    """Gives a command's seconds, and the peak bytes of it or of the compiler that it starts."""
    environment = os.environ | {"LUSC_CACHE_DIR": str(folder / "cache")}
    words = [sys.executable, "-m", "lusc", *command.split()]
    start = time.perf_counter()
    with subprocess.Popen(words, cwd=folder, env=environment, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"`lusc {command}` failed")
    return time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--halves", action="store_true", help="store the weights as f16")
    halves = parser.parse_args().halves
    missed = False
    with tempfile.TemporaryDirectory() as name:
        model = Path(name, "decoder.onnx")
        # Apart, since a command's peak counts from that of the process which starts it.
        with get_context("spawn").Pool(1) as pool:
            pool.apply(write_model, (model, halves))
        size = model.stat().st_size
        print(f"| {size / 1e6:.0f} MB of weights | Time | Peak memory |\n|---|--:|--:|")
        for stage, command in COMMANDS.items():
            seconds, peak = measured(command, model.parent)
            misses = seconds > MOST_SECONDS or peak > MOST_COPIES * size
            print(f"| {stage}{' **missed**' * misses} | {seconds:.1f} s | {peak / size:.1f}× |")
            missed |= misses
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
