"""`lusc clocks`: the source, with each value's clock and rate."""

import sys
from argparse import ArgumentParser, Namespace

from lusc.cli.shared import checked_module
from lusc.cli.usage import add_node, add_source


def add_arguments(parser: ArgumentParser) -> None:
    add_source(parser)
    add_node(parser, default="all that the file itself defines")


def execute(args: Namespace) -> int:
    from lus.analysis.symbols import nodes_of
    from lus.analysis.top_node import top_node
    from lus.base.locations import is_included
    from lusc.views import terminal
    from lusc.views.clocks import annotated_nodes

    module = checked_module(args)
    if args.node is None:
        nodes = list(nodes_of(module).values())
        nodes = [node for node in nodes if not is_included(node)] or nodes
    else:
        nodes = [top_node(module, args.node)]
    terminal.write(annotated_nodes(module, nodes), sys.stdout)
    return 0
