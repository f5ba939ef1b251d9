"""Generated code against its peers, in one run and on one thread.

python -m benchmarks [WORKLOAD…] [--dtln FOLDER] [--models FOLDER] [-o FOLDER]
"""

import argparse
import os
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.options import add_models

# Libraries size their thread pools as they are imported.
os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
os.environ |= {"JAX_PLATFORMS": "cpu", "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false"}
if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def main() -> int:
    from benchmarks.speed import WORKLOADS, int8, report
    from benchmarks.speed.racing import Row, Setting, Unavailable

    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    known = f"{', '.join(WORKLOADS)}, or a .tflite file"
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help=known)
    parser.add_argument(
        "--dtln",
        type=Path,
        default=os.environ.get("LUSC_TEST_DATA"),
        help="a folder with the two stages, as *_1.onnx and *_2.onnx; default: $LUSC_TEST_DATA",
    )
    add_models(parser)
    parser.add_argument("--seconds", type=float, default=3, help="to time each race for")
    parser.add_argument("--no-blocks", action="store_true", help="take one cycle at a time")
    parser.add_argument("-o", "--output", type=Path, default=Path("build/bench"))
    args = parser.parse_args()
    files = [name for name in args.names if name.endswith(".tflite") and Path(name).is_file()]
    workloads = WORKLOADS | {name: partial(int8.against_litert, name) for name in files}
    if unknown := [name for name in args.names if name not in workloads]:
        parser.error(f"no workload is called {unknown[0]}; there are {known}")

    rows: list[Row] = []
    for name in args.names or WORKLOADS:
        print(f"{name}…", file=sys.stderr)
        with tempfile.TemporaryDirectory() as folder:
            setting = Setting(
                Path(folder), args.seconds, not args.no_blocks, args.dtln, args.models
            )
            try:
                rows += workloads[name](setting)
            except Unavailable as reason:
                print(f"  left out: {reason}", file=sys.stderr)
    if rows:
        print(report.write(rows, args.output))
    return int(not rows or any(row.falls_short for row in rows))


if __name__ == "__main__":
    sys.exit(main())
