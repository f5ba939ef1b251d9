"""Expands `pre`, `arrow`, `current` and `kperiodic` into `fby`, `when`, `merge` and plain ops."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce

from xdsl.dialects.builtin import UnitAttr, i1, i32, i64
from xdsl.ir import Block, Operation, SSAValue

from clocks import recorded
from lus.analysis.state_parts import StatePart
from lus.base.locations import span_of
from lus.base.names import copy_name
from lus.base.tags import UNSET
from lus.base.types import index, tensor
from lus.builder import Builder
from lus.diagnostics import Code, error
from lus.ops import ArrowOp, CurrentOp, FbyOp, KPeriodicOp, MergeOp, NodeOp, PreOp, WhenOp
from lus.ops.periodic import Word
from scheduler.state_labels import pass_label
from scheduler.zeros import has_zero

_RUNS_TO_COMPARE = 6
"""A word with more runs is looked up in tables, so that a tick's cost does not grow with it."""


def expand_sugar(node: NodeOp) -> None:
    for op in node.block.ops:
        if isinstance(op, PreOp | ArrowOp | CurrentOp | KPeriodicOp):
            _replace(op, node.block)


def _replace(op: PreOp | ArrowOp | CurrentOp | KPeriodicOp, body: Block) -> None:
    b = _Equations(op)
    match op:
        case PreOp():
            result = _pre(b, op)
        case ArrowOp():
            first = b.delay(b.constant(True, i1), b.constant(False, i1))
            result = b.select(first, op.first, op.rest)
        case CurrentOp():
            previous = b.delay(op.init, op.result)
            held = b.add_op(WhenOp(op.carrier, previous, False))
            result = b.add_op(MergeOp(op.carrier, op.value, held))
        case KPeriodicOp():
            word = op.word
            digit = _by_comparing if len(word.runs) <= _RUNS_TO_COMPARE else _by_tables
            result = digit(b, word)
    clock = recorded.number_of(op)
    for new in b.block.ops:
        recorded.set_number(new, None if new.name.endswith(".constant") else clock)
        body.insert_op_before(b.block.detach_op(new), op)
    copy_name(op.result, result)
    op.result.replace_all_uses_with(result)
    body.erase_op(op)


class _Equations(Builder):
    """Collects what replaces one op."""

    def __init__(self, op: PreOp | ArrowOp | CurrentOp | KPeriodicOp) -> None:
        super().__init__(Block(), op.location)
        self._source = op

    def add_op(self, op: Operation) -> SSAValue:
        op.location = self._source.location
        self.block.add_op(op)
        return op.results[0]

    def delay(self, init: SSAValue, value: SSAValue, part: StatePart = StatePart.VALUE) -> SSAValue:
        """A delay that holds a part of the replaced op's state, under that op's resets."""
        delay = FbyOp(init, value, () if isinstance(self._source, PreOp) else self._source.resets)
        pass_label(self._source, delay, part)
        if isinstance(self._source, PreOp) or UNSET in self._source.attributes:
            delay.attributes[UNSET] = UnitAttr()
        return self.add_op(delay)

    def counters(
        self, starts: Mapping[StatePart, SSAValue], advance: Callable[..., Sequence[SSAValue]]
    ) -> list[SSAValue]:
        """Delays that feed back through `advance`."""
        values = [self.delay(start, start, part) for part, start in starts.items()]
        for value, following in zip(values, advance(*values), strict=True):
            assert isinstance(value.owner, FbyOp)
            value.owner.operands[1] = following
        return values


def _pre(b: _Equations, op: PreOp) -> SSAValue:
    if not has_zero(op.result.type):
        message = f"lus.pre starts from zero, but {op.result.type} has none"
        raise error(Code.UNSUPPORTED, message, span_of(op), "give lus.fby a first value instead")
    return b.delay(b.zero(op.result.type), op.value)


def _by_comparing(b: _Equations, word: Word) -> SSAValue:
    """Counts the position in the word, and tests it against each run of ones."""
    length = word.ends[-1]
    type = i32 if length < 2**31 else i64

    def advance(position: SSAValue) -> list[SSAValue]:
        following = b.add(position, b.constant(1, type))
        at_end = b.compare("eq", following, b.constant(length, type))
        return [b.select(at_end, b.constant(word.prefix_length, type), following)]

    def within(start: int, end: int) -> SSAValue:
        if end - start == 1:
            return b.compare("eq", position, b.constant(start, type))
        offset = b.sub(position, b.constant(start, type)) if start else position
        return b.compare("ult", offset, b.constant(end - start, type))

    (position,) = b.counters({StatePart.VALUE: b.zero(type)}, advance)
    ones = [
        (end - run.length, end) for run, end in zip(word.runs, word.ends, strict=True) if run.bit
    ]
    # The digit is never static, so even a word of zeros is a comparison.
    tests = [within(*run) for run in ones or [(0, 0)]]
    return reduce(lambda x, y: b.apply("arith.ori", x, y), tests)


def _by_tables(b: _Equations, word: Word) -> SSAValue:
    """Counts the run and the position in it."""
    count = len(word.runs)
    lengths = b.constant([run.length for run in word.runs], tensor([count], i64))
    digits = b.constant([run.bit for run in word.runs], tensor([count], i1))

    def advance(run: SSAValue, position: SSAValue) -> list[SSAValue]:
        following = b.add(position, b.constant(1, i64))
        run_ends = b.compare("eq", following, b.extract(lengths, [run]))
        is_last = b.compare("eq", run, b.index(count - 1))
        next_run = b.select(is_last, b.index(len(word.prefix)), b.add(run, b.index(1)))
        return [b.select(run_ends, next_run, run), b.select(run_ends, b.zero(i64), following)]

    run, _ = b.counters({StatePart.RUN: b.zero(index), StatePart.VALUE: b.zero(i64)}, advance)
    return b.extract(digits, [run])
