"""Constants, and changes of element type."""

from typing import Any

import ml_dtypes
import numpy as np
from xdsl.dialects.builtin import AnyFloat, ComplexType, IntegerType
from xdsl.ir import Attribute, SSAValue
from xdsl.utils.exceptions import ParseError

from lus.arrays import dtype_of, to_array
from lus.base.types import element_of, shape_of, tensor
from lus.builder import Builder
from lus.diagnostics import Code, error
from lus.upstream.context import make_context
from lus.upstream.elements import width_of
from lus.upstream.parser import FixedParser
from lusc.arrays.dtypes import as_signed
from lusc.importers.stablehlo.rules.base import (
    Rule,
    Site,
    boxed,
    is_complex,
    make_complex,
    parts_of,
)
from lusc.importers.stablehlo.source import Text, Type
from lusc.importers.stablehlo.types import ELEMENTS


def read_attribute(text: str, site: Site, what: str) -> Any:
    try:
        return FixedParser(make_context(), text).parse_attribute()
    except (ParseError, ValueError):
        raise error(Code.UNSUPPORTED, f"cannot read {what}", site.op.span) from None


def _constant(b: Builder, site: Site) -> SSAValue:
    value = site["value"]
    if not isinstance(value, Text):
        return b.constant(as_signed(value), site.type)
    if not value.text.startswith("dense<"):
        message = "this constant is not dense, or its data was left out of the file"
        help = "export the model again without eliding large constants"
        raise error(Code.INPUT, message, site.op.span, help)
    type = tensor(site.shape, element_of(site.type))
    dense = read_attribute(f"{value.text} : {type}", site, "this constant")
    return b.constant(to_array(dense), site.type)


def convert(b: Builder, x: SSAValue, source: Type, target: Type) -> SSAValue:
    """Converts between the elements of two types. A float saturates at an integer's bounds."""
    element = ELEMENTS[target.element]
    if element_of(x.type) == element:
        return x
    real, imaginary = parts_of(b, x)
    from_float = isinstance(element_of(real.type), AnyFloat)
    if isinstance(element, ComplexType):
        signed = not source.is_unsigned
        part = element.element_type
        imaginary = b.cast(imaginary, part) if is_complex(x) else None
        real = b.cast(real, part, signed)
        return make_complex(b, real, imaginary or b.like(0, real))
    return b.cast(real, element, signed=not (target if from_float else source).is_unsigned)


def _bitcast(b: Builder, site: Site, x: SSAValue) -> SSAValue:
    """Reads the bits as another element type.

    Between widths, the last axis holds the pieces of a wide element, lowest first.
    """
    target = element_of(site.type)
    bits = _reinterpret(b, x, IntegerType(width_of(element_of(x.type))))
    integer = IntegerType(width_of(target))
    if len(site.shape) > len(shape_of(x.type)):
        wide = b.broadcast(bits, site.shape, range(len(site.shape) - 1))
        bits = b.cast(b.apply("arith.shrui", wide, _offsets(b, wide, integer)), integer)
    elif len(site.shape) < len(shape_of(x.type)):
        wide = b.cast(bits, integer, signed=False)
        placed = b.apply("arith.shli", wide, _offsets(b, wide, element_of(bits.type)))
        bits = b.reduce(boxed(b, placed), [len(site.shape)], 0, Builder.add)
    return _reinterpret(b, bits, target)


def _offsets(b: Builder, wide: SSAValue, piece: Attribute) -> SSAValue:
    shape = shape_of(wide.type)
    offsets = np.arange(shape[-1]) * width_of(piece)
    return b.broadcast(b.constant(offsets, tensor(shape[-1:], element_of(wide.type))), shape)


def _reinterpret(b: Builder, x: SSAValue, element: Attribute) -> SSAValue:
    return x if element_of(x.type) == element else b.apply("arith.bitcast", x, element=element)


def _reduce_precision(b: Builder, site: Site, x: SSAValue) -> SSAValue:
    """Rounds to a smaller float format, which has no subnormals."""
    format = ml_dtypes.finfo(dtype_of(x.type))
    dropped = format.nmant - site["mantissa_bits"]
    rounded = x
    if dropped > 0:
        bits = _reinterpret(b, x, IntegerType(format.bits))
        shifted = b.apply("arith.shrui", bits, b.like(dropped, bits))
        odd = b.apply("arith.andi", shifted, b.like(1, bits))
        nudged = b.add(bits, b.add(odd, b.like(2 ** (dropped - 1) - 1, bits)))
        kept = b.apply("arith.andi", nudged, b.like(-(2**dropped), bits))
        rounded = _reinterpret(b, kept, element_of(x.type))
    if site["exponent_bits"] < format.nexp:
        bias = 2 ** (site["exponent_bits"] - 1) - 1
        size = b.apply("math.absf", rounded)
        for relation, power, result in (("ge", bias + 1, np.inf), ("lt", 1 - bias, 0.0)):
            is_outside = b.compare(relation, size, b.like(2.0**power, x))
            rounded = b.select(is_outside, b.apply("math.copysign", b.like(result, x), x), rounded)
    return b.select(b.compare("uno", x, x), x, rounded)


RULES: dict[str, Rule] = {
    "bitcast_convert": _bitcast,
    "constant": _constant,
    "convert": lambda b, site, x: convert(b, x, site.op.operands[0].type, site.op.type),
    "reduce_precision": _reduce_precision,
}
