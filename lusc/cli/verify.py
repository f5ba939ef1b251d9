"""`lusc verify`: native code against the reference interpreter, or against a model's runtime."""

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from lusc.cli.tracing import add_build_options, add_inputs
from lusc.cli.usage import add_node, add_source, count

RANDOM_CYCLES = 1000


def add_arguments(parser: ArgumentParser) -> None:
    add_source(parser)
    add_node(parser)
    add_inputs(parser, f"default: all that the inputs hold, or {RANDOM_CYCLES} random ones")
    parser.add_argument(
        "--against",
        metavar="MODEL",
        type=Path,
        help="the ONNX or TensorFlow Lite model that the node was imported from",
    )
    parser.add_argument("--seed", metavar="N", type=count, default=0, help="of the random input")
    parser.add_argument(
        "--tolerance",
        metavar="T",
        type=_tolerance,
        help="how far floats may differ, as a share of the tick's largest magnitude, or of the "
        "stream's up to 1 if that is more; default: 1e-4 for f32, 1e-9 for f64",
    )
    add_build_options(parser, backend_help="which to compare with the model")


def execute(args: Namespace) -> int:
    from lusc.cli.verifying import verify

    return 0 if verify(args, RANDOM_CYCLES) else 1


def _tolerance(text: str) -> float:
    try:
        if 0 <= float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise ArgumentTypeError(f"expected a number from 0 up, not {text!r}")
