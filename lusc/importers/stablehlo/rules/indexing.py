"""Ops that move elements to places computed as the program runs.

Ours fault on a place that is out of range. StableHLO's reads and updates of a slice move it back
in, and its scatter skips it.
"""

from collections.abc import Callable, Sequence
from math import prod

from xdsl.dialects.builtin import i64
from xdsl.ir import SSAValue
from xdsl.ir.affine import AffineExpr

from lus.base.types import element_of, index, shape_of, tensor
from lus.builder import Builder, Values
from lusc.importers.stablehlo.rules.base import Rule, Site, all_of, boxed, known
from lusc.importers.stablehlo.rules.conversions import convert
from lusc.importers.stablehlo.rules.shapes import reshape

Place = int | SSAValue


def _clamped(b: Builder, start: SSAValue, is_unsigned: bool, last: int) -> Place:
    if last == 0:
        return 0
    if (constant := known(start)) is not None:
        return last if is_unsigned and constant < 0 else min(max(int(constant), 0), last)
    wide = b.cast(start, i64, signed=not is_unsigned)
    if not is_unsigned:
        wide = b.maximum(wide, b.zero(i64))
    return b.cast(b.apply("arith.minui", wide, b.like(last, wide)), index)


def _corner(
    b: Builder, site: Site, starts: Values, x: SSAValue, sizes: Sequence[int]
) -> list[Place]:
    return [
        _clamped(b, start, site.is_unsigned(-1), whole - size)
        for start, whole, size in zip(starts, shape_of(x.type), sizes, strict=True)
    ]


def _dynamic_slice(b: Builder, site: Site, x: SSAValue, *starts: SSAValue) -> SSAValue:
    if x.type == site.type:
        return x
    return b.slice(x, _corner(b, site, starts, x, site.shape), site.shape)


def _dynamic_update_slice(
    b: Builder, site: Site, x: SSAValue, update: SSAValue, *starts: SSAValue
) -> SSAValue:
    sizes = shape_of(update.type)
    if update.type == x.type or 0 in sizes:
        return x if 0 in sizes else update
    return b.insert_slice(update, x, _corner(b, site, starts, x, sizes))


def _gather(b: Builder, site: Site, x: SSAValue, starts: SSAValue) -> SSAValue:
    """Reads windows at computed places, in a nest with a loop for each axis of the result."""
    shape = shape_of(x.type)
    rank = len(site.shape)
    numbers = site["dimension_numbers"]
    if 0 in shape:
        return b.zero(site.type)
    vector_axis = numbers["index_vector_dim"]
    started = numbers["start_index_map"]
    start_axes = [axis for axis in range(len(shape_of(starts.type))) if axis != vector_axis]
    batch_loops = [loop for loop in range(rank) if loop not in numbers["offset_dims"]]
    loop_of_start = dict(zip(start_axes, batch_loops, strict=True))
    batched = zip(
        numbers["operand_batching_dims"], numbers["start_indices_batching_dims"], strict=True
    )
    loop_of = {axis: loop_of_start[partner] for axis, partner in batched}
    sliced = [a for a in range(len(shape)) if a not in (*loop_of, *numbers["collapsed_slice_dims"])]
    loop_of |= dict(zip(sliced, numbers["offset_dims"], strict=True))

    def element(b: Builder, *components: SSAValue) -> SSAValue:
        place: list[Place] = [0] * len(shape)
        for axis, start in zip(started, components[:-1], strict=True):
            last = shape[axis] - max(site["slice_sizes"][axis], 1)
            place[axis] = _clamped(b, start, site.is_unsigned(1), last)
        for axis, loop in loop_of.items():
            start = place[axis]
            step = b.loop_index(loop)
            place[axis] = b.add(start, step) if isinstance(start, SSAValue) else step
        return b.extract(x, place) if shape else x

    def component_map(n: int) -> list[int | AffineExpr]:
        axes = range(len(shape_of(starts.type)))
        return [loop_of_start.get(axis, AffineExpr.constant(n)) for axis in axes]

    maps = [*map(component_map, range(len(started))), range(rank)]
    output = b.empty(tensor(site.shape, element_of(x.type)))
    inputs = [boxed(b, starts)] * len(started)
    return b.generic(inputs, [output], maps, ["parallel"] * rank, element)[0]


def _scatter(b: Builder, site: Site, *operands: SSAValue) -> Values:
    """Combines updates into tensors, one window at a time.

    As in XLA, a window that is partly out of range is skipped whole.
    """
    count = len(operands) // 2
    numbers = site["scatter_dimension_numbers"]
    starts = boxed(b, operands[count])
    vector_axis = numbers["index_vector_dim"]
    promoted = [
        boxed(b, convert(b, operands[n], site.op.operands[n].type, result.type))
        for first in (0, count + 1)
        for n, result in enumerate(site.op.results, first)
    ]
    targets = promoted[:count]
    updates = promoted[count:]
    if 0 in shape_of(updates[0].type):
        return targets
    window = _window_sizes(site, shape_of(updates[0].type))

    def update_at(b: Builder, position: list[Place], targets: Values) -> Values:
        corner, fits = _scatter_corner(b, site, starts, position, window)
        rest = iter(position)
        window_axes = numbers["update_window_dims"]
        source = [
            0 if a in window_axes else next(rest) for a in range(len(shape_of(updates[0].type)))
        ]

        def write(b: Builder) -> Values:
            return _combine(b, site, targets, corner, window, updates, source)

        return b.if_(all_of(b, *fits), write, lambda _: targets) if fits else write(b)

    sizes = [size for axis, size in enumerate(shape_of(starts.type)) if axis != vector_axis]
    return _for_each(b, sizes, [], targets, update_at)


def _window_sizes(site: Site, updates: Sequence[int]) -> list[int]:
    """Gives the size of a scatter's window along each axis of the result."""
    numbers = site["scatter_dimension_numbers"]
    single = (*numbers["inserted_window_dims"], *numbers["input_batching_dims"])
    sizes = (updates[axis] for axis in numbers["update_window_dims"])
    return [1 if axis in single else next(sizes) for axis in range(len(site.shape))]


def _scatter_corner(
    b: Builder, site: Site, starts: SSAValue, position: list[Place], window: Sequence[int]
) -> tuple[list[Place], list[SSAValue]]:
    """Finds where a window goes, and the conditions for it to fit there."""
    numbers = site["scatter_dimension_numbers"]
    vector_axis = numbers["index_vector_dim"]
    rank = len(shape_of(starts.type))
    is_unsigned = site.is_unsigned(len(site.op.results))

    def place(component: int) -> list[Place]:
        return [*position[:vector_axis], component, *position[vector_axis:]][:rank]

    corner: list[Place] = [0] * len(window)
    batched = zip(
        numbers["input_batching_dims"], numbers["scatter_indices_batching_dims"], strict=True
    )
    for axis, partner in batched:
        corner[axis] = place(0)[partner]
    fits = []
    for component, axis in enumerate(numbers["scattered_dims_to_operand_dims"]):
        start = b.cast(b.extract(starts, place(component)), i64, signed=not is_unsigned)
        # Read as unsigned, a negative start is too large.
        fits.append(b.compare("ule", start, b.like(site.shape[axis] - window[axis], start)))
        corner[axis] = b.cast(start, index)
    return corner, fits


def _combine(
    b: Builder,
    site: Site,
    targets: Values,
    corner: list[Place],
    window: Sequence[int],
    updates: Values,
    source: list[Place],
) -> Values:
    """Combines the window of `targets` at `corner` with that of `updates` at `source`."""
    (combine,) = site.regions
    count = len(targets)
    if prod(window) == 1:
        old = [b.extract(x, corner) for x in targets]
        new = [b.extract(x, source) for x in updates]
        return [
            b.insert(x, into, corner)
            for x, into in zip(combine(b, *old, *new), targets, strict=True)
        ]
    axes = site["scatter_dimension_numbers"]["update_window_dims"]
    sizes = [size if axis in axes else 1 for axis, size in enumerate(shape_of(updates[0].type))]
    new = [reshape(b, b.slice(x, source, sizes), window) for x in updates]
    region = site.op.regions[0]
    if region.returned != region.arguments[count:]:
        old = [b.slice(x, corner, window) for x in targets]
        maps = [range(len(window))] * 2 * count
        loops = ["parallel"] * len(window)
        new = b.generic(new, old, maps, loops, lambda b, *xs: combine(b, *xs[count:], *xs[:count]))
    return [b.insert_slice(x, into, corner) for x, into in zip(new, targets, strict=True)]


def _for_each(
    b: Builder,
    sizes: Sequence[int],
    position: list[Place],
    carried: Values,
    body: Callable[[Builder, list[Place], Values], Values],
) -> Values:
    """A nest of loops."""
    if not sizes:
        return body(b, position, carried)

    def inner(b: Builder, counter: Place, *carried: SSAValue) -> Values:
        return _for_each(b, sizes[1:], [*position, counter], carried, body)

    return inner(b, 0, *carried) if sizes[0] == 1 else b.for_(0, sizes[0], 1, carried, inner)


RULES: dict[str, Rule] = {
    "dynamic_slice": _dynamic_slice,
    "dynamic_update_slice": _dynamic_update_slice,
    "gather": _gather,
    "scatter": _scatter,
}
