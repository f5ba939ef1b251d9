"""Generated code against its peers, in one run and on one thread.

python -m benchmarks [WORKLOAD…] [--dtln FOLDER] [-o FOLDER]
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

# Libraries size their thread pools as they are imported.
os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
os.environ |= {"JAX_PLATFORMS": "cpu", "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false"}
if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def main() -> int:
    from benchmarks.speed import WORKLOADS, report
    from benchmarks.speed.racing import Row, Setting, Unavailable

    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help=", ".join(WORKLOADS))
    parser.add_argument(
        "--dtln",
        type=Path,
        default=os.environ.get("LUSC_TEST_DATA"),
        help="a folder with the two stages, as *_1.onnx and *_2.onnx; default: $LUSC_TEST_DATA",
    )
    parser.add_argument("--seconds", type=float, default=3, help="to time each race for")
    parser.add_argument("--no-blocks", action="store_true", help="take one cycle at a time")
    parser.add_argument("-o", "--output", type=Path, default=Path("build/bench"))
    args = parser.parse_args()
    if unknown := [name for name in args.names if name not in WORKLOADS]:
        parser.error(f"no workload is called {unknown[0]}; there are {', '.join(WORKLOADS)}")

    rows: list[Row] = []
    for name in args.names or WORKLOADS:
        print(f"{name}…", file=sys.stderr)
        with tempfile.TemporaryDirectory() as folder:
            setting = Setting(Path(folder), args.seconds, not args.no_blocks, args.dtln)
            try:
                rows += WORKLOADS[name](setting)
            except Unavailable as reason:
                print(f"  left out: {reason}", file=sys.stderr)
    if rows:
        print(report.write(rows, args.output))
    return int(not rows or any(row.falls_short for row in rows))


if __name__ == "__main__":
    sys.exit(main())
