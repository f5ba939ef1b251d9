"""The node that a command is about, and the part of a module that it needs."""

from collections.abc import Sequence

from xdsl.dialects.builtin import ModuleOp

from lus.analysis.default_node import DEFAULT, MAIN, default_candidates
from lus.analysis.symbols import nodes_of, reachable
from lus.base.cloning import module_of
from lus.base.locations import is_included, span_of
from lus.base.spelled import notation_of_file, spelled_symbol
from lus.base.suggest import did_you_mean
from lus.diagnostics import Code, Span, error
from lus.ops import NodeOp

_DEFINITIONS = ("lus.node", "func.func")


def top_node(module: ModuleOp, name: str | None = None) -> NodeOp:
    """Finds the named node; else `@main`; else the only one that no other instantiates."""
    nodes = nodes_of(module)
    file = _file_of(module)
    prefix = notation_of_file(file.file if file else "").symbol_prefix
    if name is not None:
        name = name.removeprefix("@")
        if name not in nodes:
            help = did_you_mean(name, nodes, prefix + "{}") or _listing(list(nodes.values()))
            raise error(Code.UNDEFINED, f"there is no node {prefix}{name}", file, help)
        return nodes[name]
    roots = default_candidates(module)
    if len(roots) != 1:
        message = "it is unclear which node is meant" if roots else "there is no node with a body"
        help = (
            f"name one with --node, or call it {prefix}main: {_listing(roots)}" if roots else None
        )
        raise error(Code.UNDEFINED, message, file, help)
    return roots[0]


def _listing(nodes: Sequence[NodeOp]) -> str:
    names = ", ".join(spelled_symbol(node.sym_name.data, node) for node in nodes[:12])
    return f"the nodes are {names}{', …' * (len(nodes) > 12)}" if nodes else "the file has no node"


def _file_of(module: ModuleOp) -> Span | None:
    spans = (span_of(op) for op in module.ops if not is_included(op))
    return next((Span(span.file) for span in spans if span), None)


def extract(module: ModuleOp, node: str | None = None) -> ModuleOp:
    """Copies the module, or just what one node reaches, in the same order."""
    if node is None:
        return module_of(module.ops)
    used = set(reachable(module, node))
    # Ops of other dialects may refer to globals in ways that we cannot see.
    part = module_of(op for op in module.ops if op in used or op.name not in _DEFINITIONS)
    for op in part.ops:  # Its one top node needs no mark.
        op.attributes.pop(DEFAULT, None)
        op.attributes.pop(MAIN, None)
    return part
