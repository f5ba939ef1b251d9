"""Diagnostics for uses of values that do not exist, or have another type."""

from dataclasses import dataclass, field
from functools import cached_property

from xdsl.dialects.builtin import ArrayAttr, FunctionType, StringAttr, i1
from xdsl.ir import Operation, SSAValue
from xdsl.utils import lexer

from lus.base.locations import Source
from lus.base.suggest import did_you_mean
from lus.base.types import INTEGERS
from lus.diagnostics import Code, Diagnostic, Label, Span
from lus.ops import CurrentOp, LusOp, MergeOp, NodeOp, WhenOp
from lus.ops.base import flag_help
from lus.text.parsing.conversions import conversion_help
from lus.text.parsing.scopes import Definition, NameUse, ParsedStatement, Scope

_LABELS_SHOWN = 4
_SUGGESTIONS = 200
"""Looking for a near name is slow, and nobody reads past this many errors."""


@dataclass
class References:
    """Collects the faults, then tells the causes from their consequences."""

    source: Source
    undefined: list[tuple[Scope, NameUse]] = field(default_factory=list)
    mistyped: list[tuple[NameUse, Definition]] = field(default_factory=list)

    def broken_ops(self) -> set[Operation]:
        """Ops whose stated types are in doubt."""
        return {use.statement.op for use, _ in self.mistyped if use.statement.op is not None}

    def diagnostics(self) -> list[Diagnostic]:
        return self._undefined() + self._mistyped()

    def _span(self, span: lexer.Span) -> Span:
        return self.source.span(span.start, span.end)

    def _again(self, uses: list[NameUse]) -> list[Label]:
        return [Label(self._span(use.span), "and here") for use in uses[1:_LABELS_SHOWN]]

    def _undefined(self) -> list[Diagnostic]:
        groups: dict[tuple[int, str], tuple[Scope, list[NameUse]]] = {}
        for scope, use in self.undefined:
            groups.setdefault((id(scope), use.name), (scope, []))[1].append(use)
        return [
            self._explain_undefined(scope, uses, suggest=n < _SUGGESTIONS)
            for n, (scope, uses) in enumerate(groups.values())
        ]

    def _explain_undefined(self, scope: Scope, uses: list[NameUse], suggest: bool) -> Diagnostic:
        uses.sort(key=lambda use: use.span.start)
        name = uses[0].name
        labels = self._again(uses)
        later = scope.definitions.get(name)
        message = f"%{name} is not defined"
        help = None
        if elsewhere := later.span if later else scope.inner_names.get(name):
            labels.append(Label(self._span(elsewhere), f"%{name} is defined here"))
            if elsewhere.start > uses[0].statement.start or later:
                message = f"%{name} is used before its definition"
                help = "only a node's own equations come in any order: move the definition up"
            else:
                message = f"%{name} is not visible outside its region"
                help = "yield it from the region, and use the op's result"
        elif name in _output_labels(uses[0].statement.op):
            help = f"%{name} is only the label of an output: give it an equation in the body"
        elif suggest:
            help = did_you_mean(name, [*scope.definitions, *scope.inner_names], "%{}")
        span = self._span(uses[0].span)
        return Diagnostic(Code.UNDEFINED, message, span, "used here", tuple(labels), help=help)

    def _mistyped(self) -> list[Diagnostic]:
        broken = self.broken_ops()
        self.mistyped.sort(key=lambda fault: fault[0].span.start)
        causes = [fault for fault in self.mistyped if _owner(*fault) not in broken]
        blamed: set[ParsedStatement] = set()
        groups: dict[object, tuple[Definition, list[NameUse]]] = {}
        for use, definition in causes or self.mistyped[:1]:
            if use.statement not in blamed:
                blamed.add(use.statement)
                key = (id(definition), use.index, use.stand_in.type)
                groups.setdefault(key, (definition, []))[1].append(use)
        return [self._explain_type(*group) for group in groups.values()]

    def _explain_type(self, definition: Definition, uses: list[NameUse]) -> Diagnostic:
        use = uses[0]
        value = _value(uses[0], definition)
        span = self._span(use.span)
        there = self._span(definition.span)
        if value is None:
            count = len(definition.values or ())
            message = f"%{use.name} has no result #{use.index}"
            label = Label(there, f"its results are #0 to #{count - 1}")
            return Diagnostic(Code.UNDEFINED, message, span, labels=(label,))
        wanted = use.stand_in.type
        return Diagnostic(
            Code.TYPE,
            f"%{use.name} has the type {value.type}, but is used as {wanted}",
            span,
            f"used as {wanted}",
            (*self._again(uses), Label(there, f"defined as {value.type}")),
            help=self._type_help(use, value),
        )

    def _type_help(self, use: NameUse, value: SSAValue) -> str:
        wanted = use.stand_in.type
        kind = use.statement.kind
        if kind is not None and issubclass(kind, LusOp):
            if isinstance(wanted, FunctionType):
                return f"write it as `{kind.USAGE}`"
            if wanted == i1 and use.statement in self._with_misplaced_flags:
                return f"the carrier comes first: `{kind.USAGE}`"
            if wanted == i1 and value.type in INTEGERS and kind is WhenOp:
                return f"an integer carrier needs a case, as in `lus.when %{use.name} = 0`"
            if wanted == i1 and value.type in INTEGERS and kind is MergeOp:
                return f"number the branches, as in `lus.merge %{use.name} (0 -> %a) (1 -> %b)`"
            if wanted == i1:
                return flag_help(use.name, value.type)
        return conversion_help(use.name, value.type, wanted)

    @cached_property
    def _with_misplaced_flags(self) -> set[ParsedStatement]:
        """The ops with a carrier that were given an `i1` where they wanted something else."""
        return {
            use.statement
            for use, definition in self.mistyped
            if use.statement.kind in (CurrentOp, MergeOp, WhenOp)
            if (value := _value(use, definition)) is not None and value.type == i1
        }


def _output_labels(op: Operation | None) -> list[str]:
    while op is not None and not isinstance(op, NodeOp):
        op = op.parent_op()
    labels = op.properties.get("output_labels") if op else None  # Nothing is verified yet.
    found = labels.data if isinstance(labels, ArrayAttr) else ()
    return [label.data for label in found if isinstance(label, StringAttr)]


def _value(use: NameUse, definition: Definition) -> SSAValue | None:
    values = definition.values or ()
    return values[use.index] if use.index < len(values) else None


def _owner(use: NameUse, definition: Definition) -> object:
    value = _value(use, definition)
    return None if value is None else value.owner
