"""Counts the instructions of int8 models and of filters under QEMU, beside those of CMSIS.

python -m benchmarks.mcu [ROW…] [--models FOLDER] [--target TARGET]
"""

import argparse
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import lusc
from benchmarks.mcu import models, racing, report, signals
from benchmarks.mcu.measuring import STEPS, Figures, measure
from benchmarks.options import add_models
from lusc.firmware import boards
from samples.models import fetch


def main() -> int:
    args = _parser().parse_args()
    for program in boards.COMPILER, boards.EMULATOR:
        if shutil.which(program) is None:
            sys.exit(f"{program} is not installed")
    names = args.names or [*models.CMSIS_NN, *signals.WORK]
    targets = args.target or boards.BOARDS
    files = (name for name in names if name not in signals.WORK)
    paths = [path for name in files if (path := _find(name, args.models))]
    tables = [
        report.table(target, [_measured(path, target) for path in paths] + _slid(paths, target))
        for target in targets
        if paths
    ]
    if racing.TARGET in targets:
        tables += _raced([name for name in names if name in signals.WORK])
    print("\n\n".join(tables))
    return int(not tables or any(report.MISSED in table for table in tables))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.mcu", description=__doc__)
    parser.add_argument(
        "names",
        nargs="*",
        metavar="ROW",
        help="a .tflite file, its name in the folder, or a filter; default: "
        + ", ".join([*models.CMSIS_NN, *signals.WORK]),
    )
    add_models(parser)
    parser.add_argument("--target", action="append", choices=boards.BOARDS, help="default: both")
    return parser


def _find(name: str, folder: Path | None) -> Path | None:
    try:
        return models.find(name, folder)
    except FileNotFoundError as reason:
        print(f"{name} is left out: {reason}", file=sys.stderr)
        return None


def _raced(names: Sequence[str]) -> list[str]:
    """The table against CMSIS-DSP, unless it would have no row."""
    rows: list[report.SignalRow] = []
    try:
        for name in names:
            print(f"{name} on {racing.TARGET}…", file=sys.stderr)
            work = signals.WORK[name]()
            with tempfile.TemporaryDirectory() as folder:
                rows.append(report.SignalRow(name, work.title, racing.race(work, Path(folder))))
    except fetch.Unreachable as reason:
        print(f"CMSIS-DSP is left out: {reason}", file=sys.stderr)
    return [report.signal_table(rows)] if rows else []


def _slid(paths: Sequence[Path], target: str) -> list[report.ModelRow]:
    return [
        _measured(path, target, dict([models.SLID[path.stem]]))
        for path in paths
        if path.stem in models.SLID
    ]


def _measured(path: Path, target: str, slide: dict[str, int] | None = None) -> report.ModelRow:
    """The instructions are those without a final softmax, and the sizes those with it."""
    print(f"{path.stem} on {target}…", file=sys.stderr)
    content = path.read_bytes()
    counted = models.without_final_softmax(content)
    figures: dict[bytes, Figures] = {}
    for each in {content, counted}:
        imported = lusc.import_model(each, name="model", slide=slide)
        steps = STEPS + (imported.report.latency if imported.report else 0)
        with tempfile.TemporaryDirectory() as folder:
            figures[each] = measure(imported.load(), target, Path(folder), steps)
    whole = figures[content]._replace(instructions=figures[counted].instructions)
    return report.ModelRow(path.stem, len(content), whole, slides=bool(slide))


if __name__ == "__main__":
    sys.exit(main())
