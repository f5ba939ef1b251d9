"""What the code generator and its kernels hand each other.

A family of contraction kernels is one function, with a row in `kernels.FAMILIES`. It is offered a
contraction, and gives a `Kernel`, or `None` to decline. It is then offered simpler ones: with the
padding copied, the zero points subtracted ahead, and less and less of the epilogue. So a family
need only check for what it cannot do.

A kernel's statements get a block of their own, in which any name is free that does not start with
`lus_`, `state` or `result`, nor is a letter, `_` and digits.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import DTypeLike, NDArray

from lusc.codegen import c
from lusc.codegen.ir.contraction import Contraction, KernelChoice
from lusc.codegen.ir.values import View
from lusc.codegen.targets import Target
from lusc.codegen.writing.unit import Unit


class KernelSite(Protocol):
    """Where a contraction kernel is called, once every value has its place."""

    @property
    def unit(self) -> Unit:
        """The C file, for the kernel's functions and headers."""
        ...

    def address(self, view: View) -> c.Expr:
        """A pointer to the first element of a view: of an operand, or of the kernel's own arrays.

        Only the elements of the op's views may be touched, and they are aligned only as elements.
        The kernel's constants and scratch are aligned for vectors. A constant takes up room only
        if its pointer gets printed.
        """
        ...


@dataclass(frozen=True, kw_only=True)
class Kernel(KernelChoice):
    """A family's answer to one contraction.

    The target overlaps no factor, but it may be the very memory that a load of the epilogue reads.
    So each element is stored once, after its epilogue.
    """

    write: Callable[[KernelSite], list[c.Statement]]


Family = Callable[[Contraction, Target], Kernel | None]
"""The contraction is `simplified`: no loop has size 1, and the summed loops come last."""


@dataclass(frozen=True)
class RealFft:
    """`rfft` or `irfft` of contiguous rows, scaled as NumPy's. The two sides do not overlap."""

    inverse: bool
    dtype: np.dtype[Any]
    """Of the real side."""
    rows: int
    length: int
    """Of a real row. A complex row holds `length // 2 + 1` pairs of parts."""
    source: c.Expr
    destination: c.Expr


class KernelContext(Protocol):
    """What the Fourier kernel is written with. It is the only one for its op, so none is chosen."""

    @property
    def target(self) -> Target: ...

    def constant(self, values: NDArray[Any]) -> c.Expr:
        """A pointer to a shared read-only copy of `values`, aligned for the target's vectors."""
        ...

    def scratch(self, dtype: DTypeLike, count: int) -> c.Expr:
        """A pointer to memory that is the kernel's own while its statements run."""
        ...

    def function(
        self,
        hint: str,
        parameters: Sequence[c.Declare],
        body: Sequence[c.Statement],
        result: str = "void",
    ) -> str:
        """The name of a static function, which is defined once however often it is asked for.

        Its body may use constants, but scratch and operands must come in as arguments.
        """
        ...

    def include(self, header: str) -> None:
        """Pastes `include/<header>` into the source, once, after those that it includes."""
        ...
