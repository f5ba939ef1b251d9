"""Has a kernel write its op, and tells it where the operands are."""

from collections.abc import Callable
from dataclasses import dataclass

from lusc.codegen import c
from lusc.codegen.emit import nests
from lusc.codegen.emit.moves import moves
from lusc.codegen.emit.places import Places
from lusc.codegen.emit.results import Results
from lusc.codegen.ir.contraction import Contraction
from lusc.codegen.ir.ops import Fft
from lusc.codegen.ir.values import View
from lusc.codegen.kernel_api import Kernel
from lusc.codegen.writing.unit import Unit


def contraction(places: Places, op: Contraction) -> list[c.Statement]:
    """Writes the kernel that was chosen, or plain loops if every family declined."""
    if not isinstance(op.kernel, Kernel):
        assert op.is_plain
        return nests.emit(places, op.summation())
    before = moves(places, op.defines(), [op.kept]) if op.kept else []
    results = Results(places, op.defines())
    return before + results.around(op.kernel.write(_CallSite(places.unit, results.address)))


def fourier(places: Places, op: Fft) -> list[c.Statement]:
    assert isinstance(op.kernel, Kernel)
    return op.kernel.write(_CallSite(places.unit, places.address))


@dataclass(frozen=True)
class _CallSite:
    """A `KernelSite`."""

    unit: Unit
    locate: Callable[[View], c.Expr]

    def address(self, view: View) -> c.Expr:
        return self.locate(view)
