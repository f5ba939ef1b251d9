"""`conv` and `dot` as contractions.

What is left to the decomposition is no plain sum of products: 16-bit and complex floats, a `dot`
with an algorithm, any other attribute that is not read here, a dilated input, padding that counts,
and the shapes that `_contracted` names.
"""

from collections.abc import Mapping, Sequence
from math import prod
from typing import TypeVar

from xdsl.ir import Operation

from lus.composites import Use, read_zero_points
from lus.composites.conv import Convolution, read_convolution
from lus.composites.dot import read_einsum
from lusc.codegen.ir.contraction import Factor
from lusc.codegen.ir.values import F32, F64, I8, IOTA, Shape, Value, View, is_integer
from lusc.codegen.translate.context import Context
from lusc.codegen.translate.flow import Items
from lusc.codegen.translate.items import Layout

Label = TypeVar("Label")

_DOT_ATTRIBUTES = {"spec", "zero_points"}
_CONV_ATTRIBUTES = {"layout", "groups", "strides", "padding", "padding_value", "zero_points"}
_CONV_ATTRIBUTES |= {"input_dilation", "kernel_dilation"}
_MOST_REPEATS = 2**14


def dot(ctx: Context, op: Operation, use: Use) -> Items | None:
    if not _DOT_ATTRIBUTES.issuperset(use.attributes) or not _has_plain_types(op):
        return None
    einsum = read_einsum(use)
    operands = [ctx.items.narrow(value) or ctx.view(value) for value in op.operands]
    loops_by_operand = einsum.lhs, einsum.rhs
    sizes = dict(enumerate(einsum.result_shape))
    for operand, loops in zip(operands, loops_by_operand, strict=True):
        sizes.update(zip(loops, operand.shape, strict=True))
    sizes = dict(sorted(sizes.items()))
    points = read_zero_points(use)
    factors = [
        _unpadded(operand, [_index(sizes, {loop: 1}) for loop in loops], point)
        for operand, loops, point in zip(operands, loops_by_operand, points, strict=True)
    ]
    return _contracted(ctx, op, factors, einsum.result_shape, tuple(sizes.values()))


def conv(ctx: Context, op: Operation, use: Use) -> Items | None:
    """Translates a `conv`, unless it is left to its decomposition.

    Has a loop for each label of the result, then one for each label of the kernel but `o`. Features
    are a group `g`, and `o` or `i` within it. The taps along axis `0` are `k0`.
    """
    if not _CONV_ATTRIBUTES.issuperset(use.attributes):
        return None
    convolution = read_convolution(use)
    axes = convolution.geometry.axes
    if not _has_plain_types(op) or any(axis.input_dilation > 1 for axis in axes.values()):
        return None
    if any(sum(min(amount, 0) for amount in axis.padding) <= -axis.size for axis in axes.values()):
        return None
    if convolution.padding_value != convolution.zero_points[0]:
        return None
    kernel = ctx.view(op.operands[1])
    if kernel.is_static and kernel.dtype == I8 and kernel.footprint < kernel.size <= _MOST_REPEATS:
        # A mean pool's ones. Spelled out, they reach a kernel, which keeps no wide sums.
        kernel = View.of(Value.of(kernel.array()), kernel.shape)
    kept: dict[str, int] = {}
    for label, size in zip(convolution.result_layout, convolution.result_shape, strict=True):
        groups = convolution.groups
        kept |= {"g": groups, "o": size // groups} if label == "f" else {label: size}
    sizes = dict(kept)
    kernel_steps: list[dict[str, int]] = []
    for label, size in zip(convolution.kernel_layout, kernel.shape, strict=True):
        if label == "o":
            kernel_steps.append({"g": kept["o"], "o": 1})
        else:
            loop = f"k{label}" if label in axes else label
            sizes[loop] = size
            kernel_steps.append({loop: 1})
    factors = [
        _windows(ctx.view(op.operands[0]), convolution, sizes),
        _unpadded(
            kernel, [_index(sizes, steps) for steps in kernel_steps], convolution.zero_points[1]
        ),
    ]
    return _contracted(ctx, op, factors, tuple(kept.values()), tuple(sizes.values()))


def _windows(source: View, convolution: Convolution, sizes: Mapping[str, int]) -> Factor:
    """A convolution's input. Negative padding is cropped off at once."""
    geometry = convolution.geometry
    indices: list[View] = []
    padding: list[tuple[int, int]] = []
    for number, label in enumerate(geometry.layout):
        before = after = 0
        steps = {"g": sizes["i"], "i": 1} if label == "f" else {label: 1}
        if axis := geometry.axes.get(label):
            before, after = axis.padding
            steps = {label: axis.stride, f"k{label}": axis.kernel_dilation}
            size = axis.size + min(before, 0) + min(after, 0)
            source = source.narrowed(number, max(-before, 0), size)
        indices.append(_index(sizes, steps))
        padding.append((max(before, 0), max(after, 0)))
    return Factor(source, tuple(indices), tuple(padding), convolution.zero_points[0])


def _index(sizes: Mapping[Label, int], steps: Mapping[Label, int]) -> View:
    """The position that moves by `steps` along the loops that those name."""
    return View(IOTA, tuple(sizes.values()), tuple(steps.get(loop, 0) for loop in sizes))


def _unpadded(source: View, indices: Sequence[View], zero_point: int) -> Factor:
    return Factor(source, tuple(indices), ((0, 0),) * len(indices), zero_point)


def _has_plain_types(op: Operation) -> bool:
    layouts = [Layout.of(value.type) for value in (*op.operands, *op.results)]
    if not all(layout.size and not layout.is_complex for layout in layouts):
        return False
    dtypes = {layout.dtype for layout in layouts}
    return all(map(is_integer, dtypes)) or dtypes in ({F32}, {F64})


def _contracted(
    ctx: Context, op: Operation, factors: Sequence[Factor], kept: Shape, sizes: Shape
) -> Items | None:
    """Appends the op. `kept` is the leading part of `sizes` that the result has.

    A lone sum, a sum of one term and a sum with a splat stay nests, which fuse with others.
    """
    has_splat = any(factor.source.base.is_scalar for factor in factors)
    if has_splat or prod(kept) in (1, prod(sizes)):
        return None
    layout = Layout.of(op.results[0].type)
    result = View.of(ctx.b.value(layout.dtype, layout.size), kept)
    target = result.with_axes(sizes, result.strides + (0,) * (len(sizes) - len(kept)))
    return [View.of(ctx.b.contraction(factors[0], factors[1], target), layout.shape)]
