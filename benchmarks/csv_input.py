"""How fast `lusc run` reads CSV, against `numpy.loadtxt` or against another installation.

python -m benchmarks.csv_input [--against PYTHON] [--cells N]

Each figure is the CPU time of a whole run, less that of a run over a few rows. Beside the peak
memory stands that for a quarter of the rows.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

TURNS = 3
DISTINCT_ROWS = 1000
GOAL = 5
"""Times the rate of release 0.1.0."""


class Table(NamedTuple):
    inputs: str
    header: str
    row: Callable[[np.random.Generator], str]
    clock: str = ""


def _floats(random: np.random.Generator, count: int = 1) -> str:
    return ",".join(map(repr, random.normal(size=count).astype(np.float32).tolist()))


def _tensor(size: int) -> Table:
    header = ",".join(f"x[{n}]" for n in range(size))
    return Table(f"%x: tensor<{size}xf32>", header, lambda random: _floats(random, size))


TABLES = {
    "float": Table("%x: f32", "x", _floats),
    "integer": Table("%n: i32", "n", lambda random: str(random.integers(-(2**23), 2**23))),
    "flag": Table("%c: i1", "c", lambda random: random.choice(["true", "false"])),
    "all three": Table(
        "%x: f32, %n: i32, %c: i1",
        "x,n,c",
        lambda random: f"{random.normal():.6f},{random.integers(1000)},{random.integers(2)}",
    ),
    "half absent": Table(
        "%c: i1, %x: f32",
        "c,x",
        lambda random: f"1,{_floats(random)}" if random.integers(2) else "0,",
        "clock { lus.on_clock ((base, base on %c) -> ()) }",
    ),
    "tensor of 40": _tensor(40),
    "tensor of 512": _tensor(512),
}


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def write(path: Path, table: Table, rows: int) -> Path:
    random = np.random.default_rng(0)
    lines = [table.row(random) + "\n" for _ in range(min(rows, DISTINCT_ROWS))]
    with path.open("w") as file:
        file.write(table.header + "\n")
        file.writelines(lines[n % len(lines)] for n in range(rows))
    return path


def run(python: str, program: Path, trace: Path) -> Cost:
    command = [python, "-m", "lusc", "run", program, "-i", trace, "-o", "out.npz"]
    child = subprocess.Popen(command, cwd=program.parent)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{python} could not read {trace.name}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def reading_costs(pythons: Sequence[str], program: Path, long: Path, short: Path) -> list[Cost]:
    """For each installation, the least of some turns, less what starting costs."""
    runs = [(python, trace) for python in pythons for trace in (short, long)]
    turns = [[run(python, program, trace) for python, trace in runs] for _ in range(TURNS)]
    least = [min(costs) for costs in zip(*turns, strict=True)]
    return [
        Cost(whole.seconds - start.seconds, whole.megabytes)
        for start, whole in zip(least[::2], least[1::2], strict=True)
    ]


def loadtxt_seconds(trace: Path) -> float | None:
    """None for flags and absent cells, which it cannot read."""
    start = time.process_time()
    try:
        np.loadtxt(trace, delimiter=",", skiprows=1)
    except ValueError:
        return None
    return time.process_time() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", metavar="PYTHON", help="one that has release 0.1.0")
    parser.add_argument("--cells", type=int, default=4_000_000, help="in each file")
    args = parser.parse_args()
    pythons = [sys.executable, *([args.against] if args.against else [])]

    falls_short = False
    for name, table in TABLES.items():
        rows = args.cells // (table.header.count(",") + 1)
        with tempfile.TemporaryDirectory() as folder:
            program = Path(folder, "sink.mlir")
            program.write_text(f"lus.node @f({table.inputs}) -> () {table.clock} {{ lus.yield() }}")
            long = write(Path(folder, "long.csv"), table, rows)
            short = write(Path(folder, "short.csv"), table, 4)
            ours, *others = reading_costs(pythons, program, long, short)
            quarter = run(sys.executable, program, write(short, table, rows // 4))
            peer = others[0].seconds if others else loadtxt_seconds(long)
        line = f"{name:<14}{rows / ours.seconds:>12,.0f} rows/s"
        line += f"{ours.megabytes:5.0f} MB ({quarter.megabytes:.0f} MB)"
        if peer is not None:
            line += f"{peer / ours.seconds:7.1f}× the peer's {rows / peer:,.0f} rows/s"
        print(line, flush=True)
        falls_short |= any(other.seconds < GOAL * ours.seconds for other in others)
    return int(falls_short)


if __name__ == "__main__":
    sys.exit(main())
