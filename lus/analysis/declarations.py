"""When two nodes or functions of one name are a declaration and what it declares."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from xdsl.ir import Operation

from lus.analysis.symbols import function_type, is_declaration
from lus.base.locations import span_of
from lus.base.spelled import spelled_label, spelled_symbol
from lus.diagnostics import Code, Diagnostic, Label
from lus.ops import NodeOp
from lus.ops.attributes import Side
from lus.ops.header import default_labels
from lus.ops.port_attributes import packed


def declare_one_thing(first: Operation, second: Operation) -> bool:
    return (
        first.name == second.name
        and first.name in ("lus.node", "func.func")
        and (is_declaration(first) or is_declaration(second))
        and function_type(first) == function_type(second)
        and _agree(first, second)
    )


def _agree(first: Operation, second: Operation) -> bool:
    if not isinstance(first, NodeOp) or not isinstance(second, NodeOp):
        return True
    if first.rate and second.rate and first.rate != second.rate:
        return False
    clocks = [node.header.clocks for node in (first, second)]
    if first.is_external and second.is_external:
        return clocks[0] == clocks[1] and first.state_bytes == second.state_bytes
    return None in clocks or clocks[0] == clocks[1]


def merge_port_attributes(kept: NodeOp, declaration: NodeOp) -> list[Diagnostic]:
    """Declarations add up in `kept`. If that is a definition, they may only repeat it."""
    ours = kept.header
    theirs = declaration.header
    labels = ours.input_labels + ours.output_labels
    found: list[Diagnostic] = []
    for label, other in zip(labels, theirs.input_labels + theirs.output_labels, strict=True):
        stated = theirs.attributes.get(other, {})
        if kept.is_external:
            ours.attributes[label] = {**stated, **ours.attributes.get(label, {})}
        for name, value in stated.items():
            if ours.attributes.get(label, {}).get(name) != value:
                found.append(_unmatched(name, other, declaration, kept))
    kept.port_attributes = packed(ours.attributes)
    return found


def _unmatched(attribute: str, label: str, declaration: NodeOp, kept: NodeOp) -> Diagnostic:
    port = spelled_label(label, declaration)
    kind = "another declaration" if kept.is_external else "the definition"
    place = span_of(kept)
    return Diagnostic(
        Code.BAD_SIGNATURE,
        f"`{attribute}` on {port} is not as in {kind}",
        span_of(declaration),
        labels=(Label(place, kind),) if place else (),
        help="state the same in both, or leave it out here",
    )


@dataclass
class LabelPositions:
    """Finds a label that two headers of one node put on different ports.

    Arguments bind by position, so a caller that went by one header would be crossed with the other.
    """

    _seen: dict[tuple[str, Side, str], tuple[int, NodeOp]] = field(default_factory=dict)

    def clash(self, node: Operation) -> Diagnostic | None:
        """Takes in one more header, and tells how it contradicts an earlier one."""
        if not isinstance(node, NodeOp):
            return None
        name = node.sym_name.data
        for side, position, label in _labels(node):
            there, other = self._seen.setdefault((name, side, label), (position, node))
            if there != position and other is not node and (node.is_external or other.is_external):
                places = [(node, position), (other, there)]
                return _explain(side, label, *(places if node.is_external else reversed(places)))
        return None


def _labels(node: NodeOp) -> Iterator[tuple[Side, int, str]]:
    yield from ((Side.INPUT, n, label.data) for n, label in enumerate(node.input_labels))
    outputs = [label.data for label in node.output_labels]
    if outputs != default_labels(len(outputs)):
        yield from ((Side.OUTPUT, n, label) for n, label in enumerate(outputs))


def _explain(
    side: Side, label: str, declared: tuple[NodeOp, int], defined: tuple[NodeOp, int]
) -> Diagnostic:
    declaration, here = declared
    other, there = defined
    port = spelled_label(label, declaration)
    symbol = spelled_symbol(declaration.sym_name.data, declaration)
    kind = "another declaration" if other.is_external else "its definition"
    place = span_of(other)
    return Diagnostic(
        Code.BAD_SIGNATURE,
        f"{port} is {side} {here + 1} of {symbol} here, but {side} {there + 1} in {kind}",
        span_of(declaration),
        labels=(Label(place, f"{port} is {side} {there + 1} here"),) if place else (),
        notes=("ports bind by position, not by label",),
        help="put the ports in the same order, and the arguments and results of each instance too",
    )
