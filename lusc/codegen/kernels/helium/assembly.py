"""A block of inline assembly as it is written: its lines, its operands and its pointers."""

from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import dataclass

from lusc.codegen import c
from lusc.codegen.ir.values import DType

VECTOR_BITS = 128
REACH = 127
"""How many elements before or after its pointer a load can address."""

_LONGEST_ADDITION = 4095


@dataclass
class OperandPointer:
    """A pointer among the operands. Positions count elements from where it was at the start."""

    name: str
    dtype: DType
    walks: bool = False
    """Whether each load takes it along. That is free, but it must then be set right at the end."""
    position: int = 0


class Assembly:
    """Vectors from `q0` up are the block's own. Its other registers are C variables."""

    def __init__(self, temporaries: int) -> None:
        self._lines: list[str] = []
        self._constraints: dict[str, str] = {}
        self._written: dict[str, str] = {}
        self._clobbers = ["memory", *(f"q{n}" for n in range(temporaries))]

    def line(self, text: str) -> None:
        self._lines.append(text)

    def reads(self, name: str, constraint: str = "r") -> str:
        """Makes an operand of a variable, and gives its spelling."""
        if self._constraints.get(name, "r") == "r":
            self._constraints[name] = constraint
        return f"%{'q' * (constraint == 'w')}[{name}]"

    def changes(self, name: str, constraint: str = "r") -> str:
        self._written.setdefault(name, "+&")
        return self.reads(name, constraint)

    def sets(self, name: str, constraint: str = "r") -> str:
        """For a variable whose earlier value does not matter."""
        self._written.setdefault(name, "=&")
        return self.reads(name, constraint)

    def clobbers(self, register: str) -> None:
        if register not in self._clobbers:
            self._clobbers.append(register)

    def approach(self, cursor: OperandPointer, position: int) -> None:
        """Moves a cursor if a position is out of its reach, and so that those after it are not."""
        if abs(position - cursor.position) > REACH:
            self.move(cursor, position if cursor.walks else position + REACH)

    def move(self, cursor: OperandPointer, position: int) -> None:
        left = (position - cursor.position) * cursor.dtype.itemsize
        cursor.position = position
        while left:
            # Any other constant must be 8 bits, shifted.
            spare = abs(left).bit_length() - 8 if abs(left) > _LONGEST_ADDITION else 0
            part = abs(left) >> spare << spare
            pointer = self.changes(cursor.name)
            self.line(f"{'add' if left > 0 else 'sub'} {pointer}, {pointer}, #{part}")
            left -= part if left > 0 else -part

    def load(self, vector: str, cursor: OperandPointer, position: int, lane_bits: int) -> None:
        """Loads neighbouring elements, and sign-extends each to its lane."""
        self.approach(cursor, position)
        size = cursor.dtype.itemsize
        # A load that widens can name only the low registers.
        pointer = self.reads(cursor.name, "l" if lane_bits > 8 * size else "r")
        distance = (position - cursor.position) * size
        address = f"[{pointer}, #{distance}]"
        if cursor.walks and distance:
            self.changes(cursor.name)
            cursor.position = position
            address += "!"
        self.line(f"vldr{'b' if size == 1 else 'h'}.s{lane_bits} {vector}, {address}")

    def gather(self, vector: str, cursor: OperandPointer, offsets: str) -> None:
        """Loads into 32-bit lanes from so many bytes past the cursor."""
        size = "b" if cursor.dtype.itemsize == 1 else "h"
        address = f"[{self.reads(cursor.name)}, {self.reads(offsets, 'w')}]"
        self.line(f"vldr{size}.s32 {vector}, {address}")

    @contextmanager
    def first_lanes(self, count: int, lane_bits: int) -> Generator[None]:
        """Within it, the other lanes load as zero, touch no memory and take no part."""
        is_partial = count * lane_bits < VECTOR_BITS
        if is_partial:
            self.clobbers("lr")
            self.line(f"mov lr, #{count}")
            self.line(f"dlstp.{lane_bits} lr, lr")
        yield
        if is_partial:
            self.line("lctp")

    def statement(self) -> c.Statement:
        constraints = self._constraints
        outputs = {name: mark + constraints[name] for name, mark in self._written.items()}
        inputs = {name: kind for name, kind in constraints.items() if name not in outputs}
        return c.Asm(self._lines, outputs, inputs, self._clobbers)
