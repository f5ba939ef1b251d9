"""Appends ops, and shares or folds those that it can on the way."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from math import gcd, prod
from typing import Any, cast

from xdsl.ir import Attribute

from lusc.codegen.ir.constants import Constants
from lusc.codegen.ir.contraction import Contraction, Epilogue, Factor
from lusc.codegen.ir.ops import Block, Compute, Load, Nest, Op, ScalarOp, Write
from lusc.codegen.ir.patterns import IDEMPOTENT
from lusc.codegen.ir.primitives import COMPARISONS, Prim
from lusc.codegen.ir.ranges import bounds_of
from lusc.codegen.ir.values import BOOL, I64, IOTA, DType, Shape, Value, View

_NEUTRAL = {Prim.ADD: 0, Prim.OR: 0, Prim.XOR: 0, Prim.MUL: 1}


class NotScalarError(Exception):
    """The body of a nest asked for more than straight scalar code."""


@dataclass
class OpenBlock:
    """A block, or the body of a nest, that ops are being appended to."""

    block: Block = field(default_factory=Block)
    loops: Shape | None = None
    """The sizes of the nest whose body this is."""
    known: dict[Hashable, Any] = field(default_factory=dict)
    """The results of the ops so far, by what they compute."""
    loaded: dict[Value, View] = field(default_factory=dict)

    @property
    def scalar_ops(self) -> list[ScalarOp]:
        return cast(list[ScalarOp], self.block.ops)


class OpBuilder:
    """Appends ops to the innermost open block, reusing or folding what it can."""

    def __init__(self, constants: Constants) -> None:
        self.constants = constants
        self.scope = OpenBlock()
        self._open = [self.scope]
        self.depth = 0
        self.origin: Attribute | None = None
        """What new values are charged to."""

    @contextmanager
    def inside(self, scope: OpenBlock) -> Iterator[OpenBlock]:
        """Appends to `scope` for a while. A scope may be entered again."""
        outer = self.scope
        deeper = scope.loops is None
        if outer.loops is not None:
            raise NotScalarError
        self._open.append(scope)
        self.scope = scope
        self.depth = self.depth + deeper
        try:
            yield scope
        finally:
            self._open.pop()
            self.scope = outer
            self.depth = self.depth - deeper

    def value(self, dtype: DType, size: int = 1) -> Value:
        return Value(dtype, size, self.depth, origin=self.origin)

    def append(self, op: Op) -> None:
        if self.scope.loops is not None and not isinstance(op, ScalarOp):
            raise NotScalarError
        self.scope.block.ops.append(op)

    def _find(self, key: Hashable) -> Any:
        for scope in reversed(self._open):
            if key in scope.known:
                return scope.known[key]
        return None

    def constant(self, number: Any, dtype: DType = I64) -> Value:
        return self.constants.scalar(number, dtype)

    def compute(self, kind: Prim, *terms: Value | float, dtype: DType | None = None) -> Value:
        """A primitive. Plain numbers, and by default the result, take the last value's type."""
        like = next(term.dtype for term in reversed(terms) if isinstance(term, Value))
        operands = tuple(t if isinstance(t, Value) else self.constant(t, like) for t in terms)
        if dtype is None:
            dtype = BOOL if kind in COMPARISONS else like
        return self.primitive(kind, operands, dtype)

    def primitive(
        self, kind: Prim, operands: tuple[Value, ...], dtype: DType, fault: int = 0
    ) -> Value:
        key = (kind, operands, dtype, fault)
        if known := self._find(key) or self._simpler(kind, operands, dtype):
            return known
        bounds = bounds_of(kind, operands, dtype)
        if bounds and bounds[0] == bounds[1]:
            return self.constant(bounds[0], dtype)
        result = self.scope.known[key] = self.value(dtype)
        result.bounds = bounds
        self.append(Compute(kind, operands, result, fault))
        return result

    def _simpler(self, kind: Prim, operands: tuple[Value, ...], dtype: DType) -> Value | None:
        first = operands[0]
        if kind is Prim.SELECT and first.data is not None:
            return operands[1 if first.number else 2]
        if kind is Prim.GUARD and first.number:
            return operands[1]
        if kind is Prim.NOT and first.data is not None:
            return self.constant(not first.number, BOOL)
        if kind in IDEMPOTENT and first is operands[1]:
            return first
        if dtype.kind not in "ib" or len(operands) != 2:
            return None
        if kind is Prim.SUB and operands[1].number == 0:
            return first
        if kind is Prim.XOR and first is operands[1]:
            return self.constant(0, dtype)
        for one, other in (operands, operands[::-1]):
            if kind in _NEUTRAL and other.number == _NEUTRAL[kind]:
                return one
            if kind is Prim.AND and dtype == BOOL and other.data is not None:
                return one if other.number else other
        return self._affine(kind, *operands) if dtype == I64 and self.scope.loops else None

    def _affine(self, kind: Prim, left: Value, right: Value) -> Value | None:
        """Keeps arithmetic on loop indices in the form that an access can use as strides."""
        a = self.position(left)
        b = self.position(right)
        if a is None or b is None or kind not in (Prim.ADD, Prim.SUB, Prim.MUL):
            return None
        if not bounds_of(kind, (left, right), I64):
            return None
        rows = [(*view.strides, view.offset) for view in (a, b)]
        if kind is not Prim.MUL:
            sign = 1 if kind is Prim.ADD else -1
            *strides, offset = (x + sign * y for x, y in zip(*rows, strict=True))
        elif not any(a.strides) or not any(b.strides):
            *strides, offset = (x * b.offset or y * a.offset for x, y in zip(*rows, strict=True))
        else:
            return None
        return self.load(View(IOTA, a.shape, tuple(strides), offset))

    def position(self, index: Value) -> View | None:
        """An index as a view of `IOTA`, if it is affine in the loops."""
        if index.data is not None:
            return View(IOTA, offset=index.number).repeated(self.scope.loops or ())
        view = self.scope.loaded.get(index)
        return view if view and view.base is IOTA else None

    def index(self, loop: int) -> Value:
        sizes = self.scope.loops or ()
        return self.load(View(IOTA, sizes, tuple(int(n == loop) for n in range(len(sizes)))))

    def load(self, view: View) -> Value:
        """The element of a view with one element, or with an axis for each enclosing loop."""
        base = view.base
        if base.is_scalar:
            return self.constant(0, base.dtype) if base.placeholder else base
        if not any(view.strides):
            if base is IOTA:
                return self.constant(view.offset)
            if view.is_static:
                return self.constants.view(view.with_axes((), ()).array()).base
            view = view.with_axes((), ()).repeated(self.scope.loops or ())
        if known := self._find(view):
            return known
        result = self.scope.known[view] = self.value(base.dtype)
        result.bounds = view.extent if base is IOTA else base.bounds
        self.scope.loaded[result] = view
        self.append(Load(view, result))
        return result

    def shifted(self, view: View, index: Value, stride: int) -> View:
        """`view`, moved by `index` steps of `stride`."""
        if not stride:
            return view
        if index.data is not None:
            return replace(view, offset=view.offset + index.number * stride)
        if position := self.position(index):
            pairs = zip(view.strides, position.strides, strict=True)
            strides = [own + stride * step for own, step in pairs]
            return view.with_axes(view.shape, strides, stride * position.offset)
        shift = self.compute(Prim.MUL, index, stride)
        shift.multiple = abs(stride) * index.multiple
        if view.shift:
            multiple = gcd(view.shift.multiple, shift.multiple)
            shift = self.compute(Prim.ADD, view.shift, shift)
            shift.multiple = multiple
        return replace(view, shift=shift)

    def replay(self, op: ScalarOp, renamed: dict[Value, Value], view: View | None = None) -> None:
        """Appends a copy of `op` and notes its result in `renamed`; a load may get a new view."""
        if isinstance(op, Compute):
            operands = tuple(renamed.get(value, value) for value in op.operands)
            renamed[op.result] = self.primitive(op.kind, operands, op.result.dtype, op.fault)
        else:
            view = view or op.view
            shift = view.shift and renamed.get(view.shift, view.shift)
            renamed[op.result] = self.load(replace(view, shift=shift))

    def nest(self, body: OpenBlock, writes: list[Write], kept: Value | None = None) -> list[Value]:
        """Closes a nest. Its results may be other values than the bases of its writes."""
        nest = Nest(body.scalar_ops, writes, kept)
        if prod(nest.sizes) == 1 and all(result.is_scalar for result in nest.defines()):
            renamed: dict[Value, Value] = {}
            for op in nest.body:
                self.replay(op, renamed)
            return [renamed.get(write.value, write.value) for write in writes]
        # Filling again is cheaper than keeping a filled tensor and copying it.
        key = _signature(nest) if nest.loads or kept else nest
        if known := self._find(key):
            return known
        self.append(nest)
        results = self.scope.known[key] = list(nest.defines())
        return results

    def contraction(self, lhs: Factor, rhs: Factor, target: View) -> Value:
        """The sums of products. They are in the base of `target`, unless an equal op made them."""
        key = (lhs, rhs, target.dtype, target.shape, target.strides)
        if known := self._find(key):
            return known
        epilogue = Epilogue.empty(target.dtype)
        epilogue.total.origin = self.origin
        self.append(Contraction(lhs, rhs, epilogue, target))
        self.scope.known[key] = target.base
        return target.base

    def fill(self, target: View, element: Callable[[], Value], kept: Value | None = None) -> Value:
        """Writes through `target`, whose base is new, what `element` computes at each position."""
        with self.inside(OpenBlock(loops=target.shape)) as body:
            write = Write(target, element())
        return self.nest(body, [write], kept)[0]

    def copy(self, source: View, target: View, kept: Value | None = None) -> Value:
        return self.fill(target, lambda: self.load(source), kept)

    def whole(self, view: View) -> Value:
        """A value that holds just the view's elements, in order."""
        if view.size == 1:
            return self.load(view)
        if view.is_whole:
            return view.base
        if not view.size:
            return self.value(view.dtype, 0)
        return self.copy(view, View.of(self.value(view.dtype, view.size), view.shape))

    def contiguous(self, view: View) -> View:
        return view if view.is_contiguous else View.of(self.whole(view), view.shape)

    def reshape(self, view: View, shape: Shape) -> View:
        return view.reshaped(shape) or View.of(self.whole(view), shape)

    def concat(self, parts: Sequence[View], axis: int) -> View:
        """Joins views along an axis.

        Each part is written straight to its place, by a nest that can absorb its producer.
        """
        first = parts[0]
        length = sum(part.shape[axis] for part in parts)
        shape = (*first.shape[:axis], length, *first.shape[axis + 1 :])
        result = None
        start = 0
        for part in parts:
            if part.shape == shape:
                return part
            if part.size:
                target = View.of(self.value(first.dtype, prod(shape)), shape)
                result = self.copy(part, target.narrowed(axis, start, part.shape[axis]), result)
                start += part.shape[axis]
        return View.of(result or self.value(first.dtype, 0), shape)


def _signature(nest: Nest) -> Hashable:
    """A key that is equal for nests that compute the same from the same values."""
    inner = [*nest.defines(), *(op.result for op in nest.body)]
    inner += [write.accumulator for write in nest.writes if write.accumulator]
    numbers: dict[Any, Hashable] = {v: (n, v.dtype, v.size) for n, v in enumerate(inner)}

    def name(item: Value | View | None) -> Hashable:
        if isinstance(item, View):
            return name(item.base), item.shape, item.strides, item.offset, name(item.shift)
        return numbers.get(item, item)

    body = (
        name(op.view)
        if isinstance(op, Load)
        else (op.kind, op.fault, op.result.dtype, *map(name, op.operands))
        for op in nest.body
    )
    writes = (tuple(map(name, (w.target, w.value, w.accumulator, w.start))) for w in nest.writes)
    return (*body, *writes, nest.kept)
