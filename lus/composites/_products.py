"""Sums of products, in the one shape that back ends know as a contraction."""

from collections.abc import Sequence

from xdsl.ir import Attribute, SSAValue

from lus.base.types import COMPLEX, ELEMENT_BYTES, FLOATS, element_of, index
from lus.builder import Builder, Indexing
from lus.composites._use import Use
from lus.composites._zero_points import SIGNED


def product_element(use: Use) -> Attribute:
    """Picks the result's element: as declared, if the operands widen to that without loss."""
    lhs, rhs = map(element_of, use.operands)
    widest = max(lhs, rhs, key=lambda element: ELEMENT_BYTES[element])
    if lhs in SIGNED and rhs in SIGNED:
        family = SIGNED
    elif lhs == rhs and (lhs in FLOATS or lhs in COMPLEX or lhs == index):
        family = FLOATS if lhs in FLOATS else ()
    else:
        raise use.error(f"cannot multiply {lhs} by {rhs}", "convert them to one type of number")
    declared = widest if use.declared is None else element_of(use.declared)
    is_wider = declared in family and ELEMENT_BYTES[declared] > ELEMENT_BYTES[widest]
    return declared if is_wider else widest


def add_products(
    b: Builder,
    factors: Sequence[SSAValue],
    total: SSAValue,
    maps: Sequence[Indexing],
    iterators: Sequence[str],
) -> SSAValue:
    """Adds to `total` the products of two factors, each widened to `total`'s element."""

    def body(b: Builder, lhs: SSAValue, rhs: SSAValue, partial: SSAValue) -> SSAValue:
        return b.add(partial, b.mul(b.cast(lhs, partial.type), b.cast(rhs, partial.type)))

    return b.generic(factors, [total], maps, iterators, body)[0]
