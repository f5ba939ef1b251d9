"""What a branch depends on, as cases of a carrier.

Exporters wrap one flag in casts, reshapes and negations. Clocks are compared by their carriers, so
all spellings of a flag must come down to one value.
"""

from collections.abc import Iterable

from xdsl.dialects.builtin import DenseArrayBase, i1
from xdsl.ir import Block, Operation, OpResult, SSAValue

from lus.base.cases import Case
from lus.base.names import given_name, set_name
from lus.base.types import element_of, is_tensor, shape_of
from lus.builder import Builder
from lus.upstream.attributes import integer, predicates
from lusc.transforms.matching import made_by, uniform, unreshaped

Path = tuple[Case[SSAValue], ...]
"""A clock, as its cases from `base` inwards. Carriers are the values that the model computes."""


class Conditions:
    """Gives the branches of one node their carriers, and builds those that are missing."""

    def __init__(self) -> None:
        self._scalars: dict[SSAValue, SSAValue] = {}
        self._choices: dict[tuple[SSAValue, int], SSAValue] = {}

    def arms(self, op: Operation) -> dict[Case[SSAValue], Block]:
        """Returns each block of a branch by its case. It is empty for any other op."""
        blocks = [block for region in op.regions for block in region.blocks]
        if op.name == "scf.if" and len(blocks) == 2:
            case = self.case_of(op.operands[0])
            return {case: blocks[0], Case(case.carrier, not case.value): blocks[1]}
        if op.name == "scf.index_switch" and _counts_from_zero(op):
            default, *numbered = blocks
            carrier = self._choice(op.operands[0], len(numbered))
            return {Case(carrier, n): block for n, block in enumerate([*numbered, default])}
        return {}

    def case_of(self, flag: SSAValue) -> Case[SSAValue]:
        """Returns the case of an `i1` that holds just when a flag of one element is true."""
        root = _root(Case(flag))
        return root.over(self.scalar(root.carrier))

    def scalar(self, flag: SSAValue) -> SSAValue:
        """Returns the one element of a flag, always as the same value."""
        if flag not in self._scalars:
            origin = [0] * len(shape_of(flag.type))
            scalar = _after(flag).extract(flag, origin) if is_tensor(flag.type) else flag
            set_name(scalar, given_name(flag) or "condition")
            self._scalars[flag] = scalar
        return self._scalars[flag]

    def _choice(self, selector: SSAValue, last: int) -> SSAValue:
        """A merge has no default, so whatever is out of range becomes the last case."""
        if (selector, last) not in self._choices:
            b = _after(selector)
            choice = b.apply("arith.minui", selector, b.like(last, selector))
            set_name(choice, "choice")
            self._choices[selector, last] = choice
        return self._choices[selector, last]


def implies(clock: Path, other: Path) -> bool:
    """Tells whether `other` ticks whenever `clock` does, as far as `and`, `or` and `not` show."""
    return not other or _facts(clock).issuperset(map(_root, other))


def _facts(cases: Iterable[Case[SSAValue]]) -> set[Case[SSAValue]]:
    facts: set[Case[SSAValue]] = set()
    pending = [case for case in cases if not case.is_enumerated]
    while pending:
        if (fact := _root(pending.pop())) not in facts:
            facts.add(fact)
            if both := made_by(fact.carrier, "arith.andi" if fact.value else "arith.ori"):
                pending += map(fact.over, both.operands)
    return facts


def _root(case: Case[SSAValue]) -> Case[SSAValue]:
    """Follows a flag back through whatever only respells or negates it."""
    while True:
        flag = unreshaped(case.carrier)
        source = _source_of(flag)
        if source is None:
            return case.over(flag)
        case = Case(source.carrier, source.value == case.value)


def _source_of(flag: SSAValue) -> Case[SSAValue] | None:
    """Reads `not c`, and `c` or `not c` as a comparison of `c` with a constant."""
    op = made_by(flag, "arith.xori", "arith.cmpi")
    if op is None or (number := uniform(op.operands[1])) is None:
        return None
    source = unreshaped(op.operands[0])
    if widening := made_by(source, "arith.extui"):
        source = widening.operands[0]
    if element_of(source.type) != i1 or int(number) not in (0, 1):
        return None
    if op.name == "arith.xori" or _compares_by(op, "ne"):
        return Case(source, not number)
    return Case(source, bool(number)) if _compares_by(op, "eq") else None


def _compares_by(op: Operation, predicate: str) -> bool:
    return op.properties["predicate"] == integer(predicates(op.name).index(predicate))


def _counts_from_zero(switch: Operation) -> bool:
    cases = switch.properties["cases"]
    assert isinstance(cases, DenseArrayBase)
    return list(cases.get_values()) == list(range(len(cases)))


def _after(value: SSAValue) -> Builder:
    """Builds right behind a value's definition, where all its users can see the result."""
    if isinstance(value, OpResult):
        assert value.op.parent is not None
        return Builder(value.op.parent, value.op.location, before=value.op.next_op)
    assert isinstance(value.owner, Block)
    return Builder(value.owner, before=value.owner.first_op)
