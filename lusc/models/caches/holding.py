"""Takes a cache out of a model's ports: its tensors become windows, and its mask a count."""

from collections.abc import Sequence

import numpy as np
from xdsl.dialects.builtin import i64
from xdsl.ir import Operation, SSAValue

from lus.arrays import Array, dtype_of
from lus.base.names import set_name
from lus.base.types import element_of, shape_of, tensor
from lus.builder import Builder
from lus.ops import FbyOp, WindowOp
from lus.upstream.attributes import integer_of
from lusc.arrays.layout import replaced
from lusc.importers.labels import label_for
from lusc.importers.model import Model
from lusc.importers.origin import CachePair, CacheRecord
from lusc.models.caches.trial import evaluated
from lusc.transforms.matching import RESHAPES, made_by, rearrangement_of, values_behind

_MOVES = (*RESHAPES, "tensor.extract_slice", "arith.extf", "arith.truncf")


def hold_cache(model: Model, cache: CacheRecord) -> list[str]:
    """Rewrites the model. Returns the pasts that it changes otherwise than by appending."""
    inputs = dict(model.inputs)
    outputs = dict(model.outputs)
    copied: list[str] = []
    appends = {
        p: _appends(model, cache, p, inputs[p.input], outputs[p.output]) for p in cache.pairs
    }
    top = Builder(model.block, before=model.block.first_op)
    _feed(top, cache, [inputs[name] for name, _ in cache.fed])
    windows: dict[SSAValue, SSAValue] = {
        join.results[0]: _window_for(join, pair.input)
        for pair, joins in appends.items()
        for join in joins
    }
    for joined, window in windows.items():
        joined.replace_all_uses_with(window)
    pasts = {pair.input for pair in cache.pairs}
    presents = {pair.output for pair in cache.pairs}
    outputs = {name: windows.get(value, value) for name, value in model.outputs}
    model.outputs = [port for port in outputs.items() if port[0] not in presents]
    needed = values_behind(list(outputs.values()))
    for pair, joins in appends.items():
        past = inputs[pair.input]
        if past not in needed:
            past.replace_all_uses_with(top.zero(past.type))
        elif joins and joins[0].operands[0] is past and cache.new <= cache.kept:
            past.replace_all_uses_with(_earlier_rows(top, pair, joins[0].operands[1]))
        else:
            past.replace_all_uses_with(_delayed(top, pair, outputs[pair.output], cache.new))
            copied.append(pair.input)
    for name in (*pasts, *(name for name, _ in cache.fed)):
        model.block.erase_arg(model.block.args[model.block.args.index(inputs.pop(name))])
    model.inputs = list(inputs.items())
    return copied


def _feed(b: Builder, cache: CacheRecord, ports: Sequence[SSAValue]) -> None:
    """Computes the mask, and any positions, from a count of the positions so far."""
    zero, new, kept = (b.constant(number, i64) for number in (0, cache.new, cache.kept))
    delay = FbyOp(zero, zero)
    b.place(delay)
    count = delay.result
    set_name(count, "cache.count")
    delay.operands = [zero, b.add(count, new)]
    mask, *positions = ports
    shape = shape_of(mask.type)
    first_filled = b.splat(b.sub(kept, count), shape)
    is_seen = b.compare("ge", b.iota(shape, len(shape) - 1, i64), first_filled)
    mask.replace_all_uses_with(b.select(is_seen, b.like(1, mask), b.like(0, mask)))
    for position in positions:
        shape = shape_of(position.type)
        places = b.splat(count, shape) if shape else count
        if shape[-1:] == (cache.new,) and cache.new > 1:
            places = b.add(places, b.iota(shape, len(shape) - 1, i64))
        position.replace_all_uses_with(b.cast(places, element_of(position.type)))


def _appends(
    model: Model, cache: CacheRecord, pair: CachePair, past: SSAValue, present: SSAValue
) -> list[Operation]:
    """Finds the concatenations that append to parts of a past, if the present is just those."""
    joins: list[Operation] = []
    pending = [present]
    while pending:
        value = pending.pop()
        join = made_by(value, "tensor.concat")
        if join and _is_append(join, past, cache):
            joins += [] if join in joins else [join]
        elif join:
            pending += join.operands
        elif source := _moved_from(value):
            pending.append(source)
        else:
            return []
    # The moves must bring each part back to where it is read on the next tick.
    random = np.random.default_rng(0)
    types = [join.results[0].type for join in joins]
    marks = [random.integers(-128, 128, shape_of(x), "i1").astype(dtype_of(x)) for x in types]
    given: dict[SSAValue, Array] = dict(zip((x.results[0] for x in joins), marks, strict=True))
    [whole] = evaluated(model, given, [present])
    latest = range(cache.new, cache.new + cache.kept)
    read = evaluated(model, {past: whole.take(latest, pair.axis)}, [x.operands[0] for x in joins])
    kept = (x.take(latest, integer_of(op, "dim")) for x, op in zip(marks, joins, strict=True))
    return joins if all(map(np.array_equal, read, kept)) else []


def _is_append(join: Operation, past: SSAValue, cache: CacheRecord) -> bool:
    lengths = [shape_of(part.type)[integer_of(join, "dim")] for part in join.operands]
    source = join.operands[0] if lengths == [cache.kept, cache.new] else None
    while source is not None and source is not past:
        source = _moved_from(source)
    return source is past


def _moved_from(value: SSAValue) -> SSAValue | None:
    """Gives the value of which this one is a reshape, transpose, fixed slice or float cast."""
    if (op := made_by(value, *_MOVES)) and len(op.operands) == 1:
        return op.operands[0]
    moved = rearrangement_of(value)
    return moved and moved.source


def _window_for(join: Operation, name: str) -> SSAValue:
    assert join.parent is not None
    b = Builder(join.parent, join.location, before=join)
    axis = integer_of(join, "dim")
    return _window(b, join.operands[1], axis, shape_of(join.results[0].type)[axis], name)


def _window(b: Builder, new: SSAValue, axis: int, length: int, name: str) -> SSAValue:
    """Gives the last `length` positions along an axis. A window holds them along its first."""
    order = [axis, *(other for other in range(len(shape_of(new.type))) if other != axis)]
    rows = b.transpose(new, order)
    empty = b.zero(tensor([length, *shape_of(rows.type)[1:]], element_of(new.type)))
    b.place(window := WindowOp(empty, rows))
    set_name(window.result, label_for(name))
    return b.transpose(window.result, [order.index(each) for each in sorted(order)])


def _earlier_rows(b: Builder, pair: CachePair, new: SSAValue) -> SSAValue:
    """Gives a past that is also read by itself, which the new positions may depend on."""
    b.place(delay := FbyOp(b.zero(new.type), new))
    return _window(b, delay.result, pair.axis, shape_of(pair.type)[pair.axis], pair.input)


def _delayed(b: Builder, pair: CachePair, present: SSAValue, new: int) -> SSAValue:
    shape = shape_of(pair.type)
    latest = Builder(b.block).slice(present, replaced([0] * len(shape), pair.axis, new), shape)
    b.place(delay := FbyOp(b.zero(pair.type), latest))
    set_name(delay.result, label_for(pair.input))
    return delay.result
