"""`lusc graph`: a node's dataflow graph, grouped by clock."""

import shutil
import subprocess
from argparse import ArgumentParser, Namespace
from pathlib import Path

from lus.diagnostics import Code, error
from lusc.cli.shared import checked_module, emit
from lusc.cli.usage import UsageError, add_node, add_source
from lusc.views.drawing import as_dot, as_mermaid

_SUFFIXES = {".dot": "dot", ".gv": "dot", ".mmd": "mermaid", ".mermaid": "mermaid", ".svg": "svg"}


def add_arguments(parser: ArgumentParser) -> None:
    add_source(parser)
    add_node(parser)
    parser.add_argument("-o", "--output", metavar="OUT", type=Path, help="default: standard output")
    parser.add_argument(
        "--format",
        choices=dict.fromkeys(_SUFFIXES.values()),
        help="svg needs Graphviz; default: by OUT's suffix (.dot, .mmd, .svg), else dot",
    )


def execute(args: Namespace) -> int:
    from lus.analysis.top_node import top_node
    from lus.base.locations import span_of
    from lus.base.spelled import spelled_symbol
    from lusc.views.graph import dataflow

    format = args.format or _format_of(args.output)
    module = checked_module(args, args.output)
    node = top_node(module, args.node)
    if node.is_external:
        name = spelled_symbol(node.sym_name.data, node)
        message = f"{name} is external, so it has no equations to draw"
        raise error(Code.UNSUPPORTED, message, span_of(node))
    drawing = dataflow(module, node)
    text = as_mermaid(drawing) if format == "mermaid" else as_dot(drawing)
    emit(_laid_out(text) if format == "svg" else text, args.output)
    return 0


def _format_of(output: Path | None) -> str:
    suffix = output.suffix.lower() if output else ""
    if suffix and suffix not in _SUFFIXES:
        raise UsageError(f"a graph is not written as {suffix}: use .dot, .mmd, .svg or --format")
    return _SUFFIXES.get(suffix, "dot")


def _laid_out(dot: str) -> str:
    program = shutil.which("dot")
    if program is None:
        help = "install Graphviz, or use `--format dot` or `--format mermaid`"
        raise error(Code.UNSUPPORTED, "SVG needs Graphviz's `dot`, which is not on PATH", help=help)
    done = subprocess.run([program, "-Tsvg"], input=dot, capture_output=True, encoding="utf-8")
    if done.returncode:
        message = f"Graphviz could not lay the graph out\n{done.stderr}".rstrip()
        raise error(Code.UNSUPPORTED, message, help="use `--format mermaid`")
    return done.stdout
