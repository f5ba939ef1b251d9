"""The enumerations of the upstream dialects, and short ways to write and read properties."""

from collections.abc import Iterable, Sequence
from typing import ClassVar, cast

from xdsl.dialects.builtin import DenseArrayBase, IntegerAttr, IntegerType, i32, i64
from xdsl.ir import Attribute, Data, Operation
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

SEGMENTS = "operandSegmentSizes"

ROUNDING_MODES = ("to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away")
"""The `roundingmode` of `arith.truncf` is a position in these."""


class Keyword(Data[str]):
    """One word of a fixed few, as in `#linalg.type_fn<cast_signed>`."""

    words: ClassVar[tuple[str, ...]]

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        with parser.in_angle_brackets():
            return parser.parse_keyword_in(cls.words)

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")


@irdl_attr_definition
class TypeFunction(Keyword):
    name = "linalg.type_fn"
    words = ("cast_signed", "cast_unsigned")


@irdl_attr_definition
class ElementwiseKind(Keyword):
    name = "linalg.elementwise_kind"
    words = (
        *("exp", "log", "abs", "ceil", "floor", "negf", "reciprocal", "round", "sqrt", "rsqrt"),
        *("square", "tanh", "erf", "add", "sub", "mul", "div", "div_unsigned", "max_signed"),
        *("min_signed", "max_unsigned", "min_unsigned", "powf", "select"),
    )


def integer(value: int) -> Attribute:
    return IntegerAttr(value, i64)


def integers(values: Iterable[int], type: IntegerType = i64) -> Attribute:
    return DenseArrayBase.from_list(type, [int(value) for value in values])


def segments(*sizes: int) -> Attribute:
    return integers(sizes, i32)


def integer_of(op: Operation, name: str) -> int:
    return cast(IntegerAttr, op.properties[name]).value.data


def integers_of(op: Operation, name: str) -> tuple[int, ...]:
    """Reads an `array<i64: …>` property, or gives `()` if the op has none of that name."""
    array = op.properties.get(name)
    return () if array is None else cast("DenseArrayBase[IntegerType]", array).get_values()


def predicates(name: str) -> Sequence[str]:
    """Lists the words of `arith.cmpi` or `arith.cmpf`. A `predicate` is a position in them."""
    from xdsl.dialects import arith  # A dialect loads when it is first used.

    floats = name == "arith.cmpf"
    return arith.CMPF_COMPARISON_OPERATIONS if floats else arith.CMPI_COMPARISON_OPERATIONS


def predicate_of(op: Operation) -> str:
    return predicates(op.name)[integer_of(op, "predicate")]
