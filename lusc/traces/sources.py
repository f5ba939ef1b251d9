"""What all input files share, and those that hold one port's values on its ticks."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence

from lus.arrays import Array
from lus.diagnostics import Code, Diagnostic, Error, Severity, Span, error
from lusc.support.ports import Port
from lusc.support.values import Misfit, fit

Warn = Callable[[Diagnostic], None]
Problem = tuple[int, Error]
"""An error, and the cycle of the chunk at which it arises."""
ENDLESS = sys.maxsize
"""The length of a source that makes its values up."""


def warning(message: str, span: Span, help: str | None = None) -> Diagnostic:
    return Diagnostic(Code.INPUT, message, span, help=help, severity=Severity.WARNING)


def port_named(name: str, ports: Iterable[Port]) -> Port | None:
    """People pad a label, add its `%`, and change its case."""
    by_label = {port.label: port for port in ports}
    bare = name.strip().removeprefix("%")
    if found := by_label.get(name) or by_label.get(bare):
        return found
    alike = [port for label, port in by_label.items() if label.casefold() == bare.casefold()]
    return alike[0] if len(alike) == 1 else None


def listing(names: Sequence[str]) -> str:
    return ", ".join(names[:8]) + (", …" if len(names) > 8 else "")


class TickSource(ABC):
    """An array or a recording, whose length is known, or an endless supply."""

    def __init__(self, name: str, port: Port, total: int) -> None:
        self.name = name
        self.port = port
        self.total = total
        self.taken = 0

    @abstractmethod
    def _read(self, ticks: int) -> Array:
        """The next ticks' elements in row-major order, as the file has them."""

    def ready(self, wanted: int) -> int:
        return min(wanted, self.total - self.taken)

    def confirm(self) -> None:
        """Raises if the rest of the file, which no cycle needs, casts doubt on what was taken."""
        return

    def take(self, ticks: int) -> Array:
        try:
            values = fit(self._read(ticks).reshape(ticks, *self.port.shape), self.port)
        except Misfit as misfit:
            where = "" if misfit.tick is None else f", tick {self.taken + misfit.tick}"
            raise self.error(f"{self.port.spelled}{where}: {misfit}", misfit.help) from None
        self.taken += ticks
        return values

    def error(self, message: str, help: str | None = None) -> Error:
        return error(Code.INPUT, message, Span(self.name), help)
