"""Rewrites that show what a model does along time, where its exporter has hidden that."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from lus.arrays import Array
from lus.base.types import is_tensor
from lus.ops import CompositeOp, FbyOp, WindowOp
from lus.upstream.attributes import integer_of
from lus.upstream.faults import DIVISIONS
from lus.upstream.structured import Structured, structured
from lusc.arrays.layout import along, concat, restride, unsqueeze
from lusc.numerics import Evaluator
from lusc.transforms.matching import made_by
from lusc.transforms.rewriting import KnownValues, Replacement, RewritePass


@dataclass(frozen=True)
class OpenComposites(RewritePass):
    """Makes calls of a model's own composites, since only their bodies say what they read."""

    name = "lus-open-composites"

    def pattern(self, module: ModuleOp) -> RewritePattern:
        return _AsCall()


class _AsCall(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: CompositeOp, rewriter: PatternRewriter) -> None:
        if op.decomposition is not None:
            replacement = Replacement(op)
            callee = op.decomposition.string_value()
            replacement.commit(
                rewriter, replacement.builder.call(callee, op.operands, op.result_types)
            )


@dataclass(frozen=True)
class FirstCall(RewritePass):
    """Leaves each state of a model at its start, since the whole sequence is a single call."""

    name = "lus-first-call"

    def pattern(self, module: ModuleOp) -> RewritePattern:
        return _AtStart()


class _AtStart(RewritePattern):
    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter) -> None:
        if isinstance(op, FbyOp):
            Replacement(op).commit(rewriter, [op.init])
        elif isinstance(op, WindowOp):
            replacement = Replacement(op)
            first = replacement.wrap(op.init)
            rows = replacement.wrap(op.value)
            rows = rows if rows.rank == first.rank else unsqueeze(rows, 0)
            kept = along(first, 0, slice(rows.shape[0], None))
            replacement.commit(rewriter, [replacement.value(concat([kept, rows], 0))])


@dataclass(frozen=True)
class GathersToStrides(RewritePass):
    """Reads by strides where a gather's table rises evenly, which is how JAX cuts frames."""

    name = "lus-gathers-to-strides"

    def pattern(self, module: ModuleOp) -> RewritePattern:
        return _AsStrides(KnownValues(module))


@dataclass
class _AsStrides(RewritePattern):
    known: KnownValues

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter) -> None:
        nest = structured(op)
        if nest is None or len(nest.outputs) != 1 or nest.body.last_op is None:
            return
        read = made_by(nest.body.last_op.operands[0], "tensor.extract")
        is_plain = nest.maps[-1] == nest.maps[-1].identity(len(nest.sizes))
        if read is None or not is_plain or 0 in nest.sizes:
            return
        source, *indices = read.operands
        places = self._places(nest)
        if op.is_ancestor(source.owner) or not all(x in places for x in indices):
            return
        starts: list[int] = []
        loops = [(size, 0, 0) for size in nest.sizes]
        for axis, index in enumerate(indices):
            if (line := _as_line(places[index], len(loops))) is None:
                return
            starts.append(line[0])
            for loop in np.flatnonzero(line[1]):
                if loops[loop][2]:
                    return
                loops[loop] = (nest.sizes[loop], axis, line[1][loop])
        if indices:
            replacement = Replacement(op)
            result = restride(replacement.wrap(source), starts, loops)
            replacement.commit(rewriter, [replacement.value(result)])

    def _places(self, nest: Structured) -> dict[SSAValue, Array]:
        """Computes, for all trips at once, the scalars of a body that are known by now."""
        grid: Any = np.indices(nest.sizes, sparse=True)
        arrays: dict[SSAValue, Array] = {}
        for x, indexing, element in zip(nest.inputs, nest.maps, nest.body.args, strict=False):
            if (table := self.known.array_of(x)) is not None:
                arrays[element] = table[tuple(at.eval(grid, []) for at in indexing.results)]
        for op in nest.body.ops:
            if op.name == "linalg.index":
                arrays[op.results[0]] = grid[integer_of(op, "dim")]
            elif (
                op.name == "arith.constant"
                and (value := self.known.array_of(op.results[0])) is not None
            ):
                arrays[op.results[0]] = value
        return derived(nest.body, arrays, self.known)


def derived(
    body: Block, arrays: dict[SSAValue, Array], known: KnownValues
) -> dict[SSAValue, Array]:
    """Adds to some scalars of a loop's body, each an array over the trips, all that they decide."""
    evaluator = Evaluator(ModuleOp([]))
    for op in body.ops:
        is_scalar = op.name.startswith("arith.") and not is_tensor(op.results[0].type)
        if is_scalar and op.name not in DIVISIONS and any(x in arrays for x in op.operands):
            found = (arrays[x] if x in arrays else known.array_of(x) for x in op.operands)
            operands = [array for array in found if array is not None]
            if len(operands) == len(op.operands):
                results = evaluator.prepare(op)(np.broadcast_arrays(*operands))
                arrays.update(zip(op.results, results, strict=True))
    return arrays


def _as_line(places: Array, loops: int) -> tuple[int, list[int]] | None:
    """Finds the first of an index's values and its step with each loop, if those say it all."""
    places = np.asarray(places).reshape(np.shape(places) or [1] * loops)
    start = int(places.flat[0])
    steps = [
        int(np.diff(places, axis=n).flat[0]) if size > 1 else 0
        for n, size in enumerate(places.shape)
    ]
    grid = np.indices(places.shape, sparse=True)
    line = start + sum(step * counter for step, counter in zip(steps, grid, strict=True))
    return (start, steps) if np.array_equal(places, line) else None
