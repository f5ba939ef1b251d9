"""Runs a linalg op's body over its iteration space, on as many points at once as it allows."""

import numpy as np
from xdsl.ir import Operation

from lus.arrays import Array
from lus.base.locations import span_of
from lus.base.regions import captured_by
from lus.base.types import shape_of
from lus.diagnostics import Code, error
from lus.upstream.attributes import integer_of
from lus.upstream.structured import Structured
from lusc.numerics.broadcasting import can_broadcast
from lusc.numerics.execution import OpSequence, Preparer, Routine, Values
from lusc.numerics.iteration import Tile, access, loop_indices, tiles
from lusc.numerics.reductions import Reduction, find_reduction

_MOST_LOOPS = 32
"""Each loop is an axis, and some of NumPy takes no more."""


class LoopNest:
    """A structured op, prepared. It goes tile by tile, in one of three ways:

    - a body that only accumulates takes all loops at once, and NumPy reduces its terms;
    - any other steps through the loops that come back to an output element, and takes the rest
      at once;
    - one with control flow or calls, which cannot broadcast, steps through every loop.
    """

    def __init__(self, op: Operation, form: Structured, preparer: Preparer) -> None:
        if len(form.sizes) > _MOST_LOOPS:
            message = f"{op.name} has {len(form.sizes)} loops, and the limit is {_MOST_LOOPS}"
            raise error(Code.LIMIT, message, span_of(op))
        body = form.body
        *ops, terminator = body.ops
        queries = [inner for inner in ops if inner.name == "linalg.index"]
        indices = [query.results[0] for query in queries]

        self._sizes = form.sizes
        self._input_count = len(form.inputs)
        self._operand_count = len(op.operands)
        self._accesses = [
            access(map, shape_of(operand.type))
            for map, operand in zip(form.maps, form.operands, strict=True)
        ]
        self._writes = self._accesses[self._input_count :]
        self._queried_loops = [integer_of(query, "dim") for query in queries]
        ops = [inner for inner in ops if inner not in queries]

        self._broadcasts = can_broadcast(body, [*body.args, *indices], preparer)
        self._together = set(range(len(form.sizes))) if self._broadcasts else set[int]()
        self._reductions = self._find_reductions(form, terminator)
        if self._reductions:
            absorbed = {inner for reduction in self._reductions for inner in reduction.ops}
            ops = [inner for inner in ops if inner not in absorbed]
            results = [factor for reduction in self._reductions for factor in reduction.factors]
        else:
            self._together.intersection_update(*(write.axis_loops for write in self._writes))
            results = terminator.operands
        self._body = OpSequence(ops, [*body.args, *indices, *captured_by(op)], results, preparer)

    def _find_reductions(self, form: Structured, terminator: Operation) -> list[Reduction]:
        """Finds a reduction for each output, or none at all."""
        if not self._broadcasts or any(w.loops != w.axis_loops for w in self._writes):
            return []
        if all(len(write.loops) == len(form.sizes) for write in self._writes):
            return []
        pairs = zip(form.body.args[self._input_count :], terminator.operands, strict=True)
        found = [find_reduction(form.body, *pair) for pair in pairs]
        return [reduction for reduction in found if reduction] if all(found) else []

    def run(self, *inputs: Array) -> Routine:
        operands = inputs[: self._operand_count]
        captured = inputs[self._operand_count :]
        outputs = [np.array(init, order="C") for init in operands[self._input_count :]]
        arrays = [np.asarray(x, order="C") for x in operands[: self._input_count]] + outputs
        for tile in tiles(self._sizes, self._together):
            elements = [a.read(x, tile) for a, x in zip(self._accesses, arrays, strict=True)]
            arguments = elements + [loop_indices(tile, loop) for loop in self._queried_loops]
            if not self._broadcasts:
                arguments = [argument.flat[0] for argument in arguments]
            results = yield self._body.run(*arguments, *captured)
            if self._reductions:
                results = self._accumulate(elements[self._input_count :], results, tile)
            elif len(outputs) > 1:  # One result may be a view of another output.
                results = [np.array(result) for result in results]
            for write, output, result in zip(self._writes, outputs, results, strict=True):
                write.write(output, tile, result)
        return outputs

    def _accumulate(self, accumulators: Values, factors: Values, tile: Tile) -> Values:
        rest = iter(factors)
        return [
            reduction.apply(total, [next(rest) for _ in reduction.factors], tile, sorted(w.loops))
            for reduction, total, w in zip(
                self._reductions, accumulators, self._writes, strict=True
            )
        ]
