"""How long `lusc check` takes on a sample, against importing only what it cannot do without.

python -m benchmarks.startup [FILE] [--runs N]
"""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

SAMPLE = Path(__file__).parent.parent / "samples" / "causal_conv.mlir"
DIALECTS = ("arith", "math", "complex", "tensor", "linalg", "scf", "func")
FLOOR = ", ".join(["xdsl.parser", *(f"xdsl.dialects.{name}" for name in DIALECTS), "networkx"])
GOAL = 1.3


def seconds(arguments: Sequence[str]) -> float:
    # pip gave the peer its bytecode. Ours, in a checkout, is written by the first run.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    start = time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True, env=environment)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, default=SAMPLE)
    parser.add_argument("--runs", type=int, default=10)
    args = parser.parse_args()

    commands = {
        "import xDSL and NetworkX": ["-c", f"import {FLOOR}"],
        "lusc --help": ["-m", "lusc", "--help"],
        f"lusc check {args.file.name}": ["-m", "lusc", "check", str(args.file)],
    }
    # Interleaved, and the least of each, so that a busy machine slows all alike.
    rounds = [[seconds(command) for command in commands.values()] for _ in range(args.runs)]
    best = [min(times) for times in zip(*rounds, strict=True)]
    for title, least in zip(commands, best, strict=True):
        print(f"{title:<36}{least * 1000:7.0f} ms{least / best[0]:7.2f}×")
    print(f"The goal for lusc check is at most {GOAL}×.")


if __name__ == "__main__":
    main()
