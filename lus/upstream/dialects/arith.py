"""The arith dialect, on scalars and tensors."""

from collections.abc import Callable
from dataclasses import replace
from math import prod
from typing import Any

from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IndexType,
    IntegerAttr,
    IntegerType,
    i1,
    i32,
    i64,
)
from xdsl.ir import Attribute, Operation
from xdsl.parser import Parser
from xdsl.rewriter import Rewriter
from xdsl.traits import HasCanonicalizationPatternsTrait

from lus.upstream import templates
from lus.upstream.attributes import ROUNDING_MODES, predicates
from lus.upstream.checks import (
    FIXED_INTEGERS,
    FLOATS,
    INTEGERS,
    REALS,
    Constraint,
    alike,
    expect_elements,
    expect_type,
    fail,
    instance_of,
    position_in,
    scalar_of,
)
from lus.upstream.definition import OpDefinition
from lus.upstream.dialects.elementwise import (
    EXACT,
    FASTMATH,
    OVERFLOW,
    Modifier,
    check_operands,
    conversion,
    define,
    rows,
    truth,
    uniform,
)
from lus.upstream.elements import width_of
from lus.upstream.syntax import Draft
from lus.upstream.templates import ATTRIBUTES, OPERAND, Template, operand_type, result_type

_VALUE = instance_of(
    (IntegerAttr, FloatAttr, DenseIntOrFPElementsAttr), "a number or dense<…>, with its type"
)
_ROUNDING: Modifier = (
    templates.optional(
        templates.next_is(*ROUNDING_MODES),
        lambda op: "roundingmode" in op.properties,
        " ",
        templates.keyword("roundingmode", ROUNDING_MODES, i32),
    ),
    position_in(ROUNDING_MODES, i32),
)

Rule = tuple[Callable[[Attribute, Attribute], bool], str]
"""What must hold between the elements of a cast's source and result, and how to say so."""
_WIDER: Rule = (lambda a, b: width_of(a) < width_of(b), "needs a wider result")
_NARROWER: Rule = (lambda a, b: width_of(a) > width_of(b), "needs a narrower result")
_AS_WIDE: Rule = (lambda a, b: width_of(a) == width_of(b), "needs types of one width")
_ONE_INDEX: Rule = (
    lambda a, b: isinstance(a, IndexType) != isinstance(b, IndexType),
    "needs index on one side only",
)


def _parse_value(parser: Parser, draft: Draft) -> None:
    start = parser.pos
    value = parser.parse_optional_attribute()
    if not _VALUE.holds(value):
        parser.raise_error(f"expected {_VALUE.description}, such as `1.0 : f32`", start)
    typed: Any = value
    draft.properties["value"] = typed
    draft.written_types.append(typed.type)


def _check_constant(op: Operation) -> None:
    value: Any = op.properties["value"]
    expect_type(op, "result", op.results[0].type, value.type)
    if isinstance(value.type, IntegerType):
        expect_elements(op, value.type, FIXED_INTEGERS, "gives")
    if isinstance(value, DenseIntOrFPElementsAttr) and len(value) not in (
        1,
        prod(value.get_shape()),
    ):
        fail(f"this constant holds {len(value)} elements, which do not fill {value.type}")


def _cast(
    source: Constraint, target: Constraint, rule: Rule | None = None, *modifiers: Modifier
) -> OpDefinition:
    return conversion(_cast_check(source, target, rule), *modifiers)


def _cast_check(
    source: Constraint, target: Constraint, rule: Rule | None
) -> Callable[[Operation], None]:
    def check(op: Operation) -> None:
        before = op.operands[0].type
        after = op.results[0].type
        expect_elements(op, before, source, "converts")
        expect_elements(op, after, target, "converts to")
        if alike(before, scalar_of(after)) != after:
            fail(f"{op.name} keeps the shape, so it cannot make {after} of {before}")
        if rule is not None and not rule[0](scalar_of(before), scalar_of(after)):
            fail(f"{op.name} {rule[1]}, so it cannot make {after} of {before}")

    return check


def _scaling(rule: Rule, *modifiers: Modifier) -> OpDefinition:
    def check(op: Operation) -> None:
        _cast_check(FLOATS, FLOATS, rule)(op)
        value, scale = op.operand_types
        expect_elements(op, scale, FLOATS, "scales by")
        expect_type(op, "scale", scale, alike(value, scalar_of(scale)))

    written = [operand_type(0), ", ", operand_type(1), " to ", result_type()]
    return define(2, modifiers, written, lambda x, scale, y: ([x, scale], [y]), check)


class _ShapedComparison(Operation):
    """Mends xDSL's constructor, which gives a comparison of tensors a scalar result."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        Rewriter.replace_value_with_new_type(self.results[0], truth(self.operands[0].type))


def _comparison(name: str, kind: Constraint, *modifiers: Modifier) -> OpDefinition:
    words = predicates(name)
    head = [" ", templates.keyword("predicate", words), ", ", OPERAND, ", ", OPERAND]
    definition = uniform(2, kind, *modifiers, gives=truth, head=head)
    required = {"predicate": position_in(words, i64)}
    return replace(definition, required=required, mixins=(_ShapedComparison,))


def _check_select(op: Operation) -> None:
    condition, if_true, if_false = op.operand_types
    expect_type(op, "third operand", if_false, if_true)
    expect_type(op, "result", op.results[0].type, if_true)
    if condition != i1:
        expect_type(op, "condition", condition, truth(if_true))


def _check_carry(op: Operation) -> None:
    type = check_operands(op, INTEGERS)
    expect_type(op, "sum", op.results[0].type, type)
    expect_type(op, "carry", op.results[1].type, truth(type))


def _parse_select_types(parser: Parser, draft: Draft) -> None:
    types = [parser.parse_type()]
    if parser.parse_optional_characters(","):
        types.append(parser.parse_type())
    draft.written_types += types if len(types) == 2 else [i1, *types]


_SELECT_TYPES = templates.Piece(
    _parse_select_types,
    lambda printer, op, _: printer.print_list(
        op.operand_types[op.operands[0].type == i1 : 2], printer.print_attribute
    ),
)
_CONSTANT = OpDefinition(
    Template(
        ATTRIBUTES,
        " ",
        templates.attribute("value")._replace(parse=_parse_value),
        types=lambda type: ([], [type]),
    ),
    _check_constant,
    operands=0,
    required={"value": _VALUE},
)
# xDSL would fold a tensor that is compared with itself to a scalar.
_COMPARE_INTEGERS = replace(
    _comparison("arith.cmpi", INTEGERS), unsound_traits=(HasCanonicalizationPatternsTrait,)
)
_SELECT = define(3, (), [_SELECT_TYPES], lambda c, t: ([c, t, t], [t]), _check_select)
_ADD_WITH_CARRY = define(
    2,
    (),
    [result_type(0), ", ", result_type(1)],
    lambda type, carry: ([type, type], [type, carry]),
    _check_carry,
    results=2,
)

OPS = {
    **rows(
        "arith",
        ("constant", _CONSTANT),
        ("addi subi muli shli", uniform(2, INTEGERS, OVERFLOW)),
        ("shrsi shrui", uniform(2, INTEGERS, EXACT)),
        ("andi ori xori maxsi maxui minsi minui", uniform(2, INTEGERS)),
        ("addf subf mulf divf remf", uniform(2, FLOATS, FASTMATH)),
        ("maximumf minimumf maxnumf minnumf", uniform(2, FLOATS, FASTMATH)),
        ("negf", uniform(1, FLOATS, FASTMATH)),
        stores_defaults=True,
    ),
    # A zero divisor stops a run.
    **rows(
        "arith",
        ("divsi divui", uniform(2, INTEGERS, EXACT)),
        ("ceildivsi ceildivui floordivsi remsi remui", uniform(2, INTEGERS)),
        pure=False,
    ),
    **rows(
        "arith",
        ("addui_extended", _ADD_WITH_CARRY),
        ("mulsi_extended mului_extended", uniform(2, INTEGERS, results=2)),
        ("cmpi", _COMPARE_INTEGERS),
        ("cmpf", _comparison("arith.cmpf", FLOATS, FASTMATH)),
        ("select", _SELECT),
        ("extsi extui", _cast(FIXED_INTEGERS, FIXED_INTEGERS, _WIDER)),
        ("trunci", _cast(FIXED_INTEGERS, FIXED_INTEGERS, _NARROWER, OVERFLOW)),
        ("extf", _cast(FLOATS, FLOATS, _WIDER, FASTMATH)),
        ("truncf", _cast(FLOATS, FLOATS, _NARROWER, _ROUNDING, FASTMATH)),
        ("sitofp uitofp", _cast(FIXED_INTEGERS, FLOATS)),
        ("fptosi fptoui", _cast(FLOATS, FIXED_INTEGERS)),
        ("index_cast index_castui", _cast(INTEGERS, INTEGERS, _ONE_INDEX)),
        ("bitcast", _cast(REALS, REALS, _AS_WIDE)),
    ),
    # These scale by an eight-bit float, a type that nothing here runs.
    **rows(
        "arith",
        ("scaling_extf", _scaling(_WIDER, FASTMATH)),
        ("scaling_truncf", _scaling(_NARROWER, _ROUNDING, FASTMATH)),
        runs=False,
    ),
}
