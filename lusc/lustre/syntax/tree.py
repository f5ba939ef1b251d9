"""The syntax tree. Each part knows its extent: which characters of its file spell it."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from fractions import Fraction


@dataclass(eq=False, repr=False)
class Phrase:
    extent: range


@dataclass(eq=False, repr=False)
class Lexeme(Phrase):
    """A name, an operator or a keyword, as it was written."""

    text: str


# Expressions


@dataclass(eq=False, repr=False)
class Expression(Phrase):
    """Stands for any number of streams."""


@dataclass(eq=False, repr=False)
class NameExpr(Expression):
    text: str


@dataclass(eq=False, repr=False)
class NumberExpr(Expression):
    value: int | Fraction
    is_single: bool
    """Whether it ends in `f`, which makes it an `f32`."""


@dataclass(eq=False, repr=False)
class BooleanExpr(Expression):
    value: bool


@dataclass(eq=False, repr=False)
class StringExpr(Expression):
    text: str


@dataclass(eq=False, repr=False)
class TupleExpr(Expression):
    items: Sequence[Expression]


@dataclass(eq=False, repr=False)
class UnaryExpr(Expression):
    operator: Lexeme
    operand: Expression


@dataclass(eq=False, repr=False)
class BinaryExpr(Expression):
    operator: Lexeme
    left: Expression
    right: Expression


@dataclass(eq=False, repr=False)
class IfExpr(Expression):
    keyword: Lexeme
    condition: Expression
    if_true: Expression
    if_false: Expression


@dataclass(eq=False, repr=False)
class PreExpr(Expression):
    keyword: Lexeme
    operand: Expression


@dataclass(eq=False, repr=False)
class FbyExpr(Expression):
    keyword: Lexeme
    first: Expression
    rest: Expression


@dataclass(eq=False, repr=False)
class ArrowExpr(Expression):
    keyword: Lexeme
    first: Expression
    rest: Expression


@dataclass(eq=False, repr=False)
class LastExpr(Expression):
    variable: NameExpr


@dataclass(eq=False, repr=False)
class Sampler(Phrase):
    """`c`, `not c` or `C(c)`. The labels of the first two are `true` and `false`."""

    carrier: NameExpr
    label: Lexeme


@dataclass(eq=False, repr=False)
class WhenExpr(Expression):
    keyword: Lexeme
    operand: Expression
    sampler: Sampler


@dataclass(eq=False, repr=False)
class Arm(Phrase):
    label: Lexeme | None
    """None in `merge(c; a; b)`, where the position tells the case."""
    value: Expression


@dataclass(eq=False, repr=False)
class MergeExpr(Expression):
    keyword: Lexeme
    carrier: NameExpr
    arms: Sequence[Arm]


@dataclass(eq=False, repr=False)
class CaseExpr(Expression):
    keyword: Lexeme
    subject: Expression
    arms: Sequence[Arm]


@dataclass(eq=False, repr=False)
class CallExpr(Expression):
    callee: Lexeme
    statics: Sequence[Expression]
    arguments: Sequence[Expression]
    restart: Expression | None = None


@dataclass(eq=False, repr=False)
class CastExpr(Expression):
    operand: Expression
    type: "TypeSyntax"


@dataclass(eq=False, repr=False)
class ArrayExpr(Expression):
    items: Sequence[Expression]


@dataclass(eq=False, repr=False)
class RepeatExpr(Expression):
    item: Expression
    count: Expression


@dataclass(eq=False, repr=False)
class SliceExpr(Expression):
    start: Expression | None
    stop: Expression | None
    step: Expression | None


@dataclass(eq=False, repr=False)
class IndexExpr(Expression):
    operand: Expression
    subscripts: Sequence[Expression]


@dataclass(eq=False, repr=False)
class UpdateExpr(Expression):
    operand: Expression
    index: Expression
    item: Expression


@dataclass(eq=False, repr=False)
class ForClause(Phrase):
    counter: Lexeme
    first: Expression
    last: Expression


@dataclass(eq=False, repr=False)
class ComprehensionExpr(Expression):
    item: Expression
    loop: ForClause


@dataclass(eq=False, repr=False)
class FoldExpr(Expression):
    carried: Lexeme
    start: Expression
    loop: ForClause
    step: Expression


@dataclass(eq=False, repr=False)
class UnsupportedExpr(Expression):
    feature: str


# Types


@dataclass(eq=False, repr=False)
class TypeSyntax(Phrase):
    pass


@dataclass(eq=False, repr=False)
class NamedType(TypeSyntax):
    text: str


@dataclass(eq=False, repr=False)
class AppliedType(TypeSyntax):
    """`element<T>`, or a type in the shape of another, such as `bool<T>`."""

    head: NamedType
    argument: NamedType


@dataclass(eq=False, repr=False)
class SubrangeType(TypeSyntax):
    low: Expression
    high: Expression
    base: NamedType


@dataclass(eq=False, repr=False)
class ArrayType(TypeSyntax):
    item: TypeSyntax
    sizes: Sequence[Expression]


@dataclass(eq=False, repr=False)
class EnumType(TypeSyntax):
    cases: Sequence[Lexeme]


@dataclass(eq=False, repr=False)
class UnsupportedType(TypeSyntax):
    feature: str


# Variables and statements


@dataclass(eq=False, repr=False)
class ClockSyntax(Phrase):
    steps: Sequence[Sampler]
    is_full: bool
    """Whether it starts from the block's clock, as `:: . on c`, or its carrier's, as `when c`."""


@dataclass(eq=False, repr=False)
class VariableDecl(Phrase):
    name: Lexeme
    type: TypeSyntax
    clock: ClockSyntax | None = None
    is_const: bool = False
    last: Expression | None = None
    """The `e` of `last x: T = e`."""


@dataclass(eq=False, repr=False)
class Stmt(Phrase):
    pass


Stmts = Sequence[Stmt]


@dataclass(eq=False, repr=False)
class EquationStmt(Stmt):
    targets: Sequence[NameExpr]
    value: Expression


@dataclass(eq=False, repr=False)
class PropertyStmt(Stmt):
    keyword: Lexeme
    """`assert`, `check` or `--%PROPERTY`."""
    name: str | None
    condition: Expression


@dataclass(eq=False, repr=False)
class RequireStmt(Stmt):
    message: str
    condition: Expression


@dataclass(eq=False, repr=False)
class MainStmt(Stmt):
    pass


@dataclass(eq=False, repr=False)
class BrokenStmt(Stmt):
    """What was skipped after a syntax error."""


@dataclass(eq=False, repr=False)
class LastStmt(Stmt):
    variable: NameExpr
    value: Expression


@dataclass(eq=False, repr=False)
class ResetStmt(Stmt):
    body: Stmts
    condition: Expression


@dataclass(eq=False, repr=False)
class LocalStmt(Stmt):
    variables: Sequence[VariableDecl]
    body: Stmts


@dataclass(eq=False, repr=False)
class SwitchBranch(Phrase):
    label: Lexeme
    body: Stmts


@dataclass(eq=False, repr=False)
class SwitchStmt(Stmt):
    keyword: Lexeme
    subject: Expression
    branches: Sequence[SwitchBranch]


@dataclass(eq=False, repr=False)
class Transition(Phrase):
    condition: Expression
    target: Lexeme
    restarts: bool
    """True for `then`, false for `continue`."""


@dataclass(eq=False, repr=False)
class AutomatonState(Phrase):
    name: Lexeme
    variables: Sequence[VariableDecl]
    body: Stmts
    unless: Sequence[Transition]
    until: Sequence[Transition]


@dataclass(eq=False, repr=False)
class AutomatonStmt(Stmt):
    keyword: Lexeme
    choices: Sequence[Transition]
    """Each `if c then S;` of `initially`."""
    initial: Lexeme | None
    states: Sequence[AutomatonState]


# Declarations


@dataclass(eq=False, repr=False)
class Declaration(Phrase):
    name: Lexeme


@dataclass(eq=False, repr=False)
class IncludeDecl(Declaration):
    """Its name is the path. That of `open time` is `std:time`."""


@dataclass(eq=False, repr=False)
class TypeDecl(Declaration):
    type: TypeSyntax


@dataclass(eq=False, repr=False)
class ConstDecl(Declaration):
    type: TypeSyntax | None
    value: Expression | None


class StaticKind(Enum):
    SIZE = auto()
    CONSTANT = auto()
    TYPE = auto()


@dataclass(eq=False, repr=False)
class StaticDecl(Declaration):
    kind: StaticKind
    type: TypeSyntax | None = None
    family: Lexeme | None = None
    """What a type's elements must be, as in `type T: float`."""


@dataclass(eq=False, repr=False)
class NodeDecl(Declaration):
    is_function: bool
    statics: Sequence[StaticDecl]
    inputs: Sequence[VariableDecl]
    outputs: Sequence[VariableDecl]
    rate: Expression | None = None
    constants: Sequence[ConstDecl] = ()
    variables: Sequence[VariableDecl] = ()
    body: Stmts | None = None

    @property
    def is_generic(self) -> bool:
        """Whether each use may need a copy of its own."""
        return bool(self.statics) or any(port.is_const for port in self.inputs)
