"""Unrolls the ops that repeat a region. One that is too long gives any results."""

from collections.abc import Generator, Iterator, Sequence
from math import prod
from typing import Any, Protocol

import numpy as np
from xdsl.ir import Block, Operation, SSAValue

from lus.base.types import element_of, shape_of
from lus.upstream.slices import padding_of
from lus.upstream.structured import Structured, structured
from lusc.prover.encoding.context import EncodingContext
from lusc.prover.encoding.elementwise import ElementRules
from lusc.prover.encoding.integers import signed
from lusc.prover.encoding.values import (
    FORMATS,
    MOST_ELEMENTS,
    MOST_FLOATS,
    Symbolic,
    VastTensor,
    element_at,
    is_vast,
)
from lusc.prover.logic import terms as t
from lusc.prover.logic.terms import Role, Sort, Term

Frame = dict[SSAValue, Any]
"""The `Symbolic` values of one call."""
Work = Generator[Any, Any, Any]
"""As `numerics.execution.Routine`: it yields what it calls, so depth costs no recursion."""

_MOST_UNROLLED = 20_000
"""In ops, for a loop and all within it."""
MOST_ROUGH_POINTS = 64
"""Past this, not even a search follows what a proof takes for any value."""
_MOST_OPEN_TRIPS = 64
"""Of a loop whose length depends on data."""
_REGROUPED = ("arith.addf", "arith.subf", "arith.mulf", "math.fma")


class BlockRunner(Protocol):
    context: EncodingContext
    rules: ElementRules

    def block(self, block: Block, frame: Frame, arguments: Sequence[Symbolic] = ()) -> Work: ...

    def reached(self, op: Operation) -> Iterator[Operation]: ...

    def any_results(self, op: Operation) -> list[Symbolic]: ...


class _TooLong(Exception):
    """A loop is not to be unrolled any further."""


class LoopRunner:
    def __init__(self, runner: BlockRunner) -> None:
        self._runner = runner
        self._context = runner.context
        self._ops_left: int | None = None
        self.counters: list[Sequence[Term]] = []
        """Of each linalg op under way."""

    def spend(self, ops: int) -> None:
        if self._ops_left is not None:
            self._ops_left -= ops

    def run(self, op: Operation, frame: Frame) -> Work:
        is_outermost = self._ops_left is None
        if is_outermost:
            self._ops_left = _MOST_UNROLLED
        form = structured(op)
        try:
            if op.name == "scf.for":
                return (yield from self._for(op, frame))
            if op.name == "scf.while":
                return (yield from self._while(op, frame))
            if any(map(is_vast, op.result_types)):
                raise _TooLong
            return (yield from self._nest(op, form, frame) if form else self._fill(op, frame))
        except _TooLong:
            return (yield from self._any_trip(op, form, frame))
        finally:
            if is_outermost:
                self._ops_left = None

    def _trip(self, block: Block, frame: Frame, arguments: Sequence[Symbolic]) -> Work:
        if self._ops_left is not None and self._ops_left < 0:
            raise _TooLong
        return (yield self._runner.block(block, frame, arguments))

    def _any_trip(self, op: Operation, form: Structured | None, frame: Frame) -> Work:
        """Runs the regions once on any values, which shows each fault that a trip could have."""
        context = self._context
        sizes = form.sizes if form else () if op.name.startswith("scf.") else _shape(op)
        counters = [t.variable(Role.OPAQUE, Sort.INT, 0, max(size - 1, 0)) for size in sizes]
        self.counters.append(counters)
        for block in (region.block for region in op.regions):
            arguments: list[Any] = [context.any_value(type) for type in block.arg_types]
            runs = t.TRUE
            if op.name == "scf.for":
                start, stop, step = (self._count(op, frame[x]) for x in op.operands[:3])
                counter = self._count(op, arguments[0])
                runs = t.and_(t.at_most(start, counter), t.less(counter, stop))
                context.stop("a loop's step is not positive", t.less(step, t.ONE))
            with context.under(runs):
                yield self._runner.block(block, frame, arguments if form or not sizes else counters)
        self.counters.pop()
        if op.name == "tensor.pad" and len(op.operands) > 1:
            context.may_stop()
        return self._runner.any_results(op)

    def _count(self, op: Operation, x: Term) -> Term:
        """Reads a number as an `scf.for` does."""
        if "unsignedCmp" in op.properties:
            return self._runner.rules.integers.unsigned(x, op.operands[0].type)
        return signed(x)

    def _for(self, op: Operation, frame: Frame) -> Work:
        counter, stop, step = (self._count(op, frame[x]) for x in op.operands[:3])
        carried = [frame[x] for x in op.operands[3:]]
        open_trips = 0
        if step.low < 1:
            raise _TooLong
        while (goes_on := t.less(counter, stop)) is not t.FALSE:
            open_trips += goes_on is not t.TRUE
            if open_trips > _MOST_OPEN_TRIPS:
                return (yield from self._unfinished(op, frame, goes_on, carried))
            with self._context.under(goes_on):
                first = self._runner.rules.integers.fitted(counter, op.operands[0].type)
                after = yield from self._trip(op.regions[0].block, frame, [first, *carried])
            carried = self._context.choose_each(goes_on, after, carried, op.result_types)
            counter = t.add(counter, step)
        return carried

    def _while(self, op: Operation, frame: Frame) -> Work:
        before, after = (region.block for region in op.regions)
        running, *results = yield from self._trip(before, frame, [frame[x] for x in op.operands])
        open_trips = 0
        while running is not t.FALSE:
            open_trips += running is not t.TRUE
            if open_trips > _MOST_OPEN_TRIPS:
                return (yield from self._unfinished(op, frame, running, results))
            with self._context.under(running):
                carried = yield from self._trip(after, frame, results)
                goes_on, *newer = yield from self._trip(before, frame, carried)
            results = self._context.choose_each(running, newer, results, op.result_types)
            running = t.and_(running, goes_on)
        return results

    def _unfinished(
        self, op: Operation, frame: Frame, goes_on: Term, results: Sequence[Symbolic]
    ) -> Work:
        with self._context.under(goes_on):
            later = yield from self._any_trip(op, None, frame)
        return self._context.choose_each(goes_on, later, results, op.result_types)

    def _nest(self, op: Operation, form: Structured, frame: Frame) -> Work:
        is_rough = (
            "reduction" in form.iterators
            and not self._context.is_ideal
            and any(inner.name in _REGROUPED for inner in self._runner.reached(op))
        )
        has_floats = any(element_of(x.type) in FORMATS for x in form.operands)
        rounds = has_floats and len(form.body.ops) > 1
        most_exact = MOST_FLOATS if rounds else 2 * MOST_ELEMENTS
        most = MOST_ROUGH_POINTS if is_rough else most_exact
        if prod(form.sizes) > most:
            raise _TooLong
        outputs = [frame[value].copy() for value in form.outputs]
        arrays = [*(frame[value] for value in form.inputs), *outputs]
        for point in np.ndindex(*form.sizes):
            places = [tuple(each.eval(point, [])) for each in form.maps]
            pairs = zip(arrays, places, strict=True)
            elements = [element_at(x, list(map(t.constant, place))) for x, place in pairs]
            self.counters.append(list(map(t.constant, point)))
            try:
                results = yield from self._trip(form.body, frame, elements[: len(form.body.args)])
            finally:
                self.counters.pop()
            for output, place, x in zip(outputs, places[len(form.inputs) :], results, strict=True):
                output[place] = x
        return list(map(self._context.roughly, outputs, op.result_types)) if is_rough else outputs

    def _fill(self, op: Operation, frame: Frame) -> Work:
        """Runs `tensor.generate` or `tensor.pad`."""
        result = np.full(_shape(op), None, object)
        if op.name == "tensor.pad":
            low = [n for n in padding_of(op).low if isinstance(n, int)]
            source = frame[op.operands[0]]
            if len(op.operands) > 1 or isinstance(source, VastTensor):
                raise _TooLong
            result[tuple(map(slice, low, np.add(low, source.shape)))] = source
        for index in np.ndindex(result.shape):
            if result[index] is None:
                counters = list(map(t.constant, index))
                (result[index],) = yield from self._trip(op.regions[0].block, frame, counters)
        return [result]


def _shape(op: Operation) -> tuple[int, ...]:
    return shape_of(op.results[0].type)
