"""A cascade's instructions as a C function: in inline assembly, and off Arm in plain C."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from lusc.codegen import c
from lusc.codegen.ir.primitives import Prim
from lusc.codegen.kernels.cascade.listing import FACTORS, KEPT, Instruction, Transfer, pointer_name
from lusc.codegen.kernels.cascade.recurrence import Element
from lusc.codegen.writing import fpu
from lusc.codegen.writing.unit import Unit

MNEMONICS: dict[Prim | Transfer, str] = {
    Prim.ADD: "vadd",
    Prim.SUB: "vsub",
    Prim.MUL: "vmul",
    Prim.DIV: "vdiv",
    Prim.NEG: "vneg",
    Prim.FABS: "vabs",
    Prim.EXACT_FMA: "vfma",
    Transfer.MOVE: "vmov",
}
_SIGNS: dict[Prim | Transfer, str] = {Prim.ADD: "+", Prim.SUB: "-", Prim.MUL: "*", Prim.DIV: "/"}
_S = c.Name("s")


@dataclass(frozen=True)
class CascadeCode:
    """Some turns of a loop. Its function takes the factors, the states, and then the elements."""

    turns: int
    factors: Sequence[float]
    elements: Sequence[Element]
    instructions: Sequence[Instruction]

    @cached_property
    def lines(self) -> list[str]:
        """The assembly, with neighbouring loads and stores joined."""
        cursors = {name: fpu.Cursor(name) for name in self._pointers}
        runs = list(_runs(self.instructions))
        lines: list[str] = []
        for number, run in enumerate(runs):
            first = run[0]
            if not first.pointer:
                registers = ", ".join(f"s{n}" for n in (first.result, *first.operands))
                lines.append(f"{MNEMONICS[first.kind]}.f32 {registers}")
                continue
            later = (
                each[0].offset for each in runs[number + 1 :] if each[0].pointer == first.pointer
            )
            moves_on = next(later, 0) >= first.offset + len(run)
            verb = "vld" if first.kind is Transfer.LOAD else "vst"
            registers = range(_register(first), _register(first) + len(run))
            lines += cursors[first.pointer].transfer(verb, registers, first.offset, moves_on)
        return lines

    @property
    def _pointers(self) -> list[str]:
        return [FACTORS, KEPT, *map(pointer_name, range(len(self.elements)))]

    def function(self, unit: Unit) -> str:
        written = {each.pointer for each in self.instructions if each.kind is Transfer.STORE}
        used = sorted({each.result for each in self.instructions if each.result is not None})
        plain = [
            c.Declare("float", f"{_S.text}[{used[-1] + 1}]"),
            c.Do(c.Cast("void", c.Name(FACTORS))),
        ]
        plain += map(_in_plain_c, self.instructions)
        parameters = [
            c.Declare("float *" if name in written else "const float *", name)
            for name in self._pointers
        ]
        body = fpu.either(unit, self.lines, self._pointers, used, plain)
        return unit.function("cascade", parameters, body)


def _register(transfer: Instruction) -> int:
    return transfer.operands[0] if transfer.result is None else transfer.result


def _runs(instructions: Sequence[Instruction]) -> Iterator[list[Instruction]]:
    """Groups the loads, or the stores, of neighbouring floats and neighbouring registers."""
    run: list[Instruction] = []
    for each in instructions:
        if run and not _follows(each, run[-1]):
            yield run
            run = []
        run.append(each)
    yield run


def _follows(each: Instruction, last: Instruction) -> bool:
    if not each.pointer or (each.kind, each.pointer) != (last.kind, last.pointer):
        return False
    return (each.offset, _register(each)) == (last.offset + 1, _register(last) + 1)


def _in_plain_c(each: Instruction) -> c.Statement:
    operands = [_S[n] for n in each.operands]
    if each.result is None:
        return c.Assign(c.Name(each.pointer)[each.offset], operands[0])
    match each.kind:
        case Transfer.LOAD:
            value = c.Name(each.pointer)[each.offset]
        case Transfer.MOVE:
            value = operands[0]
        case Prim.NEG:
            value = -operands[0]
        case Prim.FABS:
            value = c.call("fabsf", *operands)
        case Prim.EXACT_FMA:
            value = c.call("fmaf", *operands, _S[each.result])
        case _:
            value = c.Binary(_SIGNS[each.kind], *operands)
    return c.Assign(_S[each.result], value)
