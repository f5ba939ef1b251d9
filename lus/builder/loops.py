"""Loop nests, each a `linalg.generic`."""

from collections.abc import Sequence
from typing import Any

from xdsl.dialects.builtin import (
    AffineMapAttr,
    ArrayAttr,
    i64,
)
from xdsl.ir import Attribute, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineExpr, AffineMap

from lus.base.types import element_of, index, is_tensor, shape_of, tensor
from lus.builder.core import Body, Values
from lus.builder.tensors import TensorOps
from lus.upstream.attributes import SEGMENTS, integer, segments

Indexing = AffineMap | Sequence[int | AffineExpr]
"""An affine map, or its results, where a plain `int` is the loop of that number."""


class LoopNests(TensorOps):
    """The part of the builder that makes loop nests."""

    def generic(
        self,
        inputs: Values,
        outputs: Values,
        maps: Sequence[Indexing],
        iterators: Sequence[str],
        body: Body,
    ) -> Values:
        """Builds a `linalg.generic`, with a map for each operand.

        `iterators` are "parallel" or "reduction". `body` gets an element of each operand.
        """
        # A dialect loads when it is first used.
        from xdsl.dialects.linalg.attrs import IteratorType, IteratorTypeAttr

        operands = (*inputs, *outputs)
        properties = {
            "indexing_maps": ArrayAttr(AffineMapAttr(_affine_map(len(iterators), m)) for m in maps),
            "iterator_types": ArrayAttr(IteratorTypeAttr(IteratorType(x)) for x in iterators),
            SEGMENTS: segments(len(inputs), len(outputs)),
        }
        region = self.region([element_of(x.type) for x in operands], body, "linalg.yield")
        types = [output.type for output in outputs]
        return self.op("linalg.generic", operands, types, properties, [region]).results

    def loop_index(self, loop: int) -> SSAValue:
        """Reads a loop's counter. It belongs directly in the body of a `generic`."""
        return self.value("linalg.index", (), index, dim=integer(loop))

    def map(self, inputs: Values, element: Attribute, body: Body) -> SSAValue:
        """Applies `body` to each element of tensors of one shape."""
        shape = shape_of(inputs[0].type)
        output = self.empty(tensor(shape, element))
        maps = [range(len(shape))] * (len(inputs) + 1)
        loops = ["parallel"] * len(shape)
        return self.generic(inputs, [output], maps, loops, lambda b, *xs: body(b, *xs[:-1]))[0]

    def iota(self, shape: Sequence[int], axis: int, element: Attribute) -> SSAValue:
        """A tensor of real numbers, each of which is its own index along `axis`."""

        def count(b: Any, _: SSAValue) -> SSAValue:
            return b.cast(b.cast(b.loop_index(axis), i64), element)

        output = self.empty(tensor(shape, element))
        return self.generic([], [output], [range(len(shape))], ["parallel"] * len(shape), count)[0]

    def reduce(self, x: SSAValue, axes: Sequence[int], start: Any, combine: Body) -> SSAValue:
        """Reduces `axes` away. `combine` gets an element and the total, which begins as `start`."""
        shape = shape_of(x.type)
        kept = [axis for axis in range(len(shape)) if axis not in axes]
        output = self.constant(start, tensor((shape[axis] for axis in kept), element_of(x.type)))
        loops = ["reduction" if axis in axes else "parallel" for axis in range(len(shape))]
        return self.generic([x], [output], [range(len(shape)), kept], loops, combine)[0]

    def rearrange(self, x: SSAValue, shape: Sequence[int], indexing: Indexing) -> SSAValue:
        """Makes a tensor of `shape` that reads `x` where `indexing` sends each index."""
        output = self.empty(tensor(shape, element_of(x.type)))
        maps = [indexing, range(len(shape))]
        loops = ["parallel"] * len(shape)
        return self.generic([x], [output], maps, loops, lambda _, element, __: element)[0]

    def transpose(self, x: SSAValue, permutation: Sequence[int]) -> SSAValue:
        """Permutes axes, as `numpy.transpose` does."""
        order = [int(axis) for axis in permutation]
        shape = shape_of(x.type)
        if order == sorted(order):
            return x
        indexing = [order.index(axis) for axis in range(len(order))]
        return self.rearrange(x, [shape[axis] for axis in order], indexing)

    def broadcast(
        self, x: SSAValue, shape: Sequence[int], axes: Sequence[int] | None = None
    ) -> SSAValue:
        """Repeats `x` to fill `shape`, as NumPy does, unless `axes` says where each axis goes."""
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


def _affine_map(loops: int, indexing: Indexing) -> AffineMap:
    if isinstance(indexing, AffineMap):
        return indexing
    results = (x if isinstance(x, AffineExpr) else AffineDimExpr(int(x)) for x in indexing)
    return AffineMap(loops, 0, tuple(results))
