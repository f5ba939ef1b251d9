"""Inline assembly for an Arm FPU without vectors: its registers, and its loads and stores."""

from collections.abc import Iterable, Iterator, Sequence

from lusc.codegen import c
from lusc.codegen.writing.unit import Unit

REGISTERS = 32
_REACH = 1020
"""The farthest, in bytes, that a load or a store may be from its pointer."""
_LARGEST_IMMEDIATE = 4092


def either(
    unit: Unit,
    lines: Sequence[str],
    variables: Sequence[str],
    registers: Iterable[int],
    plain: Sequence[c.Statement],
) -> list[c.Statement]:
    """Assembly over some variables and float registers, or off Arm the plain C for the same."""
    unit.include("fpu.h")
    changed = {name: "+&r" for name in variables if any(_changes(line, name) for line in lines)}
    read = {name: "r" for name in variables if name not in changed}
    assembly = c.Asm(lines, changed, read, [*(f"s{n}" for n in registers), "cc", "memory"])
    return [c.Line("#if LUS_HAS_FPU"), assembly, c.Line("#else"), *plain, c.Line("#endif")]


def _changes(line: str, variable: str) -> bool:
    """Whether an instruction writes a pointer back, or is one on integers with that result."""
    operand = f"%[{variable}]"
    return f"{operand}!" in line or (line[0] != "v" and f" {operand}," in line)


class Cursor:
    """A pointer to floats, which moves when an element is out of an instruction's reach."""

    def __init__(self, name: str) -> None:
        self._register = f"%[{name}]"
        self._bytes = 0

    def transfer(
        self, verb: str, registers: range, place: int, moves_on: bool = False
    ) -> Iterator[str]:
        """Loads with `vld`, or stores with `vst`. If it `moves_on`, what follows is wanted next."""
        is_there = 4 * place == self._bytes
        if len(registers) > 2 or (is_there and (moves_on or len(registers) > 1)):
            yield from self._move_to(place)
            names = "-".join(dict.fromkeys((f"s{registers[0]}", f"s{registers[-1]}")))
            yield f"{verb}mia {self._register}{'!' * moves_on}, {{{names}}}"
            self._bytes += 4 * len(registers) * moves_on
            return
        for at, register in enumerate(registers, place):
            if abs(4 * at - self._bytes) > _REACH:
                yield from self._move_to(at)
            yield f"{verb}r s{register}, [{self._register}, #{4 * at - self._bytes}]"

    def restart_at(self, place: int) -> Iterator[str]:
        """Moves to a place, from which later ones count."""
        yield from self._move_to(place)
        self._bytes = 0

    def _move_to(self, place: int) -> Iterator[str]:
        while distance := 4 * place - self._bytes:
            step = min(abs(distance), _LARGEST_IMMEDIATE)
            name = "add" if distance > 0 else "sub"
            yield f"{name} {self._register}, {self._register}, #{step}"
            self._bytes += step if distance > 0 else -step
