"""Reductions and contractions."""

from collections.abc import Hashable, Sequence
from math import prod
from string import ascii_letters

from xdsl.ir import SSAValue

from lus.builder import Builder
from lusc.arrays.arithmetic import (
    add,
    and_,
    astype,
    compare,
    divide,
    extremes,
    iota,
    multiply,
    or_,
    remainder,
    subtract,
    where,
)
from lusc.arrays.computing import composite, emit
from lusc.arrays.dtypes import DType, as_signed
from lusc.arrays.layout import reshape, restride, transpose
from lusc.arrays.refusals import require
from lusc.arrays.tensor import Tensor, constant, full

Labels = Sequence[Hashable]
"""One for each axis, as in einsum."""


def reduce(job: str, x: Tensor, axes: Sequence[int]) -> Tensor:
    """Reduces by `add`, `mul`, `max` or `min`. The axes stay, with size 1."""
    least, greatest = extremes(x.dtype)
    start = constant({"add": 0, "mul": 1, "max": least, "min": greatest}[job], x.dtype).known("")
    shape = [1 if axis in axes else size for axis, size in enumerate(x.shape)]
    if x.size == 0:
        return full(shape, start, x.dtype)
    if x.size == prod(shape):
        return x
    if job in ("max", "min"):
        job += "_unsigned" if x.kind in "ub" else "_signed"

    def combine(b: Builder, item: SSAValue, so_far: SSAValue) -> SSAValue:
        return b.arithmetic(job, so_far, item)

    return reshape(
        emit(lambda b, v: b.reduce(v, axes, as_signed(start), combine), [x], x.dtype), shape
    )


def total(x: Tensor, axes: Sequence[int]) -> Tensor:
    """Sums over some axes, which stay with size 1."""
    return reduce("add", x, axes)


def mean(x: Tensor, axes: Sequence[int]) -> Tensor:
    """Averages over some axes. The mean of integers is exact, and then rounded towards zero."""
    count = prod(x.shape[axis] for axis in axes)
    if count == 1:
        return x
    if x.kind == "f":
        return divide(total(x, axes), count)
    if x.dtype.itemsize < 8:
        return astype(divide(total(astype(x, f"{x.kind}8"), axes), count), x.dtype)
    # No type is wider, so each element is divided first, and the remainders are added up apart.
    rests = total(remainder(x, count), axes)
    whole = add(total(divide(x, count), axes), divide(rests, count))
    if x.kind == "u":
        return whole
    rest = remainder(rests, count)
    is_over = and_(compare("gt", whole, 0), compare("lt", rest, 0))
    is_under = and_(compare("lt", whole, 0), compare("gt", rest, 0))
    return where(is_over, subtract(whole, 1), where(is_under, add(whole, 1), whole))


def position_of(job: str, x: Tensor, axis: int, last: bool = False) -> Tensor:
    """Finds where the `max` or the `min` is. As in NumPy, a NaN wins."""
    require(x.shape[axis], "the axis is empty")
    hits = compare("eq", x, reduce(job, x, [axis]))
    if x.kind == "f":
        hits = or_(hits, compare("ne", x, x))
    places = where(hits, iota(x.shape, axis), -1 if last else x.shape[axis])
    return reduce("max" if last else "min", places, [axis])


def einsum(
    operands: Sequence[tuple[Tensor, Labels]], result: Labels, dtype: DType | None = None
) -> Tensor:
    """Contracts the operands from left to right. An axis of size 1 broadcasts."""
    sizes = _sizes(operands)
    shape = [sizes[label] for label in result]
    dtype = dtype or operands[0][0].dtype
    if 0 in sizes.values():
        return full(shape, 0, dtype)
    terms = [_distinct_axes(x, labels, sizes) for x, labels in operands]
    x, labels = terms[0]
    for position, (y, others) in enumerate(terms[1:], 2):
        needed = [*result, *(label for _, later in terms[position:] for label in later)]
        kept = [label for label in dict.fromkeys(needed) if label in (*labels, *others)]
        x = _product((x, labels), (y, others), kept, dtype)
        labels = kept
    return reshape(_arranged(astype(x, dtype), labels, result), shape)


def _sizes(operands: Sequence[tuple[Tensor, Labels]]) -> dict[Hashable, int]:
    sizes: dict[Hashable, int] = {}
    shapes = " and ".join(str(list(x.shape)) for x, _ in operands)
    for x, labels in operands:
        require(len(labels) == x.rank, f"the ranks of {shapes} do not fit")
        for label, size in zip(labels, x.shape, strict=True):
            before = sizes.get(label, 1)
            require(before == size or 1 in (before, size), f"the shapes {shapes} do not fit")
            sizes[label] = size if before == 1 else before
    return sizes


def _distinct_axes(x: Tensor, labels: Labels, whole: dict[Hashable, int]) -> tuple[Tensor, Labels]:
    """Drops the axes that broadcast, and takes the diagonal where a label is repeated."""
    axes = [
        (label, size) for label, size in zip(labels, x.shape, strict=True) if size == whole[label]
    ]
    sizes = dict(axes)
    if len(sizes) == len(axes):
        return reshape(x, list(sizes.values())), list(sizes)
    steps = dict.fromkeys(sizes, 0)
    for axis, (label, _) in enumerate(axes):
        steps[label] += prod(size for _, size in axes[axis + 1 :])
    loops = [(sizes[label], 0, step) for label, step in steps.items()]
    return restride(reshape(x, [x.size]), [0], loops), list(sizes)


def _product(
    lhs: tuple[Tensor, Labels], rhs: tuple[Tensor, Labels], kept: Labels, dtype: DType
) -> Tensor:
    x, left = lhs
    y, right = rhs
    if all(label in kept for label in left if label in right):
        return multiply(*(_arranged(astype(z, dtype), labels, kept) for z, labels in (lhs, rhs)))
    letters = dict(zip(dict.fromkeys([*left, *right]), ascii_letters, strict=False))
    if all(isinstance(label, str) and len(label) == 1 for label in letters):
        letters = {label: str(label) for label in letters}
    spec = "{},{}->{}".format(*("".join(map(letters.__getitem__, s)) for s in (left, right, kept)))
    return composite("dot", [x, y], dtype, spec=spec)


def _arranged(x: Tensor, labels: Labels, wanted: Labels) -> Tensor:
    """Sums over the labels that are not wanted. Those that `x` lacks get size 1."""
    summed = [axis for axis, label in enumerate(labels) if label not in wanted]
    order = [labels.index(label) for label in wanted if label in labels]
    shape = [x.shape[labels.index(label)] if label in labels else 1 for label in wanted]
    return reshape(transpose(total(x, summed), [*order, *summed]), shape)


def matmul(x: Tensor, y: Tensor, dtype: DType | None = None, transposed: bool = False) -> Tensor:
    """Multiplies as `numpy.matmul`. With `transposed`, the last two axes of `y` are swapped."""
    require(x.rank and y.rank, "a scalar is no matrix")
    batch = "abcdefghijlopqrstuvwxyz"[: max(x.rank, y.rank, 2) - 2]
    left = (batch + "mk")[-x.rank :]
    right = (batch + ("nk" if transposed else "kn"))[-y.rank :] if y.rank > 1 else "k"
    fits = x.shape[-1] == y.shape[right.index("k")]
    require(fits, f"the shapes {list(x.shape)} and {list(y.shape)} cannot be multiplied")
    result = batch + "m" * (x.rank > 1) + "n" * (y.rank > 1)
    return einsum([(x, list(left)), (y, list(right))], list(result), dtype)
