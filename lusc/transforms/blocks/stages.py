"""The plan of a block: its stages in order, and how each runs."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import TypeAlias

import networkx as nx
from xdsl.ir import Operation, SSAValue

from lus.ops import StatefulOp
from lusc.transforms.blocks.state_space import Filter


class Kind(Enum):
    BATCHED = auto()
    LINE = auto()
    """A delay line, or a tap of one. Its new rows are written at the end of the block."""
    HELD = auto()
    """A `lus.current` on a known clock."""
    KEPT = auto()
    """A delay of its own result, which is the same throughout a block."""
    FILTER = auto()
    PARTITIONED = auto()
    """A long FIR filter, with the delays that keep its spectra."""
    STEPPED = auto()


@dataclass(eq=False)
class BlockStage:
    kind: Kind
    ops: list[Operation]
    """In the node's order."""
    filter: Filter | None = None
    weights: int = 0
    """How many elements of static operands its contractions read."""
    reason: str = ""
    """Why it is stepped."""

    @property
    def culprit(self) -> Operation:
        """The op by which a user knows it: a delay, if it has one."""
        return next((op for op in self.ops if isinstance(op, StatefulOp)), self.ops[0])


Stages: TypeAlias = "nx.DiGraph[BlockStage]"


@dataclass
class BlockPlan:
    stages: list[BlockStage]
    resets: list[SSAValue]
    """Those that the stages take not to fire. A block in which one does is left to single steps."""
    ahead: int
    """How many stages it takes to compute those."""
    stepped: list[BlockStage]
    """The loops and the ops that are stepped for a reason of their own."""
    keeps_windows_whole: bool = False
    """Whether each history starts with all of its window, which may then stay where it lies."""
