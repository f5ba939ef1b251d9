"""A whole node, as the passes hand it on."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from lus.base.remarks import Remark
from lus.diagnostics import Diagnostic, Span
from lusc.codegen.externals import Externals
from lusc.codegen.ir.ops import Routine
from lusc.codegen.ir.values import DType
from lusc.codegen.options import Options
from lusc.support.ports import Interface


class LabelledState(NamedTuple):
    """Which of the routines' state values hold one op's memory, by position."""

    dtype: DType
    size: int
    values: tuple[int, ...]
    ring_position: int | None


@dataclass
class NodeCode:
    """A node's reset, cycle and block of cycles, as routines over one state."""

    name: str
    """The `N` of `N_step`."""
    interface: Interface
    span: Span | None
    options: Options
    externals: Externals
    reset: Routine
    cycle: Routine
    block: Routine | None
    block_cycles: int
    faults: tuple[Diagnostic, ...]
    labelled_state: Mapping[str, LabelledState]
    """Empty unless the ops were labelled."""
    stepped: tuple[Remark, ...] = ()
    """What its block takes a cycle at a time, or why it has none."""
    is_flushing: bool = False
    """Whether the cycle and the block expect subnormal results to be flushed when they start."""

    @property
    def routines(self) -> dict[str, Routine]:
        named = {"reset": self.reset, "cycle": self.cycle, "block": self.block}
        return {name: routine for name, routine in named.items() if routine}

    def drop_block(self, reason: str) -> None:
        self.block = None
        self.block_cycles = 0
        self.stepped = (Remark(reason),)

    @property
    def has_tally(self) -> bool:
        """Whether its block may decline, or has ports on subclocks."""
        return self.block is not None and len(self.block.outputs) > len(self.cycle.outputs)

    @property
    def has_twins(self) -> bool:
        """Whether there is a block. It and the cycle must round alike in different loops."""
        return self.block is not None
