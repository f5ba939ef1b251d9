"""A nest with several results writes them straight into the tensor that they are copied to.

`linalg.generic` has a tensor for each result, so the outputs of a butterfly can only be put
together afterwards. Fusion takes in one result at a time, and would leave those copies.
"""

from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np

from lusc.codegen.ir.ops import Block, Compute, Load, Nest, Op, Write
from lusc.codegen.ir.values import Value, View


def gather_results(body: Block) -> None:
    uses = Counter[Value]()
    for block in body.walk():
        uses.update(block.yields)
        for op in block.ops:
            uses.update(list(op.reads()))
    for block in body.walk():
        _gather_in(block, uses)


def _gather_in(block: Block, uses: Counter[Value]) -> None:
    nests = [op for op in block.ops if isinstance(op, Nest)]
    copies = {source.base: nest for nest in nests if (source := _copied(nest))}
    positions = {op: position for position, op in enumerate(block.ops)}
    changes: dict[Op, list[Op]] = {}
    for nest in nests:
        results = nest.defines()
        if len(results) < 2 or not all(uses[x] == 1 and x in copies for x in results):
            continue
        chain = sorted((copies[result] for result in results), key=positions.__getitem__)
        if _is_chain(chain, uses) and (merged := _merged(nest, chain)):
            changes |= {op: [] for op in (nest, *chain)}
            changes[chain[-1]] = [merged]
    block.ops = [new for op in block.ops for new in changes.get(op, [op])]


def _copied(nest: Nest) -> View | None:
    """Returns what a nest reads, if it only copies that to places known in advance."""
    match nest.body, nest.writes:
        case [Load(source, element)], [Write(target, value)] if value is element:
            return None if nest.reduced or source.shift or target.shift else source
        case _:
            return None


def _is_chain(copies: list[Nest], uses: Counter[Value]) -> bool:
    """Tells whether each copy adds to the result of the one before, which nothing else reads."""
    return all(
        later.kept is earlier.defines()[0] and uses[earlier.defines()[0]] == 1
        for earlier, later in pairwise(copies)
    )


def _merged(nest: Nest, chain: list[Nest]) -> Nest | None:
    """Builds the nest that does the work of `nest` and of the copies, if strides can say it."""
    kept = chain[0].kept
    [whole] = chain[-1].defines()
    # Faults must keep their order, and what the body reads must not change under it.
    can_fault = any(isinstance(op, Compute) and op.fault for op in nest.body)
    if nest.reduced or can_fault or any(value is kept for value in nest.reads()):
        return None
    places = {copy.loads[0].view.base: _destination(copy) for copy in chain}
    writes: list[Write] = []
    for write in nest.writes:
        place = places[write.target.base]
        target = place.reshaped(nest.sizes) if place and write.target.is_whole else None
        if target is None:
            return None
        writes.append(replace(write, target=replace(target, base=whole)))
    return Nest(nest.body, writes, kept) if _are_apart([x.target for x in writes]) else None


def _destination(copy: Nest) -> View | None:
    """Says where the elements of a copy's source go, in their own order, if it takes them all."""
    views = [copy.loads[0].view, copy.writes[0].target]
    strides = views[0].strides
    for axis in (axis for axis, stride in enumerate(strides) if stride < 0):
        views = [_flipped(view, axis) for view in views]
    order = sorted(range(len(strides)), key=lambda axis: -abs(strides[axis]))
    source, target = (view.take_axes(order) for view in views)
    return target if source.is_whole else None


def _flipped(view: View, axis: int) -> View:
    strides = [-step if each == axis else step for each, step in enumerate(view.strides)]
    return view.with_axes(view.shape, strides, (view.shape[axis] - 1) * view.strides[axis])


def _are_apart(views: list[View]) -> bool:
    is_taken = np.zeros(views[0].base.size, bool)
    for view in views:
        counters = np.indices(view.shape, sparse=True)
        is_taken[view.offset + sum(n * s for n, s in zip(counters, view.strides, strict=True))] = 1
    return np.count_nonzero(is_taken) == sum(view.size for view in views)
