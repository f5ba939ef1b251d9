"""How often a clock ticks, where periodic words decide it."""

import operator
from collections.abc import Callable
from fractions import Fraction

from xdsl.dialects.builtin import IntegerAttr, ModuleOp
from xdsl.ir import Operation, OpResult, SSAValue

from clocks.clock import Clock
from lus.analysis.symbols import nodes_of
from lus.base.cases import Case
from lus.base.damage import Damage
from lus.ops import FbyOp, InstanceOp, KPeriodicOp, OnClockOp, StatefulOp, WhenOp
from lus.ops.periodic import Word
from lusc.views import words

_LOGIC: dict[str, Callable[[bool, bool], bool]] = {
    "arith.andi": operator.and_,
    "arith.ori": operator.or_,
    "arith.xori": operator.xor,
}
_LONGEST_DERIVATION = 64


def _if_present(is_present: bool, bit: bool) -> bool | None:
    return bit if is_present else None


class Rates:
    def __init__(self, module: ModuleOp, damage: Damage | None = None) -> None:
        """In a module with errors, no rate is derived from what `damage` names."""
        self._damage = damage or Damage()
        unsound = self._damage.ops | self._damage.bodies
        self._nodes = {name: op for name, op in nodes_of(module).items() if op not in unsound}
        self._cases: dict[tuple[Case[SSAValue], int], Word | None] = {}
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
        while clock.parent and clock.case and (word := self._ticks(clock.case, 0)):
            rate *= words.density(word, True)
            clock = clock.parent
        return rate, clock

    def _ticks(self, case: Case[SSAValue], depth: int) -> Word | None:
        """On which ticks of its carrier a case holds, if words decide that."""
        carrier = case.carrier
        if not case.is_enumerated:
            word = self._word(carrier, depth)
            return word if case.value else word and words.negated(word)
        if not isinstance(carrier, OpResult) or depth >= _LONGEST_DERIVATION:
            return None
        if (case, depth) not in self._cases:
            self._cases[case, depth] = self._derive_case(carrier.op, case, depth + 1)
        return self._cases[case, depth]

    def _derive_case(self, op: Operation, case: Case[SSAValue], depth: int) -> Word | None:
        """Follows an integer that words choose among constants."""
        if op in self._damage.ops:
            return None
        if op.name == "arith.constant" and isinstance(
            number := op.properties["value"], IntegerAttr
        ):
            return words.constant(case.holds_for(number.value.data))
        if op.name != "arith.select" or not (choice := self._word(op.operands[0], depth)):
            return None
        first, second = (self._ticks(case.over(operand), depth) for operand in op.operands[1:])
        first = first and words.combined(choice, first, operator.and_)
        second = second and words.combined(choice, second, lambda chosen, bit: bit and not chosen)
        return first and second and words.combined(first, second, operator.or_)

    def _word(self, value: SSAValue, depth: int) -> Word | None:
        """The values of an `i1` on its own ticks, if no input and no reset has a say in them."""
        if value not in self._words and depth < _LONGEST_DERIVATION:
            self._words[value] = None  # so that feedback ends here
            if isinstance(value, OpResult) and value.op not in self._damage.ops:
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
            case WhenOp():
                ticks = self._ticks(op.case, depth)
                bits = self._word(op.value, depth)
                return ticks and bits and words.combined(ticks, bits, _if_present)
            case FbyOp():
                init = self._word(op.init, depth)
                rest = self._word(op.value, depth)
                return init and rest and words.delayed(init[0], rest)
            case InstanceOp() if (
                callee := self._nodes.get(op.callee_name)
            ) and not callee.is_external:
                return self._word(callee.outputs[value.index], depth)
            case _ if op.name in _LOGIC:
                return pair(_LOGIC[op.name])
            case _ if op.name == "arith.constant":
                bit = op.properties["value"]
                return (
                    words.constant(bool(bit.value.data)) if isinstance(bit, IntegerAttr) else None
                )
        return None
