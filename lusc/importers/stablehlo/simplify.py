"""Undoes what makes an exporter's output hard to read: tiny functions, and ops done in steps."""

from collections import Counter
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

import numpy as np

from lus.diagnostics import Code, error
from lusc.importers.stablehlo.source import Block, Op, Source, Value

_SMALL = 24
"""A function of at most this many ops is inlined however often it is called."""
_DEPTH = 16
"""Inlining never nests regions deeper than this."""


def simplify(source: Source) -> Source:
    blocks = (source.main, *source.functions.values())
    calls = Counter(op.callee for block in blocks for op in block.walk())
    functions: dict[str, Block] = {}
    inlined: dict[str, Block] = {}
    for name in _callees_first(source):
        functions[name] = body = _Copier(inlined).block(source.functions[name])
        if calls[name] == 1 or sum(1 for _ in body.walk()) <= _SMALL:
            inlined[name] = body
    main = _Copier(inlined).block(source.main)
    reached = {op.callee for op in main.walk()}
    for name in reversed(functions):
        if name in reached:
            reached.update(op.callee for op in functions[name].walk())
    return Source(main, source.inputs, {n: body for n, body in functions.items() if n in reached})


def _callees_first(source: Source) -> list[str]:
    callees = {
        name: [op.callee for op in body.walk() if op.callee is not None]
        for name, body in source.functions.items()
    }
    try:
        return list(TopologicalSorter(callees).static_order())
    except CycleError as cycle:
        raise error(Code.RECURSION, f"the function @{cycle.args[1][0]} calls itself") from None


def _depth(block: Block) -> int:
    return max((1 + _depth(region) for op in block.ops for region in op.regions), default=0)


class _Copier:
    def __init__(self, inlined: dict[str, Block]) -> None:
        self.inlined = inlined
        self.copies: dict[Value, Value] = {}
        self.definitions: dict[Value, Op] = {}

    def block(self, block: Block, depth: int = 0) -> Block:
        arguments, ops = [Value(argument.type) for argument in block.arguments], list[Op]()
        return Block(arguments, ops, self._append(ops, block, arguments, depth))

    def _append(
        self, ops: list[Op], block: Block, arguments: list[Value], depth: int
    ) -> list[Value]:
        self.copies.update(zip(block.arguments, arguments, strict=True))
        for op in block.ops:
            operands = [self.copies[operand] for operand in op.operands]
            body = self.inlined.get(op["callee"]) if op.name == "func.call" else None
            if body is not None and depth + _depth(body) <= _DEPTH:
                results = self._append(ops, body, operands, depth)
            elif op.name == "convert" and operands[0].type == op.type:
                results = operands
            else:
                results = [Value(result.type) for result in op.results]
                regions = [self.block(region, depth + 1) for region in op.regions]
                ops.append(
                    self._joined(replace(op, operands=operands, results=results, regions=regions))
                )
                self.definitions.update(dict.fromkeys(results, ops[-1]))
            self.copies.update(zip(op.results, results, strict=True))
        return [self.copies[value] for value in block.returned]

    def _joined(self, op: Op) -> Op:
        """One op for `op` and those that lead up to it, which are left for dead."""
        if op.name == "broadcast_in_dim" and (first := self._made_by(op.operands[0], op.name)):
            axes = [op["broadcast_dimensions"][axis] for axis in first["broadcast_dimensions"]]
            return replace(op, operands=first.operands, attributes={"broadcast_dimensions": axes})
        if op.name == "divide" and (x := self._logistic_of(*op.operands)):
            return replace(op, name="logistic", operands=[x])
        return op

    def _logistic_of(self, numerator: Value, denominator: Value) -> Value | None:
        """The `x` of 1 / (1 + exp(-x)), which is how JAX writes a sigmoid."""
        sum = self._made_by(denominator, "add")
        if not sum or not self._is_one(numerator) or not self._is_one(sum.operands[0]):
            return None
        power = self._made_by(sum.operands[1], "exponential")
        negation = power and self._made_by(power.operands[0], "negate")
        return negation.operands[0] if negation else None

    def _is_one(self, value: Value) -> bool:
        if broadcast := self._made_by(value, "broadcast_in_dim"):
            value = broadcast.operands[0]
        constant = self._made_by(value, "constant")
        return constant is not None and np.array_equal(constant["value"], 1)

    def _made_by(self, value: Value, name: str) -> Op | None:
        op = self.definitions.get(value)
        return op if op is not None and op.name == name else None
