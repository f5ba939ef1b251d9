"""The sections of a cascade as a list of instructions, and the registers that they would like.

Neighbouring registers are loaded or stored by one instruction. So a section wishes for its factors
at the top of the registers, its state below them, and the turns of each stream side by side.
"""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from lusc.codegen.ir.primitives import Prim
from lusc.codegen.ir.values import Value
from lusc.codegen.kernels.cascade.recurrence import Element, LoopTurn
from lusc.codegen.kernels.cascade.sections import Streams, handed_on
from lusc.codegen.writing.fpu import REGISTERS

FACTORS = "factors"
KEPT = "kept"
"""The pointers to the factors and to the delays' states. Each `Element` has one too."""


class Transfer(Enum):
    LOAD = auto()
    STORE = auto()
    MOVE = auto()


class Instruction(NamedTuple):
    """Its values are numbers: at first of the instructions that make them, and then registers."""

    kind: Prim | Transfer
    result: int | None
    operands: tuple[int, ...] = ()
    pointer: str = ""
    offset: int = 0


def pointer_name(number: int) -> str:
    """That of one of a listing's `elements`."""
    return f"rows{number}"


class Listing:
    """Spells out so many turns of each section.

    A filter starts on an output before it is done with the input of that turn. So each section's
    outputs lie `drift` registers below its inputs. With `None`, nothing is wished for.
    """

    def __init__(
        self, found: LoopTurn, sections: Sequence[Streams], turns: int, drift: int | None
    ) -> None:
        self.instructions: list[Instruction] = []
        self.factors: list[float] = []
        self.elements = list(dict.fromkeys((*found.loads.values(), *found.stores)))
        self._found = found
        self._turns = turns
        self._drift = drift or 0
        self._values: dict[tuple[Value, int], int] = {}
        self._firm_wishes: list[tuple[int, int]] = []
        self._stream_wishes: list[tuple[int, int]] = []
        self._weak_wishes: list[tuple[int, int]] = []
        handed = handed_on(found, sections)
        for number, section in enumerate(sections):
            self._add(section, handed[number + 1], len(sections) - number)
        wishes = [*self._firm_wishes, *self._stream_wishes, *self._weak_wishes]
        self.wishes = [] if drift is None else wishes
        """Pairs of a value and a register, the most pressing first."""

    def _add(self, section: Streams, handed: Streams, sections_left: int) -> None:
        found = self._found
        loads = [stream for stream in section if stream in found.loads]
        stores = [(element, x) for element, x in found.stores.items() if x in section]
        for stream in loads:
            for turn in range(self._turns):
                self._values[stream, turn] = self._load(*self._place(found.loads[stream], turn))
        lowest_factor = self._load_factors(section)
        delays = [stream for stream in section if stream in found.delays]
        homes = dict(zip(delays, range(lowest_factor - len(delays), lowest_factor), strict=True))
        self._load_states(homes)
        for turn in range(self._turns):
            for op in filter(None, map(found.computes.get, section)):
                operands = tuple(self._values[x, turn] for x in op.operands)
                self._values[op.result, turn] = self._make(op.kind, operands)
            for delay in delays:
                self._values[delay, turn + 1] = self._values[found.delays[delay], turn]
        for delay, home in homes.items():
            last = self._values[delay, self._turns]
            self._weak_wishes.append((last, home))
            self._store(last, KEPT, list(found.delays).index(delay))
        for element, stream in stores:
            for turn in range(self._turns):
                self._store(self._values[stream, turn], *self._place(element, turn))
        self._line_up(loads, sections_left)
        self._line_up([*dict.fromkeys((*(x for _, x in stores), *handed))], sections_left - 1)

    def _load_factors(self, section: Streams) -> int:
        """Gives the lowest register that they wish for."""
        operands = (x for stream in section for x in self._found.operands(stream))
        factors = list(dict.fromkeys(x for x in operands if x not in self._found))
        for register, factor in enumerate(factors, REGISTERS - len(factors)):
            value = self._load(FACTORS, len(self.factors))
            self.factors.append(factor.number)
            self._firm_wishes.append((value, register))
            self._values.update(((factor, turn), value) for turn in range(self._turns))
        return REGISTERS - len(factors)

    def _load_states(self, homes: dict[Value, int]) -> None:
        """Each is then moved, which costs nothing unless it has to go elsewhere."""
        order = list(self._found.delays)
        loaded = {delay: self._load(KEPT, order.index(delay)) for delay in homes}
        for delay, value in loaded.items():
            self._values[delay, 0] = moved = self._make(Transfer.MOVE, (value,))
            self._firm_wishes.append((value, homes[delay]))
            self._weak_wishes.append((moved, homes[delay]))

    def _line_up(self, streams: Streams, sections_left: int) -> None:
        """Wishes for the turns of each stream in a ring of registers."""
        ring = self._turns + self._drift
        for number, stream in enumerate(streams):
            for turn in range(self._turns):
                register = number * ring + (turn + sections_left * self._drift) % ring
                self._stream_wishes.append((self._values[stream, turn], register))

    def _place(self, element: Element, turn: int) -> tuple[str, int]:
        return pointer_name(self.elements.index(element)), turn * element.step

    def _make(self, kind: Prim | Transfer, operands: tuple[int, ...]) -> int:
        self.instructions.append(Instruction(kind, len(self.instructions), operands))
        return len(self.instructions) - 1

    def _load(self, pointer: str, offset: int) -> int:
        value = len(self.instructions)
        self.instructions.append(Instruction(Transfer.LOAD, value, (), pointer, offset))
        return value

    def _store(self, value: int, pointer: str, offset: int) -> None:
        self.instructions.append(Instruction(Transfer.STORE, None, (value,), pointer, offset))
