"""Gives each value of a listing one of the FPU's registers, for as long as it lives."""

from collections.abc import Iterator, Sequence

from lusc.codegen.ir.primitives import Prim
from lusc.codegen.kernels.cascade.listing import Instruction, Transfer
from lusc.codegen.writing.fpu import REGISTERS


def with_registers(
    instructions: Sequence[Instruction], wishes: Sequence[tuple[int, int]]
) -> list[Instruction] | None:
    """The instructions over registers, or `None` if those run out. A wish is met if it can be."""
    owners, lives = _lives(instructions)
    taken = [0] * REGISTERS
    places: dict[int, int] = {}

    def place(owner: int, register: int) -> None:
        is_free = 0 <= register < REGISTERS and not taken[register] & lives[owner]
        if is_free and owner not in places:
            taken[register] |= lives[owner]
            places[owner] = register

    for value, register in wishes:
        place(owners[value], register)
    for owner, life in lives.items():
        free = [n for n in range(REGISTERS) if not taken[n] & life]
        if owner not in places and not free:
            return None
        if owner not in places:
            first = instructions[owner]
            source = places[owners[first.operands[0]]] if first.kind is Transfer.MOVE else None
            place(owner, source if source in free else _tightest(free, taken, life))
    registers = {value: places[owner] for value, owner in owners.items()}
    return [placed for each in instructions for placed in _placed(each, registers)]


def _lives(instructions: Sequence[Instruction]) -> tuple[dict[int, int], dict[int, int]]:
    """Gives each value's owner, and the times at which each owner needs a register, as bits.

    A multiply-add works in the register of its addend, so the two have one owner if they can.
    Instruction `n` reads at time `2n`, and writes just after.
    """
    last_reads = {x: number for number, each in enumerate(instructions) for x in each.operands}
    owners: dict[int, int] = {}
    lives: dict[int, int] = {}
    for number, each in enumerate(instructions):
        if each.result is None:
            continue
        owner = number
        start = 2 * number + 1
        if each.kind is Prim.EXACT_FMA and last_reads[each.operands[2]] == number:
            owner = owners[each.operands[2]]
        elif each.kind is Prim.EXACT_FMA:
            start -= 1  # The addend is copied in while the factors are still needed.
        stop = max(2 * last_reads.get(number, 0), 2 * number + 1) + 1
        owners[number] = owner
        lives[owner] = lives.get(owner, 0) | (1 << stop) - (1 << start)
    return owners, lives


def _tightest(free: Sequence[int], taken: Sequence[int], life: int) -> int:
    """The register that is needed again soonest, which leaves the long gaps to long lives."""

    def next_use(register: int) -> float:
        later = taken[register] >> life.bit_length()
        return (later & -later).bit_length() or float("inf")

    return min(free, key=next_use)


def _placed(each: Instruction, registers: dict[int, int]) -> Iterator[Instruction]:
    operands = tuple(registers[value] for value in each.operands)
    result = None if each.result is None else registers[each.result]
    if each.kind is Prim.EXACT_FMA:
        if result != operands[2]:
            yield Instruction(Transfer.MOVE, result, operands[2:])
        yield each._replace(result=result, operands=operands[:2])
    elif each.kind is not Transfer.MOVE or result != operands[0]:
        yield each._replace(result=result, operands=operands)
