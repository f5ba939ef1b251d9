"""Builds a model's ops again, for the few positions of one tick."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from xdsl.ir import Attribute, Operation, OpResult, SSAValue
from xdsl.rewriter import Rewriter

from lus.base.cloning import clone_ops
from lus.base.names import copy_name, given_name
from lus.base.regions import inputs_of
from lus.base.types import element_of, shape_of, tensor
from lus.builder import Builder
from lus.upstream.attributes import integers, integers_of
from lusc.arrays.layout import along, broadcast, reshape, without_repeats
from lusc.arrays.refusals import Unsupported
from lusc.arrays.tensor import Emitter, constant
from lusc.transforms.matching import RESHAPES
from lusc.transforms.rewriting import KnownValues
from lusc.transforms.streaming.axes import TimeAxis, kept_axes
from lusc.transforms.streaming.positionwise import Positionwise, backward, forward
from lusc.transforms.streaming.steady import is_steady

_LONGEST_CHAIN = 64
"""Of ops that spread a value over time."""


@dataclass
class Resizer:
    """Copies ops with `count` positions in place of the model's length."""

    emitter: Emitter
    known: KnownValues
    count: int
    outside: Callable[[SSAValue], SSAValue]
    """Brings a value of the model that has no time onto the clock of the copies."""
    copies: dict[SSAValue, SSAValue] = field(default_factory=dict[SSAValue, SSAValue])
    times: dict[SSAValue, TimeAxis] = field(default_factory=dict[SSAValue, TimeAxis])
    """For the values that have time, whose copies have `count` positions."""
    _spread: dict[tuple[SSAValue, TimeAxis], SSAValue] = field(default_factory=dict)
    _depth: int = 0

    def resized(self, op: Operation, found: Positionwise) -> Sequence[SSAValue]:
        """Copies an op that works on each position alone."""
        inputs = list(map(self.value, inputs_of(op), found.inputs))
        types = list(map(self.type, op.results, found.results))
        if op.name in RESHAPES:
            return [self.emitter.builder.reshape(inputs[0], shape_of(types[0]))]
        if op.name == "scf.for":
            return self._loop(op, found, inputs)
        copy = self.copy(op, inputs, types)
        if op.name == "tensor.extract_slice":
            _fit_slice(copy, op.results[0], copy.results[0])
        elif op.name == "tensor.insert_slice":
            _fit_slice(copy, op.operands[0], copy.operands[0])
        return copy.results

    def copy(
        self, op: Operation, inputs: Sequence[SSAValue], types: Sequence[Attribute]
    ) -> Operation:
        """Copies an op, with other values for all that it reads and other types of result."""
        [copy] = clone_ops([op], dict(zip(inputs_of(op), inputs, strict=True)))
        copy.operands = inputs[: len(op.operands)]
        copy.properties = dict(op.properties)
        for old, new, type in zip(op.results, copy.results, types, strict=True):
            copy_name(old, Rewriter.replace_value_with_new_type(new, type))
        self.emitter.builder.place(copy)
        return copy

    def type(self, value: SSAValue, time: TimeAxis | None) -> Attribute:
        return tensor(time.shape(value, self.count), element_of(value.type)) if time else value.type

    def value(self, value: SSAValue, time: TimeAxis | None = None) -> SSAValue:
        """Returns what stands for a value. One that only lines up with `time` is spread anew."""
        if time is None or value in self.times:
            return self.copies.get(value) or self.outside(value)
        if (value, time) not in self._spread:
            self._spread[value, time] = self._spread_anew(value, time)
        return self._spread[value, time]

    def _spread_anew(self, value: SSAValue, time: TimeAxis) -> SSAValue:
        """Follows the ops that repeat something along time, such as a bias, or else its numbers."""
        is_traceable = isinstance(value, OpResult) and value.op.name != "arith.constant"
        if isinstance(value, OpResult) and is_traceable and self._depth < _LONGEST_CHAIN:
            self._depth += 1
            try:
                if found := backward(value.op, value.index, time):
                    return self.resized(value.op, found)[value.index]
            except Unsupported:
                pass
            finally:
                self._depth -= 1
        array = self.known.array_of(value)
        if array is None:
            help = "if that is another input over time, name it too"
            raise Unsupported("it reads a value that has all positions at once", help)
        array = array.reshape(time.shape_apart(value, time.length(value)))
        if not is_steady(array, time.apart):
            raise Unsupported("it reads a constant that differs from position to position")
        row = without_repeats(along(constant(array, name=given_name(value)), time.apart, range(1)))
        rows = broadcast(row, time.shape_apart(value, self.count))
        return self.emitter.value(reshape(rows, time.shape(value, self.count)))

    def _loop(
        self, loop: Operation, found: Positionwise, inputs: Sequence[SSAValue]
    ) -> Sequence[SSAValue]:
        body = loop.regions[0].block
        *ops, end = body.ops

        def trip(b: Builder, *arguments: SSAValue) -> Sequence[SSAValue]:
            copies = self.copies | dict(zip(body.args, arguments, strict=True))
            times = {**self.times, **found.inner}
            inner = Resizer(self.emitter, self.known, self.count, self.outside, copies, times)
            with self.emitter.inside(b):
                for op in ops:
                    copies.update(zip(op.results, inner._in_loop(op), strict=True))
                return list(map(inner.value, end.operands, found.results))

        start, stop, step, *carried = inputs[: len(loop.operands)]
        return self.emitter.builder.for_(start, stop, step, carried, trip)

    def _in_loop(self, op: Operation) -> Sequence[SSAValue]:
        if not any(x in self.times for x in inputs_of(op)):
            return self.copy(op, [self.value(x) for x in inputs_of(op)], op.result_types).results
        found = forward(op, self.times)
        assert found is not None
        return self.resized(op, found)


def _fit_slice(op: Operation, old_part: SSAValue, part: SSAValue) -> None:
    """Has a slice's sizes follow the type of its part."""
    sizes = list(integers_of(op, "static_sizes"))
    for axis, size in zip(
        kept_axes(sizes, shape_of(old_part.type)), shape_of(part.type), strict=True
    ):
        sizes[axis] = size
    op.properties["static_sizes"] = integers(sizes)
