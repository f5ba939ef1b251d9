"""Applies the rules to a program that the survey has passed."""

from collections.abc import Mapping
from functools import partial

import numpy as np
from xdsl import ir
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from lus.arrays import Array
from lus.base.types import is_tensor
from lus.builder import Builder, Values, function
from lusc.arrays.dtypes import as_signed
from lusc.importers.model import Model
from lusc.importers.stablehlo.rules import RULES
from lusc.importers.stablehlo.rules.base import Site, known
from lusc.importers.stablehlo.source import Block, Op, Source, Value
from lusc.importers.stablehlo.types import our_type
from lusc.importers.tidy import merge_constants, remove_dead_ops
from lusc.numerics import Evaluator


def translate(source: Source, fixed: Mapping[str, Array]) -> Model:
    b, inputs, arguments = Builder(ir.Block()), list[tuple[str, SSAValue]](), list[SSAValue]()
    ports = list(zip(source.inputs, source.main.arguments, strict=True))
    for name, argument in ports:
        type = our_type(argument.type)
        if name in fixed:
            arguments.append(b.constant(as_signed(fixed[name]), type))
        else:
            arguments.append(b.block.insert_arg(type, len(inputs)))
            inputs.append((name, arguments[-1]))
    names = [f"out{n}" for n in range(len(source.main.returned))]
    outputs = list(zip(names, _Translator().block(source.main, b, *arguments), strict=True))
    ports += zip(names, source.main.returned, strict=True)
    unsigned = [name for name, value in ports if value.type.element.startswith("ui")]
    functions = [_function(name, body) for name, body in source.functions.items()]
    return Model(inputs, outputs, b.block, functions, dict(fixed), unsigned)


def _function(name: str, body: Block) -> Operation:
    types = [our_type(argument.type) for argument in body.arguments]
    op = function(name, types, partial(_Translator().block, body), private=True)
    remove_dead_ops(op.body.block)
    merge_constants(op.body.block, apart=())
    return op


class _Translator:
    def __init__(self) -> None:
        self.values: dict[Value, SSAValue] = {}
        self.evaluator = Evaluator(ModuleOp([]))

    def block(self, block: Block, b: Builder, *arguments: SSAValue) -> Values:
        """Writes the block's ops with `b`. A block may be written more than once."""
        self.values.update(zip(block.arguments, arguments, strict=True))
        for op in block.ops:
            for value, result in zip(op.results, self._op(b, op), strict=True):
                is_boxed = is_tensor(result.type) and not value.type.shape
                self.values[value] = self._folded(b, b.extract(result) if is_boxed else result)
        return [self.values[value] for value in block.returned]

    def _op(self, b: Builder, op: Op) -> Values:
        if all(0 in result.type.shape for result in op.results):
            return [b.zero(our_type(result.type)) for result in op.results]
        site = Site(op, [partial(self.block, r) for r in op.regions], self.values.__getitem__)
        results = RULES[op.name](b, site, *(self.values[operand] for operand in op.operands))
        return [results] if isinstance(results, SSAValue) else results

    def _folded(self, b: Builder, x: SSAValue) -> SSAValue:
        """Scalar arithmetic on constants, done now: rules need no guard for a known divisor."""
        op = x.owner
        if is_tensor(x.type) or not isinstance(op, Operation) or not op.name.startswith("arith."):
            return x
        operands = [array for operand in op.operands if (array := known(operand)) is not None]
        if not operands or len(operands) < len(op.operands):
            return x
        return b.constant(np.asarray(self.evaluator.prepare(op)(operands)[0]), x.type)
