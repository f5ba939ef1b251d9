"""`lusc opt`: the flags of `xdsl-opt`, over our parser, dialect and passes."""

import re
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

from lus.diagnostics import Code, Error, Span
from lusc.cli.overwriting import program_files, require_unread
from lusc.cli.shared import emit, read_stdin
from lusc.cli.usage import add_constants, add_further_files, constants_of

_SEPARATOR = "// -----"
_SWITCHES = {
    "--list-passes": "describe the lus passes and yours, name xDSL's, and exit",
    "--print-between-passes": "also print the IR between each two passes",
    "--time-passes": "report each pass's time on standard error",
    "--print-op-generic": "print ops in the generic form",
    "--print-no-properties": "print properties as if they were attributes",
    "--print-debuginfo": "print each op's source location",
    "--split-input-file": f"process each part between `{_SEPARATOR}` lines on its own",
    "--verify-diagnostics": "print errors as the output, and exit with 0",
    "--parsing-diagnostics": "the same, for `syntax` and `undefined` errors only",
    "--disable-verify": "do not verify the IR after each pass",
    "--allow-unregistered-dialect": "changes nothing: unknown dialects are always accepted",
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="FILE", nargs="?", default="-", help="default: standard input"
    )
    add_constants(parser)
    add_further_files(parser)
    parser.add_argument("-p", "--passes", default="", help="such as lus-check,lus-lower,cse")
    parser.add_argument(
        "--load",
        metavar="FILE.py",
        type=Path,
        action="append",
        default=[],
        help="run a Python file, and offer the passes that it defines",
    )
    parser.add_argument(
        "-o", "--output-file", metavar="OUT", type=Path, help="default: standard output"
    )
    parser.add_argument("-f", "--frontend", choices=["mlir"], help="the input is always MLIR")
    parser.add_argument("-t", "--target", choices=["mlir"], help="so is the output")
    for flag, help in _SWITCHES.items():
        parser.add_argument(flag, action="store_true", help=help)


def execute(args: Namespace) -> int:
    from lus.text.loader import read_source
    from lusc.cli import opt_passes, opt_plugins
    from lusc.views.diagnostics import render

    available = opt_plugins.available_passes(args.load)
    if args.list_passes:
        print(opt_passes.listing(available))
        return 0
    passes = opt_passes.parse(args.passes, available)
    path = None if args.file == "-" else Path(args.file)
    require_unread(args.output_file, [args.file, *args.load])
    text, name = (read_source(path, Span(str(path))), str(path)) if path else read_stdin()
    folder = path.parent if path else Path()
    outputs: list[str] = []
    for part in _parts(text) if args.split_input_file else [text]:
        require_unread(args.output_file, _files_named_in(part, name, folder, args))
        try:
            outputs.append(opt_passes.run(part, name, folder, passes, args))
        except Error as error:
            is_parsing = error.diagnostics[0].code in (Code.SYNTAX, Code.UNDEFINED)
            if not (args.verify_diagnostics or (args.parsing_diagnostics and is_parsing)):
                raise
            outputs.append(render(error.diagnostics))
    emit(f"{_SEPARATOR}\n".join(outputs), args.output_file)
    return 0


def _files_named_in(text: str, name: str, folder: Path, args: Namespace) -> Iterator[Path]:
    """Lists the includes and weights of a text.

    Parses on its own, since a part with errors has includes too and may still be printed.
    """
    from lus.text.loader import load_text
    from lusc.pipeline import lustre

    front_end = lustre(constants_of(args))
    yield from program_files(load_text(text, front_end, name, folder, with_files=args.with_files))


def _parts(text: str) -> Iterator[str]:
    """Splits a text at its separators. Each part is padded so that its lines keep their numbers."""
    above = 0
    for part in re.split(rf"(?m)^{_SEPARATOR}.*", text):
        yield "\n" * above + part
        above += part.count("\n")
