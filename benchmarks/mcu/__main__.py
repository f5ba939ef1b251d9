"""Counts the instructions of int8 models under QEMU, beside those recorded for CMSIS-NN.

python -m benchmarks.mcu [MODEL…] [--models FOLDER] [--target TARGET]
"""

import argparse
import os
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import lusc
from benchmarks.mcu import models, report
from benchmarks.mcu.measuring import STEPS, Figures, measure
from lusc.firmware import boards


def main() -> int:
    args = _parser().parse_args()
    for program in boards.COMPILER, boards.EMULATOR:
        if shutil.which(program) is None:
            sys.exit(f"{program} is not installed")
    paths = [path for name in args.names or models.CMSIS_NN if (path := _find(name, args.models))]
    if not paths:
        return 1
    tables = [
        report.table(target, [_measured(path, target) for path in paths] + _slid(paths, target))
        for target in args.target or boards.BOARDS
    ]
    print("\n\n".join(tables))
    return int(any(report.MISSED in table for table in tables))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.mcu", description=__doc__)
    parser.add_argument(
        "names",
        nargs="*",
        metavar="MODEL",
        help=f"a .tflite file, or its name in the folder; default: {', '.join(models.CMSIS_NN)}",
    )
    parser.add_argument(
        "--models",
        type=Path,
        default=os.environ.get("LUSC_TEST_DATA"),
        metavar="FOLDER",
        help="where to look for NAME.tflite, at any depth; default: $LUSC_TEST_DATA",
    )
    parser.add_argument("--target", action="append", choices=boards.BOARDS, help="default: both")
    return parser


def _find(name: str, folder: Path | None) -> Path | None:
    try:
        return models.find(name, folder)
    except FileNotFoundError as reason:
        print(f"{name} is left out: {reason}", file=sys.stderr)
        return None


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
