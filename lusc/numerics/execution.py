"""Runs ops in a row, with regions and calls on a stack of our own, so depth costs no recursion."""

from collections.abc import Callable, Generator, Iterable, Sequence
from inspect import isgeneratorfunction
from typing import Any, NamedTuple, Protocol

from xdsl.ir import Block, Operation, SSAValue

from lus.arrays import Array
from lus.base.locations import span_of
from lus.base.regions import inputs_of
from lus.base.spelled import spelled_op
from lus.diagnostics import Code, Diagnostic, Error

Values = Sequence[Array]

Routine = Generator["Routine", Values, Values]
"""A computation under way. It yields each routine that it calls, and is sent the results."""

Kernel = Callable[..., Any]
"""An op, prepared. It takes `inputs_of(op)` as its arguments and changes none of them.

It returns an array or a tuple of them. That of an op with regions, or of a call, is a generator
function whose generator is a `Routine`.
"""


class Preparer(Protocol):
    """What an op with regions needs for the ops in them."""

    def kernel(self, op: Operation) -> Kernel: ...

    def definition(self, op: Operation) -> Block | None:
        """The block that a call, a composite or an op with an expansion stands for."""
        ...


class EvaluationError(Error):
    """An op has no result for its operands, as in a division by zero. A run makes it a `Fault`."""


class Trap(Exception):
    """A fault that has yet to be given a place in the source."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.ops: list[Operation] = []
        """Those under way, innermost first."""

    def placed(self) -> EvaluationError:
        """Blames the innermost op that has a place in the source, which made-up ops lack."""
        op = next((op for op in self.ops if span_of(op)), self.ops[0])
        return EvaluationError([Diagnostic(Code.FAULT, f"{self} in {spelled_op(op)}", span_of(op))])


def as_values(results: Array | tuple[Array, ...]) -> Values:
    return results if isinstance(results, tuple) else (results,)


class _Instruction(NamedTuple):
    op: Operation
    kernel: Kernel
    is_routine: bool
    operands: list[int]
    """Positions among the program's inputs, followed by the results so far."""


class OpSequence:
    """Ops in order, as a function from `inputs` to `outputs`."""

    def __init__(
        self,
        ops: Iterable[Operation],
        inputs: Sequence[SSAValue],
        outputs: Sequence[SSAValue],
        preparer: Preparer,
    ) -> None:
        values = list(inputs)
        slots = {value: slot for slot, value in enumerate(values)}
        self._instructions: list[_Instruction] = []
        for op in ops:
            kernel = preparer.kernel(op)
            operands = [slots[value] for value in inputs_of(op)]
            self._instructions.append(
                _Instruction(op, kernel, isgeneratorfunction(kernel), operands)
            )
            for result in op.results:
                slots[result] = len(values)
                values.append(result)
        self._outputs = [slots[value] for value in outputs]

    @classmethod
    def of_block(
        cls, block: Block, captured: Sequence[SSAValue], preparer: Preparer
    ) -> "OpSequence":
        """Makes a function from a block's arguments, then `captured`, to what the block yields."""
        *ops, terminator = block.ops
        return cls(ops, [*block.args, *captured], terminator.operands, preparer)

    def run(self, *inputs: Array) -> Routine:
        values = list(inputs)
        for op, kernel, is_routine, operands in self._instructions:
            try:
                results = kernel(*[values[slot] for slot in operands])
                values += (yield results) if is_routine else as_values(results)
            except Trap as trap:
                trap.ops.append(op)
                raise
        return [values[slot] for slot in self._outputs]


def finish(routine: Routine) -> Values:
    """Runs a routine and all that it calls. A `Trap` unwinds through the callers."""
    stack = [routine]
    outcome: Any = None
    while stack:
        resume: Kernel = stack[-1].throw if isinstance(outcome, Trap) else stack[-1].send
        try:
            stack.append(resume(outcome))
            outcome = None
        except StopIteration as end:
            stack.pop()
            outcome = end.value
        except Trap as trap:
            stack.pop()
            outcome = trap
    if isinstance(outcome, Trap):
        raise outcome
    return outcome
