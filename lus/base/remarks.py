"""What a pass has to tell the compile report. It goes with a module, but is no part of its IR."""

from collections.abc import Iterable
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp

from lus.diagnostics import Span


class Remark(NamedTuple):
    reason: str
    span: Span | None = None
    """`None` for the whole node."""


def note_stepped(module: ModuleOp, remarks: Iterable[Remark]) -> None:
    """Notes which parts of the top node got no block, and why."""
    vars(module)["stepped"] = tuple(remarks)


def stepped_in(module: ModuleOp) -> tuple[Remark, ...]:
    return vars(module).get("stepped", ())
