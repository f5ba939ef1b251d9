"""Runs step functions on symbolic values. Both sides of a branch run, and loops are unrolled."""

import time
from collections.abc import Iterator, Sequence
from fractions import Fraction
from math import prod
from typing import Any

import numpy as np
from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import Attribute, Block, Operation, SSAValue

from lus.analysis.symbols import callee_of, is_declaration, postorder, symbols_of
from lus.arrays import Array, dtype_of, to_array
from lus.base import tags
from lus.base.locations import span_of
from lus.base.names import op_name
from lus.base.regions import inputs_of, nested_ops
from lus.base.types import element_of, is_tensor, shape_of
from lus.builder.expand import expansion
from lus.diagnostics import Error
from lus.ops.port_attributes import range_in
from lus.upstream.attributes import integer_of, integers_of
from lus.upstream.faults import DIVISIONS, index_operands
from lusc.numerics import Evaluator
from lusc.numerics.execution import finish
from lusc.prover.encoding.context import EncodingContext
from lusc.prover.encoding.elementwise import ElementRules
from lusc.prover.encoding.loops import MOST_ROUGH_POINTS, Frame, LoopRunner, Work
from lusc.prover.encoding.tensors import moved
from lusc.prover.encoding.values import FORMATS, Symbolic, elements_of, is_vast
from lusc.prover.logic import terms as t
from lusc.prover.logic.terms import Role, Sort, Term


class Execution:
    def __init__(self, module: ModuleOp, context: EncodingContext, deadline: float) -> None:
        self.context = context
        self.rules = ElementRules(context)
        self.from_outside: list[Symbolic] = []
        """The results of externals."""
        self._deadline = deadline
        self._functions = symbols_of(module)
        self._evaluator = Evaluator(module)
        self._statics: dict[SSAValue, Array] = {}
        self._loops = LoopRunner(self)

    def call(self, name: str, arguments: Sequence[Symbolic]) -> list[Symbolic]:
        results: Any = finish(self.block(self._functions[name].regions[0].block, {}, arguments))
        return results

    def block(self, block: Block, frame: Frame, arguments: Sequence[Symbolic] = ()) -> Work:
        """Runs a block, and gives what it yields."""
        frame.update(zip(block.args, arguments, strict=True))
        *ops, terminator = block.ops
        outer = self.context.span
        if time.monotonic() > self._deadline:
            raise TimeoutError
        self._loops.spend(len(ops) + 1)
        for op in ops:
            self.context.span = span_of(op) or outer
            results = self._folded(op)
            if results is None:
                results = yield from self._op(op, frame)
            if results is None:
                results = self.any_results(op)
                if _may_fault(op):
                    self.context.may_stop()
            frame.update(zip(op.results, results, strict=True))
        self.context.span = outer
        return [frame[value] for value in terminator.operands]

    def _folded(self, op: Operation) -> list[Symbolic] | None:
        """Computes a static op as the compiler does, ahead of time."""
        if self.context.is_ideal or not op.results or op.name == "linalg.index":
            return None
        if op.results[0] not in self._statics:
            callee = self._functions.get(callee_of(op) or "")
            if callee is not None and tags.NODE in callee.attributes:
                return None
            if not all(x in self._statics for x in op.operands):
                return None
            try:
                arrays = self._evaluator.prepare(op)([self._statics[x] for x in inputs_of(op)])
            except (KeyError, Error):  # It captures a stream, calls out, or faults.
                return None
            self._statics.update(zip(op.results, map(np.asarray, arrays), strict=True))
        return [self.context.literal(self._statics[x], x.type) for x in op.results]

    def _op(self, op: Operation, frame: Frame) -> Work:
        """Gives an op's results, or `None` if it is not modelled."""
        operands = [frame[value] for value in op.operands]
        if tags.UNSET in op.attributes:
            return [self._unset(op)]
        match op_name(op):
            case "arith.constant":
                return [self._ideal_constant(op)]
            case tags.ASSERT:
                message = op.properties["msg"]
                assert isinstance(message, StringAttr)
                self.context.stop(message.data, t.not_(operands[0]))
                return []
            case "func.call":
                return (yield self._call(op, operands))
            case "linalg.index":
                return [self._loops.counters[-1][integer_of(op, "dim")]]
            case "scf.if":
                return (yield self._branches(op, frame, [operands[0]], op.regions))
            case "scf.index_switch":
                tests = [t.equal(operands[0], t.constant(n)) for n in integers_of(op, "cases")]
                return (yield self._branches(op, frame, tests, [*op.regions[1:], op.regions[0]]))
        if op.regions:
            return (yield self._loops.run(op, frame))
        if (block := expansion(op)) is not None:
            if op.name == "arith.truncf" and self.context.is_ideal:
                return operands
            return (yield self.block(block, {}, operands))
        if op.name.startswith("tensor."):
            if not all(frame[index].is_constant for index in index_operands(op)):
                self._loops.spend(max(len(elements_of(x)) for x in operands))
            result = moved(self.context, op, operands)
            return None if result is None else [result]
        return self.rules.apply(op, operands)

    def _unset(self, op: Operation) -> Symbolic:
        type = op.results[0].type
        bounds = range_in(op.attributes)
        if bounds and not is_tensor(type):
            return t.variable(Role.OPEN, Sort.INT, *bounds)
        return self.context.any_value(type, Role.OPEN)

    def _ideal_constant(self, op: Operation) -> Symbolic:
        type = op.results[0].type
        if isinstance(said := op.attributes.get(tags.LITERAL), StringAttr):
            number = Fraction(said.data)
            return t.constant(int(number) if dtype_of(type).kind == "i" else number)
        return self.context.literal(to_array(op.properties["value"]), type)

    def _call(self, op: Operation, arguments: Sequence[Symbolic]) -> Work:
        callee = self._functions[callee_of(op) or ""]
        if is_declaration(callee):
            results = [self.context.any_value(type) for type in op.result_types]
            self.from_outside += results
            return results
        if _is_built_in(callee):
            return (yield from self._composite(op, callee.regions[0].block, arguments))
        return (yield self.block(callee.regions[0].block, {}, arguments))

    def _composite(self, op: Operation, body: Block, arguments: Sequence[Symbolic]) -> Work:
        """Runs a built-in composite. It cannot fault, and a kernel may round as it likes."""
        context = self.context
        values = (*op.operands, *op.results)
        is_rough = any(map(_is_inexact, values)) and not context.is_ideal
        if is_rough and any(prod(shape_of(x.type)) > MOST_ROUGH_POINTS for x in values):
            return self.any_results(op)
        recorded = context.stops, context.poisons
        context.stops = []
        context.poisons = {}
        results = yield self.block(body, {}, arguments)
        context.stops, context.poisons = recorded
        return list(map(context.roughly, results, op.result_types)) if is_rough else results

    def _branches(
        self, op: Operation, frame: Frame, tests: Sequence[Term], regions: Sequence[Any]
    ) -> Work:
        """Runs a region for each of some exclusive tests, and a last one for none of them."""
        results: list[Symbolic] | None = None
        for test, region in reversed(
            list(zip([*tests, t.not_(t.any_of(tests))], regions, strict=True))
        ):
            if test is not t.FALSE and region.blocks:
                with self.context.under(test):
                    taken = yield self.block(region.block, frame)
                others = results or taken
                results = self.context.choose_each(test, taken, others, op.result_types)
                for type, *values in zip(op.result_types, taken, others, results, strict=True):
                    self._note_merge(test, values, type)
        return results or []

    def _note_merge(self, test: Term, values: Sequence[Symbolic], type: Attribute) -> None:
        if element_of(type) in FORMATS and not (is_vast(type) or self.context.is_ideal):
            for x, y, result in zip(*map(elements_of, values), strict=True):
                self.rules.floats.note_merge(test, x, y, result)

    def reached(self, op: Operation) -> Iterator[Operation]:
        """Yields an op, those inside it, and those of the functions that they call."""

        def parts(op: Operation) -> list[Operation]:
            callee = self._functions.get(callee_of(op) or "")
            return [*nested_ops(op), *([callee] if callee else [])]

        return postorder([op], parts)

    def any_results(self, op: Operation) -> list[Symbolic]:
        """Stands in for the results of an op that is not modelled."""
        results = [self.context.any_value(type) for type in op.result_types]
        if any(each.name == "func.func" and is_declaration(each) for each in self.reached(op)):
            self.from_outside += results
        return results


def _is_built_in(function: Operation) -> bool:
    return tags.COMPOSITE in function.attributes and tags.CUSTOM not in function.attributes


def _is_inexact(value: SSAValue) -> bool:
    return dtype_of(value.type).kind not in "bi"


def _may_fault(op: Operation) -> bool:
    """Tells whether an op without regions could fault, for all that its constants show."""
    if op.name not in DIVISIONS and op.name != "math.ipowi":
        return False
    owner = op.operands[1].owner
    if not isinstance(owner, Operation) or owner.name != "arith.constant":
        return True
    return not (to_array(owner.properties["value"]) > 0).all()
