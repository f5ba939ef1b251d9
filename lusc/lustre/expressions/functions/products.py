"""Contractions and Fourier transforms."""

import re
from math import inf

import numpy as np

from lus.diagnostics import Code
from lusc.arrays import algebra
from lusc.arrays.computing import composite
from lusc.arrays.layout import squeeze, unsqueeze
from lusc.arrays.refusals import require
from lusc.arrays.tensor import Tensor
from lusc.lustre.core.conversions import FLOATS, NUMBERS, ORDERED
from lusc.lustre.core.statics import as_type, integer_of, integers_of, string_of, type_of
from lusc.lustre.core.terms import Term
from lusc.lustre.core.types import DataType
from lusc.lustre.expressions.functions.registry import BuiltInCall, built_in

_AXES = r"[a-zA-Z]*(?:\.\.\.[a-zA-Z]*)?"
_SPEC = re.compile(rf"({_AXES}(?:,{_AXES})*)(?:->({_AXES}))?")
_REST = "."
"""Stands for `...`, the axes that have no letter."""


@built_in("einsum")
def _einsum(call: BuiltInCall) -> Term:
    """`einsum<<int32>>` multiplies and sums in that type, and leaves its operands narrow."""
    wide = type_of(call.env, as_type(call.env, call.statics.pop(0))) if call.statics else None
    call.require(len(call.arguments), 2, inf)
    written = call.arguments.pop(0)
    spec = _SPEC.fullmatch(
        string_of(call.env, written, "what `einsum` takes first").replace(" ", "")
    )
    if spec is None:
        help = 'name each axis with a letter, as in "mk,kn->mn"'
        raise call.env.error(Code.SYNTAX, "this is no einsum notation", written, help)
    operands = spec[1].replace("...", _REST).split(",")
    letters = "".join(operands)
    implied = "".join(sorted({x for x in letters if letters.count(x) == 1 or x == _REST}))
    result = implied if spec[2] is None else spec[2].replace("...", _REST)
    if len(set(result)) != len(result) or not set(result) <= set(letters):
        message = "each axis of the result is an axis of an operand, and comes once"
        raise call.env.error(Code.TYPE, message, written)

    def build(*xs: Tensor) -> Tensor:
        pairs = list(zip(xs, operands, strict=True))
        rests = [x.rank - len(axes) + 1 if _REST in axes else 0 for x, axes in pairs]
        require(_REST in result or max(rests) <= 0, "the result lacks the `...` of an operand")
        labelled = [(x, _labels(axes, n)) for (x, axes), n in zip(pairs, rests, strict=True)]
        if wide is not None:
            _require_wider(wide, DataType(xs[0].dtype))
        return algebra.einsum(labelled, _labels(result, max(rests)), wide and wide.dtype)

    return (call.uniform if wide is None else call.typed)(call.terms(len(operands)), build, NUMBERS)


def _require_wider(wide: DataType, narrow: DataType) -> None:
    is_wider = wide.kind == narrow.kind and wide.dtype.itemsize > narrow.dtype.itemsize
    fits = wide == narrow or (is_wider and wide.kind in "if" and not wide.shape)
    require(fits, f"{wide} is no wider signed integer or float of the kind of {narrow}")


def _labels(axes: str, rest: int) -> list[str | int]:
    """Numbers the `rest` axes of a `...` from the last, which is how they broadcast."""
    return [label for axis in axes for label in (range(-rest, 0) if axis == _REST else [axis])]


@built_in("conv")
def _conv(call: BuiltInCall) -> Term:
    """Slides a kernel `[outputs, channels, …]` over `[channels, …]`, or a vector over a vector."""
    options = {
        name: integers_of(call.env, written, f"the {name}")
        for name in ("stride", "dilation", "padding", "groups")
        if (written := call.option(name))
    }

    def build(x: Tensor, kernel: Tensor) -> Tensor:
        is_plain = x.rank == kernel.rank == 1
        if is_plain:
            x = unsqueeze(x, 0)
            kernel = unsqueeze(kernel, 0, 1)
        axes = kernel.rank - 2
        is_batch = x.rank == kernel.rank
        require(axes >= 1 and (is_batch or x.rank == axes + 1), "the ranks do not fit")

        def each(name: str, default: int, count: int) -> list[int]:
            given = options.get(name, [default])
            require(len(given) in (1, count), f"the {name} is one number, or {count}")
            return given * (count // len(given))

        padding = each("padding", 0, 2 * axes)
        result = composite(
            "conv",
            [x if is_batch else unsqueeze(x, 0), kernel],
            strides=each("stride", 1, axes),
            kernel_dilation=each("dilation", 1, axes),
            padding=[padding[2 * axis : 2 * axis + 2] for axis in range(axes)],
            groups=each("groups", 1, 1)[0],
        )
        require(result.size, "the kernel is longer than its input")
        result = result if is_batch else squeeze(result, 0)
        return squeeze(result, 0) if is_plain else result

    return call.uniform(call.terms(2), build, ORDERED)


@built_in("rfft")
def _rfft(call: BuiltInCall) -> Term:
    def build(x: Tensor) -> Tensor:
        require(x.rank and x.dtype.itemsize >= 4, "the operand must be a tensor of f32 or real")
        return composite("rfft", [x], np.result_type(x.dtype, np.complex64))

    return call.typed(call.terms(1), build, FLOATS)


@built_in("irfft")
def _irfft(call: BuiltInCall) -> Term:
    written = call.statics.pop() if call.statics else call.option("n", position=1)
    length = written and integer_of(call.env, written, "a length", least=1)

    def build(x: Tensor) -> Tensor:
        require(x.rank, "the operand must be a tensor")
        shape = [*x.shape[:-1], length or 2 * (x.shape[-1] - 1)]
        require(shape[-1] // 2 + 1 == x.shape[-1] and shape[-1], "the length does not fit the bins")
        return composite("irfft", [x], np.finfo(x.dtype).dtype, shape)

    return call.typed(call.terms(1), build, "c")
