"""The entries of a node's state as plain data, for the code generator, which reads no lus op."""

from collections.abc import Iterator
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from lus.analysis.state import state_entries, state_names
from lus.analysis.top_node import top_node
from lus.base.locations import span_of
from lus.base.types import shape_of
from lus.diagnostics import Span
from lus.ops import KPeriodicOp
from lus.text.loader import LIBRARY


@dataclass(frozen=True)
class NamedEntry:
    """What the program says of one entry of its state."""

    name: str
    type_text: str
    span: Span | None
    rows: int
    """The length of its first axis."""
    is_data: bool
    """Whether any value of its type will do, as a place in a periodic word would not."""


def named_entries(module: ModuleOp, node: str) -> Iterator[NamedEntry]:
    owners = {name: op for op, name in state_names(top_node(module, node)).items()}
    for entry in state_entries(module, node):
        span = span_of(entry.op)
        if span and span.file.startswith(LIBRARY):  # The line that uses the library says more.
            span = span_of(owners.get(entry.name.partition("/")[0], entry.op))
        rows = (*shape_of(entry.type), 1)[0]
        is_data = not isinstance(entry.op, KPeriodicOp)
        yield NamedEntry(entry.name, str(entry.type), span, rows, is_data)
