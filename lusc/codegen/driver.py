"""The back end's stages, in order."""

from collections.abc import Sequence
from dataclasses import replace

from xdsl.dialects.builtin import ModuleOp

from lus.base import limits
from lus.diagnostics import Code, error
from lusc.codegen import c, names
from lusc.codegen.emit.entry import IN_BLOCKS, ONE_BY_ONE, START, EntryPoints
from lusc.codegen.emit.header import header
from lusc.codegen.emit.ports import pointers_of
from lusc.codegen.emit.routines import RoutineEmitter
from lusc.codegen.externals import Externals
from lusc.codegen.generated import Generated, StoredState
from lusc.codegen.ir.ops import Compute, ExternalCall, Nest, Routine
from lusc.codegen.options import Options
from lusc.codegen.passes import optimize
from lusc.codegen.passes.flushing import place_flushes
from lusc.codegen.storage import memory
from lusc.codegen.translate.node import NodeCode, translate
from lusc.codegen.work import work_of
from lusc.codegen.writing.unit import Unit
from lusc.support.collector import collector_paused

_APART = """#if defined(__GNUC__)
#define LUS_APART static __attribute__((noinline))
#else
#define LUS_APART static
#endif
"""


@collector_paused()
def generate(lowered: ModuleOp, node: str, options: Options) -> Generated:
    """C for one node of a module of step functions. Raises `Error` for what it cannot compile."""
    name = options.prefix or names.prefix(node)
    externals = Externals(options, name)
    program = translate(lowered, node, options, externals)
    if program.block:
        optimize(program.block, options.target, has_twin=True)
        if not _is_silent(program.block):
            program = replace(program, block=None, block_cycles=0)
    for routine in (program.reset, program.cycle):
        optimize(routine, options.target, has_twin=program.block is not None)
    is_flushing = place_flushes([program.cycle, *filter(None, [program.block])])
    entry = EntryPoints(
        name,
        pointers_of(program.interface, name),
        program.block_cycles,
        program.faults,
        is_flushing,
    )
    unit = Unit(options.target)
    for_users = any(external.kind == "reset" for external in externals.used)
    slots = [memory.Buffer(value.dtype, value.size) for value in program.cycle.state]
    functions, plan = _emit(program, slots, entry, unit, for_users)
    code = unit.text([*functions, *entry.functions])
    constant_bytes = unit.pool.keep_only(code)
    _require_room(program, plan, constant_bytes)
    constants, blob = unit.pool.definitions(options.constants_file)
    interface = program.interface
    return Generated(
        name=name,
        header=header(entry, interface, options.target, plan, constant_bytes, externals),
        source=_preamble(entry, unit, constants) + code,
        constants_blob=blob,
        interface=interface,
        state_bytes=plan.state_bytes,
        state=_stored_state(program, slots),
        ram_bytes=plan.ram_bytes,
        alignment=options.target.alignment,
        constant_bytes=constant_bytes,
        work=work_of(program.cycle.body),
        faults=program.faults,
        externals=externals.used,
    )


def _emit(
    program: NodeCode,
    slots: Sequence[memory.Buffer],
    entry: EntryPoints,
    unit: Unit,
    for_users: bool,
) -> tuple[list[c.Function], memory.MemoryMap]:
    """Memory is laid out last, once the kernels have asked for their scratch."""
    reset = RoutineEmitter(unit, program.reset, slots, entry.state_type)
    functions, scratch = [reset.once(START)], [reset.scratch]
    loops = (program.cycle, ONE_BY_ONE, 1), (program.block, IN_BLOCKS, program.block_cycles)
    for routine, name, span in loops:
        if routine:
            emitter = RoutineEmitter(unit, routine, slots, entry.state_type, entry.pointers)
            functions.append(emitter.repeatedly(name, span, _can_fault(routine)))
            scratch.append(emitter.scratch)
    return functions, memory.plan(slots, scratch, unit.target, for_users)


def _stored_state(program: NodeCode, slots: Sequence[memory.Buffer]) -> dict[str, StoredState]:
    remaining = iter(slots)
    stored: dict[str, StoredState] = {}
    for label, layout in program.labelled_state.items():
        starts = [next(remaining).start for _ in range(layout.value_count)]
        position = starts.pop() if layout.granule else None
        stored[label] = StoredState(layout.dtype, layout.size, tuple(starts), position)
    return stored


def _can_fault(routine: Routine) -> bool:
    ops = [op for block in routine.body.walk() for op in block.ops]
    ops += [inner for op in ops if isinstance(op, Nest) for inner in op.body]
    return any(isinstance(op, Compute) and op.fault for op in ops)


def _is_silent(routine: Routine) -> bool:
    """A fault or an external call belongs to one cycle, so it rules out taking many at once."""
    calls_out = any(
        isinstance(op, ExternalCall) for block in routine.body.walk() for op in block.ops
    )
    return not calls_out and not _can_fault(routine)


def _require_room(program: NodeCode, plan: memory.MemoryMap, constant_bytes: int) -> None:
    scratch_bytes = plan.ram_bytes - plan.state_bytes
    sizes = {"state": plan.state_bytes, "scratch": scratch_bytes, "constants": constant_bytes}
    for what, size in sizes.items():
        if size > limits.MEMORY_BYTES:
            message = (
                f"@{program.interface.name} needs {size:,} bytes of {what}; the limit is 2 GiB"
            )
            raise error(Code.LIMIT, message, program.span)


def _preamble(entry: EntryPoints, unit: Unit, constants: Sequence[c.Statement]) -> str:
    unit.include("float_mode.h")
    is_exact = c.Binary(
        "==", c.call("sizeof", c.Name(entry.state_type)), c.Name(f"{entry.name.upper()}_RAM_BYTES")
    )
    return c.text(
        [
            c.Comment(f"Generated by lusc. See {entry.name}.h."),
            c.Line(f'#include "{entry.name}.h"\n'),
            c.Declare(
                "typedef char", f"lus_size_is_as_stated[{c.expression(c.Select(is_exact, 1, -1))}]"
            ),
            c.Line(""),
            *(c.Line(f"#define {macro} {value}") for macro, value in unit.target.defines.items()),
            c.Line(_APART),
            *unit.headers,
            *constants,
        ]
    )
