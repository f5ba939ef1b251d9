"""What the code generator is told."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from lusc.codegen.targets import Target


@dataclass(frozen=True)
class Options:
    """The choices that shape a node's C."""

    target: Target
    kernels: Mapping[str, str] = field(default_factory=dict[str, str])
    """From a composite's name to the user's C routine that computes it."""
    blocks: bool = True
    """Whether `N_run` may take many cycles at once, where the node has a block step."""
    constants_file: str | None = None
    """A path from which the assembler reads big constants, which is far quicker than C text.

    The caller writes `Generated.constants_blob` there before compiling.
    """
    symbols: Mapping[str, str] = field(default_factory=dict[str, str])
    """From an external's lowered name to the C symbol to call, in place of the usual one."""
    prefix: str | None = None
    """The `N` of `N_step`, by default the node's name made safe for C."""
    labels_state: bool = False
    """Whether `Generated.state` is to say where each entry of a snapshot lies."""
    checks: bool = False
    """Whether a `lus.assume` or `lus.check` that fails is a fault. If not, they are left out."""
