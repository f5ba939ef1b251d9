"""Undoes what makes an exporter's output hard to read: tiny functions, repeats and idioms."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

import numpy as np

from lus.diagnostics import Code, error
from lusc.importers.stablehlo.idioms import Idioms, shorten_sorts
from lusc.importers.stablehlo.source import Block, Op, Source, Value

_SMALL = 24
"""A function of at most this many ops is inlined however often it is called."""
_DEPTH = 16
"""Inlining never nests regions deeper than this."""

_Ops = dict[Hashable, Op]
"""The ops of a block in order, each by what it computes."""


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
        self.idioms = Idioms()

    def block(self, block: Block, depth: int = 0) -> Block:
        arguments, ops = [Value(argument.type) for argument in block.arguments], _Ops()
        returned = self._append(ops, block, arguments, depth)
        copy = Block(arguments, list(ops.values()), returned)
        shorten_sorts(copy)
        return copy

    def _append(self, ops: _Ops, block: Block, arguments: list[Value], depth: int) -> list[Value]:
        self.copies.update(zip(block.arguments, arguments, strict=True))
        for op in block.ops:
            self.copies.update(zip(op.results, self._copy(ops, op, depth), strict=True))
        return [self.copies[value] for value in block.returned]

    def _copy(self, ops: _Ops, op: Op, depth: int) -> list[Value]:
        operands = [self.copies[operand] for operand in op.operands]
        body = self.inlined.get(op["callee"]) if op.name == "func.call" else None
        if body is not None and depth + _depth(body) <= _DEPTH:
            return self._append(ops, body, operands, depth)
        if op.name == "convert" and operands[0].type == op.type:
            return operands
        results = [Value(result.type) for result in op.results]
        regions = [self.block(region, depth + 1) for region in op.regions]
        copy = self.idioms.joined(replace(op, operands=operands, results=results, regions=regions))
        return ops.setdefault(_identity(copy), copy).results


def _identity(op: Op) -> Hashable:
    """Equal for ops that surely compute the same."""
    if op.regions:
        return op
    attributes = (
        (name, value.tobytes() if isinstance(value, np.ndarray) else repr(value))
        for name, value in op.attributes.items()
    )
    return (op.name, *op.operands, *attributes, *(result.type for result in op.results))
