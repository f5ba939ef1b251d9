"""The op for a sum of products, with its padding and its epilogue as data.

All its views and indices have an axis for each of its loops. The loops along which the target does
not move are summed.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from lusc.codegen.ir.choice import KernelChoice
from lusc.codegen.ir.ops import Compute, Load, Nest, Op, ScalarOp, Write, viewed
from lusc.codegen.ir.primitives import Prim
from lusc.codegen.ir.values import IOTA, DType, Shape, Value, View, collapse, is_integer

Relooping = Callable[[list[View]], list[View]]
"""From views over some loops to the same views over other loops."""


@dataclass(frozen=True)
class Factor:
    """A tensor, less its zero point, with zeros around it, and the way the loops index that."""

    source: View
    """The tensor, with axes of its own."""
    indices: tuple[View, ...]
    """For each axis, the position in the padded tensor, as a view of `IOTA`."""
    padding: tuple[tuple[int, int], ...]
    """For each axis, how many zeros lie before and after the elements. They are not in memory."""
    zero_point: int = 0

    @staticmethod
    def of(view: View) -> Factor:
        """The factor that has an axis for each loop, and no padding."""
        loops = range(len(view.shape))
        indices = (View(IOTA, view.shape, tuple(int(n == axis) for n in loops)) for axis in loops)
        return Factor(view, tuple(indices), ((0, 0),) * len(loops))

    @property
    def dtype(self) -> DType:
        return self.source.dtype

    @property
    def is_padded(self) -> bool:
        return any(map(any, self.padding))

    @property
    def view(self) -> View:
        """Where the loops find each element. In the padding it leads astray, so read none there."""
        sizes = self.indices[0].shape
        axes = list(zip(self.indices, self.padding, self.source.strides, strict=True))
        strides = [
            sum(index.strides[loop] * stride for index, _, stride in axes)
            for loop in range(len(sizes))
        ]
        skip = sum((index.offset - before) * stride for index, (before, _), stride in axes)
        return self.source.with_axes(sizes, strides, skip)


@dataclass(frozen=True)
class Epilogue:
    """Scalar code from a finished sum to what is stored: a bias, a rescaling, a clamp, a residual.

    It reads only `total`, constants and its own loads. Those have fixed strides, and do not move
    along the summed loops. It cannot fault.
    """

    total: Value
    body: tuple[ScalarOp, ...]
    result: Value

    @staticmethod
    def empty(dtype: DType) -> Epilogue:
        total = Value(dtype)
        return Epilogue(total, (), total)

    @property
    def loads(self) -> list[Load]:
        return [op for op in self.body if isinstance(op, Load)]

    @property
    def computes(self) -> list[Compute]:
        return [op for op in self.body if isinstance(op, Compute)]


@dataclass(eq=False, slots=True)
class Contraction(Op):
    """`target = epilogue(sum(lhs * rhs))`. The target is all of its base, or one part of a
    concatenation.

    Integer factors are sign-extended to the type of the sum, which wraps. The factors of a float
    sum have its type, but the static weights of an `f32` sum may be `i8`, `f16` or `bf16`.
    """

    lhs: Factor
    rhs: Factor
    epilogue: Epilogue
    target: View
    kernel: KernelChoice | None = None
    """Without one, it becomes plain loops."""
    kept: Value | None = None
    """What the result holds where the target does not reach."""
    pool: Nest | None = None
    """A reduction of the target, whose result is then the op's. The target is never stored."""

    @property
    def factors(self) -> tuple[Factor, Factor]:
        return self.lhs, self.rhs

    @property
    def sizes(self) -> Shape:
        return self.target.shape

    @property
    def reduced(self) -> list[int]:
        strides = self.target.strides
        return [loop for loop, size in enumerate(self.sizes) if size > 1 and not strides[loop]]

    @property
    def is_plain(self) -> bool:
        """Whether it has no padding, zero point or epilogue."""
        has_extras = any(factor.is_padded or factor.zero_point for factor in self.factors)
        return not has_extras and not self.epilogue.body

    def reads(self) -> Iterable[Value]:
        views = [self.lhs.source, self.rhs.source, *(load.view for load in self.epilogue.loads)]
        used = [value for view in views for value in viewed(view)]
        return dict.fromkeys([*used, self.kept] if self.kept else used)

    def updated(self) -> Value | None:
        return self.kept

    def defines(self) -> Sequence[Value]:
        return self.pool.defines() if self.pool else (self.target.base,)

    def scratch(self) -> Sequence[Value]:
        return self.kernel.scratch if self.kernel else ()

    def overwritable(self) -> set[Value]:
        """The tensors that the epilogue reads just where it then writes, as with a residual."""
        loads = [] if self.pool else [load.view for load in self.epilogue.loads]
        elsewhere = [view for view in loads if replace(view, base=self.target.base) != self.target]
        elsewhere += [factor.source for factor in self.factors]
        return {view.base for view in loads} - {view.base for view in elsewhere}

    def with_views(self, change: Relooping) -> Contraction:
        """The same contraction over other loops. A factor without padding forgets its own axes."""
        old = [self.target, *(load.view for load in self.epilogue.loads)]
        for factor in self.factors:
            old += factor.indices if factor.is_padded else [factor.view]
        new = dict(zip(old, change(old), strict=True))

        def moved(factor: Factor) -> Factor:
            if factor.is_padded:
                return replace(factor, indices=tuple(new[index] for index in factor.indices))
            return replace(Factor.of(new[factor.view]), zero_point=factor.zero_point)

        body = tuple(
            Load(new[op.view], op.result) if isinstance(op, Load) else op
            for op in self.epilogue.body
        )
        epilogue = replace(self.epilogue, body=body)
        return Contraction(
            moved(self.lhs), moved(self.rhs), epilogue, new[self.target], kept=self.kept
        )

    def simplified(self) -> Contraction:
        """The same op in the fewest loops: those written, in memory order, then those summed."""
        strides = self.target.strides
        order = sorted(range(len(strides)), key=lambda loop: -strides[loop])
        return self.with_views(lambda views: collapse([view.take_axes(order) for view in views]))

    def summation(self) -> Nest:
        """The sum alone, as a nest that ignores padding and zero points."""
        total = self.epilogue.total
        body: list[ScalarOp] = []

        def appended(kind: Prim, *operands: Value) -> Value:
            body.append(Compute(kind, operands, Value(total.dtype)))
            return body[-1].result

        terms: list[Value] = []
        for factor in self.factors:
            element = Value(factor.dtype)
            body.append(Load(factor.view, element))
            is_narrow = factor.dtype != total.dtype
            terms.append(appended(Prim.CONVERT, element) if is_narrow else element)
        so_far = Value(total.dtype)
        if is_integer(total.dtype):
            following = appended(Prim.ADD, so_far, appended(Prim.MUL, *terms))
        else:
            following = appended(Prim.FMA, *terms, so_far)
        return Nest(body, [Write(self.target, following, so_far, Value.of(0, total.dtype))])
