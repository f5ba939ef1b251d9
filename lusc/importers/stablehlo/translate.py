"""Applies the rules to a program that the survey has passed. Each function stays a function."""

from collections.abc import Mapping
from functools import partial
from graphlib import CycleError, TopologicalSorter

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, SSAValue

from lus.arrays import Array
from lus.base.locations import name_origin
from lus.base.types import is_tensor
from lus.builder import Builder, Values, function
from lus.diagnostics import Code, error
from lusc.arrays.computing import built_since
from lusc.arrays.dtypes import as_signed
from lusc.importers.model import Model
from lusc.importers.stablehlo.demand import sorted_counts
from lusc.importers.stablehlo.rules import RULES
from lusc.importers.stablehlo.rules.base import Site, known
from lusc.importers.stablehlo.source import HloBlock, HloOp, HloProgram, HloValue
from lusc.importers.stablehlo.types import our_type
from lusc.numerics import Evaluator
from lusc.support.collector import collector_paused


@collector_paused()
def translate(source: HloProgram, fixed: Mapping[str, Array]) -> Model:
    """Makes a model of a program, with constants for its `fixed` inputs."""
    order = _callees_first(source)
    for sort, count in sorted_counts(source, order[::-1]).items():
        sort.attributes["needed"] = count
    translator = _Translator()
    for name in order:
        translator.add_function(name, source.functions[name])

    b = Builder(Block())
    inputs: list[tuple[str, SSAValue]] = []
    arguments: list[SSAValue] = []
    ports = list(zip(source.inputs, source.main.arguments, strict=True))
    for name, argument in ports:
        type = our_type(argument.type)
        if name in fixed:
            arguments.append(b.constant(as_signed(fixed[name]), type))
        else:
            arguments.append(b.block.insert_arg(type, len(inputs)))
            inputs.append((name, arguments[-1]))
    names = [f"out{n}" for n in range(len(source.main.returned))]
    outputs = list(zip(names, translator.block(source.main, b, *arguments), strict=True))
    ports += zip(names, source.main.returned, strict=True)
    unsigned = [name for name, value in ports if value.type.element.startswith("ui")]
    functions: list[Operation] = list(translator.functions.values())
    return Model(inputs, outputs, b.block, functions, dict(fixed), unsigned)


def _callees_first(source: HloProgram) -> list[str]:
    callees = {
        name: [op.callee for op in body.walk() if op.callee is not None]
        for name, body in source.functions.items()
    }
    try:
        return list(TopologicalSorter(callees).static_order())
    except CycleError as cycle:
        raise error(Code.RECURSION, f"the function @{cycle.args[1][0]} calls itself") from None


def _culprit(op: HloOp) -> str:
    place = f" at {op.span.file}:{op.span.line}" if op.span and op.span.line else ""
    return f"`{op.name}`{place}"


class _Translator:
    def __init__(self) -> None:
        self.functions: dict[str, FuncOp] = {}
        self.values: dict[HloValue, SSAValue] = {}
        self.evaluator = Evaluator(ModuleOp([]))

    def add_function(self, name: str, body: HloBlock) -> None:
        """Translates a function whose callees have all been added."""
        types = [our_type(argument.type) for argument in body.arguments]
        self.functions[name] = function(name, types, partial(self.block, body), private=True)

    def block(self, block: HloBlock, b: Builder, *arguments: SSAValue) -> Values:
        """Writes the block's ops with `b`. A block may be written more than once."""
        self.values.update(zip(block.arguments, arguments, strict=True))
        for op in block.ops:
            last_before = b.block.last_op
            for value, result in zip(op.results, self._op(b, op), strict=True):
                is_boxed = is_tensor(result.type) and not value.type.shape
                self.values[value] = self._folded(b, b.extract(result) if is_boxed else result)
            for built in built_since(b.block, last_before):
                name_origin(built, _culprit(op))
        return [self.values[value] for value in block.returned]

    def _op(self, b: Builder, op: HloOp) -> Values:
        if all(0 in result.type.shape for result in op.results):
            return [b.zero(our_type(result.type)) for result in op.results]
        operands = [self.values[operand] for operand in op.operands]
        if op.name == "func.call":
            # Not the call's own types: a sort gives no more than its callers read.
            types = self.functions[op["callee"]].function_type.outputs.data
            return b.call(op["callee"], operands, types)
        site = Site(op, [partial(self.block, r) for r in op.regions], self.values.__getitem__)
        results = RULES[op.name](b, site, *operands)
        return [results] if isinstance(results, SSAValue) else results

    def _folded(self, b: Builder, x: SSAValue) -> SSAValue:
        """Does scalar arithmetic on constants now, since rules ask for known bounds and choices."""
        op = x.owner
        if is_tensor(x.type) or not isinstance(op, Operation) or not op.name.startswith("arith."):
            return x
        operands = [array for operand in op.operands if (array := known(operand)) is not None]
        if not operands or len(operands) < len(op.operands):
            return x
        return b.constant(np.asarray(self.evaluator.prepare(op)(operands)[0]), x.type)
