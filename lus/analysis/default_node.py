"""Which node a program means when none is named, and how printed IR remembers that.

Once includes are spliced in or instances inlined, other nodes may look just as much like the top
one. The default then carries `lus.default`.
"""

from xdsl.dialects.builtin import ModuleOp, UnitAttr

from lus.analysis.symbols import callee_of, instances_in, nodes_of
from lus.base.locations import is_included
from lus.ops import NodeOp

DEFAULT = "lus.default"
MAIN = "lus.main"
"""On the node that its source names as the default, as Lustre's `--%MAIN` does."""


def default_candidates(module: ModuleOp) -> list[NodeOp]:
    """The marked node, else `@main`, else those that nothing instantiates. One makes a default."""
    nodes = nodes_of(module)
    if marked := [node for node in nodes.values() if MAIN in node.attributes]:
        return marked
    if (main := nodes.get("main")) is not None:
        return [main]
    roots = _roots(module)
    # What a library offers and the program leaves unused is no candidate.
    roots = [node for node in roots if not is_included(node)] or roots
    return [node for node in roots if DEFAULT in node.attributes] or roots


def keep_default(module: ModuleOp, candidates: list[NodeOp]) -> None:
    """Marks the default node, if there is one and the module's text alone would not tell."""
    if len(candidates) != 1 or candidates[0].sym_name.data == "main":
        return
    if MAIN in candidates[0].attributes:
        return
    for node in nodes_of(module).values():
        node.attributes.pop(DEFAULT, None)
    if len(_roots(module)) > 1:
        candidates[0].attributes[DEFAULT] = UnitAttr()


def _roots(module: ModuleOp) -> list[NodeOp]:
    nodes = nodes_of(module)
    used = {callee_of(op) for node in nodes.values() for op in instances_in(node)}
    return [node for name, node in nodes.items() if name not in used and not node.is_external]
