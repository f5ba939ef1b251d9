"""The node that is being built, and what all the nodes of a program share."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Block, Operation, SSAValue

from lus.base.cases import Case
from lus.base.damage import Damage
from lus.base.locations import Source
from lus.base.names import UniqueNames, set_name
from lus.base.tags import LITERAL
from lus.base.types import is_tensor
from lus.builder import Builder
from lus.diagnostics import Diagnostic, Label
from lus.ops import OnClockOp, WeightsOp
from lus.text.loader import LIBRARY
from lusc.arrays.dtypes import as_signed, element_for, type_for
from lusc.arrays.tensor import Emitter, Tensor
from lusc.lustre.core.terms import Quoted
from lusc.lustre.core.types import DataType
from lusc.lustre.syntax import tree

_MOST_CALLS = 3

Steps = tuple[Case[SSAValue], ...]
"""A clock, from the node's base inwards."""


def label_for(name: str) -> str:
    """Returns a name as the IR can spell it."""
    return name.replace("~", "$")


class StreamEmitter(Emitter):
    """Makes scalars of tensors without axes, and keeps what the source said of a constant."""

    def __init__(self) -> None:
        super().__init__(Builder(Block()))
        self._scalars: dict[Tensor | SSAValue, SSAValue] = {}

    def value(self, x: Tensor) -> SSAValue:
        if x.shape:
            return super().value(x)
        if x.stored is not None and not is_tensor(x.stored.type):
            return x.stored
        key = x if x.stored is None else x.stored
        if key not in self._scalars:
            self._scalars[key] = self._scalar(x)
        return self._scalars[key]

    def _scalar(self, x: Tensor) -> SSAValue:
        if x.stored is not None:
            return self.builder.extract(x.stored, [0] * len(self.wrap(x.stored).shape))
        number = as_signed(x.known("value")).item()
        value = self.builder.constant(number, element_for(x.dtype))
        if isinstance(x, Quoted) and x.exact is not None and not _says(x, number):
            assert isinstance(value.owner, Operation)
            value.owner.attributes[LITERAL] = StringAttr(str(x.exact))
        if x.name:
            set_name(value, x.name)
        return value

    def _store(self, x: Tensor) -> SSAValue:
        if not isinstance(x, Quoted) or x.entry is None:
            return super()._store(x)
        op = WeightsOp(*x.entry, type_for(x.shape, x.dtype))
        op.location = x.declared_at or self.builder.location or op.location
        self.builder.place(op)
        if x.name:
            set_name(op.result, x.name)
        return op.result


@dataclass(eq=False)
class StreamVariable:
    """An input, an output or a local variable."""

    name: tree.Lexeme
    type: DataType | None
    """None if it has an error."""
    value: SSAValue
    """What readers use. Unless it is an input, this stands in until the node is finished."""
    clock: Steps = ()
    is_input: bool = False
    defined_at: range | None = None
    """Where an equation names it."""
    declaration: tree.VariableDecl | None = None
    label: str = ""
    """Its name in the IR. A state's copy of `x` has the state's name in front."""


@dataclass(eq=False)
class DeclaredClock:
    """Holds a variable's definition to its declared clock."""

    variable: StreamVariable
    op: OnClockOp
    is_copy: bool
    """Whether the value is a constant or another variable's, and not this one's own."""


@dataclass
class Elaboration:
    """The work done so far on one program."""

    damage: Damage
    diagnostics: dict[Hashable, Diagnostic] = field(default_factory=dict)
    """By place, so that all uses of a node give one error once."""
    ops: list[Operation] = field(default_factory=list)
    symbols: UniqueNames = field(default_factory=UniqueNames)
    uses: dict[Hashable, Any] = field(default_factory=dict)
    """Each node's `NodeUse`, by its declaration and its static arguments."""
    used: set[Hashable] = field(default_factory=set)
    """The declarations among those."""
    files: list[Path] = field(default_factory=list)
    """Those that constants were read from."""
    steps_left: float = 0
    """Loops and copies of nodes may repeat the source only so often."""
    main: Operation | None = None
    """The node that says `--%MAIN`."""
    bodies: list[tuple[Source, "NodeBody"]] = field(default_factory=list)
    """Of each node that was elaborated, for editors."""
    tried: list[tuple[Source, "NodeBody"]] = field(default_factory=list)
    """Likewise, of those that were only tried, and are no part of the program."""


@dataclass(eq=False)
class NodeBody:
    """The ops and variables of one node so far. A constant is computed in one of its own."""

    program: Elaboration
    function: str | None = None
    """Its name, if it may keep no state."""
    calls: tuple[Label, ...] = ()
    """The calls that gave it its sizes, innermost first."""
    depth: int = 0
    emitter: StreamEmitter = field(default_factory=StreamEmitter)
    statements: tree.Stmts = ()
    """Those that stand outside any inner block."""
    variables: list[StreamVariable] = field(default_factory=list)
    """Those that are declared, and the branches' copies that an equation names."""
    pins: list[DeclaredClock] = field(default_factory=list)
    has_clocks: bool = False
    """Whether anything in it may be on a subclock."""
    may_fault: bool = False
    whole_comparison: range | None = None
    """Where `=` or `<>` last made one `bool` of two tensors."""
    is_main: bool = False
    has_errors: bool = False
    has_gaps: bool = False
    """Whether statements were skipped, which may have defined any variable."""

    @property
    def users_call(self) -> Label | None:
        """The innermost of the calls that is not in the standard library."""
        return next((c for c in self.calls if not c.span.file.startswith(LIBRARY)), None)

    @property
    def shown_calls(self) -> tuple[Label, ...]:
        """The innermost calls and the outermost."""
        calls = self.calls
        return calls if len(calls) <= _MOST_CALLS else (*calls[: _MOST_CALLS - 1], calls[-1])


def _says(x: Quoted, number: float) -> bool:
    """Tells whether a scalar is what its literal said, in binary and as its shortest decimal."""
    return x.exact == number and (x.kind != "f" or x.exact == Fraction(str(x.known("value")[()])))
