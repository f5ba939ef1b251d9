"""A routine as a C function that loops over cycles, with its scalar state in registers."""

from collections.abc import Collection, Sequence
from functools import partial, reduce
from itertools import pairwise

from lusc.codegen import c
from lusc.codegen.emit import blocks
from lusc.codegen.emit.places import Places
from lusc.codegen.emit.ports import Pointer
from lusc.codegen.emit.sites import own_mark
from lusc.codegen.emit.variables import CVariable, Define, Placer, divide, variables_in
from lusc.codegen.ir.values import Value
from lusc.codegen.storage.allocation import Allocation
from lusc.codegen.storage.memory import Buffer
from lusc.codegen.writing.unit import Unit

Statements = list[c.Statement]

REGISTER_STATES = 64
"""Any more would only be copied to the stack and back. Where that is small, it is half as
many words."""

CYCLES = c.Name("cycles")
DONE = c.Name("done")


class RoutineEmitter:
    """Writes one routine as a C function."""

    def __init__(
        self,
        unit: Unit,
        allocation: Allocation,
        slots: Sequence[Buffer],
        memory: Sequence[c.Declare],
        pointers: Sequence[Pointer] = (),
    ) -> None:
        self._routine = routine = allocation.routine
        self._memory = memory
        self._unused = [_ignore(c.Name(parameter.name)) for parameter in memory]
        self._target = unit.target
        pointers = [pointer.inside for pointer in pointers]
        self._pointers = dict(zip((*routine.inputs, *routine.outputs), pointers, strict=True))
        self._ports = {
            v: CVariable(c.Name(p.name), p.for_run.type) for v, p in self._pointers.items()
        }
        self.places = places = Places(unit, allocation, slots, self._ports)
        self._placer = Placer(unit, memory)
        pairs = zip(routine.state, slots, strict=True)
        self._homes = {value: slot.element for value, slot in pairs if value.is_scalar}
        places.variables.update((places.identity(v), home) for v, home in self._homes.items())

    def once(self, name: str) -> c.Function:
        body = blocks.emit(self.places, self._routine.body, self._routine.state)
        body = divide(body, self._target)
        self._placer.settle(body)
        statements = [*self._unused, *self._placer.body(body), c.Return(0)]
        return c.Function("static LUS_CODE int", name, self._memory, statements)

    def repeatedly(self, name: str, span: int) -> c.Function:
        """Writes the routine in a loop.

        Each turn takes `span` cycles, and `*done` grows by those that are complete.
        """
        places = self.places
        routine = self._routine
        can_fault = routine.can_fault
        registers = self._registers()
        for value in routine.inputs:
            if value.is_scalar:
                end = places.liveness.times[routine.body][1] + 2
                places.variables[value] = places.temporary(value, end)
        body = blocks.emit(places, routine.body, routine.state)
        used = self._used_ports(variables_in(body))
        own = [own_mark()] if places.sites else []
        turn = divide([*self._fetches(used), *body], self._target)
        turn += [*own, *self._advances(used, span)]
        counted = [c.Assign(DONE[0], span if can_fault else CYCLES, "+=")]
        loop = c.For("cycle", 0, CYCLES, turn + counted * can_fault, span, "size_t")
        loads = [Define(variable, self._homes[value]) for value, variable in registers.items()]
        self._placer.settle([*loads, loop])
        loads = [load for load in loads if load.variable.is_local]
        stores = [c.Assign(self._homes[v], x) for v, x in registers.items() if x.is_local]
        statements = [
            *(_ignore(port) for value, port in self._ports.items() if value not in used),
            *self._unused,
            *own,
            *self._placer.body([*self._clamps(), *loads, loop, *stores]),
            *counted * (not can_fault),
            c.Return(0),
        ]
        parameters = [*self._memory, c.Declare("size_t", "cycles")]
        parameters += [*(p.for_run for p in self._pointers.values()), c.Declare("size_t *", "done")]
        return c.Function("LUS_APART int", name, parameters, statements)

    def _registers(self) -> dict[Value, CVariable]:
        places = self.places
        registers = dict[Value, CVariable]()
        room = REGISTER_STATES
        for value, home in self._homes.items():
            room -= max(2, value.dtype.itemsize // 2) if self._target.has_small_stack else 1
            if room < 0:
                break
            registers[value] = places.variable(value.dtype, partial(c.Later, home))
            places.variables[places.identity(value)] = registers[value]
        return registers

    def _clamps(self) -> Statements:
        """Checks the positions of rings, so that no restored state can lead outside one."""
        return [
            c.If(c.Binary(">", c.Cast("uint32_t", home), value.bounds[1]), [c.Assign(home, 0)])
            for value, home in self._homes.items()
            if value.bounds
        ]

    def _used_ports(self, variables: Collection[CVariable]) -> list[Value]:
        """The ports that the body needs, with carriers before the inputs that they clock."""
        inputs = self._routine.inputs
        scalars = self.places.variables
        used = {v for v in inputs if self._ports[v] in variables or scalars.get(v) in variables}
        used |= {inputs[number] for v in used for number, _ in self._pointers[v].port.clock}
        ordered = sorted(
            (v for v in inputs if v in used), key=lambda v: len(self._pointers[v].port.clock)
        )
        return ordered + [value for value in self._routine.outputs if value.size]

    def _if_present(self, value: Value, statement: c.Statement) -> c.Statement:
        """Guards a statement by the clock of an input."""
        terms: list[c.Expr] = []
        for case in self._pointers[value].port.clock:
            carrier = self.places.scalar(self._routine.inputs[case.carrier])
            if case.is_enumerated:
                port = self._pointers[self._routine.inputs[case.carrier]].port
                terms.append(c.Binary("==", carrier, port.number_inside(case.value)))
            else:
                terms.append(carrier if case.value else c.Unary("!", carrier))
        return c.If(reduce(partial(c.Binary, "&&"), terms), [statement]) if terms else statement

    def _fetches(self, used: Sequence[Value]) -> Statements:
        scalars = [value for value in used if value.is_scalar and self._pointers[value].is_input]
        fetch = [c.Assign(self.places.scalar(value), self._ports[value][0]) for value in scalars]
        return list(map(self._if_present, scalars, fetch))

    def _advances(self, used: Sequence[Value], span: int) -> Statements:
        outputs = self._routine.outputs
        statements = list[c.Statement]()
        presence = dict(pairwise(outputs))
        for value in used:
            pointer = self._pointers[value]
            advance = c.Assign(self._ports[value], pointer.step * span, "+=")
            if pointer.is_input:
                advance = self._if_present(value, advance)
            elif pointer.port.clock and not pointer.is_presence:
                advance = c.If(self._ports[presence[value]][0], [advance])
            statements.append(advance)
        return statements


def _ignore(parameter: c.Expr) -> c.Statement:
    return c.Do(c.Cast("void", parameter))
