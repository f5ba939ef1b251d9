"""When each value is needed, on a timeline that lays branches end to end.

An op reads at an even time and writes just after. A value that only one branch needs is not live
in the other, which lets a guard put new state where the old state was.
"""

from collections import defaultdict
from collections.abc import Iterable

from lusc.codegen.ir.contraction import Contraction
from lusc.codegen.ir.ops import Block, ExternalCall, Loop, Nest, Op, Output, Routine
from lusc.codegen.ir.patterns import overwritable
from lusc.codegen.ir.values import Value

Interval = tuple[int, int]
"""Both ends included."""


class Liveness:
    """Numbers a routine's ops in time, and finds when each value is needed."""

    def __init__(self, routine: Routine) -> None:
        self.times: dict[Op | Block, Interval] = {}
        self.home: dict[Value, Block] = {}
        """The block that defines each value; constants and inputs have none."""
        self._born: dict[Value, int] = {}
        self._needed: dict[Value, dict[Block, int]] = defaultdict(dict)
        self._parents: dict[Block, tuple[Op, Block]] = {}
        self._clock = 0
        self._number(routine.body, routine.state)
        for block in routine.body.walk():
            for op in block.ops:
                self._note_reads(op, block)
            for value in block.yields:
                self._use(value, block, self.times[block][1])

    def intervals(self, value: Value) -> list[Interval]:
        """The times at which a value is live, disjoint and in order."""
        home = self.home[value]
        born = self._born[value]
        needed = {home: born, **self._needed.get(value, {})}
        pieces = [(born if b is home else self.times[b][0], end) for b, end in needed.items()]
        merged: list[Interval] = []
        for start, end in sorted(pieces):
            if merged and start <= merged[-1][1]:
                merged[-1] = merged[-1][0], max(end, merged[-1][1])
            else:
                merged.append((start, end))
        return merged

    def is_read(self, value: Value) -> bool:
        """Whether anything reads it. C compilers warn of a variable that is only set."""
        return value in self._needed

    def _tick(self) -> int:
        self._clock += 2
        return self._clock

    def _define(self, values: Iterable[Value], block: Block, time: int) -> None:
        for value in values:
            self.home[value] = block
            self._born[value] = time

    def _number(self, block: Block, arguments: Iterable[Value]) -> None:
        opened = self._tick()
        self._define(arguments, block, opened)
        for op in block.ops:
            start = self._tick()
            for inner in op.blocks():
                self._parents[inner] = op, block
                self._number(inner, op.carried if isinstance(op, Loop) else ())
            self.times[op] = start, self._tick() if op.blocks() else start
            self._define(op.scratch(), block, start)
            self._define(op.defines(), block, self.times[op][1] + 1)
        self.times[block] = opened, self._tick()

    def _note_reads(self, op: Op, block: Block) -> None:
        start = self.times[op][0]
        if isinstance(op, Output) and not op.value.is_scalar:
            # The value may be in the port itself, where nothing later may overwrite it.
            start = self.times[block][1]
        if isinstance(op, Nest):
            early = overwritable(op)
        elif isinstance(op, Contraction):
            early = {*op.overwritable(), op.kept}
        else:
            early = {op.updated()} - {
                x.base for x in (op.operands if isinstance(op, ExternalCall) else ())
            }
        for value in (*op.reads(), *op.scratch()):
            is_early = value.is_scalar or value in early or bool(op.blocks())
            self._use(value, block, start if is_early else start + 1)

    def _use(self, value: Value, block: Block, time: int) -> None:
        if value not in self.home:
            return
        needed = self._needed[value]
        while needed.get(block, 0) < time:
            needed[block] = time
            if block is self.home[value]:
                break
            op, block = self._parents[block]
            time = self.times[op][isinstance(op, Loop)]
