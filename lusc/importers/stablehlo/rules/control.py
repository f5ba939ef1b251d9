"""Branches, loops and the model's own composites."""

from typing import NamedTuple

import numpy as np
from xdsl.dialects.builtin import IntegerAttr, i64
from xdsl.ir import SSAValue

from lus.base.types import index
from lus.builder import Builder, Values
from lus.diagnostics import Code, error
from lus.ops import CompositeOp
from lus.upstream.attributes import integers
from lusc.importers.stablehlo.rules.base import Rule, Site, known
from lusc.importers.stablehlo.rules.conversions import read_attribute
from lusc.importers.stablehlo.source import HloOp, HloValue


def _case(b: Builder, site: Site, choice: SSAValue) -> Values:
    """A choice that is out of range takes the last branch."""
    *numbered, last = site.regions
    if not numbered:
        return last(b)
    if (constant := known(choice)) is not None:
        return (numbered[int(constant)] if 0 <= constant < len(numbered) else last)(b)
    if len(numbered) == 1:
        return b.if_(b.compare("ne", choice, b.like(0, choice)), last, numbered[0])
    operand = b.cast(choice, index)
    cases = {"cases": integers(range(len(numbered)))}
    regions = [b.region((), branch, "scf.yield") for branch in (last, *numbered)]
    return b.op("scf.index_switch", [operand], site.types, cases, regions).results


class _Count(NamedTuple):
    """A loop that adds 1 to a carried value for as long as that is less than `stop`."""

    position: int
    stop: int | SSAValue


def _while(b: Builder, site: Site, *first: SSAValue) -> Values:
    """Values that the body leaves alone are not carried, so that weights stay constants."""
    (holds, advance) = site.regions
    body = site.op.regions[1]
    count = _count(site, first)
    changing = [
        n
        for n, (before, after) in enumerate(zip(body.arguments, body.returned, strict=True))
        if before is not after and (count is None or n != count.position)
    ]

    def merged(carried: Values, others: Values = first) -> list[SSAValue]:
        values = dict(enumerate(others)) | dict(zip(changing, carried, strict=True))
        return list(values.values())

    def step(b: Builder, values: Values) -> Values:
        results = advance(b, *values)
        return [results[n] for n in changing]

    starts = [first[n] for n in changing]
    if count is None:
        return merged(
            b.while_(
                starts,
                lambda b, *carried: holds(b, *merged(carried))[0],
                lambda b, *carried: step(b, merged(carried)),
            )
        )
    start = first[count.position]

    def counted(counter: SSAValue) -> Values:
        return [counter if n == count.position else value for n, value in enumerate(first)]

    def counted_step(b: Builder, counter: SSAValue, *carried: SSAValue) -> Values:
        return step(b, merged(carried, counted(b.cast(counter, start.type))))

    stop = b.like(count.stop, start) if isinstance(count.stop, int) else count.stop
    results = b.for_(_bound(b, start), _bound(b, stop), 1, starts, counted_step)
    return merged(results, counted(b.maximum(start, stop)))


def _bound(b: Builder, x: SSAValue) -> int | SSAValue:
    return b.cast(x, index) if (constant := known(x)) is None else int(constant)


def _count(site: Site, first: Values) -> _Count | None:
    """This is how JAX writes `scan` and `fori_loop`."""
    condition, body = site.op.regions
    defined = {result: op for op in (*condition.ops, *body.ops) for result in op.results}

    def number(value: HloValue) -> int | SSAValue | None:
        """Gives what a value is in every round, if it does not change."""
        if value in defined:
            return _integer(defined[value])
        for arguments in (condition.arguments, body.arguments):
            if value in arguments:
                n = arguments.index(value)
                return first[n] if body.returned[n] is body.arguments[n] else None
        outer = site.translated(value)
        return outer if (constant := known(outer)) is None else int(constant)

    test = defined.get(condition.returned[0])
    if test is None or test.name != "compare" or test["comparison_direction"] != "LT":
        return None
    counter, limit = test.operands
    if counter not in condition.arguments or counter.type.element not in ("i32", "i64"):
        return None
    position = condition.arguments.index(counter)
    stop = number(limit)
    sum = defined.get(body.returned[position])
    if stop is None or sum is None or sum.name != "add":
        return None
    counts = sum.operands[0] is body.arguments[position] and number(sum.operands[1]) == 1
    return _Count(position, stop) if counts else None


def _integer(op: HloOp) -> int | None:
    return (
        int(op["value"]) if op.name == "constant" and isinstance(op["value"], np.ndarray) else None
    )


def _composite(b: Builder, site: Site, *operands: SSAValue) -> Values:
    attributes = {}
    version = IntegerAttr(site.get("version", 0), i64)
    if (written := site.get("composite_attributes")) is not None:
        attributes = dict(read_attribute(written.text, site, "this composite's attributes").data)
    if attributes.setdefault("version", version) is not version and site.get("version"):
        message = f"the composite `{site['name']}` has both a version and an attribute `version`"
        raise error(Code.UNSUPPORTED, message, site.op.span, "rename the attribute")
    op = CompositeOp(site["name"], operands, site.types, attributes, site["decomposition"])
    b.block.add_op(op)
    return op.results


RULES: dict[str, Rule] = {
    "case": _case,
    "composite": _composite,
    "if": lambda b, site, condition: b.if_(condition, *site.regions),
    "while": _while,
}
