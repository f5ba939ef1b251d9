"""The complex dialect, which MLIR has on scalars only."""

from dataclasses import replace
from typing import Any

from xdsl.dialects.builtin import ComplexType, FloatAttr, i1
from xdsl.ir import Attribute, Operation
from xdsl.traits import HasFolder

from lus.upstream.checks import (
    COMPLEXES,
    FIXED_INTEGERS,
    REALS,
    array_of,
    expect_elements,
    expect_type,
    expect_types,
    fail,
    instance_of,
    scalar_of,
)
from lus.upstream.definition import OpDefinition
from lus.upstream.dialects.elementwise import FASTMATH, conversion, define, power, rows, uniform
from lus.upstream.elements import width_of
from lus.upstream.literals import part_of
from lus.upstream.templates import ATTRIBUTES, Template, attribute, result_type


def _check_parts(op: Operation, parts: Any) -> None:
    type = op.results[0].type
    expect_elements(op, type, COMPLEXES, "gives")
    expect_types(op, "parts", [part.type for part in parts], [part_of(type)] * 2)


def _check_power(op: Operation) -> None:
    base, exponent = op.operand_types
    expect_elements(op, base, COMPLEXES)
    expect_elements(op, exponent, FIXED_INTEGERS, "raises to")
    expect_type(op, "result", op.results[0].type, base)


def _check_bitcast(op: Operation) -> None:
    source = op.operands[0].type
    target = op.results[0].type
    pair, plain = (source, target) if isinstance(source, ComplexType) else (target, source)
    if not (COMPLEXES.holds(pair) and REALS.holds(plain)):
        fail(f"{op.name} converts between a complex number and an integer or a float")
    if 2 * width_of(part_of(pair)) != width_of(plain):
        fail(f"{op.name} needs types of one width, so it cannot make {target} of {source}")


def _on_scalars(definition: OpDefinition) -> OpDefinition:
    def check(op: Operation) -> None:
        types: tuple[Attribute, ...] = (*op.operand_types, *op.result_types)
        for type in types:
            if scalar_of(type) is not type:
                fail(f"{op.name} works on scalars, not {type}: put it in a linalg.map")
        definition.check(op)

    return replace(definition, check=check)


_CONSTANT = OpDefinition(
    Template(" ", attribute("value"), ATTRIBUTES, " : ", result_type(), types=lambda t: ([], [t])),
    lambda op: _check_parts(op, op.properties["value"]),
    operands=0,
    required={"value": array_of(instance_of(FloatAttr, ""), "a list of two floats")},
)
_CREATE = define(
    2,
    (),
    [result_type()],
    lambda type: ([part_of(type)] * 2, [type]),
    lambda op: _check_parts(op, op.operands),
)
_UNARY = uniform(1, COMPLEXES, FASTMATH)
_BINARY = uniform(2, COMPLEXES, FASTMATH)

OPS = {
    name: _on_scalars(definition)
    for name, definition in rows(
        "complex",
        ("constant", _CONSTANT),
        ("create", _CREATE),
        ("re im abs angle", uniform(1, COMPLEXES, FASTMATH, gives=part_of)),
        ("neg conj sign sqrt rsqrt exp expm1 log log1p sin cos tan tanh", _UNARY),
        ("add sub mul pow atan2", _BINARY),
        # xDSL squares the divisor to fold this, which overflows.
        ("div", replace(_BINARY, unsound_traits=(HasFolder,))),
        ("powi", power(_check_power)),
        ("eq neq", uniform(2, COMPLEXES, gives=lambda _: i1)),
        ("bitcast", conversion(_check_bitcast)),
    ).items()
}
