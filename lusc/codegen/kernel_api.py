"""What the code generator and its kernels hand each other.

A family of contraction kernels is one function, with a row in `kernels.FAMILIES`. It is offered a
contraction, and gives a `Kernel`, or `None` to decline. It is then offered simpler ones: with the
padding copied, the zero points subtracted ahead, and less and less of the epilogue. So a family
need only check for what it cannot do.

A kernel's statements get a block of their own, in which any name is free that does not start with
`lus_`, `state` or `result`, nor is a letter, `_` and digits.
"""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from lusc.codegen import c
from lusc.codegen.ir.choice import KernelChoice
from lusc.codegen.ir.contraction import Contraction
from lusc.codegen.ir.values import View
from lusc.codegen.targets import Target
from lusc.codegen.writing.unit import Unit


class KernelSite(Protocol):
    """Where a kernel is called, once every value has its place."""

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
    """What will compute one contraction or Fourier transform.

    The target overlaps no factor, but it may be the very memory that a load of the epilogue reads.
    So each element is stored once, after its epilogue.
    """

    write: Callable[[KernelSite], list[c.Statement]]


Family = Callable[[Contraction, Target], Kernel | None]
"""The contraction is `simplified`: no loop has size 1, and the summed loops come last."""


def call_apart(
    site: KernelSite,
    hint: str,
    arrays: Mapping[str, View],
    written: Container[str],
    body: Sequence[c.Statement],
) -> list[c.Statement]:
    """Calls a function of its own with this body, and with a pointer to each array by its name.

    The function is told nothing of where the arrays are, so ops of one shape share it.
    """
    parameters: list[c.Declare] = []
    for name, view in arrays.items():
        pointer = f"{c.storage_type(view.dtype)} *"
        parameters.append(c.Declare(pointer if name in written else f"const {pointer}", name))
    function = site.unit.function(hint, parameters, body, is_apart=True)
    return [c.Do(c.call(function, *map(site.address, arrays.values())))]
