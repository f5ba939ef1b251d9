"""Tells whether an epilogue keeps its sums in order, so that a maximum may be taken ahead of it."""

import numpy as np

from lusc.codegen.ir.contraction import Epilogue
from lusc.codegen.ir.ops import Compute
from lusc.codegen.ir.primitives import Prim
from lusc.codegen.ir.values import Value


def keeps_order(epilogue: Epilogue) -> bool:
    """Whether a larger sum never ends as a smaller result, and only a NaN ends as a NaN."""
    return _Steps(epilogue).lead_up_from(epilogue.total, epilogue.result)


class _Steps:
    """Reads an epilogue backwards, as a chain of steps that each rise with one operand."""

    def __init__(self, epilogue: Epilogue) -> None:
        self._makers = {op.result: op for op in epilogue.computes}
        self._loaded = {load.result: load.view for load in epilogue.loads}

    def lead_up_from(self, first: Value, last: Value, keeps_sign: bool = False) -> bool:
        value: Value | None = last
        while value is not None and value is not first:
            op = self._makers.get(value)
            value = op and (self._scaled(op) or (None if keeps_sign else self._shifted(op)))
        return value is first

    def _scaled(self, op: Compute) -> Value | None:
        """The operand of a rising step that keeps its sign."""
        match op.kind, op.operands:
            case Prim.EXPM1, [x]:
                return x
            case Prim.MUL | Prim.DIV, [x, factor] if self._is_above(factor, 0):
                return x
            case Prim.MUL, [factor, x] if self._is_above(factor, 0):
                return x
            case _:
                return None

    def _shifted(self, op: Compute) -> Value | None:
        """The operand of any other rising step."""
        match op.kind, op.operands:
            case Prim.ADD | Prim.SUB | Prim.MAX | Prim.MIN, [x, y] if self._is_above(y, -np.inf):
                return x
            case Prim.ADD | Prim.MAX | Prim.MIN, [y, x] if self._is_above(y, -np.inf):
                return x
            case Prim.SELECT, [condition, other, x] if self._is_activation(condition, other, x):
                return x
            case _:
                return None

    def _is_activation(self, condition: Value, other: Value, x: Value) -> bool:
        """Whether a choice clamps `x`, or bends its negative half."""
        test = self._makers.get(condition)
        if test is None or test.kind not in (Prim.LT, Prim.LE) or x not in test.operands:
            return False
        left, right = test.operands
        limit = right if left is x else left
        if limit.data is None:
            return False
        if other.data is not None:
            return other.number == limit.number
        return left is x and limit.number == 0 and self.lead_up_from(x, other, keeps_sign=True)

    def _is_above(self, value: Value, least: float) -> bool:
        """Whether it is static and finite too."""
        view = self._loaded.get(value)
        data = view.base.data if view else value.data
        return data is not None and bool((np.isfinite(data) & (data > least)).all())
