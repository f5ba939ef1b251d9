"""What each op of the linalg dialect must satisfy."""

from collections.abc import Sequence
from typing import Any

from xdsl.dialects.builtin import MemRefType, ShapedType, TensorType
from xdsl.ir import Operation
from xdsl.ir.affine import AffineDimExpr, AffineExpr, AffineMap
from xdsl.utils.exceptions import VerifyException

from lus.upstream.affine import stray_index
from lus.upstream.attributes import SEGMENTS, integer_of, integers_of
from lus.upstream.checks import (
    FLOATS,
    agree,
    counted,
    expect_axes,
    expect_elements,
    expect_indices,
    expect_region,
    expect_tensor,
    expect_type,
    expect_types,
    fail,
    scalar_of,
    shapes_agree,
    shown,
)
from lus.upstream.dialects.linalg_bodies import elements_of, implicit_body, recipe_of
from lus.upstream.named import ARITY, NAMED
from lus.upstream.structured import (
    Structured,
    default_maps,
    indexing_maps,
    input_count,
    is_structured,
    sizes_of,
    structured,
)
from lus.upstream.verify import verify_op

_EXACT = ("linalg.broadcast", "linalg.transpose", "linalg.reduce")
"""In these a dynamic size matches only a dynamic size."""


def check_structured(op: Operation) -> None:
    check_header(op)
    if op.regions[0].first_block is None and op.name in NAMED:
        implicit_body(op)  # The parser could not build it, and this says why.
    elements = elements_of(op.operand_types)
    expect_region(op, op.regions[0], elements, "linalg.yield", elements[input_count(op) :])
    nest = structured(op)
    assert nest is not None
    _check_extents(op, nest)


def check_header(op: Operation) -> None:
    """Checks all that depends on neither the body nor the sizes."""
    groups = integers_of(op, SEGMENTS)
    if SEGMENTS in op.properties and (
        len(groups) != 2 or min(groups) < 0 or sum(groups) != len(op.operands)
    ):
        fail(f"the {SEGMENTS} of {op.name} must count its inputs and its outputs")
    _check_counts(op)
    outputs = op.operand_types[input_count(op) :]
    for type in outputs:
        if not isinstance(type, TensorType | MemRefType):
            fail(f"an output of {op.name} must be a tensor of known rank, not {type}")
    if len({type.name for type in op.operand_types if isinstance(type, ShapedType)}) > 1:
        fail(f"{op.name} cannot mix tensors with buffers or vectors")
    expect_types(op, "results", op.result_types, [x for x in outputs if isinstance(x, TensorType)])
    _SPECIAL_RULES.get(op.name, _check_named)(op)
    _check_maps(op, indexing_maps(op))


def _check_counts(op: Operation) -> None:
    inputs = input_count(op)
    outputs = len(op.operands) - inputs
    if op.name == "linalg.generic":
        wanted = (inputs, max(outputs, 1))
    elif op.name == "linalg.reduce":
        wanted = (max(inputs, 1),) * 2
    elif op.name in NAMED:
        wanted = (NAMED[op.name].inputs or ARITY[recipe_of(op)], 1)
    else:
        wanted = (inputs if op.name == "linalg.map" else 1, 1)
    if (inputs, outputs) != wanted:
        takes = f"{counted(wanted[0], 'input')} and {counted(wanted[1], 'output')}"
        fail(f"{op.name} takes {takes}, not {inputs} and {outputs}")


def _check_maps(op: Operation, maps: Sequence[AffineMap]) -> None:
    if len(maps) != len(op.operands):
        fail(
            f"{op.name} needs an indexing map for each operand: {len(op.operands)}, not {len(maps)}"
        )
    iterators: Any = op.properties.get("iterator_types")
    loops = maps[-1].num_dims if iterators is None else len(iterators)
    for number, (operand, indexing) in enumerate(zip(op.operands, maps, strict=True), 1):
        if indexing.num_dims != loops or indexing.num_symbols:
            fail(f"indexing map {number} of {op.name} must take its {loops} loops and no symbols")
        if (rank := len(indexing.results)) != len(sizes_of(operand)):
            fail(f"operand {number} of {op.name} must have rank {rank}, unlike {operand.type}")
    sized = {x.position for m in maps for x in m.results if isinstance(x, AffineDimExpr)}
    for loop in range(loops):
        if loop not in sized:
            fail(f"no operand of {op.name} tells the size of loop d{loop}: index one by it alone")


def _check_extents(op: Operation, nest: Structured) -> None:
    for number, (operand, indexing) in enumerate(zip(nest.operands, nest.maps, strict=True), 1):
        for axis, (size, place) in enumerate(zip(sizes_of(operand), indexing.results, strict=True)):
            if problem := _misfit(op, nest.sizes, place, size):
                fail(f"axis {axis} of operand {number} of {op.name}, a {operand.type}, {problem}")


def _misfit(op: Operation, loops: Sequence[int], place: AffineExpr, size: int) -> str | None:
    """Says why an axis of `size` does not suit the indices that `place` makes, if it does not."""
    if isinstance(place, AffineDimExpr):
        wanted = loops[place.position]
        fits = size == wanted if op.name in _EXACT else agree(size, wanted)
        return None if fits else f"must have the size {wanted} to match the others"
    if op.name in NAMED and size > 0 and min(loops) == 0:
        # No loop runs, but MLIR still tries each one's last index, which is -1 for an empty one.
        last = place.eval([count - 1 for count in loops], [])
        return None if 0 <= last < size else "does not suit an empty window or output"
    if size < 0 or min(loops, default=1) <= 0:
        return None
    stray = stray_index(place, loops, size)
    return None if stray is None else f"would be indexed at {stray}"


def _check_named(op: Operation) -> None:
    rank = NAMED[op.name].window_rank
    for name in ("strides", "dilations"):
        steps: Any = op.properties.get(name)
        if steps is not None and (steps.get_shape() != (rank,) or min(steps.get_values()) < 1):
            fail(f"the {name} of {op.name} must be {counted(rank, 'positive number')}")


def _check_fill(op: Operation) -> None:
    expect_type(op, "value", op.operands[0].type, elements_of(op.operand_types)[-1])


def _loops_of(op: Operation) -> list[list[int]]:
    """Lists, for each map of a contraction, the loops that it picks."""
    picks: list[list[int]] = []
    for indexing in indexing_maps(op):
        loops = [x.position for x in indexing.results if isinstance(x, AffineDimExpr)]
        if len(set(loops)) != len(indexing.results):
            fail(f"each map of {op.name} must pick loops, each at most once, unlike {indexing}")
        picks.append(loops)
    if len(picks) != 3:
        fail(f"{op.name} needs 3 indexing maps, not {len(picks)}")
    return picks


def _check_contract(op: Operation) -> None:
    left, right, output = map(set, _loops_of(op))
    if not left & right - output:
        fail(f"{op.name} needs a loop that both inputs use and the output does not")
    if strays := (left ^ right) - output | output - left - right:
        fail(f"only one operand of {op.name} uses loop d{min(strays)}")


def _check_matmul(op: Operation) -> None:
    """Checks that a matmul's own maps only transpose or broadcast its inputs."""
    picks = _loops_of(op)
    usual = default_maps(op)
    summed = usual[0].num_dims - 1
    fits = all(set(loops) <= m.used_dims() for loops, m in zip(picks, usual, strict=True))
    fits = fits and all(summed in loops for loops in picks[:2])
    if not fits or indexing_maps(op)[2] != usual[2]:
        fail(
            f"the maps of {op.name} may only transpose or broadcast its inputs: use linalg.contract"
        )


def _expect_shaped(op: Operation) -> None:
    for operand in op.operands:
        if not isinstance(operand.type, ShapedType):
            fail(f"{op.name} works on tensors, not {operand.type}")


def _expect_one_shape(op: Operation, role: str, shapes: Sequence[Sequence[int]]) -> None:
    for shape in shapes:
        if shape != shapes[0]:
            found = f"{shown(shapes[0])} and {shown(shape)}"
            fail(f"the {role} of {op.name} must have one shape, not {found}")


def _check_map(op: Operation) -> None:
    _expect_shaped(op)
    _expect_one_shape(op, "operands", [sizes_of(operand) for operand in op.operands])


def _check_reduce(op: Operation) -> None:
    _expect_shaped(op)
    shapes = [sizes_of(operand) for operand in op.operands]
    count = input_count(op)
    _expect_one_shape(op, "inputs", shapes[:count])
    _expect_one_shape(op, "outputs", shapes[count:])
    expect_axes(op, "dimensions", integers_of(op, "dimensions"), len(shapes[0]))


def _expect_copy(op: Operation) -> None:
    _expect_shaped(op)
    expect_type(op, "output's elements", *reversed(elements_of(op.operand_types)))


def _check_broadcast(op: Operation) -> None:
    _expect_copy(op)
    added = sorted(integers_of(op, "dimensions"))
    expect_axes(op, "dimensions", added, len(sizes_of(op.operands[1])))


def _check_transpose(op: Operation) -> None:
    _expect_copy(op)
    order = integers_of(op, "permutation")
    rank = len(sizes_of(op.operands[1]))
    if sorted(order) != list(range(rank)):
        fail(f"{list(order)} is no permutation of the {counted(rank, 'axis')} of {op.name}")


_SPECIAL_RULES = {
    "linalg.generic": lambda _: None,
    "linalg.map": _check_map,
    "linalg.reduce": _check_reduce,
    "linalg.broadcast": _check_broadcast,
    "linalg.transpose": _check_transpose,
    "linalg.fill": _check_fill,
    "linalg.contract": _check_contract,
    "linalg.matmul": _check_matmul,
    "linalg.batch_matmul": _check_matmul,
    "linalg.batch_reduce_matmul": _check_matmul,
}


def check_softmax(op: Operation) -> None:
    source, output = (expect_tensor(op, "operands", type) for type in op.operand_types)
    expect_elements(op, source, FLOATS)
    expect_type(op, "output's elements", scalar_of(output), scalar_of(source))
    if not shapes_agree(source.get_shape(), output.get_shape()):
        fail(f"the output of {op.name} must have the shape of {source}, unlike {output}")
    expect_type(op, "result", op.results[0].type, output)
    expect_axes(op, "dimension", [integer_of(op, "dimension")], source.get_num_dims())


def check_index(op: Operation) -> None:
    expect_indices(op, "result", op.results)
    parent = op.parent_op()
    if parent is None:
        return
    if not is_structured(parent.name):
        fail(f"{op.name} belongs directly in the body of a linalg op")
    loops = _loop_count(parent)
    if loops is not None and not 0 <= (loop := integer_of(op, "dim")) < loops:
        fail(f"{op.name} names loop {loop}, but {parent.name} has {counted(loops, 'loop')}")


def _loop_count(op: Operation) -> int | None:
    """Counts an op's loops, or gives None for a malformed op, which has its own error."""
    try:
        verify_op(op)
    except VerifyException:
        return None
    return indexing_maps(op)[-1].num_dims
