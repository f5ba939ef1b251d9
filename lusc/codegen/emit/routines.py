"""A routine as a C function that loops over cycles, with its scalar state in registers."""

from collections.abc import Collection, Sequence
from functools import partial, reduce
from itertools import pairwise

from lusc.codegen import c
from lusc.codegen.emit import blocks
from lusc.codegen.emit.places import Places
from lusc.codegen.emit.ports import Pointer, counter_places
from lusc.codegen.emit.sites import own_mark
from lusc.codegen.emit.variables import CVariable, Define, Placer, divide, variables_in
from lusc.codegen.ir.ops import Loop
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
_TALLY = c.Name("tally")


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
        ports = (*routine.inputs, *routine.outputs)
        self._pointers = dict(zip(ports, pointers, strict=False))
        self._counters = counter_places(pointers)
        self._tally = ports[-1] if len(ports) > len(pointers) else None
        self._ports = {
            v: CVariable(c.Name(p.name), p.for_run.type) for v, p in self._pointers.items()
        }
        if self._tally:
            self._ports[self._tally] = CVariable(_TALLY, "int32_t *")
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

    def repeatedly(self, name: str, span: int, counts_ticks: bool = False) -> c.Function:
        """Writes the routine in a loop.

        Each turn takes `span` cycles, and `*done` grows by those that are complete. With a tally,
        or `counts_ticks`, `done` goes on with the ticks of each port on a subclock. A block
        without a tally takes all the cycles, so it has no `done`.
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
        turn += own
        turn += (
            self._tallied(used, span) if self._tally else self._advances(used, span, counts_ticks)
        )
        may_stop = can_fault or bool(self._tally)
        has_done = may_stop or span == 1
        counted = [c.Assign(DONE[0], span if may_stop else CYCLES, "+=")] * has_done
        loop = c.For("cycle", 0, CYCLES, turn + counted * may_stop, span, "size_t")
        tally = (
            [c.Declare("int32_t", f"tally[{t.size}]", c.Braces([0]))] if (t := self._tally) else []
        )
        loads = [Define(variable, self._homes[value]) for value, variable in registers.items()]
        self._placer.settle([*loads, loop])
        loads = [load for load in loads if load.variable.is_local]
        stores = [c.Assign(self._homes[v], x) for v, x in registers.items() if x.is_local]
        statements = [
            *tally,
            *(_ignore(self._ports[value]) for value in self._pointers if value not in used),
            *self._unused,
            *own,
            *self._placer.body([*self._clamps(), *loads, loop, *stores]),
            *counted * (not may_stop),
            c.Return(_TALLY[0] if tally else 0),
        ]
        parameters = [*self._memory, c.Declare("size_t", "cycles")]
        parameters += [pointer.for_run for pointer in self._pointers.values()]
        parameters += [c.Declare("size_t *", DONE.text)] * has_done
        return c.Function("LUS_APART int", name, parameters, statements)

    def _registers(self) -> dict[Value, CVariable]:
        places = self.places
        registers = dict[Value, CVariable]()
        # A loop's kernel finds its states in memory.
        has_kernel = any(isinstance(op, Loop) and op.kernel for op in self._routine.ops)
        room = 0 if has_kernel else REGISTER_STATES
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
        if not self._tally:
            used |= {inputs[number] for v in used for number, _ in self._pointers[v].port.clock}
        ordered = sorted(
            (v for v in inputs if v in used), key=lambda v: len(self._pointers[v].port.clock)
        )
        return ordered + [
            value for value in self._routine.outputs if value.size and value in self._pointers
        ]

    def _if_present(self, value: Value, *statements: c.Statement) -> c.Statement:
        """Guards some statements by the clock of an input."""
        terms: list[c.Expr] = []
        for case in self._pointers[value].port.clock:
            carrier = self.places.scalar(self._routine.inputs[case.carrier])
            if case.is_enumerated:
                port = self._pointers[self._routine.inputs[case.carrier]].port
                terms.append(c.Binary("==", carrier, port.number_inside(case.value)))
            else:
                terms.append(carrier if case.value else c.Unary("!", carrier))
        return c.If(reduce(partial(c.Binary, "&&"), terms), statements) if terms else statements[0]

    def _fetches(self, used: Sequence[Value]) -> Statements:
        scalars = [value for value in used if value.is_scalar and self._pointers[value].is_input]
        fetch = [c.Assign(self.places.scalar(value), self._ports[value][0]) for value in scalars]
        return list(map(self._if_present, scalars, fetch))

    def _advances(self, used: Sequence[Value], span: int, counts_ticks: bool) -> Statements:
        outputs = self._routine.outputs
        statements = list[c.Statement]()
        presence = dict(pairwise(outputs))
        for value in used:
            pointer = self._pointers[value]
            advance = c.Assign(self._ports[value], pointer.step * span, "+=")
            place = self._counters[pointer] * counts_ticks
            counting = [c.Assign(DONE[place], 1, "+=")] if place else []
            if pointer.is_input:
                advance = self._if_present(value, advance, *counting)
            elif pointer.port.clock and not pointer.is_presence:
                advance = c.If(self._ports[presence[value]][0], [advance, *counting])
            statements.append(advance)
        return statements

    def _tallied(self, used: Sequence[Value], span: int) -> Statements:
        """Stops if the block has declined, and else moves each port on by its ticks."""
        statements: Statements = [c.If(_TALLY[0], [c.Line("break;")])]
        for value in used:
            pointer = self._pointers[value]
            if place := self._counters[pointer]:
                ticks = c.Cast("size_t", _TALLY[place])
                advance = c.Assign(self._ports[value], ticks * pointer.step, "+=")
                statements.append(c.If(ticks, [advance, c.Assign(DONE[place], ticks, "+=")]))
            else:
                statements.append(c.Assign(self._ports[value], pointer.step * span, "+="))
        return statements


def _ignore(parameter: c.Expr) -> c.Statement:
    return c.Do(c.Cast("void", parameter))
