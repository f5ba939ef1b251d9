"""The public functions. `N_step` is `N_run` of one cycle, so the two cannot disagree."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

from lus.diagnostics import Diagnostic
from lusc.codegen import c
from lusc.codegen.emit import mixing
from lusc.codegen.emit.ports import Pointer
from lusc.codegen.emit.routines import DONE
from lusc.codegen.emit.sites import own_mark
from lusc.codegen.storage.memory import SCRATCH, STATE, Arena

START = "lus_start"
ONE_BY_ONE = "lus_cycles"
IN_BLOCKS = "lus_blocks"
"""The static functions that hold the routines."""
_ARENA = c.Name("scratch")


@dataclass(frozen=True)
class EntryPoints:
    """Writes `N_reset`, `N_step`, `N_run` and `N_fault_message`."""

    name: str
    pointers: Sequence[Pointer]
    block_cycles: int
    has_tally: bool
    faults: Sequence[Diagnostic]
    is_flushing: bool
    """Whether the routines expect subnormal results to be flushed when they start."""
    arena: Arena | None
    """Where the scratch is apart."""
    is_marked: bool

    @property
    def state_type(self) -> str:
        return f"{self.name}_state"

    @property
    def functions(self) -> list[c.Function]:
        return [replace(each, result=f"LUS_CODE {each.result}") for each in self._plain()]

    @property
    def prototypes(self) -> list[c.Function]:
        return [replace(function, body=None) for function in self._plain()]

    @property
    def callees_first(self) -> list[c.Function]:
        return [self._reset(), self._run(), self._step()]

    def _plain(self) -> list[c.Function]:
        return [self._reset(), self._step(), self._run(), self._fault_message()]

    @property
    def _memory(self) -> list[c.Expr]:
        return [STATE, SCRATCH] if self.arena else [STATE]

    def _in_arena(self, body: list[c.Statement]) -> list[c.Statement]:
        """Takes over scratch that is apart, and fences it from whoever has it before and after."""
        if self.arena is None:
            return body
        type = f"{self.name}_scratch *"
        fence = c.Do(c.call("lus_reuse", SCRATCH))
        taking = [c.Declare(type, SCRATCH.text, c.Cast(type, _ARENA)), fence]
        if flags := self.arena.flags:
            start = c.Cast("char *", _ARENA) + flags.start
            taking.append(c.Do(c.call("memset", start, 0, len(flags))))
        return [*taking, *body, fence]

    def _function(
        self, result: str, suffix: str, parameters: list[c.Declare], body: Sequence[c.Statement]
    ) -> c.Function:
        state = c.Declare(f"{self.state_type} *", "state")
        scratch = [c.Declare("void *", _ARENA.text)] if self.arena else []
        return c.Function(result, f"{self.name}_{suffix}", [state, *scratch, *parameters], body)

    def _reset(self) -> c.Function:
        clear = c.call("memset", STATE, 0, c.call("sizeof", c.Unary("*", STATE)))
        body = self._in_arena([c.Do(clear), c.Do(c.call(START, *self._memory))])
        return self._function("void", "reset", [], body)

    def _step(self) -> c.Function:
        ports = [pointer.from_step for pointer in self.pointers]
        memory = [STATE, _ARENA] if self.arena else [STATE]
        run = c.call(f"{self.name}_run", *memory, 1, *ports, c.Name("NULL"))
        body = [*[own_mark()] * self.is_marked, c.Return(run)]
        return self._function("int", "step", [pointer.for_step for pointer in self.pointers], body)

    def _run(self) -> c.Function:
        mode = c.Name("mode")
        body: list[c.Statement] = [
            c.Declare(
                "lus_float_mode", "mode", c.call("lus_float_mode_enter", int(self.is_flushing))
            ),
            c.Declare("size_t", mixing.COUNT.text, 0),
        ]
        body += [
            *self._cycles(),
            c.Do(c.call("lus_float_mode_leave", mode)),
            c.If(DONE, [c.Assign(DONE[0], mixing.COUNT)]),
        ]
        body = [*[own_mark()] * self.is_marked, *self._in_arena(body), c.Return(mixing.FAULT)]
        parameters = [c.Declare("size_t", "cycles"), *(p.for_run for p in self.pointers)]
        return self._function("int", "run", [*parameters, c.Declare("size_t *", "done")], body)

    def _cycles(self) -> list[c.Statement]:
        ports = [pointer.from_run for pointer in self.pointers]

        def caller(routine: str) -> mixing.Call:
            return lambda cycles, *done: c.call(routine, *self._memory, cycles, *ports, *done)

        if not self.block_cycles:
            return mixing.single_cycles(caller(ONE_BY_ONE))
        mix = mixing.by_turns if self.has_tally else mixing.blocks_first
        return mix(caller(IN_BLOCKS), caller(ONE_BY_ONE), self.block_cycles, self.pointers)

    def _fault_message(self) -> c.Function:
        fault = c.Name("fault")
        messages = ["no such fault", *map(describe, self.faults)]
        is_known = c.Binary("<", c.Cast("unsigned", fault), c.Name(f"{len(messages)}u"))
        body = [
            c.Declare(
                "static const char *const", "messages[]", c.Braces([*map(c.string, messages)])
            ),
            c.Return(c.Name("messages")[c.Select(is_known, fault, 0)]),
        ]
        return c.Function(
            "const char *", f"{self.name}_fault_message", [c.Declare("int", "fault")], body
        )


def describe(fault: Diagnostic) -> str:
    """A fault's message. It has the file's own name only, so the C is the same anywhere."""
    span = fault.span and replace(fault.span, file=PurePath(fault.span.file).name)
    return f"{span}: {fault.message}" if span else fault.message
