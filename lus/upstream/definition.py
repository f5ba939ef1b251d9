"""What a row of a dialect's table says of an op, and the one class that acts on it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Self

from xdsl.ir import Attribute, Operation
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from lus.base.names import op_name
from lus.upstream.checks import Kind, counted, fail
from lus.upstream.syntax import Draft, Syntax

CACHED_MAPS = "linalg.memoized_indexing_maps"
"""MLIR prints this cache in generic form, and would trust it even when it is stale."""


class AtLeast(int):
    pass


ANY = AtLeast(0)


@dataclass(frozen=True)
class Definition:
    syntax: Syntax
    check: Callable[[Operation], object]
    """Runs once the counts and the kinds of the properties are known to be right."""
    operands: int
    results: int = 1
    regions: int = 0
    required: Mapping[str, Kind] = field(default_factory=dict)
    optional: Mapping[str, Kind] = field(default_factory=dict)
    parents: Callable[[str], bool] | None = None
    """For a terminator: whether it may end a region of the op of that name."""
    pure: bool = True
    isolated: bool = False
    stock: bool = False
    """Whether xDSL's class, if it has one, and its rewrites hold for every operand type."""
    runs: bool = True

    def claim_properties(
        self, attributes: dict[str, Attribute], properties: dict[str, Attribute]
    ) -> None:
        """An attribute dictionary may hold properties too."""
        attributes.pop(CACHED_MAPS, None)
        for name in list(attributes):
            if name in self.required or name in self.optional:
                properties.setdefault(name, attributes.pop(name))

    def verify(self, op: Operation) -> None:
        self.verify_outline(op)
        self.check(op)

    def has_custom_form(self, op: Operation) -> bool:
        """A custom form leaves out what a valid op implies, so it would hide an op's faults."""
        try:
            self.verify(op)
        except VerifyException:
            return False
        return self.syntax.can_print(op)

    def verify_outline(self, op: Operation) -> None:
        _check_count(op, "operand", len(op.operands), self.operands)
        _check_count(op, "result", len(op.results), self.results)
        _check_count(op, "region", len(op.regions), self.regions)
        if op._successors:
            fail(f"{op.name} cannot branch to a block")
        for name, value in op.properties.items():
            kind = self.optional.get(name) or self.required.get(name)
            if kind is None:
                fail(f"{op.name} has no property `{name}`")
            if not kind.holds(value):
                fail(f"the `{name}` of {op.name} must be {kind.description}")
        for name, kind in self.required.items():
            if name not in op.properties:
                fail(f"{op.name} needs `{name}`, {kind.description}")
        if self.parents is not None:
            parent = op.parent_op()
            if parent is not None and not self.parents(op_name(parent)):
                fail(f"{op.name} cannot end a region of {op_name(parent)}")
            if op.next_op is not None:
                fail(f"{op.name} must be the last op of its block")


def _check_count(op: Operation, noun: str, found: int, wanted: int) -> None:
    if found != wanted and not (isinstance(wanted, AtLeast) and found > wanted):
        least = "at least " if isinstance(wanted, AtLeast) else ""
        fail(f"{op.name} has {least}{counted(wanted, noun)}, not {found}")


class DefinedOp(Operation):
    """The base of every upstream op's class. Read such an op by its generic form."""

    definition: ClassVar[Definition]

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        draft = Draft(cls.name, parser.pos)
        cls.definition.syntax.parse(parser, draft)
        if draft.attributes:
            cls.definition.claim_properties(draft.attributes, draft.properties)
        op = cls.create(
            operands=draft.values,
            result_types=draft.result_types,
            properties=draft.properties,
            attributes=draft.attributes,
            regions=draft.regions,
        )
        cls.definition.syntax.complete(op)
        return op

    def print(self, printer: Printer) -> None:
        self.definition.syntax.print(printer, self)

    def verify_(self) -> None:
        self.definition.verify(self)
