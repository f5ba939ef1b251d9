"""Makes the class of each upstream op: a subclass of xDSL's, wherever xDSL has the op.

xDSL's class gives the constructor, the named accessors and the traits. The syntax and the
verifier are ours, as xDSL's miss forms that MLIR prints and faults that MLIR refuses.
"""

from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import Any, ClassVar, Self

from xdsl.ir import Operation, OpTraits
from xdsl.irdl import IRDLOperation
from xdsl.irdl.operations import OptionalPropertyAccessor
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import OpTrait, Pure

from lus.upstream.definition import OpDefinition
from lus.upstream.syntax import Draft
from lus.upstream.tables import DIALECTS, definition_of


class DefinedOp(Operation):
    """An op that is parsed, printed and verified by its row of a dialect's table."""

    definition: ClassVar[OpDefinition]

    def __post_init__(self) -> None:
        if self.definition.stores_defaults:
            super().__post_init__()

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


class CarriedOp(Operation):
    """An op that xDSL has and our tables lack. It stays in generic form, and is not verified."""

    print = Operation.print  # By this xDSL's printer knows that there is no custom form.

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        parser.raise_error(f"write {cls.name} in generic form")

    def verify_(self) -> None:
        pass


@cache
def op_class(name: str) -> type[Operation]:
    """Returns the class of an upstream op. Raises KeyError if neither we nor xDSL have it."""
    definition = definition_of(name)
    stock = xdsl_class(name)
    if definition is None:
        if stock is None:
            raise KeyError(name)
        return _subclass(stock.__name__, (CarriedOp, stock), {})
    members = {
        "name": name,
        "definition": definition,
        "traits": OpTraits(lambda: tuple(_traits(definition, stock))),
    }
    if stock is None:
        title = name.title().replace(".", "").replace("_", "")
        return _subclass(f"{title}Op", (DefinedOp,), members)
    bases = (*definition.mixins, DefinedOp, stock)
    return _subclass(stock.__name__, bases, members | _accessors_with_defaults(stock))


def xdsl_class(name: str) -> type[IRDLOperation] | None:
    """Returns xDSL's own class for an upstream op. Only that op's dialect is imported."""
    dialect = name.partition(".")[0]
    return _xdsl_classes(dialect).get(name) if dialect in DIALECTS else None


@cache
def _xdsl_classes(dialect: str) -> dict[str, type[IRDLOperation]]:
    found = getattr(import_module(f"xdsl.dialects.{dialect}"), dialect.capitalize())
    return {op.name: op for op in found.operations}


def _subclass(title: str, bases: tuple[type, ...], members: dict[str, Any]) -> Any:
    return type(title, bases, members | {"__module__": __name__})


def _traits(definition: OpDefinition, stock: type[Operation] | None) -> Iterator[OpTrait]:
    if definition.pure:
        yield Pure()
    if stock is not None:
        yield from (x for x in stock.traits if not isinstance(x, definition.unsound_traits))


def _accessors_with_defaults(stock: type[IRDLOperation]) -> dict[str, Any]:
    """Makes accessors that give a property's default where the op does not store it."""
    fields = stock.get_irdl_definition()
    return {
        accessor: OptionalPropertyAccessor(name, default)
        for accessor, (name, kind) in fields.accessor_names.items()
        if kind == "property" and (default := fields.properties[name].default_value) is not None
    }
