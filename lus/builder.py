"""Builds upstream ops, in the generic form that MLIR 22 gives them.

    def body(b: Builder, x: SSAValue) -> SSAValue:
        return b.add(b.apply("math.tanh", x), b.like(1.0, x))

    shifted_tanh = function("shifted_tanh", [tensor([4], f32)], body)

A region is given as a function of a builder and the region's arguments, which returns the value
or values to yield. Nothing is cast or broadcast implicitly.
"""

from collections.abc import Callable, Mapping, Sequence
from math import prod
from typing import Any, cast

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AffineMapAttr,
    AnyFloat,
    ArrayAttr,
    ComplexType,
    FunctionType,
    LocationAttr,
    StringAttr,
    SymbolRefAttr,
    i1,
)
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineExpr, AffineMap

from lus.types import element_of, index, is_tensor, shape_of, tensor, with_element
from lus.upstream.arithmetic import casts, op_for
from lus.upstream.attributes import PREDICATES, SEGMENTS, IteratorType, integer, integers, segments
from lus.upstream.context import op_class
from lus.upstream.elements import number_attr

Values = Sequence[SSAValue]
Body = Callable[..., SSAValue | Values]
Properties = Mapping[str, Attribute]
Indexing = AffineMap | Sequence[int | AffineExpr]
"""An affine map, or its results, where a plain `int` is the loop of that number."""

_RELATIONS = {
    # relation: on integers, on floats (as in C, only `ne` holds of a NaN)
    "eq": ("eq", "oeq"),
    "ne": ("ne", "une"),
    **{name: (f"s{name}", f"o{name}") for name in ("lt", "le", "gt", "ge")},
}


class Builder:
    """Appends ops to `block`, or puts them before one of its ops. All get `location`."""

    def __init__(
        self, block: Block, location: LocationAttr | None = None, before: Operation | None = None
    ) -> None:
        self.block = block
        self.location = location
        self.before = before

    def op(
        self,
        name: str,
        operands: Values = (),
        result_types: Sequence[Attribute] = (),
        properties: Properties | None = None,
        regions: Sequence[Region] = (),
        attributes: Properties | None = None,
    ) -> Operation:
        op = op_class(name).create(
            operands=operands,
            result_types=result_types,
            properties=properties or {},
            attributes=attributes or {},
            regions=regions,
            location=self.location,
        )
        if self.before is None:
            self.block.add_op(op)
        else:
            self.block.insert_op_before(op, self.before)
        return op

    def value(
        self, name: str, operands: Values, type: Attribute, **properties: Attribute
    ) -> SSAValue:
        """The result of an op that has one."""
        return self.op(name, operands, [type], properties).results[0]

    def region(self, argument_types: Sequence[Attribute], body: Body, terminator: str) -> Region:
        inner = Builder(Block(arg_types=argument_types), self.location)
        values = body(inner, *inner.block.args)
        inner.op(terminator, [values] if isinstance(values, SSAValue) else values)
        return Region(inner.block)

    # Constants

    def constant(self, value: Any, type: Attribute) -> SSAValue:
        """From a number (a splat, if `type` is a tensor), an array or an attribute."""
        if isinstance(value, int | float | complex):
            value = number_attr(value, type)
        elif not isinstance(value, Attribute):
            from lus.arrays import to_attr  # Slow to import, and numbers do without.

            value = to_attr(value, type)
        name = "complex.constant" if isinstance(type, ComplexType) else "arith.constant"
        return self.value(name, (), type, value=value)

    def like(self, value: Any, other: SSAValue) -> SSAValue:
        return self.constant(value, other.type)

    def zero(self, type: Attribute) -> SSAValue:
        return self.constant(0, type)

    def index(self, value: int) -> SSAValue:
        return self.constant(int(value), index)

    def empty(self, type: Attribute) -> SSAValue:
        return self.value("tensor.empty", (), type)

    # Elementwise, on scalars and tensors alike

    def apply(self, name: str, *operands: SSAValue, element: Attribute | None = None) -> SSAValue:
        """An elementwise op whose result is like its first operand, or has that `element`."""
        type = operands[0].type if element is None else with_element(operands[0].type, element)
        if name.startswith("complex.") and is_tensor(type):  # MLIR has these on scalars only.
            scalar = element_of(type)
            return self.map(operands, scalar, lambda b, *xs: b.value(name, xs, scalar))
        return self.value(name, operands, type)

    def arithmetic(self, job: str, *operands: SSAValue) -> SSAValue:
        """One of linalg's scalar functions, by the op that suits the element type."""
        name = op_for(job, element_of(operands[0].type))
        if name is None:
            raise TypeError(f"there is no {job} of {operands[0].type}")
        return self.apply(name, *operands)

    def add(self, x: SSAValue, y: SSAValue) -> SSAValue:
        return self.arithmetic("add", x, y)

    def sub(self, x: SSAValue, y: SSAValue) -> SSAValue:
        return self.arithmetic("sub", x, y)

    def mul(self, x: SSAValue, y: SSAValue) -> SSAValue:
        return self.arithmetic("mul", x, y)

    def div(self, x: SSAValue, y: SSAValue) -> SSAValue:
        return self.arithmetic("div", x, y)

    def maximum(self, x: SSAValue, y: SSAValue) -> SSAValue:
        """NaN wins, and true over false."""
        return self.arithmetic("max_unsigned" if element_of(x.type) == i1 else "max_signed", x, y)

    def minimum(self, x: SSAValue, y: SSAValue) -> SSAValue:
        return self.arithmetic("min_unsigned" if element_of(x.type) == i1 else "min_signed", x, y)

    def neg(self, x: SSAValue) -> SSAValue:
        if isinstance(element_of(x.type), ComplexType):
            return self.apply("complex.neg", x)
        if isinstance(element_of(x.type), AnyFloat):
            return self.apply("arith.negf", x)
        return self.sub(self.like(0, x), x)

    def not_(self, x: SSAValue) -> SSAValue:
        return self.apply("arith.xori", x, self.like(-1, x))

    def compare(self, predicate: str, x: SSAValue, y: SSAValue) -> SSAValue:
        """By `eq`, `ne`, `lt`, `le`, `gt`, `ge` (signed, as in C), or MLIR's own predicates."""
        floats = isinstance(element_of(x.type), AnyFloat)
        name = "arith.cmpf" if floats else "arith.cmpi"
        predicate = _RELATIONS[predicate][floats] if predicate in _RELATIONS else predicate
        number = integer(PREDICATES[name].index(predicate))
        return self.value(name, (x, y), with_element(x.type, i1), predicate=number)

    def select(self, condition: SSAValue, if_true: SSAValue, if_false: SSAValue) -> SSAValue:
        return self.value("arith.select", (condition, if_true, if_false), if_true.type)

    def cast(self, x: SSAValue, element: Attribute, signed: bool = True) -> SSAValue:
        """Converts real numbers as C does: an `i1` counts as 0 or 1, and nonzero is true."""
        source, element = element_of(x.type), element_of(element)
        if element == i1 and source != i1:
            return self.compare("ne", x, self.like(0, x))
        for name, step in casts(source, element, signed and source != i1):
            x = self.apply(name, x, element=step)
        return x

    # Loop nests

    def generic(
        self,
        inputs: Values,
        outputs: Values,
        maps: Sequence[Indexing],
        iterators: Sequence[str],
        body: Body,
    ) -> Values:
        """`iterators` are "parallel" or "reduction". `body` gets an element of each operand."""
        operands = (*inputs, *outputs)
        properties = {
            "indexing_maps": ArrayAttr(AffineMapAttr(affine_map(len(iterators), m)) for m in maps),
            "iterator_types": ArrayAttr(map(IteratorType, iterators)),
            SEGMENTS: segments(len(inputs), len(outputs)),
        }
        region = self.region([element_of(x.type) for x in operands], body, "linalg.yield")
        types = [output.type for output in outputs]
        return self.op("linalg.generic", operands, types, properties, [region]).results

    def loop_index(self, loop: int) -> SSAValue:
        """Inside the body of a `generic`."""
        return self.value("linalg.index", (), index, dim=integer(loop))

    def map(self, inputs: Values, element: Attribute, body: Body) -> SSAValue:
        """`body` on each element of tensors of one shape."""
        shape = shape_of(inputs[0].type)
        output, maps = self.empty(tensor(shape, element)), [range(len(shape))] * (len(inputs) + 1)
        loops = ["parallel"] * len(shape)
        return self.generic(inputs, [output], maps, loops, lambda b, *xs: body(b, *xs[:-1]))[0]

    def reduce(self, x: SSAValue, axes: Sequence[int], start: Any, combine: Body) -> SSAValue:
        """A tensor without `axes`. `combine` gets an element and the total, first `start`."""
        shape = shape_of(x.type)
        kept = [axis for axis in range(len(shape)) if axis not in axes]
        output = self.constant(start, tensor((shape[axis] for axis in kept), element_of(x.type)))
        loops = ["reduction" if axis in axes else "parallel" for axis in range(len(shape))]
        return self.generic([x], [output], [range(len(shape)), kept], loops, combine)[0]

    def rearrange(self, x: SSAValue, shape: Sequence[int], indexing: Indexing) -> SSAValue:
        """A tensor of `shape` that reads `x` at the place that `indexing` makes of each index."""
        output = self.empty(tensor(shape, element_of(x.type)))
        maps, loops = [indexing, range(len(shape))], ["parallel"] * len(shape)
        return self.generic([x], [output], maps, loops, lambda _, element, __: element)[0]

    def transpose(self, x: SSAValue, permutation: Sequence[int]) -> SSAValue:
        """As `numpy.transpose`."""
        order, shape = [int(axis) for axis in permutation], shape_of(x.type)
        if order == sorted(order):
            return x
        indexing = [order.index(axis) for axis in range(len(order))]
        return self.rearrange(x, [shape[axis] for axis in order], indexing)

    def broadcast(
        self, x: SSAValue, shape: Sequence[int], axes: Sequence[int] | None = None
    ) -> SSAValue:
        """As `numpy.broadcast_to`, unless `axes` says where each axis of `x` goes."""
        if not is_tensor(x.type):
            return self.splat(x, shape)
        sizes = shape_of(x.type)
        axes = range(len(shape) - len(sizes), len(shape)) if axes is None else axes
        if sizes == tuple(shape) and list(axes) == sorted(axes):
            return x
        indexing = [
            axis if size == shape[axis] else AffineExpr.constant(0)
            for size, axis in zip(sizes, axes, strict=True)
        ]
        return self.rearrange(x, shape, indexing)

    # Tensors

    def splat(self, x: SSAValue, shape: Sequence[int]) -> SSAValue:
        return self.value("tensor.splat", [x], tensor(shape, x.type))

    def from_elements(self, elements: Values, shape: Sequence[int] | None = None) -> SSAValue:
        type = tensor([len(elements)] if shape is None else shape, elements[0].type)
        return self.value("tensor.from_elements", elements, type)

    def extract(self, x: SSAValue, indices: Sequence[int | SSAValue] = ()) -> SSAValue:
        return self.value("tensor.extract", [x, *self._indices(indices)], element_of(x.type))

    def insert(self, x: SSAValue, into: SSAValue, indices: Sequence[int | SSAValue]) -> SSAValue:
        return self.value("tensor.insert", [x, into, *self._indices(indices)], into.type)

    def _indices(self, indices: Sequence[int | SSAValue]) -> Values:
        return [at if isinstance(at, SSAValue) else self.index(at) for at in indices]

    def reshape(self, x: SSAValue, shape: Sequence[int]) -> SSAValue:
        """As `numpy.reshape`, by way of one flat axis."""
        old, type = shape_of(x.type), tensor(shape, element_of(x.type))
        if x.type == type:
            return x
        if prod(old) != prod(shape):
            raise ValueError(f"{x.type} cannot be reshaped to {type}")
        if not is_tensor(x.type):
            return self.splat(x, shape)
        if len(old) > 1 or not shape:
            flat = tensor([prod(old)] if shape else [], element_of(type))
            groups = _one_group(len(old) if shape else 0)
            x = self.value("tensor.collapse_shape", [x], flat, reassociation=groups)
        if x.type == type:
            return x
        groups, sizes = _one_group(len(shape) if old else 0), integers(shape)
        return self.value(
            "tensor.expand_shape", [x], type, reassociation=groups, static_output_shape=sizes
        )

    def slice(
        self,
        x: SSAValue,
        offsets: Sequence[int | SSAValue],
        sizes: Sequence[int],
        strides: Sequence[int] | None = None,
        shape: Sequence[int] | None = None,
    ) -> SSAValue:
        """`shape` is `sizes`, or `sizes` without some of its ones."""
        type = tensor(sizes if shape is None else shape, element_of(x.type))
        if 0 in sizes:  # MLIR wants even an empty slice to start at an element.
            return self.empty(type)
        dynamic, properties = _slice_properties(1, offsets, sizes, strides)
        return self.value("tensor.extract_slice", [x, *dynamic], type, **properties)

    def insert_slice(
        self,
        x: SSAValue,
        into: SSAValue,
        offsets: Sequence[int | SSAValue],
        sizes: Sequence[int] | None = None,
        strides: Sequence[int] | None = None,
    ) -> SSAValue:
        sizes = shape_of(x.type) if sizes is None else sizes
        if 0 in sizes:
            return into
        dynamic, properties = _slice_properties(2, offsets, sizes, strides)
        return self.value("tensor.insert_slice", [x, into, *dynamic], into.type, **properties)

    def concat(self, parts: Values, axis: int = 0) -> SSAValue:
        shape = list(shape_of(parts[0].type))
        shape[axis] = sum(shape_of(part.type)[axis] for part in parts)
        type = tensor(shape, element_of(parts[0].type))
        return self.value("tensor.concat", parts, type, dim=integer(axis % len(shape)))

    def pad(self, x: SSAValue, low: Sequence[int], high: Sequence[int], fill: Any = 0) -> SSAValue:
        """With a number or a scalar value. Negative padding crops."""
        element = element_of(x.type)
        if min((*low, *high), default=0) < 0:
            front, back = ([max(-n, 0) for n in side] for side in (low, high))
            kept = [n - a - b for n, a, b in zip(shape_of(x.type), front, back, strict=True)]
            x = self.slice(x, front, kept)
            low, high = ([max(n, 0) for n in side] for side in (low, high))
        if not any((*low, *high)):
            return x
        scalar = fill if isinstance(fill, SSAValue) else self.constant(fill, element)
        shape = [sum(parts) for parts in zip(low, shape_of(x.type), high, strict=True)]
        properties = {
            SEGMENTS: segments(1, 0, 0),
            "static_low": integers(low),
            "static_high": integers(high),
        }
        region = self.region([index] * len(shape), lambda *_: scalar, "tensor.yield")
        return self.op("tensor.pad", [x], [tensor(shape, element)], properties, [region]).results[0]

    # Control

    def if_(
        self,
        condition: SSAValue,
        then: Body,
        otherwise: Body | None = None,
        attributes: Properties | None = None,
    ) -> Values:
        first = self.region((), then, "scf.yield")
        second = Region() if otherwise is None else self.region((), otherwise, "scf.yield")
        types = yielded_types(first)
        return self.op("scf.if", [condition], types, None, [first, second], attributes).results

    def for_(
        self,
        start: int | SSAValue,
        stop: int | SSAValue,
        step: int | SSAValue,
        carried: Values,
        body: Body,
    ) -> Values:
        """`body` gets the counter, then the carried values."""
        bounds, types = self._indices([start, stop, step]), [value.type for value in carried]
        region = self.region([bounds[0].type, *types], body, "scf.yield")
        return self.op("scf.for", [*bounds, *carried], types, None, [region]).results

    def while_(self, carried: Values, condition: Body, body: Body) -> Values:
        """Both get the carried values. `condition` returns one `i1`."""
        types = [value.type for value in carried]
        before = self.region(types, lambda b, *xs: [condition(b, *xs), *xs], "scf.condition")
        after = self.region(types, body, "scf.yield")
        return self.op("scf.while", carried, types, None, [before, after]).results

    def call(self, callee: str, operands: Values, result_types: Sequence[Attribute]) -> Values:
        properties = {"callee": SymbolRefAttr(callee)}
        return self.op("func.call", operands, result_types, properties).results

    def return_(self, *values: SSAValue) -> None:
        self.op("func.return", values)

    def inline(self, block: Block, arguments: Values) -> Values:
        """Copies a block's ops, and returns the operands of its terminator instead of that."""
        values: dict[SSAValue, SSAValue] = dict(zip(block.args, arguments, strict=True))
        *ops, terminator = block.ops
        for op in ops:
            copy = op.clone(values)
            if self.location is not None:
                for inner in copy.walk():
                    inner.location = self.location
            if self.before is None:
                self.block.add_op(copy)
            else:
                self.block.insert_op_before(copy, self.before)
        return [values.get(value, value) for value in terminator.operands]


def function(
    name: str,
    inputs: Sequence[Attribute],
    body: Body | Block | None,
    outputs: Sequence[Attribute] = (),
    *,
    private: bool = False,
    attributes: Properties | None = None,
    location: LocationAttr | None = None,
) -> FuncOp:
    """A detached `func.func`. A block must end in `func.return`. No body needs `outputs`."""
    if body is None:
        region, private = Region(), True
    else:
        builder = Builder(Block(), location)
        is_block = isinstance(body, Block)
        region = Region(body) if is_block else builder.region(inputs, body, "func.return")
        outputs = yielded_types(region)
    properties: dict[str, Attribute] = {
        "sym_name": StringAttr(name),
        "function_type": FunctionType.from_lists(inputs, outputs),
    }
    if private:
        properties["sym_visibility"] = StringAttr("private")
    op = op_class("func.func").create(
        properties=properties, attributes=attributes or {}, regions=[region], location=location
    )
    return cast(FuncOp, op)


def yielded_types(region: Region) -> Sequence[Attribute]:
    return cast(Operation, region.block.last_op).operand_types


def affine_map(loops: int, indexing: Indexing) -> AffineMap:
    if isinstance(indexing, AffineMap):
        return indexing
    results = (x if isinstance(x, AffineExpr) else AffineDimExpr(int(x)) for x in indexing)
    return AffineMap(loops, 0, tuple(results))


def _one_group(rank: int) -> Attribute:
    return ArrayAttr([ArrayAttr(map(integer, range(rank)))] if rank else [])


def _slice_properties(
    tensors: int,
    offsets: Sequence[int | SSAValue],
    sizes: Sequence[int],
    strides: Sequence[int] | None,
) -> tuple[Values, Properties]:
    dynamic = [offset for offset in offsets if isinstance(offset, SSAValue)]
    static = (DYNAMIC_INDEX if isinstance(offset, SSAValue) else offset for offset in offsets)
    return dynamic, {
        SEGMENTS: segments(*[1] * tensors, len(dynamic), 0, 0),
        "static_offsets": integers(static),
        "static_sizes": integers(sizes),
        "static_strides": integers([1] * len(sizes) if strides is None else strides),
    }
