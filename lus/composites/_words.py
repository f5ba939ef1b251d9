"""Integer scalars with Python's operators, so that fixed-point formulas read as formulas."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import IntegerType, i32, i64
from xdsl.ir import Attribute, SSAValue

from lus.base.types import element_of, index, is_tensor, tensor
from lus.builder import Builder
from lus.composites._use import Use


@dataclass(frozen=True)
class FixedWord:
    """An integer in a body that is being built. It wraps, and is signed unless a name says not."""

    b: Builder
    value: SSAValue

    def __add__(self, other: "FixedWord | int") -> "FixedWord":
        return self.apply("addi", other)

    def __sub__(self, other: "FixedWord | int") -> "FixedWord":
        return self.apply("subi", other)

    def __mul__(self, other: "FixedWord | int") -> "FixedWord":
        return self.apply("muli", other)

    def __and__(self, other: "FixedWord | int") -> "FixedWord":
        return self.apply("andi", other)

    def __or__(self, other: "FixedWord | int") -> "FixedWord":
        return self.apply("ori", other)

    def __xor__(self, other: "FixedWord | int") -> "FixedWord":
        return self.apply("xori", other)

    def __lshift__(self, places: "FixedWord | int") -> "FixedWord":
        return self.apply("shli", places)

    def __rshift__(self, places: "FixedWord | int") -> "FixedWord":
        return self.apply("shrsi", places)

    def __neg__(self) -> "FixedWord":
        return self.like(0) - self

    def unsigned_shift(self, places: "FixedWord | int") -> "FixedWord":
        """Shifts to the right, and fills with zeros."""
        return self.apply("shrui", places)

    def apply(self, name: str, other: "FixedWord | int") -> "FixedWord":
        """Builds an op of the `arith` dialect."""
        return FixedWord(self.b, self.b.apply(f"arith.{name}", self.value, self.like(other).value))

    def like(self, other: "FixedWord | int") -> "FixedWord":
        """Makes a word of this width of a number."""
        return (
            other
            if isinstance(other, FixedWord)
            else FixedWord(self.b, self.b.like(other, self.value))
        )

    def test(self, predicate: str, other: "FixedWord | int") -> "FixedWord":
        return FixedWord(self.b, self.b.compare(predicate, self.value, self.like(other).value))

    def choose(self, if_true: "FixedWord", if_false: "FixedWord | int") -> "FixedWord":
        return FixedWord(
            self.b, self.b.select(self.value, if_true.value, if_true.like(if_false).value)
        )

    def to(self, element: Attribute) -> "FixedWord":
        return FixedWord(self.b, self.b.cast(self.value, element))

    def unsigned_to(self, element: Attribute) -> "FixedWord":
        return FixedWord(self.b, self.b.cast(self.value, element, signed=False))

    def unsigned_product(self, factor: "FixedWord | int") -> "FixedWord":
        """Multiplies unsigned words of 32 bits into 64."""
        return self.unsigned_to(i64) * self.like(factor).unsigned_to(i64)

    def leading_zeros(self) -> "FixedWord":
        """Counts them in an `i32` that is not 0. The mask tells a back end how few they are."""
        return FixedWord(self.b, self.b.apply("math.ctlz", self.value)) & 31

    def entry_of(self, table: SSAValue) -> "FixedWord":
        """Reads a vector at this index, as an `i32`."""
        return FixedWord(self.b, self.b.extract(table, [self.to(index).value])).to(i32)


def each(
    b: Builder, operands: Sequence[SSAValue], element: Attribute, formula: Callable[..., FixedWord]
) -> SSAValue:
    """Applies a formula to scalars, or to each element of tensors of one shape."""

    def body(b: Builder, *items: SSAValue) -> SSAValue:
        return formula(*(FixedWord(b, item) for item in items)).to(element).value

    return b.map(operands, element, body) if is_tensor(operands[0].type) else body(b, *operands)


def vector(b: Builder, numbers: Sequence[int], element: Attribute) -> SSAValue:
    return b.constant(numbers, tensor([len(numbers)], element))


def require_elements(use: Use, *elements: IntegerType) -> None:
    """Checks the element of each operand."""
    if [element_of(type) for type in use.operands] != list(elements):
        given = ", ".join(map(str, use.operands))
        raise use.error(f"takes elements of ({', '.join(map(str, elements))}), not ({given})")


def require_alike(use: Use) -> None:
    """Checks that the first two operands have one type."""
    first, second, *_ = use.operands
    if first != second:
        raise use.error(f"needs its first two operands to be alike, not {first} and {second}")
