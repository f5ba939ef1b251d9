"""Has a kernel write its op, and tells it where the operands are."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import DTypeLike, NDArray

from lusc.codegen import c
from lusc.codegen.emit import nests
from lusc.codegen.emit.moves import moves
from lusc.codegen.emit.places import Places
from lusc.codegen.emit.results import Results
from lusc.codegen.ir.contraction import Contraction
from lusc.codegen.ir.ops import Fft
from lusc.codegen.ir.values import View
from lusc.codegen.kernel_api import Kernel, RealFft
from lusc.codegen.kernels import fft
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
    source = places.address(op.source)
    result = places.pointer(op.result)
    problem = RealFft(op.inverse, op.result.dtype, op.rows, op.length, source, result)
    statements = fft.emit(problem, _FourierContext(places))
    assert statements is not None
    return statements


@dataclass(frozen=True)
class _CallSite:
    """A `KernelSite`."""

    unit: Unit
    locate: Callable[[View], c.Expr]

    def address(self, view: View) -> c.Expr:
        return self.locate(view)


class _FourierContext:
    """A `KernelContext`."""

    def __init__(self, places: Places) -> None:
        self._places = places
        self.target = places.unit.target
        if self.target.has_helium:  # Its lanes would flush subnormals.
            self.target = replace(self.target, vector_bytes=0)

    def constant(self, values: NDArray[Any]) -> c.Expr:
        return self._places.unit.pool.pointer(values)

    def scratch(self, dtype: DTypeLike, count: int) -> c.Expr:
        return self._places.scratch(dtype, count)

    def function(
        self,
        hint: str,
        parameters: Sequence[c.Declare],
        body: Sequence[c.Statement],
        result: str = "void",
    ) -> str:
        return self._places.unit.function(hint, parameters, body, result)

    def include(self, header: str) -> None:
        self._places.unit.include(header)
