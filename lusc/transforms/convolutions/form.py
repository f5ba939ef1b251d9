"""A `conv` as plain data, which a pattern reads, changes and builds again."""

from dataclasses import dataclass, replace
from string import digits
from typing import Self

import numpy as np
from xdsl.ir import SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from lus.arrays import dtype_of
from lus.base.types import element_of, index, shape_of
from lus.composites import Use, WindowAxis
from lus.composites.conv import read_convolution
from lus.ops import CompositeOp
from lusc.arrays.computing import composite
from lusc.arrays.dtypes import DType
from lusc.arrays.refusals import TooLarge
from lusc.arrays.tensor import Emitter, Tensor
from lusc.transforms.rewriting import KnownValues, Replacement, is_builtin


@dataclass(frozen=True)
class ConvForm:
    """The operands and attributes of a `conv`. No axis is empty."""

    x: Tensor
    kernel: Tensor
    layout: str
    kernel_layout: str
    result_layout: str
    axes: dict[str, WindowAxis]
    """By digit, in order."""
    groups: int
    zero_points: tuple[int, int]
    padding_value: int
    dtype: DType
    """The result's."""

    @property
    def result_shape(self) -> list[int]:
        sizes = dict(zip(self.layout, self.x.shape, strict=True))
        sizes["f"] = self.kernel.shape[self.kernel_layout.index("o")]
        sizes |= {digit: axis.result_size for digit, axis in self.axes.items()}
        return [sizes[label] for label in self.result_layout]

    def with_axis(self, digit: str, axis: WindowAxis, kernel: Tensor) -> Self:
        """Returns the form with another window on one axis, and the kernel that goes with it."""
        return replace(self, kernel=kernel, axes=self.axes | {digit: axis})

    def build(self) -> Tensor:
        """Builds the `conv`, with no attribute that is at its default."""
        axes = self.axes.values()
        layout = f"{self.layout},{self.kernel_layout}->{self.result_layout}"
        plain_layout = "bf{0},oi{0}->bf{0}".format(digits[: len(axes)])
        ones = [1] * len(axes)
        stated = {
            "layout": (layout, plain_layout),
            "strides": ([axis.stride for axis in axes], ones),
            "padding": ([axis.padding for axis in axes], [(0, 0)] * len(axes)),
            "input_dilation": ([axis.input_dilation for axis in axes], ones),
            "kernel_dilation": ([axis.kernel_dilation for axis in axes], ones),
            "groups": (self.groups, 1),
            "zero_points": (self.zero_points, (0, 0)),
            "padding_value": (self.padding_value, self.zero_points[0]),
        }
        options = {name: value for name, (value, plain) in stated.items() if value != plain}
        return composite("conv", [self.x, self.kernel], self.dtype, (), **options)


@dataclass
class ConvPattern(RewritePattern):
    """Replaces each built-in `conv` by what `rewritten` makes of its form."""

    known: KnownValues

    def rewritten(self, conv: ConvForm) -> Tensor | None:
        """Returns the same result in another way, or None to leave the op."""
        raise NotImplementedError

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: CompositeOp, rewriter: PatternRewriter) -> None:
        if not is_builtin(op, "conv") or not all(map(has_numbers, (*op.operands, *op.results))):
            return
        replacement = Replacement(op)
        try:
            result = self.rewritten(form_of(op, replacement))
        except TooLarge:
            result = None
        if result is None:
            replacement.discard()
        else:
            replacement.commit(rewriter, [replacement.value(result)])

    def may_skip_zeros(self, conv: ConvForm) -> bool:
        """Tells whether padding surely adds nothing. Times a NaN or an infinity, zero is NaN."""
        if conv.kernel.kind == "i":
            return conv.padding_value == conv.zero_points[0]
        assert conv.kernel.stored is not None
        weights = self.known.array_of(conv.kernel.stored)
        return weights is not None and bool(np.isfinite(weights).all())


def has_numbers(value: SSAValue) -> bool:
    """Tells whether a value has elements, and of a type that `lusc.arrays` can name."""
    return 0 not in shape_of(value.type) and element_of(value.type) != index


def form_of(op: CompositeOp, emitter: Emitter) -> ConvForm:
    """Reads a built-in `conv`, with its operands as tensors of an emitter."""
    read = read_convolution(Use("conv", op.operand_types, op.options.data))
    x, kernel = map(emitter.wrap, op.operands)
    return ConvForm(
        x,
        kernel,
        read.geometry.layout,
        read.kernel_layout,
        read.result_layout,
        read.geometry.axes,
        read.groups,
        read.zero_points,
        read.padding_value,
        dtype_of(op.result_types[0]),
    )
