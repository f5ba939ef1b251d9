"""How often a clock ticks, where periodic words decide it."""

import operator
from collections.abc import Callable
from fractions import Fraction

from xdsl.dialects.builtin import IntegerAttr, ModuleOp
from xdsl.ir import OpResult, SSAValue

from clocks.clock import Clock
from lus.analysis.symbols import nodes_of
from lus.ops import FbyOp, InstanceOp, KPeriodicOp, OnClockOp, StatefulOp, WhenOp
from lus.ops.periodic import Word
from lusc.views import words

_LOGIC: dict[str, Callable[[bool, bool], bool]] = {
    "arith.andi": operator.and_,
    "arith.ori": operator.or_,
    "arith.xori": operator.xor,
}
_LONGEST_DERIVATION = 64


class Rates:
    def __init__(self, module: ModuleOp) -> None:
        self._nodes = nodes_of(module)
        self._words: dict[SSAValue, Word | None] = {}

    def describe(self, clock: Clock | None) -> str:
        """Spells a clock with its rate, as in `base on %on on %hop, rate 1/160 of base on %on`."""
        if clock is None:
            return "static"
        rate, reference = self.of(clock)
        if reference is clock:
            return str(clock)
        return f"{clock}, rate {rate}" + (f" of {reference}" if reference.parent else "")

    def of(self, clock: Clock) -> tuple[Fraction, Clock]:
        """The outermost clock from which only words lead to this one, and the share of its ticks.

        A carrier's word advances on the ticks of its own clock, so nested shares multiply.
        """
        rate = Fraction(1)
        while clock.parent and clock.case and (word := self._word(clock.case.carrier, 0)):
            rate *= words.density(word, clock.case.value)
            clock = clock.parent
        return rate, clock

    def _word(self, value: SSAValue, depth: int) -> Word | None:
        """The values of an `i1` on its own ticks, if no input and no reset has a say in them."""
        if value not in self._words and depth < _LONGEST_DERIVATION:
            self._words[value] = None  # so that feedback ends here
            if isinstance(value, OpResult):
                self._words[value] = self._derive(value, depth + 1)
        return self._words.get(value)

    def _derive(self, value: OpResult, depth: int) -> Word | None:
        def pair(rule: Callable[[bool, bool], bool | None]) -> Word | None:
            first, second = (self._word(operand, depth) for operand in op.operands)
            return first and second and words.combined(first, second, rule)

        match op := value.op:
            case StatefulOp() if op.resets:
                return None
            case KPeriodicOp():
                return op.word
            case OnClockOp():
                return self._word(op.value, depth)
            case WhenOp(case=case):
                return pair(lambda carrier, bit: bit if case.holds_for(carrier) else None)
            case FbyOp():
                init = self._word(op.init, depth)
                rest = self._word(op.value, depth)
                return init and rest and words.delayed(init[0], rest)
            case InstanceOp() if not (callee := self._nodes[op.callee_name]).is_external:
                return self._word(callee.outputs[value.index], depth)
            case _ if op.name in _LOGIC:
                return pair(_LOGIC[op.name])
            case _ if op.name == "arith.constant":
                bit = op.properties["value"]
                return (
                    words.constant(bool(bit.value.data)) if isinstance(bit, IntegerAttr) else None
                )
        return None
