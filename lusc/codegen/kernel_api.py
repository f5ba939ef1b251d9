"""What the back end and its kernel emitters hand each other.

An emitter takes a problem and a `KernelContext`, and returns the statements that solve it, or
`None` to leave it to plain loops. The statements get a block of their own, in which any name is
free that does not start with `lus_` or `state`, nor is a letter, `_` and digits.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import DTypeLike, NDArray

from lusc.codegen import c
from lusc.codegen.targets import Target


@dataclass(frozen=True)
class Strided:
    """An operand. The element at loop indices `i` is `pointer[sum(i * strides)]`.

    Only that much is known of its alignment, and nothing beyond its elements may be touched.
    """

    dtype: np.dtype[Any]
    strides: tuple[int, ...]
    """In elements, one for each loop: 0 where the operand ignores the loop; may be negative."""
    pointer: c.Expr
    """To `c.storage_type(dtype)`. A constant takes up room only if its pointer gets printed."""
    values: NDArray[Any] | None = None
    """If static: a view with an axis for each loop, so `values[i]` is the element at `i`."""


@dataclass(frozen=True)
class Contraction:
    """`out = init + sum(lhs * rhs)`, summed over the loops that `out` ignores, in `out`'s type.

    No loop has size 0 or 1. `out` overlaps no other operand, but `init` may be the very same view.
    """

    sizes: tuple[int, ...]
    lhs: Strided
    rhs: Strided
    init: Strided | None
    """`None` is zero."""
    out: Strided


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
