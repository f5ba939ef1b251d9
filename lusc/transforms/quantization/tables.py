"""Looks up what a function of one 8-bit integer gives, in place of computing it in floats."""

from dataclasses import dataclass
from math import prod

import numpy as np
from xdsl.dialects.builtin import ModuleOp, i8
from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import RewritePattern

from lus.analysis.symbols import postorder
from lus.arrays import Array
from lus.base.regions import inputs_of
from lus.base.types import element_of, shape_of
from lus.composites import read_scaling
from lusc.arrays.arithmetic import add, astype
from lusc.arrays.indexing import pick
from lusc.arrays.quantization import INT32
from lusc.arrays.tensor import Tensor, constant
from lusc.numerics import EvaluationError, Evaluator
from lusc.transforms.quantization.steps import TensorPattern
from lusc.transforms.rewriting import KnownValues, Replacement, RewritePass, is_builtin

_STEPS = np.arange(-128, 128, dtype=np.int8)
_FEWEST = 8
"""For fewer elements, a table is not worth its room."""
_MOST_OPS = 64


@dataclass(frozen=True)
class TabulateFunctions(RewritePass):
    """Makes a table of the elementwise ops from one dequantize of i8 to a quantize."""

    name = "lus-tabulate-functions"
    trigger = "quantize"

    def pattern(self, module: ModuleOp) -> RewritePattern:
        return _Tabulate(KnownValues(module), Evaluator(module))


@dataclass
class _Tabulate(TensorPattern):
    evaluator: Evaluator

    def rewritten(self, op: Operation, replacement: Replacement) -> Tensor | None:
        if not is_builtin(op, "quantize") or prod(shape_of(op.result_types[0])) < _FEWEST:
            return None
        found = self._function_of(op)
        table = found and self._table(*found)
        if found is None or table is None:
            return None
        x = replacement.wrap(found[1])
        return pick(constant(table, name="table"), x.shape, [add(astype(x, INT32), 128)])

    def _function_of(self, last: Operation) -> tuple[list[Operation], SSAValue] | None:
        """Gives the ops that lead to `last`, in order, and the one tensor that they start from."""
        sources: set[SSAValue] = set()
        seen: list[Operation] = []

        def makers(op: Operation) -> list[Operation]:
            seen.append(op)
            varying = [value for value in inputs_of(op) if self.number_in(value) is None]
            if is_builtin(op, "dequantize") or len(seen) > _MOST_OPS:
                sources.update(varying)
                return []
            sources.update(value for value in varying if not _is_elementwise(value.owner))
            return [x.owner for x in varying if isinstance(x.owner, Operation) and x not in sources]

        ops = list(postorder([last], makers)) if _is_elementwise(last) else []
        if len(sources) != 1 or not any(is_builtin(op, "dequantize") for op in ops):
            return None
        (source,) = sources
        is_alike = shape_of(source.type) == shape_of(last.result_types[0])
        is_varying = self.known.array_of(source) is None
        return (ops, source) if is_alike and is_varying and element_of(source.type) == i8 else None

    def _table(self, ops: list[Operation], source: SSAValue) -> Array | None:
        """Runs the ops on every step, as many at a time as their tensors hold."""
        shape = shape_of(source.type)
        runs = [self.evaluator.prepare(op) for op in ops]
        parts: list[Array] = []
        for start in range(0, _STEPS.size, prod(shape)):
            values: dict[SSAValue, Array | None] = {source: np.resize(_STEPS[start:], shape)}
            for op, run in zip(ops, runs, strict=True):
                inputs = [
                    values[x] if x in values else self.known.array_of(x) for x in inputs_of(op)
                ]
                try:
                    (values[op.results[0]],) = run([np.asarray(x) for x in inputs])
                except EvaluationError:
                    return None
            parts.append(np.ravel(np.asarray(values[ops[-1].results[0]])))
        return np.concatenate(parts)[: _STEPS.size]


def _is_elementwise(op: object) -> bool:
    """Tells whether an op does the same to each element, wherever that lies."""
    if is_builtin(op, "quantize"):
        return read_scaling(op.use, op.result_types[0]).axis is None
    if is_builtin(op, "dequantize"):
        return read_scaling(op.use, op.operand_types[0]).axis is None
    if not isinstance(op, Operation) or len(op.results) != 1:
        return False
    return op.name.startswith(("arith.", "math.")) or is_builtin(op, "sigmoid")
