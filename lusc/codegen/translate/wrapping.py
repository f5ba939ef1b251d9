"""Has an op read a ring that is stored once, where it was written to read on into a second copy.

A granule never straddles the ring's end. So a view inside one only moves, and a longer one finds
each granule by itself: a nest as it goes, and any other op in a copy of what it reads.
"""

from collections.abc import Mapping
from dataclasses import replace
from math import gcd

from lusc.codegen.ir.builder import OpBuilder, OpenBlock
from lusc.codegen.ir.constants import Constants
from lusc.codegen.ir.contraction import Contraction, Factor
from lusc.codegen.ir.ops import Block, Branch, ExternalCall, Fft, Load, Nest, Op
from lusc.codegen.ir.primitives import Prim
from lusc.codegen.ir.values import I32, I64, IOTA, Value, View, needed

_LONG_RUN = 32


def views_of(op: Op) -> list[View]:
    """What a freshly translated op reads."""
    match op:
        case Load():
            return [op.view]
        case Nest():
            return [load.view for load in op.loads]
        case Contraction():
            return [_reached(factor) for factor in op.factors]
        case Fft():
            return [op.source]
        case ExternalCall():
            return op.operands
    return []


def _is_long_run(view: View) -> bool:
    return view.is_contiguous and view.size >= _LONG_RUN


def _reached(factor: Factor) -> View:
    return factor.source if factor.is_padded else factor.view


class Wrapper:
    """Rewrites the readers of some rings. `granules` has each version of their storage.

    With `copies_runs`, a long run is copied out first, which takes room but keeps loops simple.
    """

    def __init__(
        self, constants: Constants, granules: Mapping[Value, int], copies_runs: bool
    ) -> None:
        self._copies_runs = copies_runs
        self._constants = constants
        self._granules = granules

    def rewritten(self, op: Op) -> list[Op]:
        """The op, after any that it now needs."""
        if not any(view.base in self._granules for view in views_of(op)):
            return [op]
        b = OpBuilder(self._constants)
        match op:
            case Load():
                op.view = self._plain(b, op.view)
            case Nest():
                self._wrap_loads(b, op)
            case Contraction():
                op.lhs, op.rhs = (self._factor(b, factor) for factor in op.factors)
            case Fft():
                op.source = self._plain(b, op.source)
            case ExternalCall():
                op.operands = [self._plain(b, view) for view in op.operands]
        return [*b.scope.block.ops, op]

    def _factor(self, b: OpBuilder, factor: Factor) -> Factor:
        if factor.source.base not in self._granules:
            return factor
        view = self._plain(b, _reached(factor))
        if factor.is_padded:
            return replace(factor, source=view)
        return replace(Factor.of(view), zero_point=factor.zero_point)

    def _plain(self, b: OpBuilder, view: View) -> View:
        """A view of the same elements at fixed strides."""
        if view.base not in self._granules:
            return view
        if self._within_granule(view) == view.strides:
            return self._wrapped(b, view)
        source, strides, offset = needed(view)
        target = View.of(b.value(view.dtype, source.size), source.shape)
        if self._copies_runs and _is_long_run(source):
            return View(self._copied_run(b, source), view.shape, strides, offset)
        copy = b.fill(target, lambda: b.load(self._wrapped(b, source)))
        return View(copy, view.shape, strides, offset)

    def _copied_run(self, b: OpBuilder, run: View) -> Value:
        """Copies neighbouring elements: in one piece, unless they straddle the ring's end."""
        size = run.base.size
        start = self._wrapped(b, run.with_axes((), ()))
        first = b.compute(Prim.ADD, start.shift or b.constant(0), start.offset)
        in_one_piece = View(run.base, run.shape, run.strides, 0, first)
        arms: list[Block] = []
        for read in (lambda: in_one_piece, lambda: self._wrapped(b, run)):
            with b.inside(OpenBlock()) as arm:
                target = View.of(b.value(run.dtype, run.size), run.shape)
                arm.block.yields = [b.fill(target, lambda read=read: b.load(read()))]
            arms.append(arm.block)
        copy = b.value(run.dtype, run.size)
        b.append(Branch(b.compute(Prim.LE, first, size - run.size), arms[0], arms[1], [copy]))
        return copy

    def _wrap_loads(self, b: OpBuilder, nest: Nest) -> None:
        """Wraps each address once ahead of the loops if it can, and else inside them."""
        ahead = {
            load: self._plain(b, load.view)
            for load in nest.loads
            if load.view.base in self._granules and nest.is_strided(load)
            if self._within_granule(load.view) == load.view.strides or self._is_stepwise(load.view)
        }
        with b.inside(OpenBlock(loops=nest.sizes)) as scope:
            for op in nest.body:
                if isinstance(op, Load) and op.view.base in self._granules:
                    op = Load(ahead.get(op) or self._wrapped(b, op.view), op.result)
                b.append(op)
        nest.body = scope.scalar_ops

    def _is_stepwise(self, view: View) -> bool:
        """Whether a nest would wrap each element of a long run by itself, without vectors."""
        is_fine = self._granules[view.base] < _LONG_RUN
        return self._copies_runs and is_fine and _is_long_run(needed(view)[0])

    def _wrapped(self, b: OpBuilder, view: View) -> View:
        """The view, with a shift that is inside the ring at each turn of the open loops."""
        size = view.base.size
        if view.shift is None and view.extent[1] < size:
            return view
        inner = self._within_granule(view)
        outer = tuple(whole - part for whole, part in zip(view.strides, inner, strict=True))
        # A microcontroller takes twice as long over 64 bits.
        index = I32 if size < 2**30 else I64
        start = b.compute(
            Prim.CONVERT, b.load(View(IOTA, view.shape, outer, view.offset)), dtype=index
        )
        shift = b.compute(Prim.CONVERT, view.shift or b.constant(0), dtype=index)
        address = b.compute(Prim.ADD, shift, start)
        is_inside = b.compute(Prim.LT, address, size)
        address = b.compute(Prim.SELECT, is_inside, address, b.compute(Prim.SUB, address, size))
        return View(view.base, view.shape, inner, 0, b.compute(Prim.CONVERT, address, dtype=I64))

    def _within_granule(self, view: View) -> tuple[int, ...]:
        """The view's strides, but 0 along each axis that may leave the granule that it is in."""
        unit = gcd(self._granules[view.base], view.shift.multiple if view.shift else 0)
        strides = [stride if stride % unit else 0 for stride in view.strides]
        low, high = View(IOTA, view.shape, tuple(strides), view.offset % unit).extent
        return tuple(strides) if low >= 0 and high < unit else (0,) * len(strides)
