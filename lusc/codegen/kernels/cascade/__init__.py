"""The kernel for a loop of scalar `f32` filters, on an Arm FPU without vectors.

The loop is cut into sections, each of which takes up to 16 turns before the next one starts. So a
section loads its factors and its state once for all those turns, and leaves its outputs in
registers for the next. Every operation is as it was written, so no bit changes.

`recurrence` reads the loop, `sections` cuts it, `listing` spells the sections out, `registers`
places their values, and `assembly` writes the function.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from lusc.codegen.ir.choice import KernelChoice
from lusc.codegen.ir.ops import Loop
from lusc.codegen.ir.values import F32, Value
from lusc.codegen.kernels.cascade.assembly import MNEMONICS, CascadeCode
from lusc.codegen.kernels.cascade.listing import Listing
from lusc.codegen.kernels.cascade.recurrence import LoopTurn, as_recurrence
from lusc.codegen.kernels.cascade.registers import with_registers
from lusc.codegen.kernels.cascade.sections import Cutter
from lusc.codegen.writing.fpu import REGISTERS

__all__ = ["Cascade", "kernel_for"]

_TURNS = (16, 8, 4, 2)
_MOST_STREAMS = 400
_MOST_TENSORS = 6
"""Each takes an integer register."""
_MOST_OPERATIONS = 1536
"""In the unrolled loop, at four bytes of flash each."""
_SPARE_REGISTERS = (2, 5)
"""For what a section computes on the way."""
_DRIFTS = (1, 2, None)
_LOOP_INSTRUCTIONS = 8
_WORTH_MORE_FLASH = 0.98
"""More turns at once must bring the instructions down to this share."""


@dataclass(frozen=True, kw_only=True)
class Cascade(KernelChoice):
    """Its one constant holds the factors."""

    code: CascadeCode


def kernel_for(loop: Loop) -> Cascade | None:
    """Takes feedback with static factors, all of whose operations are single instructions."""
    found = as_recurrence(loop)
    if found is None or not loop.trips or not _is_plain(found):
        return None
    cutter = Cutter(found)
    best: CascadeCode | None = None
    for turns in reversed(_TURNS):
        if loop.trips % turns or turns * len(found.computes) > _MOST_OPERATIONS:
            continue
        code = min(_candidates(found, cutter, turns), key=_cost, default=None)
        if code and (best is None or _cost(code) < _WORTH_MORE_FLASH * _cost(best)):
            best = code
    if best is None:
        return None
    factors = Value.of([*best.factors, *[0] * (2 - len(best.factors))], F32)  # Never a scalar.
    return Cascade(name=f"cascade of {best.turns} turns", constants=(factors,), code=best)


def _is_plain(found: LoopTurn) -> bool:
    streams = found.streams
    factors = [x for stream in streams for x in found.operands(stream) if x not in found]
    return (
        bool(found.delays)
        and len(streams) <= _MOST_STREAMS
        and len({*found.loads.values(), *found.stores}) <= _MOST_TENSORS
        and all(value.dtype == F32 for value in (*streams, *factors))
        and all(factor.data is not None for factor in factors)
        and all(op.kind in MNEMONICS for op in found.computes.values())
    )


def _candidates(found: LoopTurn, cutter: Cutter, turns: int) -> Iterator[CascadeCode]:
    cuts = [cutter.cheapest(turns, REGISTERS - spare) for spare in _SPARE_REGISTERS]
    for cut, backwards in product(filter(None, cuts), (False, True)):
        sections = [cutter.in_order(section, backwards) for section in cut]
        for drift in _DRIFTS:
            listing = Listing(found, sections, turns, drift)
            if instructions := with_registers(listing.instructions, listing.wishes):
                yield CascadeCode(turns, listing.factors, listing.elements, instructions)


def _cost(code: CascadeCode) -> float:
    return (len(code.lines) + _LOOP_INSTRUCTIONS) / code.turns
