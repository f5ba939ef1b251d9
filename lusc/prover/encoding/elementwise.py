"""Applies the ops of `arith`, `math` and `complex` to each element."""

from collections.abc import Sequence
from math import prod

from xdsl.ir import Operation

from lus.arrays import dtype_of
from lus.base.types import element_of, shape_of
from lusc.prover.encoding.context import EncodingContext
from lusc.prover.encoding.floats import FloatRules
from lusc.prover.encoding.integers import IntegerRules
from lusc.prover.encoding.reals import RealRules
from lusc.prover.encoding.values import FORMATS, MOST_FLOATS, Symbolic, elements_of, is_vast, packed
from lusc.prover.logic import terms as t
from lusc.prover.logic.terms import Term


class ElementRules:
    def __init__(self, context: EncodingContext) -> None:
        self._context = context
        self.integers = IntegerRules(context)
        self.floats = FloatRules(context, self.integers)
        self._reals = RealRules(context, self.integers)

    def apply(self, op: Operation, operands: Sequence[Symbolic]) -> list[Symbolic] | None:
        """Gives an op's results, or `None` if it is not modelled."""
        type = op.results[0].type
        if op.name == "arith.select" and isinstance(operands[0], Term):
            return [self._context.choose(operands[0], operands[1], operands[2], type)]
        types = [*op.operand_types, *op.result_types]
        if is_vast(type) or any(dtype_of(each).kind == "c" for each in types):
            return None
        rules = self.integers
        if any(element_of(each) in FORMATS for each in types):
            if prod(shape_of(type)) > MOST_FLOATS:
                return None
            rules = self._reals if self._context.is_ideal else self.floats
        columns = [elements_of(x) for x in operands]
        rows: list[list[Term]] = []
        for n in range(prod(shape_of(type))):
            elements = [column[n] for column in columns]
            row = [t.ite(*elements)] if op.name == "arith.select" else rules.apply(op, elements)
            if row is None:
                return None
            rows.append(row)
        return [packed([row[n] for row in rows], each) for n, each in enumerate(op.result_types)]
