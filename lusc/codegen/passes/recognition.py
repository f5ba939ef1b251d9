"""Finds the nests that are sums of products, by their structure, and makes contractions of them.

No other code looks for one. A sum that starts from something else than zero becomes a contraction
and an addition, which a kernel may then take back as its epilogue.
"""

from dataclasses import replace

from lusc.codegen.ir.builder import OpBuilder
from lusc.codegen.ir.constants import Constants
from lusc.codegen.ir.contraction import Contraction, Epilogue, Factor
from lusc.codegen.ir.ops import Block, Compute, Load, Nest, Op, Write
from lusc.codegen.ir.patterns import combiner_of
from lusc.codegen.ir.placement import locate
from lusc.codegen.ir.primitives import Prim
from lusc.codegen.ir.uses import Uses
from lusc.codegen.ir.values import F32, F64, DType, Value, View, is_half, is_integer
from lusc.codegen.passes.pruning import has_effect, prune_nest
from lusc.codegen.passes.widening import converted
from lusc.codegen.targets import Target


def find_contractions(body: Block, target: Target, has_twin: bool) -> None:
    """Replaces each such nest. Those that only fed it are left for pruning."""
    finder = _Finder(Uses(body), target, has_twin)
    for block in body.walk():
        block.ops = [new for op in block.ops for new in finder.rewritten(op) or [op]]


class _Finder:
    """Rewrites the nests of one routine."""

    def __init__(self, uses: Uses, target: Target, has_twin: bool) -> None:
        self._uses = uses
        self._target = target
        self._has_twin = has_twin

    def rewritten(self, nest: Op) -> list[Op] | None:
        if not isinstance(nest, Nest) or (term := _summed_term(nest)) is None:
            return None
        views = self._factors(nest, term) or self._factors_made_apart(nest, term)
        if views is None:
            return None
        b = OpBuilder(Constants())
        total = term.dtype
        lhs, rhs = (
            Factor.of(view if _is_read_as_it_is(view, total) else converted(b, view, total))
            for view in views
        )
        return [*b.scope.block.ops, *_contracted(nest, lhs, rhs)]

    def _factors(self, nest: Nest, term: Value) -> list[View] | None:
        """The factors of a product in the nest's own body."""
        # A lone sum is as quick in one pass with what feeds it, but rounds otherwise than a batch.
        may_fuse = nest.writes[0].target.footprint == 1 and not self._has_twin
        # Widened weights take more room, which only a target with vectors gets back in speed.
        has_room = self._target.vector_bytes > 0 and not self._target.spares_memory
        if has_room and self._is_fed_doubles(nest, term):
            may_fuse = False
        views = _product(nest, term, may_widen=has_room and not may_fuse)
        return None if views and may_fuse and self._is_fed(views, nest) else views

    def _is_fed_doubles(self, nest: Nest, term: Value) -> bool:
        """Whether a factor is converted to `f64`. In one pass with that, a sum gets no vectors."""
        views = _product(nest, term, may_widen=False) if term.dtype == F64 else None
        feeders = filter(None, (self._uses.feeder(view, nest) for view in views or ()))
        loads = (op for each in feeders for op in each.body if isinstance(op, Load))
        return any(load.view.dtype != F64 for load in loads)

    def _factors_made_apart(self, nest: Nest, term: Value) -> list[View] | None:
        """The factors of an elementwise product that is made only to be summed here."""
        products = _loaded(nest, term)
        if products is None or (self._has_twin and not is_integer(term.dtype)):
            return None
        if (feeder := self._uses.feeder(products, nest)) is None:
            return None
        simple = feeder.simplified()
        views = _product(simple, simple.writes[0].value, may_widen=False)
        placement = locate(products, simple.writes[0].target)
        if views is None or placement is None:
            return None
        views = [placement.moved(view, nest.sizes) for view in views]
        return None if self._is_fed(views, feeder) else views

    def _is_fed(self, views: list[View], user: Nest) -> bool:
        """Whether fusion would save making one of the tensors. An extension is saved either way."""
        feeders = filter(None, (self._uses.feeder(view, user) for view in views))
        return any(_factor(each, each.writes[0].value, may_widen=False) is None for each in feeders)


def _is_read_as_it_is(view: View, total: DType) -> bool:
    """Whether a factor needs no wide copy. Weights and windows of 16-bit floats are too large."""
    is_stored = view.base.data is not None or view.shift is not None
    is_narrow = is_half(view.dtype) and total == F32 and is_stored
    return view.dtype == total or is_integer(total) or is_narrow


def _maker(nest: Nest, value: Value) -> Compute | Load | None:
    return next((op for op in nest.body if op.result is value), None)


def _summed_term(nest: Nest) -> Value | None:
    """What the nest adds up, if it does nothing else."""
    write = nest.writes[0]
    if len(nest.writes) > 1 or combiner_of(nest, write) is not Prim.ADD or has_effect(nest):
        return None
    last = _maker(nest, write.value)
    assert isinstance(last, Compute)
    if last.kind is not Prim.ADD or write.accumulator not in last.operands:
        return None
    return next(value for value in last.operands if value is not write.accumulator)


def _product(nest: Nest, value: Value, may_widen: bool) -> list[View] | None:
    """The two views whose elements `value` is the product of."""
    op = _maker(nest, value)
    if not isinstance(op, Compute) or op.kind is not Prim.MUL:
        return None
    views = [view for operand in op.operands if (view := _factor(nest, operand, may_widen))]
    return views if len(views) == 2 else None


def _factor(nest: Nest, value: Value, may_widen: bool) -> View | None:
    """The view that `value` is loaded from, perhaps by way of an extension or a widening."""
    op = _maker(nest, value)
    widens = may_widen and value.dtype in (F32, F64)
    if isinstance(op, Compute) and (op.is_extension or (widens and op.kind is Prim.CONVERT)):
        value = op.operands[0]
    return _loaded(nest, value)


def _loaded(nest: Nest, value: Value) -> View | None:
    op = _maker(nest, value)
    return op.view if isinstance(op, Load) and nest.is_strided(op) else None


def _contracted(nest: Nest, lhs: Factor, rhs: Factor) -> list[Op]:
    (write,) = nest.writes
    assert write.start is not None
    dtype = write.value.dtype
    target = write.target
    is_dense = target.footprint == target.base.size and min(target.strides) >= 0
    if write.start.number == 0 and is_dense:
        return [Contraction(lhs, rhs, Epilogue.empty(dtype), target)]
    moving = (loop for loop, stride in enumerate(target.strides) if stride)
    kept = sorted(moving, key=lambda loop: -abs(target.strides[loop]))
    sums = View.of(Value(dtype, target.footprint), target.take_axes(kept).shape)
    strides = dict(zip(kept, sums.strides, strict=True))
    spread = sums.with_axes(nest.sizes, [strides.get(loop, 0) for loop in range(len(nest.sizes))])
    adding = _start_added(nest, spread).with_views(lambda views: [x.take_axes(kept) for x in views])
    return [Contraction(lhs, rhs, Epilogue.empty(dtype), spread), adding]


def _start_added(nest: Nest, sums: View) -> Nest:
    """A nest that adds the start of the reduction to finished sums."""
    (write,) = nest.writes
    assert write.start is not None
    total = sums.base if sums.base.is_scalar else Value(sums.dtype)
    addition = Compute(Prim.ADD, (total, write.start), Value(sums.dtype))
    body = [*nest.body, *([] if sums.base.is_scalar else [Load(sums, total)]), addition]
    adding = replace(nest, body=body, writes=[Write(write.target, addition.result)])
    prune_nest(adding)
    return adding
