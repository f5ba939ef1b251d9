"""`lusc lower`: step functions, as text that `mlir-opt` reads."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from lusc.cli.shared import checked_module, emit
from lusc.cli.usage import add_node, add_source


def add_arguments(parser: ArgumentParser) -> None:
    add_source(parser)
    add_node(parser, default="all of them")
    parser.add_argument("-o", "--output", metavar="OUT", type=Path, help="default: standard output")
    parser.add_argument("--generic", action="store_true", help="print MLIR's generic form")
    parser.add_argument("--locations", action="store_true", help="print each op's source location")


def execute(args: Namespace) -> int:
    from lus.analysis.top_node import top_node
    from lus.text.printer import to_text
    from lusc.pipeline import lower

    module = checked_module(args, args.output)
    name = None if args.node is None else top_node(module, args.node).sym_name.data
    text = to_text(lower(module, name), generic=args.generic, locations=args.locations)
    emit(text, args.output)
    return 0
