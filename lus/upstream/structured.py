"""Every linalg op with a body, seen as the `linalg.generic` that it stands for."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, cast

from xdsl.dialects.builtin import DYNAMIC_INDEX, ArrayAttr, DenseIntElementsAttr, ShapedType
from xdsl.ir import Block, Data, Operation, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineMap

from lus.upstream.attributes import SEGMENTS, integers_of
from lus.upstream.named import NAMED, maps_of

_UNNAMED = {f"linalg.{name}" for name in ("generic", "map", "reduce", "broadcast", "transpose")}


@dataclass(frozen=True)
class Structured:
    """A linalg op as a loop nest."""

    inputs: tuple[SSAValue, ...]
    """Tensors, or scalars, whose maps have no results."""
    outputs: tuple[SSAValue, ...]
    """What the results hold before the loops run."""
    maps: tuple[AffineMap, ...]
    """For each input, then each output: from the loops' counters to an index."""
    iterators: tuple[str, ...]
    """For each loop, "parallel" or "reduction"."""
    sizes: tuple[int, ...]
    """For each loop. Negative where no static shape tells it."""
    body: Block
    """Takes an element of each input and output, and ends in `linalg.yield`."""

    @property
    def operands(self) -> tuple[SSAValue, ...]:
        return self.inputs + self.outputs


def is_structured(name: str) -> bool:
    return name in NAMED or name in _UNNAMED


def structured(op: Operation) -> Structured | None:
    """Views a verified op as a loop nest, or gives None if it is no linalg op with a body."""
    if not is_structured(op.name):
        return None
    operands = tuple(op.operands)
    count = input_count(op)
    maps = indexing_maps(op)
    if op.name == "linalg.generic":
        iterators = tuple(map(str, _contents(op, "iterator_types")))
    else:
        kept = maps[-1].used_dims()
        loops = range(maps[-1].num_dims)
        iterators = tuple("parallel" if loop in kept else "reduction" for loop in loops)
    sizes = _loop_sizes(len(iterators), operands, maps)
    body = op.regions[0].block
    return Structured(operands[:count], operands[count:], maps, iterators, sizes, body)


def input_count(op: Operation) -> int:
    if SEGMENTS in op.properties:
        return integers_of(op, SEGMENTS)[0]
    return len(op.operands) // 2 if op.name == "linalg.reduce" else len(op.operands) - 1


def sizes_of(value: SSAValue) -> tuple[int, ...]:
    """Returns the shape of a tensor or a buffer, and `()` for a scalar."""
    return value.type.get_shape() if isinstance(value.type, ShapedType) else ()


def indexing_maps(op: Operation) -> tuple[AffineMap, ...]:
    if "indexing_maps" in op.properties:
        return _contents(op, "indexing_maps")
    return default_maps(op)


def default_maps(op: Operation) -> tuple[AffineMap, ...]:
    """Returns the indexing maps that an op's name and axes imply."""
    named = NAMED.get(op.name)
    if named is not None and named.spec is not None:
        return maps_of(named.spec, window_steps(op, "strides"), window_steps(op, "dilations"))
    ranks = [len(sizes_of(operand)) for operand in op.operands]
    loops = range(ranks[0] if op.name == "linalg.reduce" else ranks[-1])
    dimensions = integers_of(op, "dimensions")
    others = [loop for loop in loops if loop not in dimensions]
    match op.name:
        case "linalg.reduce":
            indexing = [loops] * (len(ranks) // 2) + [others] * (len(ranks) // 2)
        case "linalg.broadcast":
            indexing = [others, loops]
        case "linalg.transpose":
            indexing = [map(integers_of(op, "permutation").index, loops), loops]
        case _:
            indexing = [loops if rank else () for rank in ranks]
    return tuple(_projection(len(loops), axes) for axes in indexing)


def _projection(loops: int, axes: Iterable[int]) -> AffineMap:
    return AffineMap(loops, 0, tuple(map(AffineDimExpr, axes)))


def _contents(op: Operation, name: str) -> tuple[Any, ...]:
    return tuple(item.data for item in cast("ArrayAttr[Data[Any]]", op.properties[name]))


def window_steps(op: Operation, name: str) -> tuple[int, ...]:
    """Reads the `strides` or `dilations` of a named op: one for each axis of its window."""
    stored = cast("DenseIntElementsAttr | None", op.properties.get(name))
    steps = (1,) if stored is None else tuple(stored.get_values())
    return steps * NAMED[op.name].window_rank if len(steps) == 1 else steps


def _loop_sizes(
    loops: int, operands: Sequence[SSAValue], maps: Sequence[AffineMap]
) -> tuple[int, ...]:
    sizes = [DYNAMIC_INDEX] * loops
    for operand, indexing in zip(operands, maps, strict=True):
        for size, axis in zip(sizes_of(operand), indexing.results, strict=True):
            if isinstance(axis, AffineDimExpr) and sizes[axis.position] < 0:
                sizes[axis.position] = size
    return tuple(sizes)
