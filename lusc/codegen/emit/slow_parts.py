"""The parts of a node that got no block or no vectors, and why, for the report."""

from collections.abc import Iterator
from math import prod

from lus.base.locations import span_at
from lusc.codegen.emit import tables
from lusc.codegen.emit.schedule import schedule
from lusc.codegen.emit.transposes import transposed_view
from lusc.codegen.generated import SlowPart
from lusc.codegen.ir.contraction import Contraction
from lusc.codegen.ir.node import NodeCode
from lusc.codegen.ir.ops import Compute, Nest, Op
from lusc.codegen.ir.origins import charged_to
from lusc.codegen.ir.patterns import combiner_of
from lusc.codegen.ir.values import IOTA, element_name
from lusc.codegen.writing.helium import vectors_for
from lusc.codegen.writing.unit import Unit

_FEWEST_TURNS = 32
"""Shorter loops are not worth a line."""


def slow_parts(code: NodeCode) -> tuple[SlowPart, ...]:
    """One for each line and reason. A part without a span is the whole node."""
    parts = [*_without_block(code), *_without_vectors(code)]
    lines = {(p.lacks, p.reason, p.span and (p.span.file, p.span.line)): p for p in parts}
    return tuple(lines.values())


def _without_block(code: NodeCode) -> Iterator[SlowPart]:
    options = code.options
    if code.stepped or code.block:
        yield from (SlowPart("block", *remark) for remark in code.stepped)
    elif not options.blocks:
        yield SlowPart("block", "blocks are turned off")
    elif options.kernels:
        yield SlowPart("block", "it calls out to a kernel")
    else:
        yield SlowPart("block", f"blocks would not pay on {options.target.name}")


def _without_vectors(code: NodeCode) -> Iterator[SlowPart]:
    target = code.options.target
    if not target.vector_bytes:
        yield SlowPart("vectors", f"{target.name} has none")
        return
    unit = Unit(target)
    for op in (*code.cycle.ops, *(code.block.ops if code.block else ())):
        if reason := _why_scalar(op, unit):
            origin = charged_to(op)
            yield SlowPart("vectors", reason, span_at(origin) if origin else code.span)


def _why_scalar(op: Op, unit: Unit) -> str | None:
    if isinstance(op, Contraction) and op.kernel:
        is_scalar = op.kernel.name == "tiled scalar" and prod(op.sizes) >= _FEWEST_TURNS
        return "no loop of this sum of products suits the lanes" if is_scalar else None
    nest = op.summation() if isinstance(op, Contraction) else op
    if not isinstance(nest, Nest) or prod(nest.sizes) < _FEWEST_TURNS:
        return None
    nest = nest.simplified()
    if schedule(nest, unit) or transposed_view(nest, unit.target) or tables.is_lookup(nest, unit):
        return None
    if not all(nest.is_strided(load) or load.view.base is IOTA for load in nest.loads):
        return "it reads at places that are computed"
    computes = [each for each in nest.body if isinstance(each, Compute)]
    for each in computes:
        if each.fault:
            return "it checks each element for a fault"
        if not any(vectors_for(unit, width).computes(each) for width in (4, 8)):
            types = dict.fromkeys(element_name(x.dtype) for x in (each.operands[-1], each.result))
            return f"there is no vector form of {each.kind.spelling} for {' to '.join(types)}"
    if nest.reduced and not all(combiner_of(nest, write) for write in nest.writes):
        return "the order of this reduction matters"
    return "its strides or its mix of widths make scalars as fast" if computes else None
