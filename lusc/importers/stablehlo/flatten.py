"""From a jaxlib module to an `HloProgram`, flattening tuples on the way."""

from collections.abc import Iterable
from typing import Any

from jaxlib.mlir import ir

from lus.base import limits
from lus.diagnostics import Code, Span, error
from lusc.importers.stablehlo.attributes import attributes_of, is_constant, leaves_of, span_of
from lusc.importers.stablehlo.source import HloBlock, HloOp, HloProgram, HloValue

_ONLY_TOKENS = {"stablehlo.create_token", "stablehlo.after_all"}


def flatten(main: Any, inputs: list[str], functions: dict[str, Any], file: str) -> HloProgram:
    """Copies the main function, and those that it reaches, into plain data."""
    reader = _Reader(file)
    source = HloProgram(reader.region(main.regions[0], Span(file)), inputs, {})
    waiting = [source.main]
    while waiting:
        for op in waiting.pop().walk():
            if op.callee is not None and op.callee not in source.functions:
                # JAX gives no place to the ops of its library functions, so they take the call's.
                body = reader.region(functions[op.callee].regions[0], op.span)
                source.functions[op.callee] = body
                waiting.append(body)
    return source


class _Reader:
    def __init__(self, file: str) -> None:
        self.file = file
        self.leaves: dict[ir.Value, list[HloValue]] = {}

    def region(self, region: Any, span: Span | None, depth: int = 0) -> HloBlock:
        if depth >= limits.NESTING:
            raise error(Code.LIMIT, f"regions are nested {limits.NESTING} deep", span)
        if len(region.blocks) != 1:
            what = "control flow between blocks" if region.blocks else "a function with no body"
            raise error(Code.UNSUPPORTED, f"cannot import {what}", span)
        block = region.blocks[0]
        arguments = self._define(block.arguments)
        *body, terminator = (op.operation for op in block.operations)
        ops = [flat for op in body if (flat := self._op(op, span, depth))]
        return HloBlock(arguments, ops, self._use(terminator.operands))

    def _op(self, op: Any, outer: Span | None, depth: int) -> HloOp | None:
        operands = self._use(op.operands)
        if op.name == "stablehlo.tuple" or op.name in _ONLY_TOKENS:
            self.leaves[op.result] = operands
            return None
        if op.name == "stablehlo.get_tuple_element":
            whole = op.operands[0].type
            index = op.attributes["index"].value
            start = sum(len(leaves_of(whole.get_type(n))) for n in range(index))
            self.leaves[op.result] = operands[start : start + len(leaves_of(op.result.type))]
            return None
        span = span_of(op.location, self.file) or outer
        attributes = attributes_of(op)
        name = "constant" if is_constant(op) else op.name.removeprefix("stablehlo.")
        if name == "custom_call":
            name = f"@{attributes['call_target_name']}"
        # The regions of an unknown op can be anything, and it is refused whatever they hold.
        known = op.regions if op.name.startswith("stablehlo.") else ()
        regions = [self.region(region, span, depth + 1) for region in known]
        return HloOp(name, operands, self._define(op.results), attributes, regions, span)

    def _define(self, values: Iterable[Any]) -> list[HloValue]:
        values = list(values)
        for value in values:
            self.leaves[value] = [HloValue(type) for type in leaves_of(value.type)]
        return self._use(values)

    def _use(self, values: Iterable[Any]) -> list[HloValue]:
        return [leaf for value in values for leaf in self.leaves[value]]
