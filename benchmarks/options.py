"""The command-line options that several benchmarks share."""

import os
from argparse import ArgumentParser
from pathlib import Path


def add_models(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--models",
        type=Path,
        default=os.environ.get("LUSC_TEST_DATA"),
        metavar="FOLDER",
        help="where to look for NAME.tflite, at any depth; default: $LUSC_TEST_DATA",
    )
