"""The place in the source that an op's cost is charged to."""

from xdsl.ir import Attribute

from lusc.codegen.ir.contraction import Contraction
from lusc.codegen.ir.ops import Nest, Op


def charged_to(op: Op) -> Attribute | None:
    """Ops that were fused go to the last of them, but a sum of products keeps its own place.

    An op that a pass made from nothing goes to what it reads.
    """
    values = [*op.defines(), *op.reads()]
    if isinstance(op, Contraction):
        values.insert(0, op.epilogue.total)
    if isinstance(op, Nest):
        values[:0] = (write.value for write in op.writes if write.value.data is None)
    return next((value.origin for value in values if value.origin is not None), None)


def weights_origin(op: Op) -> Attribute | None:
    """That of a contraction's static factor, which its kernel lays out anew."""
    bases = (factor.source.base for factor in op.factors) if isinstance(op, Contraction) else ()
    return next((base.origin for base in bases if base.data is not None), None)
