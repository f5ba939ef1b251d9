"""The kernel that was chosen for a contraction, a Fourier transform or a loop of filters."""

from dataclasses import dataclass

from lusc.codegen.ir.values import Value


@dataclass(frozen=True, kw_only=True)
class KernelChoice:
    """What the IR knows of the kernel that will compute an op."""

    name: str
    constants: tuple[Value, ...] = ()
    """The arrays that it has laid out for itself."""
    scratch: tuple[Value, ...] = ()
    """Arrays that are its own while it runs. Storage places them like any value."""
    products: int | None = None
    """How many it computes, if it leaves out those with a static zero."""
