"""`lusc import`: a trained model as a node, with its weights beside it."""

import json
import re
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import Any

from lus.diagnostics import Code, Span, error
from lusc.cli.overwriting import require_unread
from lusc.cli.usage import UsageError, assignment, by_name, node_name, positive


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", type=Path, help="ONNX, TensorFlow Lite or StableHLO")
    add(
        "-o",
        "--output",
        metavar="OUT.mlir",
        type=Path,
        required=True,
        help="the node; its weights go to OUT.safetensors",
    )
    add(
        "--from",
        dest="format",
        choices=("auto", "onnx", "stablehlo", "tflite"),
        default="auto",
        help="default: auto, which goes by the content",
    )
    add("--name", metavar="N", type=node_name, default="main", help="the node; default: main")
    repeated = {
        "--state": ("IN=OUT", assignment, "feed an output to an input of the next cycle"),
        "--initial": ("IN=VALUE", _fixed, "where a state starts: a value as for --fix"),
        "--shape": ("IN=1x576", _shape, "the shape of an input that the model leaves open"),
        "--fix": ("IN=VALUE", _fixed, "make an input constant: a number, [1,2] or a .npy file"),
        "--stream": ("IN=AXIS", _axis, "feed a sequence of any length piece by piece, along AXIS"),
        "--slide": ("IN=AXIS", _axis, "give the model's result on each window along AXIS"),
        "--on": ("PORT=CARRIER", assignment, "have a port only while another port is true"),
        "--cache": ("PAST=PRESENT", assignment, "keep the latest positions; * pairs many at once"),
    }
    for option, (metavar, type, help) in repeated.items():
        add(option, metavar=metavar, type=type, action="append", default=[], help=help)
    add("--cache-mask", metavar="IN", help="the input that is fed ones over a cache's positions")
    add(
        "--cache-position", metavar="IN", help="the input that is fed the count of positions so far"
    )
    add("--hop", metavar="N", type=positive, help="the positions that a cycle takes; default: 1")


def execute(args: Namespace) -> int:
    from lusc.importers.saving import weights_path
    from lusc.models.formats import import_model
    from lusc.views.diagnostics import show
    from lusc.views.terminal import visible

    if not args.name:
        raise UsageError("the node needs a name")
    if str(args.output) == "-":
        raise UsageError("the output must be a file, since the weights go beside it")
    if args.stream and args.slide:
        raise UsageError("pass either --stream or --slide")
    if args.hop and not (args.stream or args.slide):
        raise UsageError("--hop goes with --stream or --slide")
    if args.on and (args.stream or args.slide):
        raise UsageError("--on goes with neither --stream nor --slide")
    if args.cache and (args.stream or args.slide):
        raise UsageError("--cache goes with neither --stream nor --slide")
    if not args.cache and (args.cache_mask, args.cache_position) != (None, None):
        raise UsageError("--cache-mask and --cache-position go with --cache")
    arrays = [value for _, value in (*args.fix, *args.initial) if isinstance(value, Path)]
    for path in (args.output, weights_path(args.output)):
        require_unread(path, [args.model, *arrays])
    imported = import_model(
        args.model,
        name=args.name,
        format=args.format,
        state=by_name(args.state, "--state"),
        shapes=by_name(args.shape, "--shape"),
        fixed=_arrays(args.fix, "--fix"),
        initial=_arrays(args.initial, "--initial"),
        stream=by_name(args.stream, "--stream"),
        slide=by_name(args.slide, "--slide"),
        hop=args.hop or 1,
        on=by_name(args.on, "--on"),
        cache=by_name(args.cache, "--cache"),
        cache_mask=args.cache_mask,
        cache_position=args.cache_position,
    )
    written = imported.save(args.output)
    print(visible(f"wrote {' and '.join(map(str, written))}"), file=sys.stderr)
    print(f"  {visible(imported.signature)}", file=sys.stderr)
    for line in imported.report.lines() if imported.report else ():
        print(f"  {visible(line)}", file=sys.stderr)
    show(imported.warnings(Span(str(args.model))))
    return 0


def _shape(text: str) -> tuple[str, tuple[int, ...]]:
    name, sizes = assignment(text)
    if sizes == "scalar":
        return name, ()
    if not re.fullmatch(r"[0-9]{1,18}([x,][0-9]{1,18})*", sizes):
        raise ArgumentTypeError(f"expected sizes such as 1x576, not {sizes!r}")
    return name, tuple(int(size) for size in re.split("[x,]", sizes))


def _axis(text: str) -> tuple[str, int]:
    name, axis = assignment(text)
    if not re.fullmatch(r"-?[0-9]{1,2}", axis):
        raise ArgumentTypeError(f"expected the number of the time axis, not {axis!r}")
    return name, int(axis)


def _fixed(text: str) -> tuple[str, Any]:
    name, value = assignment(text)
    if value.endswith(".npy"):
        return name, Path(value)
    for read in (json.loads, float, lambda word: {"True": True, "False": False}[word]):
        try:
            return name, read(value)
        except (ValueError, KeyError, RecursionError):
            continue
    raise ArgumentTypeError(f"expected a number, true, false, a list or a .npy file, not {value!r}")


def _arrays(pairs: list[tuple[str, Any]], option: str) -> dict[str, Any]:
    return {name: _loaded(value, option) for name, value in by_name(pairs, option).items()}


def _loaded(value: Any, option: str) -> Any:
    import numpy as np

    from lusc.support.values import exact_array

    try:
        return np.load(value) if isinstance(value, Path) else exact_array(value)
    except (ValueError, EOFError):
        if isinstance(value, Path):
            raise error(Code.INPUT, "this is no array of numbers", Span(str(value))) from None
        raise UsageError(f"the rows of a {option} value differ in length") from None
