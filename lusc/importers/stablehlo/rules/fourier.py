"""The four kinds of `fft`, over any number of axes, from the composites `rfft` and `irfft`."""

from typing import Any

from xdsl.dialects.builtin import ComplexType
from xdsl.ir import SSAValue

from lus.base.types import element_of, shape_of, tensor
from lus.builder import Builder
from lusc.importers.stablehlo.rules.base import (
    Rule,
    Site,
    composite,
    conjugate,
    make_complex,
    parts_of,
)
from lusc.importers.stablehlo.rules.shapes import reverse


def _fft(b: Builder, site: Site, x: SSAValue) -> SSAValue:
    kind = site["fft_type"]
    rank = len(site.shape)
    axes = list(range(rank - len(site["fft_length"]), rank))
    if kind in ("RFFT", "IRFFT"):
        axes.pop()
    if kind == "RFFT":
        x = _rfft(b, x)
    for axis in axes:
        swap = list(range(rank))
        swap[axis], swap[-1] = swap[-1], swap[axis]
        transform = _inverse if kind.startswith("I") else _forward
        x = b.transpose(transform(b, b.transpose(x, swap)), swap)
    return composite(b, "irfft", [x], site.type) if kind == "IRFFT" else x


def _rfft(b: Builder, x: SSAValue) -> SSAValue:
    *batch, length = shape_of(x.type)
    real: Any = element_of(x.type)
    return composite(b, "rfft", [x], tensor([*batch, length // 2 + 1], ComplexType(real)))


def _whole_spectrum(b: Builder, x: SSAValue) -> SSAValue:
    """Computes all the bins of real samples: the upper ones mirror the lower."""
    *batch, length = shape_of(x.type)
    lower = _rfft(b, x)
    mirrored = (length - 1) // 2
    if not mirrored:
        return lower
    upper = b.slice(lower, [0] * len(batch) + [1], [*batch, mirrored])
    return b.concat([lower, conjugate(b, reverse(b, upper, [len(batch)]))], len(batch))


def _forward(b: Builder, x: SSAValue) -> SSAValue:
    """Transforms complex rows, as the real part's spectrum plus i times the imaginary part's."""
    (p, q), (r, s) = (parts_of(b, _whole_spectrum(b, part)) for part in parts_of(b, x))
    return make_complex(b, b.sub(p, s), b.add(q, r))


def _inverse(b: Builder, x: SSAValue) -> SSAValue:
    real, imaginary = parts_of(b, _forward(b, conjugate(b, x)))
    length = shape_of(x.type)[-1]
    return make_complex(
        b, b.div(real, b.like(length, real)), b.div(imaginary, b.like(-length, real))
    )


RULES: dict[str, Rule] = {"fft": _fft}
