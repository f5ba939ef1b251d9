"""Gives stateless ops a leading axis of cycles.

Each rule computes every element as the op itself does, so a block and a step give the same bits.
That is why the only sums taken here are contractions with weights, whose kernels promise it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from math import prod

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, IntegerAttr, IntegerType
from xdsl.ir import Attribute, Block, Operation, OpResult, SSAValue
from xdsl.ir.affine import AffineExpr, AffineMap

from clocks import recorded
from lus import composites
from lus.arrays import to_array
from lus.base.cloning import clone_ops
from lus.base.regions import captured_by, inputs_of
from lus.base.types import element_of, is_tensor, shape_of, tensor
from lus.builder import Builder, Values
from lus.composites.conv import read_convolution
from lus.ops import CompositeOp, MergeOp, OnClockOp, WhenOp
from lus.upstream.attributes import integer, integer_of
from lus.upstream.slices import padding_of, slice_of
from lus.upstream.structured import Structured, structured
from lusc.transforms.blocks.eligibility import constant_integer
from lusc.transforms.blocks.sliding import Sliding, is_view, keeps_sliding

_MOST_PARTS = 32
_WITH_LEADING_AXES = "sigmoid", "rfft", "irfft", "requantize"
"""The composites whose kernels take any number of them."""


class Unbatchable(Exception):
    pass


class Batcher:
    """Knows each value either as `shared` by all cycles, or as `stacked` along a first axis."""

    def __init__(self, builder: Builder, cycles: int) -> None:
        self.b = builder
        self.cycles = cycles
        """The ticks of the op that is being added."""
        self.shared: dict[SSAValue, SSAValue] = {}
        self.stacked: dict[SSAValue, SSAValue | Sliding] = {}
        self.tabled: set[SSAValue] = set()
        """The stacked values that are constants."""
        self.weight_reads = 0
        """Of the elements of weights that one cycle would read, and a block reads once."""

    def stacked_type(self, type: Attribute) -> Attribute:
        return tensor((self.cycles, *shape_of(type)), element_of(type))

    def stack(self, value: SSAValue) -> SSAValue:
        """The value in each cycle, spelled out."""
        shape = (self.cycles, *shape_of(value.type))
        known = self.stacked.get(value)
        if known is None:
            return self._repeat(self.shared[value], shape)
        if isinstance(known, Sliding):
            source, indexing = known.read(self.b, _shifted(AffineMap.identity(len(shape) - 1)))
            return self.b.rearrange(source, (len(known.starts), *known.shape), indexing)
        return known

    def _repeat(self, value: SSAValue, shape: Sequence[int]) -> SSAValue:
        type = tensor(shape, element_of(value.type))
        source = _source(value)
        if source is not None and source.name == "tensor.empty":
            return self.b.empty(type)
        data = (
            source.properties.get("value") if source and source.name == "arith.constant" else None
        )
        if isinstance(data, DenseIntOrFPElementsAttr) and not any(to_array(data).strides):
            return self.b.constant(to_array(data).flat[:1].reshape(()), type)
        return self.b.broadcast(value, shape)

    def share(self, ops: Sequence[Operation]) -> None:
        for copy in clone_ops(ops, self.shared):
            recorded.forget(copy)
            self.b.block.add_op(copy)

    def add(self, op: Operation) -> None:
        """Raises `Unbatchable`."""
        if isinstance(op, MergeOp | WhenOp):  # Even over static values, they need their clocks.
            raise Unbatchable
        if all(value in self.shared for value in inputs_of(op)) and not isinstance(op, OnClockOp):
            self.share([op])
            return
        if any(0 in shape_of(value.type) for value in (*op.operands, *op.results)):
            raise Unbatchable
        if any(value not in self.shared for value in captured_by(op)):
            raise Unbatchable
        self.b.location = op.location
        known = self.stacked.get(op.operands[0]) if op.operands else None
        if isinstance(known, Sliding) and is_view(op):
            self.stacked[op.results[0]] = known.through(op)
        elif isinstance(known, Sliding) and keeps_sliding(op):
            converted = self.b.apply(op.name, known.history, element=element_of(op.result_types[0]))
            self.stacked[op.results[0]] = replace(known, history=converted)
        else:
            self.stacked.update(zip(op.results, self._rule(op), strict=True))

    def _rule(self, op: Operation) -> Values:
        if isinstance(op, CompositeOp):
            return self._composite(op)
        if op.name.startswith(("arith.", "math.", "complex.")):
            return self._elementwise(op)
        if form := structured(op):
            return self._structured(form)
        if op.name not in _MOVES:
            raise Unbatchable
        moved = _MOVES[op.name](self, op)
        return [self.b.reshape(moved, (self.cycles, *shape_of(op.results[0].type)))]

    def _composite(self, op: CompositeOp) -> Values:
        name = op.composite.data
        builtin = composites.builtin(op.composite.data)
        if op.decomposition is not None or builtin is None:
            raise Unbatchable
        if name in _WITH_LEADING_AXES:
            options = dict(op.options.data)
            if isinstance(axis := options.get("axis"), IntegerAttr) and axis.value.data >= 0:
                options["axis"] = integer(axis.value.data + 1)
            type = self.stacked_type(op.result_types[0])
            return [self._again(op, [self.stack(op.operands[0])], type, options)]
        if name == "conv" and self._is_integer_layer(op):
            return [self._convolution(op)]
        return self._inline(
            builtin.decompose(op.operand_types, op.result_types, op.options.data), op
        )

    def _again(
        self, op: CompositeOp, operands: Values, type: Attribute, options: Mapping[str, Attribute]
    ) -> SSAValue:
        batched = CompositeOp(op.composite.data, operands, [type], options)
        batched.location = op.location
        self.b.block.add_op(batched)
        return batched.results[0]

    def _is_integer_layer(self, op: CompositeOp) -> bool:
        """Whether a `conv` sums integers, in any order, with a leading batch that can grow."""
        input, kernel = op.operands
        if kernel not in self.shared or isinstance(self.stacked[input], Sliding):
            return False
        use = op.use
        conv = read_convolution(use)
        is_batch_first = conv.geometry.layout[0] == conv.result_layout[0] == "b"
        return is_batch_first and isinstance(element_of(input.type), IntegerType)

    def _convolution(self, op: CompositeOp) -> SSAValue:
        """Takes the cycles as more of the batch, so that the padding stays out of memory."""
        input, kernel = op.operands
        batch, *source = shape_of(input.type)
        _, *result = shape_of(op.result_types[0])
        self.weight_reads += prod(shape_of(kernel.type))
        merged = self.b.reshape(self.stack(input), (self.cycles * batch, *source))
        type = tensor((self.cycles * batch, *result), element_of(op.result_types[0]))
        sums = self._again(op, [merged, self.shared[kernel]], type, op.options.data)
        return self.b.reshape(sums, (self.cycles, batch, *result))

    def _inline(self, body: Block, call: Operation) -> Values:
        for argument, operand in zip(body.args, call.operands, strict=True):
            if operand in self.shared:
                self.shared[argument] = self.shared[operand]
            else:
                self.stacked[argument] = self.stacked[operand]
            if operand in self.tabled:
                self.tabled.add(argument)
        *ops, end = body.ops
        for op in ops:
            op.location = call.location
            self.add(op)
        return [self.stack(value) for value in end.operands]

    def _operand(self, value: SSAValue, indexing: AffineMap) -> tuple[SSAValue, list[AffineExpr]]:
        """What to read, and where, once loop 0 counts the cycles."""
        known = self.stacked.get(value)
        if known is None:
            return self.shared[value], _shifted(indexing)
        if isinstance(known, Sliding):
            return known.read(self.b, _shifted(indexing))
        return known, [AffineExpr.dimension(0), *_shifted(indexing)]

    def _elementwise(self, op: Operation) -> Values:
        rank = len(shape_of(op.results[0].type))
        every = AffineMap.identity(rank)
        none = AffineMap(rank, 0, ())
        reads = [self._operand(x, every if is_tensor(x.type) else none) for x in op.operands]
        outputs = [self.b.empty(self.stacked_type(type)) for type in op.result_types]
        types = [element_of(type) for type in op.result_types]

        def body(b: Builder, *elements: SSAValue) -> Values:
            return b.op(op.name, elements[: len(reads)], types, op.properties).results

        maps = [*(indexing for _, indexing in reads), *[range(rank + 1)] * len(outputs)]
        loops = ["parallel"] * (rank + 1)
        return self.b.generic([value for value, _ in reads], outputs, maps, loops, body)

    def _structured(self, form: Structured) -> Values:
        if "reduction" in form.iterators:
            weights = [x for x in form.inputs if x in self.shared or x in self.tabled]
            if len(weights) != 1 or not is_contraction(form):
                raise Unbatchable
            self.weight_reads += prod(shape_of(weights[0].type))
        reads = [self._operand(*each) for each in zip(form.inputs, form.maps, strict=False)]
        writes = [[0, *_shifted(indexing)] for indexing in form.maps[len(reads) :]]

        def body(b: Builder, *elements: SSAValue) -> Values:
            values = self.shared | dict(zip(form.body.args, elements, strict=True))
            *ops, end = form.body.ops
            b.block.add_ops(clone_ops(ops, values))
            for index in (op for op in b.block.walk() if op.name == "linalg.index"):
                index.properties["dim"] = integer(integer_of(index, "dim") + 1)
            return [values[value] for value in end.operands]

        if any(op.regions for op in form.body.ops):
            raise Unbatchable
        return self.b.generic(
            [value for value, _ in reads],
            [self.stack(value) for value in form.outputs],
            [*(indexing for _, indexing in reads), *writes],
            ["parallel", *form.iterators],
            body,
        )


def _source(value: SSAValue) -> Operation | None:
    return value.op if isinstance(value, OpResult) else None


def is_contraction(form: Structured) -> bool:
    names = [op.name for op in form.body.ops if not op.name.startswith("arith.ext")]
    return len(form.inputs) == 2 and names[:-1] in (
        ["arith.mulf", "arith.addf"],
        ["arith.muli", "arith.addi"],
    )


def _shifted(indexing: AffineMap) -> list[AffineExpr]:
    later = [AffineExpr.dimension(loop + 1) for loop in range(indexing.num_dims)]
    return [result.replace_dims_and_symbols(later, ()) for result in indexing.results]


def _static(numbers: Sequence[int | SSAValue]) -> list[int]:
    known = [n if isinstance(n, int) else constant_integer(n) for n in numbers]
    if None in known:
        raise Unbatchable
    return [n for n in known if n is not None]


def _window(batcher: Batcher, op: Operation) -> tuple[list[int], list[int], list[int]]:
    offsets, sizes, strides = map(_static, slice_of(op))
    return [0, *offsets], [batcher.cycles, *sizes], [1, *strides]


def _extract(batcher: Batcher, op: Operation) -> SSAValue:
    at = _static(op.operands[1:])
    return batcher.b.slice(
        batcher.stack(op.operands[0]), [0, *at], [batcher.cycles, *[1] * len(at)]
    )


def _extract_slice(batcher: Batcher, op: Operation) -> SSAValue:
    return batcher.b.slice(batcher.stack(op.operands[0]), *_window(batcher, op))


def _insert_slice(batcher: Batcher, op: Operation) -> SSAValue:
    offsets, sizes, strides = _window(batcher, op)
    part, whole = map(batcher.stack, op.operands[:2])
    return batcher.b.insert_slice(batcher.b.reshape(part, sizes), whole, offsets, sizes, strides)


def _splat(batcher: Batcher, op: Operation) -> SSAValue:
    shape = (batcher.cycles, *shape_of(op.results[0].type))
    return batcher.b.broadcast(batcher.stack(op.operands[0]), shape, axes=[0])


def _from_elements(batcher: Batcher, op: Operation) -> SSAValue:
    if len(op.operands) > _MOST_PARTS:
        raise Unbatchable
    columns = [batcher.b.reshape(batcher.stack(x), (batcher.cycles, 1)) for x in op.operands]
    return batcher.b.concat(columns, axis=1)


def _concat(batcher: Batcher, op: Operation) -> SSAValue:
    return batcher.b.concat([batcher.stack(x) for x in op.operands], integer_of(op, "dim") + 1)


def _pad(batcher: Batcher, op: Operation) -> SSAValue:
    low, high = map(_static, padding_of(op))
    *ops, end = op.regions[0].block.ops
    if any(argument.first_use for argument in op.regions[0].block.args):
        raise Unbatchable
    batcher.share(ops)
    fill = batcher.shared[end.operands[0]]
    return batcher.b.pad(batcher.stack(op.operands[0]), [0, *low], [0, *high], fill)


def _same_elements(batcher: Batcher, op: Operation) -> SSAValue:
    return batcher.stack(op.operands[0])


_MOVES: dict[str, Callable[[Batcher, Operation], SSAValue]] = {
    "lus.on_clock": _same_elements,
    "tensor.collapse_shape": _same_elements,
    "tensor.expand_shape": _same_elements,
    "tensor.reshape": _same_elements,
    "tensor.extract": _extract,
    "tensor.extract_slice": _extract_slice,
    "tensor.insert_slice": _insert_slice,
    "tensor.splat": _splat,
    "tensor.from_elements": _from_elements,
    "tensor.concat": _concat,
    "tensor.pad": _pad,
}
"""The ops that only move elements. Each rule may leave the result's shape to the caller."""
