"""The few shapes that the ops of arith, math and complex have."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from xdsl.dialects.arith import FastMathFlagsAttr, IntegerOverflowAttr
from xdsl.dialects.builtin import i1
from xdsl.ir import Attribute, Operation

from lus.upstream.checks import (
    UNIT,
    Constraint,
    alike,
    expect_elements,
    expect_type,
    fail,
    instance_of,
    listed,
)
from lus.upstream.definition import OpDefinition
from lus.upstream.syntax import is_default
from lus.upstream.templates import (
    ATTRIBUTES,
    OPERAND,
    Piece,
    Template,
    flag,
    next_is,
    operand_type,
    optional,
    property_,
    result_type,
)

Modifier = tuple[Piece, Constraint]
"""An optional property that is written after the operands."""


def _flag_set(word: str, name: str, cls: Any) -> Modifier:
    flags = property_(
        name,
        lambda parser: cls(cls.parse_parameter(parser)),
        lambda printer, op: cls.print_parameter(op.properties[name], printer),
    )

    def is_set(op: Operation) -> bool:
        return name in op.properties and not is_default(op.properties[name])

    return optional(next_is(word), is_set, f" {word}", flags), instance_of(cls, f"#{cls.name}<…>")


FASTMATH = _flag_set("fastmath", "fastmath", FastMathFlagsAttr)
OVERFLOW = _flag_set("overflow", "overflowFlags", IntegerOverflowAttr)
EXACT = (flag("exact", "isExact"), UNIT)


def define(
    operands: int,
    modifiers: tuple[Modifier, ...],
    written_types: list[Piece | str],
    types: Callable[..., Any],
    check: Callable[[Operation], object],
    *,
    results: int = 1,
    head: list[Piece | str] | None = None,
) -> OpDefinition:
    """Defines an op that is written `%a, %b modifiers {attributes} : written_types`."""
    head = head or [" ", OPERAND, *[", ", OPERAND] * (operands - 1)]
    pieces = [*head, *(piece for piece, _ in modifiers), ATTRIBUTES, " : ", *written_types]
    properties = {str(piece.property): kind for piece, kind in modifiers}
    return OpDefinition(
        Template(*pieces, types=types), check, operands, results, optional=properties
    )


def uniform(
    operands: int,
    kind: Constraint,
    *modifiers: Modifier,
    results: int = 1,
    gives: Callable[[Any], Attribute] = lambda type: type,
    head: list[Piece | str] | None = None,
) -> OpDefinition:
    """Defines an op whose operands have one type, from which `gives` tells the results'."""

    def check(op: Operation) -> None:
        type = check_operands(op, kind)
        for result in op.results:
            expect_type(op, "result", result.type, gives(type))

    def types(type: Attribute) -> tuple[list[Attribute], list[Attribute]]:
        return [type] * operands, [gives(type)] * results

    return define(operands, modifiers, [operand_type(0)], types, check, results=results, head=head)


def check_operands(op: Operation, kind: Constraint) -> Attribute:
    """Checks that the operands have one type, with elements of `kind`, and returns it."""
    operands = op._operands
    type = operands[0].type
    for operand in operands:
        if operand.type is not type and operand.type != type:
            fail(f"the operands of {op.name} must have one type, not {listed(op.operand_types)}")
    expect_elements(op, type, kind)
    return type


def truth(type: Attribute) -> Attribute:
    """Returns the type that comparing two values of `type` gives."""
    return alike(type, i1)


def conversion(check: Callable[[Operation], object], *modifiers: Modifier) -> OpDefinition:
    """Defines an op that is written `%x : A to B`."""
    written = [operand_type(0), " to ", result_type()]
    return define(1, modifiers, written, lambda source, target: ([source], [target]), check)


def power(check: Callable[[Operation], object]) -> OpDefinition:
    """Defines an op that is written `%x, %n : A, N`."""
    written = [operand_type(0), ", ", operand_type(1)]
    return define(2, (FASTMATH,), written, lambda x, n: ([x, n], [x]), check)


def rows(
    dialect: str, *groups: tuple[str, OpDefinition], **changes: Any
) -> dict[str, OpDefinition]:
    """Makes a table from groups of names, with spaces between them, that share a definition."""
    table: dict[str, OpDefinition] = {}
    for names, definition in groups:
        shared = replace(definition, **changes) if changes else definition
        table |= {f"{dialect}.{name}": shared for name in names.split()}
    return table
