"""The arguments that say how to read logs: `--time`, `--column` and `--derive`."""

from argparse import ArgumentParser, Namespace

from lusc.cli.usage import UsageError, assignment


def add_log_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("logs")
    group.add_argument(
        "--time",
        metavar="HEADER",
        action="append",
        default=[],
        help="join the input files on this column, of numbers or ISO 8601; repeat it for each name",
    )
    group.add_argument(
        "--column",
        metavar="PORT=HEADER[,HEADER...]",
        type=assignment,
        action="append",
        default=[],
        help="read an input from the column with this header, or a tensor from several",
    )
    group.add_argument(
        "--derive",
        metavar="CARRIER",
        action="append",
        default=[],
        help="compute a carrier from where the inputs on it are present",
    )
    group.add_argument(
        "--ignore-off-clock",
        action="store_true",
        help="drop the values that a file has where an input's clock does not tick",
    )


def require_logs(args: Namespace) -> None:
    """Refuses these arguments where there is no file to apply them to."""
    for flag in ("time", "column", "derive"):
        if getattr(args, flag) and not args.input:
            raise UsageError(f"--{flag} is for input files: pass --input")
