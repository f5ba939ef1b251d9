"""The tensor dialect: its syntax. The rules are in `tensor_rules.py`."""

from collections.abc import Callable

from xdsl.ir import Operation

from lus.base.types import index
from lus.upstream.attributes import SEGMENTS
from lus.upstream.checks import I32_ARRAY, I64, I64_ARRAY, UNIT, array_of, scalar_of
from lus.upstream.definition import ANY, AtLeast, OpDefinition
from lus.upstream.dialects import tensor_rules as rules
from lus.upstream.templates import (
    ATTRIBUTES,
    FUNCTION_TYPE,
    OPERAND,
    OPERANDS,
    REGION,
    Piece,
    Template,
    as_written,
    attribute,
    flag,
    mixed,
    next_is,
    number,
    numbers,
    operand_type,
    optional,
    result_type,
)

_SOURCE = (ATTRIBUTES, " : ", operand_type(0))
_RESULT = (ATTRIBUTES, " : ", result_type())
_INDICES = ("[", OPERANDS, "]")
_BOUNDS = (mixed("static_offsets"), " ", mixed("static_sizes"), " ", mixed("static_strides"))
_SLICE = dict.fromkeys(("static_offsets", "static_sizes", "static_strides"), I64_ARRAY)
_SEGMENTED = {SEGMENTS: I32_ARRAY}
_GROUPS = {"reassociation": array_of(array_of(I64, ""), "a list of lists of axes")}


def _converting(*head: Piece | str, word: str = "to", segmented: bool = False) -> Template:
    """Makes the syntax `%x … : A to B`, in which any further operands are indices."""
    pieces = (" ", OPERAND, *head, *_SOURCE, f" {word} ", result_type())
    return Template(*pieces, types=lambda a, b: ([a, index, ...], [b]), segmented=segmented)


def _functional(*head: Piece | str) -> Template:
    return Template(" ", *head, ATTRIBUTES, " : ", FUNCTION_TYPE, types=as_written)


def _indexed(name: str, check: Callable[[Operation], None], *head: Piece | str) -> OpDefinition:
    """Defines a gather or a scatter."""
    axes = (f" {name}", "(", numbers(name), ")", flag("unique", "unique"))
    return OpDefinition(
        _functional(*head, "[", OPERAND, "]", *axes),
        check,
        operands=head.count(OPERAND) + 1,
        required={name: I64_ARRAY},
        optional={"unique": UNIT},
    )


_OPS = {
    "empty": OpDefinition(
        Template("(", OPERANDS, ")", *_RESULT, types=lambda t: ([index, ...], [t])),
        rules.empty,
        operands=ANY,
    ),
    "splat": OpDefinition(
        Template(
            *(" ", OPERAND, optional(next_is("["), lambda op: len(op.operands) > 1, *_INDICES)),
            *_RESULT,
            types=lambda t: ([scalar_of(t), index, ...], [t]),
        ),
        rules.splat,
        operands=AtLeast(1),
    ),
    "from_elements": OpDefinition(
        Template(" ", OPERANDS, *_RESULT, types=lambda t: ([scalar_of(t), ...], [t])),
        rules.from_elements,
        operands=ANY,
    ),
    "generate": OpDefinition(
        Template(" ", OPERANDS, " ", REGION, *_RESULT, types=lambda t: ([index, ...], [t])),
        rules.generate,
        operands=ANY,
        regions=1,
        pure=False,
    ),
    "extract": OpDefinition(
        Template(
            " ", OPERAND, *_INDICES, *_SOURCE, types=lambda t: ([t, index, ...], [scalar_of(t)])
        ),
        rules.extract,
        operands=AtLeast(1),
    ),
    "insert": OpDefinition(
        Template(
            *(" ", OPERAND, " into ", OPERAND, *_INDICES, *_RESULT),
            types=lambda t: ([scalar_of(t), t, index, ...], [t]),
        ),
        rules.insert,
        operands=AtLeast(2),
    ),
    "extract_slice": OpDefinition(
        _converting(*_BOUNDS, segmented=True),
        rules.extract_slice,
        operands=AtLeast(1),
        required=_SLICE | _SEGMENTED,
    ),
    "insert_slice": OpDefinition(
        Template(
            *(" ", OPERAND, " into ", OPERAND, *_BOUNDS, *_SOURCE, " into ", result_type()),
            types=lambda piece, whole: ([piece, whole, index, ...], [whole]),
            segmented=True,
        ),
        rules.insert_slice,
        operands=AtLeast(2),
        required=_SLICE | _SEGMENTED,
    ),
    "concat": OpDefinition(
        _functional("dim", "(", number("dim"), ") ", OPERANDS),
        rules.concat,
        operands=AtLeast(1),
        required={"dim": I64},
    ),
    "pad": OpDefinition(
        _converting(
            *(flag("nofold", "nofold"), " low", mixed("static_low"), " high", mixed("static_high")),
            *(" ", REGION),
            segmented=True,
        ),
        rules.pad,
        operands=AtLeast(1),
        regions=1,
        required={"static_low": I64_ARRAY, "static_high": I64_ARRAY} | _SEGMENTED,
        optional={"nofold": UNIT},
        pure=False,
    ),
    "collapse_shape": OpDefinition(
        _converting(" ", attribute("reassociation"), word="into"),
        rules.collapse_shape,
        operands=1,
        required=_GROUPS,
    ),
    "expand_shape": OpDefinition(
        _converting(
            *(" ", attribute("reassociation"), " output_shape ", mixed("static_output_shape")),
            word="into",
        ),
        rules.expand_shape,
        operands=AtLeast(1),
        required=_GROUPS | {"static_output_shape": I64_ARRAY},
    ),
    "reshape": OpDefinition(_functional(OPERAND, "(", OPERAND, ")"), rules.reshape, operands=2),
    "cast": OpDefinition(_converting(), rules.cast, operands=1),
    "bitcast": OpDefinition(_converting(), rules.bitcast, operands=1),
    "gather": _indexed("gather_dims", rules.gather, OPERAND),
    "scatter": _indexed("scatter_dims", rules.scatter, OPERAND, " into ", OPERAND),
    "dim": OpDefinition(
        Template(
            *(ATTRIBUTES, " ", OPERAND, ", ", OPERAND, " : ", operand_type(0)),
            types=lambda t: ([t, index], [index]),
        ),
        rules.measure,
        operands=2,
    ),
    "rank": OpDefinition(
        Template(" ", OPERAND, *_SOURCE, types=lambda t: ([t], [index])), rules.measure, operands=1
    ),
    "yield": OpDefinition(
        Template(" ", OPERAND, *_SOURCE, types=lambda t: ([t], [])),
        lambda _: None,
        operands=1,
        results=0,
        parents=lambda name: name in ("tensor.generate", "tensor.pad"),
        pure=False,
    ),
}
OPS = {f"tensor.{name}": definition for name, definition in _OPS.items()}
