"""What the code generator is told."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from lusc.codegen.targets import Target
from lusc.support.named_entries import NamedEntry

MOST_BYTES_IN_C = 16_000_000


@dataclass(frozen=True)
class Options:
    """The choices that shape a node's C."""

    target: Target
    kernels: Mapping[str, str] = field(default_factory=dict[str, str])
    """From a composite's name to the user's C routine that computes it."""
    blocks: bool = True
    """Whether `N_run` may take many cycles at once, where the node has a block step."""
    constants: str = "c"
    """Where large constants go: `c`, `binary` for a file that the C includes, or `auto`."""
    symbols: Mapping[str, str] = field(default_factory=dict[str, str])
    """From an external's lowered name to the C symbol to call, in place of the usual one."""
    prefix: str | None = None
    """The `N` of `N_step`, by default the node's name made safe for C."""
    labels_state: bool = False
    """Whether `Generated.state` is to say where each entry of a snapshot lies."""
    checks: bool = False
    """Whether a `lus.assume` or `lus.check` that fails is a fault. If not, they are left out."""
    scratch_apart: bool = False
    """Whether the caller passes scratch memory to each call, so that `N_state` holds none."""
    for_users: bool = False
    """Whether the C is handed out: its header then names the state, and its costs are listed."""
    entries: tuple[NamedEntry, ...] = ()
    """With `for_users`, the pipeline fills these in."""
    fast_convolution: bool = True
    """Whether a convolution may be computed by FFT or by Winograd's method."""
    marks_sites: bool = False
    """Whether the C says which clock and line each statement is for, as `Generated.sites` lists."""

    def wants_binary(self, constant_bytes: int) -> bool:
        """Whether to write a binary file. Only GNU C can include one, and `portable` is C99."""
        if self.constants == "auto":
            return constant_bytes > MOST_BYTES_IN_C and self.target.name != "portable"
        return self.constants == "binary"
