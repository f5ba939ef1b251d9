"""Finds the weights that are read in several ways, so that kernels pack no second copy of them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from lusc.codegen.ir.contraction import Contraction
from lusc.codegen.ir.ops import Nest, Op, Routine
from lusc.codegen.ir.values import Value

_FEWEST_BYTES = 2**14
"""A second copy of less than this is worth its speed."""


def mark_tied(routines: Iterable[Routine]) -> None:
    """Marks each constant that a contraction reads whole, and something else in another order."""
    orders = defaultdict[Value, set[int | None]](set)
    for routine in routines:
        for op in routine.ops:
            for value, order in _readings(op):
                if value.size * value.dtype.itemsize >= _FEWEST_BYTES and value.data is not None:
                    orders[value].add(order)
    for value, found in orders.items():
        value.is_tied = len(found) > 1


def mark_batched(routines: Iterable[Routine]) -> None:
    """Marks each constant that a contraction applies to several rows."""
    contractions = (op for each in routines for op in each.ops if isinstance(op, Contraction))
    for op in contractions:
        for view in (factor.view for factor in op.factors):
            if view.is_static and view.footprint < view.size:
                view.base.is_batched = True


def _readings(op: Op) -> Iterator[tuple[Value, int | None]]:
    """Gives what an op reads, with the shortest step of its sums, or None if it reads in place."""
    if isinstance(op, Contraction):
        for view in (factor.view for factor in op.factors):
            if view.shift is not None:
                yield view.base, None
            elif view.footprint == view.base.size:
                yield view.base, min((abs(view.strides[loop]) for loop in op.reduced), default=0)
    elif isinstance(op, Nest):
        yield from ((value, None) for value in op.reads())
