"""A node's whole C file, with its header and the figures of its report."""

from collections.abc import Sequence
from itertools import chain

from lus.base import limits
from lus.diagnostics import Code, error
from lusc.codegen import c
from lusc.codegen.cadence import cadence_of
from lusc.codegen.emit.entry import IN_BLOCKS, ONE_BY_ONE, START, EntryPoints
from lusc.codegen.emit.header import header
from lusc.codegen.emit.inventory import largest_buffers, largest_constants
from lusc.codegen.emit.named_state import named_state
from lusc.codegen.emit.ports import Pointer, pointers_of
from lusc.codegen.emit.routines import RoutineEmitter
from lusc.codegen.emit.sites import DEFINITION, Sites
from lusc.codegen.emit.slow_parts import slow_parts
from lusc.codegen.emit.stack import stack_bound
from lusc.codegen.generated import Generated, StoredState
from lusc.codegen.ir.node import LabelledState, NodeCode
from lusc.codegen.ir.ops import Routine
from lusc.codegen.storage import memory
from lusc.codegen.storage.allocated import AllocatedCode
from lusc.codegen.work import tally_of, work_by_clock, work_of_cycles
from lusc.codegen.writing.unit import Unit

_APART = """#if defined(__GNUC__)
#define LUS_APART static LUS_CODE __attribute__((noinline))
#else
#define LUS_APART static
#endif
"""

_OWN_SECTION = """#ifdef {node}_{kind}_SECTION
#undef LUSC_{kind}_SECTION
#define LUSC_{kind}_SECTION {node}_{kind}_SECTION
#endif"""


class Emit:
    """The pass that writes the C, and lays out `N_state`."""

    name = "emit"

    def run(self, allocated: AllocatedCode) -> Generated:
        """Writes the files' text. Raises `Error` if the node needs too much memory."""
        return _emit(allocated)

    def show(self, generated: Generated) -> str:
        return f"{generated.header}\n{generated.source}"


def _emit(allocated: AllocatedCode) -> Generated:
    code = allocated.code
    options = code.options
    target = options.target
    pointers = pointers_of(code.interface, code.name)
    unit = Unit(target)
    slots = [memory.Buffer(value.dtype, value.size) for value in code.cycle.state]
    sites = Sites(code.cycle.body) if options.marks_sites else None
    functions, scratch = _routines(allocated, slots, pointers, unit, sites)
    # Memory is laid out only now, since a variable may have had to move there.
    has_external_state = any(external.kind == "reset" for external in code.externals.used)
    plan = memory.plan(slots, scratch, target, has_external_state, options.scratch_apart)
    entry = EntryPoints(
        code.name,
        pointers,
        code.block_cycles,
        code.has_tally,
        code.faults,
        code.is_flushing,
        plan.arena,
        options.marks_sites,
    )
    text = unit.text([*functions, *entry.functions])
    constant_bytes = unit.pool.keep_only(text)
    _require_room(code, plan, constant_bytes)
    constants, binary = unit.pool.definitions(code.name, options.wants_binary(constant_bytes))
    stack_bytes = stack_bound([*unit.definitions, *functions], entry.callees_first, target)
    stored = {label: _stored(state, slots) for label, state in code.labelled_state.items()}
    by_name = named_state(code.name, options.entries, stored)
    cadence = cadence_of(code.reset, code.cycle) if options.for_users else None
    tally = tally_of(code.cycle.body)
    return Generated(
        name=code.name,
        header=header(
            entry,
            code.interface,
            target,
            plan,
            constant_bytes,
            stack_bytes,
            code.externals,
            by_name,
        ),
        source=_preamble(entry, unit, plan, constants) + text,
        binary=tuple(binary),
        interface=code.interface,
        state_bytes=plan.state_bytes,
        state=stored,
        ram_bytes=plan.ram_bytes,
        alignment=target.alignment,
        constant_bytes=constant_bytes,
        work=work_by_clock(tally),
        faults=code.faults,
        externals=code.externals.used,
        stack_bytes=stack_bytes,
        cycle_work=cadence and work_of_cycles(tally, cadence),
        largest_constants=largest_constants(unit.pool),
        largest_buffers=largest_buffers(code, slots, chain(*scratch)),
        slow_parts=slow_parts(code) if options.for_users else (),
        sites=sites.resolved(tally) if sites else (),
    )


def _routines(
    allocated: AllocatedCode,
    slots: Sequence[memory.Buffer],
    pointers: Sequence[Pointer],
    unit: Unit,
    sites: Sites | None,
) -> tuple[list[c.Function], list[list[memory.Buffer]]]:
    """Writes each routine, and gives the scratch that each needs."""
    code = allocated.code
    parameters = [c.Declare(f"{code.name}_state *restrict", memory.STATE.text)]
    if code.options.scratch_apart:
        # It is not `restrict`, so that a fence holds for it without naming it.
        parameters.append(c.Declare(f"{code.name}_scratch *", memory.SCRATCH.text))
        unit.include("arena.h")

    def emitter_of(routine: Routine, pointers: Sequence[Pointer] = ()) -> RoutineEmitter:
        return RoutineEmitter(unit, allocated.allocations[routine], slots, parameters, pointers)

    reset = emitter_of(code.reset)
    cycle = emitter_of(code.cycle, pointers)
    cycle.places.sites = sites
    block = code.block and emitter_of(code.block, pointers)
    places = [emitter.places for emitter in (reset, cycle, block) if emitter]
    dtypes = {dtype for each in places for dtype in each.allocation.all_fenced_types}
    for each in places:
        each.mixes_types = len(dtypes) > 1
    functions = [reset.once(START), cycle.repeatedly(ONE_BY_ONE, 1, counts_ticks=code.has_tally)]
    if block:
        functions.append(block.repeatedly(IN_BLOCKS, code.block_cycles))
    return functions, [each.scratch_buffers for each in places]


def _stored(state: LabelledState, slots: Sequence[memory.Buffer]) -> StoredState:
    starts = tuple(slots[number].start for number in state.values)
    position = None if state.ring_position is None else slots[state.ring_position].start
    return StoredState(state.dtype, state.size, starts, position)


def _require_room(code: NodeCode, plan: memory.MemoryMap, constant_bytes: int) -> None:
    scratch_bytes = plan.ram_bytes - plan.state_bytes
    sizes = {"state": plan.state_bytes, "scratch": scratch_bytes, "constants": constant_bytes}
    for what, size in sizes.items():
        if size > limits.MEMORY_BYTES:
            message = f"{code.interface.spelled} needs {size:,} bytes of {what}; the limit is 2 GiB"
            raise error(Code.LIMIT, message, code.span)


def _preamble(
    entry: EntryPoints, unit: Unit, plan: memory.MemoryMap, constants: Sequence[c.Statement]
) -> str:
    unit.include("float_mode.h")
    macro = entry.name.upper()
    size = c.call("sizeof", c.Name(entry.state_type))
    if plan.arena:
        size += c.call("sizeof", c.Name(f"{entry.name}_scratch"))
    is_exact = c.Binary("==", size, c.Name(f"{macro}_RAM_BYTES"))
    return c.text(
        [
            c.Comment(f"Generated by lusc. See {entry.name}.h."),
            c.Line(f'#include "{entry.name}.h"\n'),
            c.Declare(
                "typedef char", f"lus_size_is_as_stated[{c.expression(c.Select(is_exact, 1, -1))}]"
            ),
            c.Line(""),
            *(c.Line(f"#define {macro} {value}") for macro, value in unit.target.defines.items()),
            *(c.Line(_OWN_SECTION.format(node=macro, kind=kind)) for kind in ("CODE", "CONSTANT")),
            c.Line(_APART + DEFINITION * entry.is_marked),
            *unit.headers,
            *constants,
        ]
    )
