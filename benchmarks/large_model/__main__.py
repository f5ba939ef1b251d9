"""The time and the peak memory that a model of 200 MB takes to import, compile and first run.

python -m benchmarks.large_model [MODEL…]
"""

import argparse
import os
import subprocess
import sys
import tempfile
from multiprocessing import get_context
from pathlib import Path

from benchmarks.large_model.models import MODELS, LargeModel

MOST_SECONDS = 10
MOST_COPIES = 3
"""Of the weights, in the largest process."""


def measured(command: str, folder: Path) -> tuple[float, int]:
    """Gives a command's processor seconds, and the peak bytes of it or of what it starts."""
    environment = os.environ | {"LUSC_CACHE_DIR": str(folder / "cache")}
    words = [sys.executable, "-m", "lusc", *command.split()]
    with subprocess.Popen(words, cwd=folder, env=environment, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"`lusc {command}` failed")
    seconds = usage.ru_utime + usage.ru_stime
    return seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def figures(model: LargeModel) -> list[tuple[float, float]]:
    """Gives the seconds of each stage, and its peak memory in copies of the weights."""
    commands = [
        f"import model -o model.mlir {model.import_flags}",
        "compile model.mlir -o build",
        f"run model.mlir --backend native --set {model.input}=7 --cycles 1 -o y.npy",
    ]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model")
        # Apart, since a command's peak counts from that of the process which starts it.
        with get_context("spawn").Pool(1) as pool:
            pool.apply(model.write, (path,))
        stages = [measured(command, path.parent) for command in commands]
        return [(seconds, peak / path.stat().st_size) for seconds, peak in stages]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="MODEL", help=", ".join(MODELS))
    names = parser.parse_args().names or MODELS
    if unknown := [name for name in names if name not in MODELS]:
        parser.error(f"no model is called {unknown[0]}; there are {', '.join(MODELS)}")
    print("| Model | Import | Compile | First run |\n|---|--:|--:|--:|")
    missed = False
    for name in names:
        cells = [f"`{name}`"]
        for seconds, copies in figures(MODELS[name]):
            misses = seconds > MOST_SECONDS or copies > MOST_COPIES
            cells.append(f"{seconds:.1f} s, {copies:.1f}×{' **missed**' * misses}")
            missed |= misses
        print(f"| {' | '.join(cells)} |", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
