"""The nodes of a C program. Types are plain text, such as `const float *`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


class Expr:
    """A C expression.

    `+`, `-`, `*` and `[]` build expressions. Python integers among them fold away.
    """

    __slots__ = ()

    def __add__(self, other: Term) -> Expr:
        if not isinstance(other, int):
            return Binary("+", self, other)
        match self:
            case Binary("+", Expr() as left, int(right)):
                return left + (right + other)
        return Binary("+" if other > 0 else "-", self, abs(other)) if other else self

    def __radd__(self, other: int) -> Expr:
        return self + other

    def __sub__(self, other: Term) -> Expr:
        return self + -other if isinstance(other, int) else Binary("-", self, other)

    def __rsub__(self, other: int) -> Expr:
        return Binary("-", other, self)

    def __mul__(self, other: Term) -> Expr:
        return self if other == 1 else Binary("*", self, other)

    def __rmul__(self, other: int) -> Expr:
        return self * other

    def __neg__(self) -> Expr:
        return Unary("-", self)

    def __getitem__(self, index: Term) -> Expr:
        return Index(self, index)


Term = Expr | int


@dataclass(frozen=True, slots=True)
class Name(Expr):
    """An identifier or a literal: text that binds as tightly as anything."""

    text: str


@dataclass(frozen=True, slots=True)
class Unary(Expr):
    operator: str
    operand: Term


@dataclass(frozen=True, slots=True)
class Binary(Expr):
    operator: str
    left: Term
    right: Term


@dataclass(frozen=True, slots=True)
class Select(Expr):
    condition: Term
    if_true: Term
    if_false: Term


@dataclass(frozen=True, slots=True)
class Cast(Expr):
    type: str
    operand: Term


@dataclass(frozen=True, slots=True)
class Call(Expr):
    callee: str
    arguments: Sequence[Term]


@dataclass(frozen=True, slots=True)
class Index(Expr):
    array: Expr
    index: Term


@dataclass(frozen=True, slots=True)
class Member(Expr):
    owner: Expr
    name: str
    operator: str = "."


@dataclass(frozen=True, slots=True)
class Braces(Expr):
    """An initializer list; under a `Cast`, a compound literal."""

    items: Sequence[Term]


@dataclass(eq=False, slots=True)
class Later(Expr):
    """An expression that is chosen after its uses are built, such as a buffer's address."""

    value: Term = 0


class Statement:
    """A C statement, or a definition at the top of a file."""

    __slots__ = ()


@dataclass(slots=True)
class Declare(Statement):
    """A declaration of a variable or a parameter. `name` may end in array bounds."""

    type: str
    name: str
    value: Term | None = None


@dataclass(slots=True)
class Assign(Statement):
    target: Expr
    value: Term
    operator: str = "="


@dataclass(slots=True)
class Do(Statement):
    """An expression that is evaluated for its effect."""

    expression: Expr


@dataclass(slots=True)
class If(Statement):
    condition: Term
    then: Sequence[Statement]
    otherwise: Sequence[Statement] = ()


@dataclass(slots=True)
class For(Statement):
    """Counts `variable` up from `start` while it is below `stop`."""

    variable: str
    start: Term
    stop: Term
    body: Sequence[Statement]
    step: Term = 1
    type: str = "ptrdiff_t"


@dataclass(slots=True)
class While(Statement):
    condition: Term
    body: Sequence[Statement]


@dataclass(slots=True)
class Compound(Statement):
    """Statements in braces, with a scope of their own."""

    body: Sequence[Statement]


@dataclass(slots=True)
class Return(Statement):
    value: Term | None = None


@dataclass(slots=True)
class Comment(Statement):
    """A C comment, in which any text is safe."""

    text: str


@dataclass(slots=True)
class Line(Statement):
    """A line as it stands: `break;`, a label or a preprocessor directive."""

    text: str


@dataclass(slots=True)
class Asm(Statement):
    """GCC's extended `asm`, volatile. An operand is a variable, which `lines` call `%[name]`."""

    lines: Sequence[str]
    outputs: Mapping[str, str]
    """From each name to its constraint, as with `inputs`."""
    inputs: Mapping[str, str]
    clobbers: Sequence[str]


@dataclass(slots=True)
class Function(Statement):
    """A definition or, without a body, a prototype. `result` holds the storage class too."""

    result: str
    name: str
    parameters: Sequence[Declare]
    body: Sequence[Statement] | None = None


@dataclass(slots=True)
class Struct(Statement):
    """`typedef struct { … } name;`, or a union."""

    name: str
    members: Sequence[Statement] = field(default_factory=list)
    keyword: str = "struct"


def call(callee: str, *arguments: Term) -> Expr:
    return Call(callee, arguments)
