"""Chooses the node of a proof where none is named, so that no check is passed over in silence."""

from xdsl.dialects.builtin import ModuleOp

from lus.analysis.symbols import nodes_of, reachable
from lus.analysis.top_node import top_node
from lus.base.locations import is_included, span_of
from lus.base.spelled import spelled_symbol
from lus.diagnostics import Code, Diagnostic, Severity, error
from lus.ops import CheckOp, NodeOp


def subject_of(module: ModuleOp, name: str | None) -> tuple[str, list[Diagnostic]]:
    """Gives the named node, else the default one, unless only another has checks. And warnings."""
    node = top_node(module, name)
    if name is not None:
        return node.sym_name.data, []
    nodes = [each for each in nodes_of(module).values() if not is_included(each)]
    with_checks = {each for each in module.ops if any(isinstance(x, CheckOp) for x in each.walk())}
    parts = {each: reachable(module, each.sym_name.data) for each in (node, *nodes)}
    checking = [each for each in parts if not with_checks.isdisjoint(parts[each])]
    used = {part for each in checking for part in parts[each] if part is not each}
    others = [each for each in checking if each not in used and each is not node]
    if not others:
        return node.sym_name.data, []
    names = ", ".join(map(_spelled, others))
    if node in checking:
        message = f"the proof is of {_spelled(node)}, and leaves out {names}"
        return node.sym_name.data, [_warning(message, others[0], "prove each with --node")]
    if len(others) > 1:
        message = f"{_spelled(node)} has no checks, so it is unclear which node is meant"
        raise error(Code.UNDEFINED, message, span_of(node), f"name one with --node: {names}")
    message = f"{_spelled(node)} has no checks, so the proof is of {names}"
    help = f"say `--node {others[0].sym_name.data}`, to `lusc run` too"
    return others[0].sym_name.data, [_warning(message, others[0], help)]


def _spelled(node: NodeOp) -> str:
    return spelled_symbol(node.sym_name.data, node)


def _warning(message: str, node: NodeOp, help: str) -> Diagnostic:
    return Diagnostic(Code.UNPROVED, message, span_of(node), help=help, severity=Severity.WARNING)
