"""Turns a convolution whose window does not slide over its neighbours into a product."""

from dataclasses import dataclass
from string import ascii_uppercase, digits

from xdsl.dialects.builtin import ModuleOp
from xdsl.pattern_rewriter import RewritePattern

from lus.composites import WindowAxis
from lusc.arrays.computing import composite
from lusc.arrays.layout import along, reshape
from lusc.arrays.tensor import Tensor
from lusc.transforms.convolutions.form import ConvForm, ConvPattern
from lusc.transforms.rewriting import KnownValues, RewritePass

_LETTERS = str.maketrans(digits, ascii_uppercase[: len(digits)])
"""A `spec` has no digits."""


@dataclass(frozen=True)
class ConvsToDots(RewritePass):
    """Makes a dot of a conv that has, on each axis, one window or a window of one element."""

    name = "lus-convs-to-dots"
    trigger = "conv"

    def pattern(self, module: ModuleOp) -> RewritePattern:
        return _AsDot(KnownValues(module))


class _AsDot(ConvPattern):
    def rewritten(self, conv: ConvForm) -> Tensor | None:
        if conv.groups > 1 or not all(map(_is_product, conv.axes.values())):
            return None
        x = conv.x
        for digit, axis in conv.axes.items():
            x = along(x, conv.layout.index(digit), _elements_read(axis))
        # An axis that the window covers is summed over. Any other is kept, and the kernel lacks it.
        kept = [
            digit for digit, axis in conv.axes.items() if axis.window < len(_elements_read(axis))
        ]
        sizes = dict(zip(conv.kernel_layout, conv.kernel.shape, strict=True))
        kernel_labels = "".join(label for label in sizes if label not in kept)
        kernel = reshape(conv.kernel, [sizes[label] for label in kernel_labels])
        result_labels = "".join(label for label in conv.result_layout if label in ("b", "f", *kept))
        spec = f"{conv.layout.replace('f', 'i')},{kernel_labels}->{result_labels.replace('f', 'o')}"
        spec = spec.translate(_LETTERS)
        points = conv.zero_points if any(conv.zero_points) else None
        product = composite("dot", [x, kernel], conv.dtype, spec=spec, zero_points=points)
        return reshape(product, conv.result_shape)


def _is_product(axis: WindowAxis) -> bool:
    """Tells whether the axis has one window, or one of one element at every place, and no zeros."""
    if axis.result_size > 1 and (axis.window > 1 or axis.stride > 1):
        return False
    read = _elements_read(axis)
    return axis.dilated_size == axis.size and read[0] >= 0 and read[-1] < axis.size


def _elements_read(axis: WindowAxis) -> range:
    start = -axis.padding[0]
    if axis.window == 1:
        return range(start, start + axis.result_size)
    return range(start, start + axis.window * axis.kernel_dilation, axis.kernel_dilation)
