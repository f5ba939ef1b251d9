"""Recognizes what exporters write in several steps. The earlier steps are left for dead."""

from dataclasses import replace

import numpy as np

from lusc.importers.stablehlo.source import Block, Op, Value


class Idioms:
    def __init__(self) -> None:
        self.definitions: dict[Value, Op] = {}

    def joined(self, op: Op) -> Op:
        """One op for `op` and those that lead up to it, all of which have been here."""
        if op.name == "broadcast_in_dim" and (first := self._made_by(op.operands[0], op.name)):
            axes = [op["broadcast_dimensions"][axis] for axis in first["broadcast_dimensions"]]
            op = replace(op, operands=first.operands, attributes={"broadcast_dimensions": axes})
        elif op.name == "divide":
            op = self._logistic(op) or self._softmax(op) or op
        elif op.name == "dot_general":
            op = self._without_transposes(op)
        self.definitions.update(dict.fromkeys(op.results, op))
        return op

    def _logistic(self, quotient: Op) -> Op | None:
        """1 / (1 + exp(-x))"""
        sum = self._made_by(quotient.operands[1], "add")
        if not sum or not self._is(quotient.operands[0], 1) or not self._is(sum.operands[0], 1):
            return None
        power = self._made_by(sum.operands[1], "exponential")
        negation = power and self._made_by(power.operands[0], "negate")
        return negation and replace(quotient, name="logistic", operands=negation.operands)

    def _softmax(self, quotient: Op) -> Op | None:
        """e / sum(e), where e is exp(x - max(x))"""
        powers, total = quotient.operands
        power = self._made_by(powers, "exponential")
        shift = power and self._made_by(power.operands[0], "subtract")
        if not shift or quotient.type.element.startswith("complex"):
            return None
        x, peak = shift.operands
        axis = self._reduced_axis(total, powers, "add", 0)
        if axis is None or axis != self._reduced_axis(peak, x, "maximum", -np.inf):
            return None
        return replace(quotient, name="softmax", operands=[x], attributes={"axis": axis})

    def _reduced_axis(self, value: Value, x: Value, combiner: str, start: float) -> int | None:
        """If `value` is `x` reduced along one axis, and broadcast back along it."""
        if not (broadcast := self._made_by(value, "broadcast_in_dim")):
            return None
        total = broadcast.operands[0]
        if (again := self._made_by(total, combiner)) and self._is(again.operands[0], start):
            total = again.operands[1]
        reduction = self._made_by(total, "reduce")
        if not reduction or reduction.operands[0] is not x or len(reduction["dimensions"]) != 1:
            return None
        (axis,), (body,) = reduction["dimensions"], reduction.regions
        others = [other for other in range(len(x.type.shape)) if other != axis]
        steps = [(op.name, op.operands, op.results) for op in body.ops]
        is_plain = steps == [(combiner, body.arguments, body.returned)]
        fits = broadcast["broadcast_dimensions"] == others
        return axis if is_plain and fits and self._is(reduction.operands[1], start) else None

    def _without_transposes(self, dot: Op) -> Op:
        """`dot` reads its operands in any order of axes: `lhs_order` and `rhs_order` say which."""
        operands, attributes = list(dot.operands), dict(dot.attributes)
        for n, key in enumerate(("lhs_order", "rhs_order")):
            if key not in attributes and (transpose := self._made_by(operands[n], "transpose")):
                operands[n], attributes[key] = transpose.operands[0], transpose["permutation"]
        return replace(dot, operands=operands, attributes=attributes)

    def _is(self, value: Value, number: float) -> bool:
        if broadcast := self._made_by(value, "broadcast_in_dim"):
            value = broadcast.operands[0]
        constant = self._made_by(value, "constant")
        return constant is not None and np.array_equal(constant["value"], number)

    def _made_by(self, value: Value, name: str) -> Op | None:
        op = self.definitions.get(value)
        return op if op is not None and op.name == name else None


def shorten_sorts(block: Block) -> None:
    """Tells each sort how many elements are `needed`: fewer, if its results are only sliced."""
    sorts = {result: op for op in block.ops if op.name == "sort" for result in op.results}
    if not sorts:
        return
    needed = dict.fromkeys(sorts.values(), 1)
    regions = [block, *(region for op in block.walk() for region in op.regions)]
    uses: list[tuple[Value, Op | None]] = [(x, None) for region in regions for x in region.returned]
    for value, user in uses + [(x, op) for op in block.walk() for x in op.operands]:
        if sort := sorts.get(value):
            ends = user["limit_indices"] if user and user.name == "slice" else value.type.shape
            needed[sort] = max(needed[sort], ends[sort.attributes.get("dimension", -1)])
    for sort, count in needed.items():
        sort.attributes = sort.attributes | {"needed": count}
