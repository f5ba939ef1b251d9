"""The source, with the clock of each value in a comment beside its definition."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue

from clocks.recorded import NodeClocks, equations
from clocks.signatures import signature_of
from lus.base.locations import definition_span, origin_of, span_of
from lus.base.names import meaning_of
from lus.base.spelled import is_copy_of, is_ir, is_named, phrases_for, spelled, spelled_label
from lus.diagnostics import Span
from lus.ops import AssertionOp, NodeOp, WhenOp
from lusc.views.rates import Rates
from lusc.views.terminal import Line, visible, width

_LAST_COLUMN = 76
"""Comments line up after the longest line that ends before this column."""
_LONGEST_LINE = 160
_PALETTE = ("green", "magenta", "yellow", "blue", "red", "bright_cyan")

_Entry = tuple[str, str]
"""A value's name and the description of its clock."""


def annotated_nodes(module: ModuleOp, nodes: Sequence[NodeOp]) -> Iterator[Line]:
    """The nodes' own lines, with a blank one between two nodes."""
    rates = Rates(module)
    shown: set[tuple[object, ...]] = set()
    for node in nodes:
        lines = list(_annotated(node, rates))
        # The copies of a node for several sizes have one text, and mostly the same clocks.
        key = (span_of(node), *map(tuple, lines))
        if key not in shown:
            yield from [[], *lines] if shown else lines
            shown.add(key)


def _annotated(node: NodeOp, rates: Rates) -> Iterator[Line]:
    origin = origin_of(node.location)
    start = span_of(node)
    assert origin and start, "the node was read from text"
    text = origin.source.text
    source = text[text.rfind("\n", 0, origin.start) + 1 : origin.end].split("\n")
    mark = phrases_for(node).comment
    while not source[-1].partition(mark)[0].strip():  # These lead up to the next definition.
        source.pop()
    lines = {number: _shown(line) for number, line in enumerate(source, start.line)}

    entries: dict[int, list[_Entry]] = defaultdict(list)
    for span, entry in _entries(node, rates):
        entries[span.line if span and span.line in lines else start.line].append(entry)
    widths = (width(lines[number]) for number in entries)
    column = max((cells for cells in widths if cells < _LAST_COLUMN), default=0)
    styles = {"static": "dim", "base": "cyan"}
    for number, line in lines.items():
        padding = " " * (column - width(line))
        comment = _comment(entries[number], styles)
        yield [(line, ""), (f"{padding}  {mark} ", "dim"), *comment] if comment else [(line, "")]


def _shown(line: str) -> str:
    line = line.rstrip()
    if len(line) > _LONGEST_LINE:
        line = f"{line[:80]}…{line[-40:]}"
    return visible(line)


def _entries(node: NodeOp, rates: Rates) -> Iterator[tuple[Span | None, _Entry]]:
    if node.is_external:
        ports = signature_of(node)
        labels = ports.input_labels + ports.output_labels
        for label, clock in zip(labels, ports.inputs + ports.outputs, strict=True):
            yield span_of(node), (spelled_label(label, node), ports.text(clock, node))
        return
    clocks = NodeClocks(node)
    for value in (*node.inputs, *(result for op in equations(node) for result in op.results)):
        if is_ir(node) or _is_defined_here(value):
            yield definition_span(value), (spelled(value), rates.describe(clocks.of_value(value)))
    for op in equations(node):
        if isinstance(op, AssertionOp):
            yield span_of(op), (_property_name(op), rates.describe(clocks.of_op(op)))


def _is_defined_here(value: SSAValue) -> bool:
    """Whether a value is a Lustre variable, and no made-up one or a branch's view of another."""
    if isinstance(op := value.owner, WhenOp) and is_copy_of(value, op.value):
        return False
    return meaning_of(value).title.replace("~", "_").isidentifier()


def _property_name(op: AssertionOp) -> str:
    return spelled(op.condition) if is_named(op.condition) else f'"{visible(op.label.data)}"'


def _comment(entries: Sequence[_Entry], styles: dict[str, str]) -> Line:
    """Writes the clocks of one line.

    Names appear only where a line has more than one clock. Each clock keeps one colour.
    """
    groups = [(clock, list(group)) for clock, group in groupby(entries, lambda entry: entry[1])]
    comment: Line = []
    for clock, group in groups:
        names = ", ".join(name for name, _ in group) + ": " if len(groups) > 1 else ""
        style = styles.setdefault(clock, _PALETTE[(len(styles) - 2) % len(_PALETTE)])
        comment += [("; " if comment else "", "dim"), (names + clock, style)]
    return comment
