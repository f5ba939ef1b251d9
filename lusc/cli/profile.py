"""`lusc profile`: what a node costs when it runs, by clock and by source line."""

from argparse import ArgumentParser, Namespace

from lusc.cli.tracing import add_build_options, add_inputs
from lusc.cli.usage import add_node, add_source, positive


def add_arguments(parser: ArgumentParser) -> None:
    add_source(parser)
    add_node(parser)
    parser.add_argument(
        "--target",
        metavar="T",
        default="host",
        help="cortex-m4 or cortex-m55, for instructions under QEMU; host (the default), for time",
    )
    parser.add_argument(
        "--lines", metavar="N", type=positive, default=10, help="how many source lines to show"
    )
    parser.add_argument("--format", choices=["text", "json"], default="text", help="of the report")
    add_inputs(parser, cycles_help="default: all that the inputs hold; random inputs without any")
    add_build_options(parser)


def execute(args: Namespace) -> int:
    from lusc.cli.profiling import profile

    profile(args)
    return 0
