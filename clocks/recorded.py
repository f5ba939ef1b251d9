"""Clocks as clocked IR stores them, so that later passes need not infer them.

    lus.node @f(%c: i1, %x: f32) -> (f32) attributes {lus.inputs_on = array<i64: 0, 0>} {
      lus.subclock 1 is 0 on %c
      %one = arith.constant {lus.static} 1.0 : f32
      %s = lus.when %c %x : f32
      %y = arith.addf %s, %one {lus.on = 1 : i64} : f32

Clocks have numbers, and `base` is 0. An op that says nothing is on `base`.
"""

from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cache

from xdsl.dialects.builtin import DenseArrayBase, IntegerAttr, UnitAttr, i64
from xdsl.ir import Attribute, BlockArgument, Operation, OpResult, SSAValue

from clocks.clock import Clock
from lus.analysis.symbols import postorder
from lus.base import limits
from lus.base.cases import Case
from lus.base.locations import span_of
from lus.base.regions import inputs_of
from lus.diagnostics import Code, Error, error
from lus.ops import InstanceOp, NodeOp, SubclockOp, WhenOp, YieldOp

ON = "lus.on"
"""The clock on which an op runs. For `lus.when` that is the clock of its operands."""
STATIC = "lus.static"
INPUTS_ON = "lus.inputs_on"
RESULTS_ON = "lus.results_on"
"""On an instance, whose results may each have a clock of their own."""


def is_clocked(node: NodeOp) -> bool:
    return INPUTS_ON in node.attributes


def is_static(value: SSAValue) -> bool:
    return isinstance(value, OpResult) and STATIC in value.op.attributes


def equations(node: NodeOp) -> Iterator[Operation]:
    """The ops of a body, without its clock declarations and its `lus.yield`."""
    return (op for op in node.block.ops if not isinstance(op, SubclockOp | YieldOp))


def static_cone(values: Iterable[SSAValue], known: Container[SSAValue] = ()) -> list[Operation]:
    """The ops that compute some static values from the `known` ones, each after its operands."""

    def owners(values: Iterable[SSAValue]) -> Iterator[Operation]:
        return (v.op for v in values if isinstance(v, OpResult) and v not in known)

    return list(postorder(owners(values), lambda op: owners(inputs_of(op))))


def declarations(node: NodeOp) -> list[SubclockOp]:
    """Each after the one that it refines."""
    found = (op for op in node.block.ops if isinstance(op, SubclockOp))
    return sorted(found, key=lambda op: op.number.value.data)


class NodeClocks:
    """Reads the clocks of a checked node. `None` is static."""

    def __init__(self, node: NodeOp, with_inputs: bool = True) -> None:
        self.base = Clock()
        self._numbered = {0: self.base}
        for op in declarations(node):
            number = op.number.value.data
            parent = self.numbered(op.within.value.data, op)
            if number in self._numbered or parent.depth >= limits.CLOCK_DEPTH:
                raise _malformed(op)
            self._numbered[number] = parent.on(op.case)
        self._inputs = self._listed(node, INPUTS_ON, len(node.inputs)) if with_inputs else []
        self._results: dict[Operation, list[Clock]] = {}

    @property
    def depth(self) -> int:
        return max(clock.depth for clock in self._numbered.values())

    def of_op(self, op: Operation) -> Clock | None:
        """The clock on which an op of the node's own block runs."""
        if not op.attributes:
            return self.base
        return None if STATIC in op.attributes else self.numbered(number_of(op), op)

    def of_value(self, value: SSAValue) -> Clock | None:
        """The clock on which an input, or a result of such an op, is present."""
        if isinstance(value, BlockArgument):
            return self._inputs[value.index]
        if not isinstance(value, OpResult) or (clock := self.of_op(value.op)) is None:
            return None
        op = value.op
        if isinstance(op, WhenOp):
            return clock.on(op.case)
        if isinstance(op, InstanceOp):
            if op not in self._results:
                self._results[op] = self._listed(op, RESULTS_ON, len(op.results))
            return self._results[op][value.index]
        return clock

    def _listed(self, op: Operation, key: str, count: int) -> list[Clock]:
        numbers = numbers_of(op, key)
        if len(numbers) != count:
            raise _malformed(op)
        return [self.numbered(number, op) for number in numbers]

    def numbered(self, number: int, op: Operation) -> Clock:
        """The clock to which `op` refers by this number."""
        if number not in self._numbered:
            raise _malformed(op)
        return self._numbered[number]


class Recorder:
    """Declares more clocks in a node."""

    def __init__(self, node: NodeOp) -> None:
        self._block = node.block
        self._declared = {op.number.value.data: op for op in declarations(node)}
        self._numbers: dict[Clock, int] = {}

    def declare(self, within: int, case: Case[SSAValue]) -> int:
        last = next(reversed(self._declared), 0)
        op = SubclockOp(last + 1, within, case)
        if last:
            self._block.insert_op_after(op, self._declared[last])
        elif self._block.first_op is not None:
            self._block.insert_op_before(op, self._block.first_op)
        self._declared[last + 1] = op
        return last + 1

    def steps(self, number: int) -> list[Case[SSAValue]]:
        """The cases of a numbered clock, from `base` inwards."""
        if number == 0:
            return []
        op = self._declared[number]
        return [*self.steps(op.within.value.data), op.case]

    def number(self, clock: Clock) -> int:
        if clock.parent is None or clock.case is None:
            return 0
        if clock not in self._numbers:
            within = self.number(clock.parent)
            self._numbers[clock] = self.declare(within, clock.case)
        return self._numbers[clock]


def number_of(op: Operation) -> int:
    number = op.attributes.get(ON)
    if number is not None and not isinstance(number, IntegerAttr):
        raise _malformed(op)
    return 0 if number is None else number.value.data


def numbers_of(op: Operation, key: str) -> Sequence[int]:
    numbers = op.attributes.get(key)
    if not isinstance(numbers, DenseArrayBase) or numbers.elt_type != i64:
        raise _malformed(op)
    return [int(number) for number in numbers.get_values()]


def set_number(op: Operation, number: int | None) -> None:
    """`None` makes the op static."""
    if op.attributes:
        forget(op, (ON, STATIC))
    if number is None:
        op.attributes[STATIC] = _UNIT
    elif number:
        op.attributes[ON] = _number_attr(number)


def set_numbers(op: Operation, key: str, numbers: Iterable[int]) -> None:
    op.attributes[key] = _numbers_attr(tuple(numbers))


def forget(op: Operation, keys: Iterable[str] = (ON, STATIC, RESULTS_ON, INPUTS_ON)) -> None:
    for key in keys:
        op.attributes.pop(key, None)


_UNIT = UnitAttr()


@cache
def _number_attr(number: int) -> Attribute:
    return IntegerAttr(number, i64)


@cache
def _numbers_attr(numbers: tuple[int, ...]) -> Attribute:
    return DenseArrayBase.from_list(i64, numbers)


def _malformed(op: Operation) -> Error:
    return stale(op, "this op's are missing or name no clock", Code.SYNTAX)


def stale(op: Operation, detail: str, code: Code = Code.CLOCK_MISMATCH) -> Error:
    """The error for records that do not fit an op, which may be new and have no place."""
    parent = op.parent_op()
    span = span_of(op) or (parent and span_of(parent))
    help = "after a rewrite, run the pass lus-infer-clocks (in Python, lusc.pipeline.InferClocks)"
    return error(code, f"the recorded clocks are stale: {detail}", span, help)
