"""The ops that bring in what is defined elsewhere: composites, weights and other files."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import ClassVar, Self

from xdsl.dialects.builtin import DictionaryAttr, StringAttr, SymbolRefAttr
from xdsl.ir import Attribute
from xdsl.irdl import (
    irdl_op_definition,
    opt_prop_def,
    prop_def,
    result_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer

from lus import composites
from lus.base.locations import span_of
from lus.base.suggest import did_you_mean
from lus.base.types import is_data
from lus.diagnostics import Code, Error
from lus.ops.base import InvalidOp, LusOp, Value, parse_function_type, print_function_type


@irdl_op_definition
class CompositeOp(LusOp):
    """A named high-level operation, defined by a decomposition: built in, or a function."""

    name = "lus.composite"
    USAGE: ClassVar[str] = (
        '%y = lus.composite "name"(%a, %b) [decomposition @f] [{attributes}] : (A, B) -> R'
    )

    arguments = var_operand_def()
    outputs = var_result_def()
    composite = prop_def(StringAttr, prop_name="name")
    options = prop_def(DictionaryAttr, prop_name="composite_attributes")
    decomposition = opt_prop_def(SymbolRefAttr)

    def __init__(
        self,
        name: str,
        operands: Sequence[Value],
        result_types: Sequence[Attribute],
        attributes: Mapping[str, Attribute] | None = None,
        decomposition: str | None = None,
    ) -> None:
        properties = {
            "name": StringAttr(name),
            "composite_attributes": DictionaryAttr(dict(attributes or {})),
            "decomposition": None if decomposition is None else SymbolRefAttr(decomposition),
        }
        super().__init__(operands=[operands], result_types=[result_types], properties=properties)

    @property
    def use(self) -> composites.Use:
        """Its types and attributes, in the form that a built-in composite's readers take."""
        return composites.Use(
            self.composite.data, self.operand_types, self.options.data, self.result_types[0]
        )

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name = parser.parse_str_literal(" for the composite's name")
        operands = parser.parse_op_args_list()
        decomposition = None
        if parser.parse_optional_keyword("decomposition"):
            decomposition = parser.parse_symbol_name().data
        options = parser.parse_optional_attr_dict()
        # The compiler's own notes, such as the clock, share the dictionary.
        notes = {key: options.pop(key) for key in list(options) if key.startswith("lus.")}
        op = cls(name, *parse_function_type(parser, operands), options, decomposition)
        op.attributes |= notes
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_string_literal(self.composite.data)
        printer.print_operands(self.operands)
        if self.decomposition:
            printer.print_string(" decomposition ")
            printer.print_attribute(self.decomposition)
        notes = {key: note for key, note in self.attributes.items() if key.startswith("lus.")}
        printer.print_op_attributes({**self.options.data, **notes})
        print_function_type(printer, self.operands, self)

    def verify_(self) -> None:
        name = self.composite.data
        if self.decomposition is not None:
            return  # It is the user's own, even if a built-in has come to have its name.
        if builtin := composites.builtin(name):
            try:
                builtin.verify(self.operand_types, self.result_types, self.options.data)
            except Error as problem:
                raise InvalidOp(replace(problem.diagnostics[0], span=span_of(self))) from None
        else:
            help = did_you_mean(name, composites.names(), '"{}"')
            help = help or "name the function that defines it: `decomposition @f`"
            self.reject(f'"{name}" is no built-in composite', help=help, code=Code.UNDEFINED)


@irdl_op_definition
class WeightsOp(LusOp):
    """A static tensor from a `.safetensors`, `.npz` or (with no key) `.npy` file."""

    name = "lus.weights"
    USAGE: ClassVar[str] = '%w = lus.weights "w.safetensors" "key" : tensor<4x4xf32>'

    result = result_def()
    path = prop_def(StringAttr)
    key = opt_prop_def(StringAttr)

    def __init__(self, path: str, key: str | None, type: Attribute) -> None:
        properties = {"path": StringAttr(path), "key": None if key is None else StringAttr(key)}
        super().__init__(result_types=[type], properties=properties)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        path = parser.parse_str_literal(" for the file's path")
        key = parser.parse_optional_str_literal()
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        op = cls(path, key, parser.parse_type())
        op.attributes |= attributes
        return op

    def print(self, printer: Printer) -> None:
        for name in (self.path,) if self.key is None else (self.path, self.key):
            printer.print_string(" ")
            printer.print_attribute(name)
        printer.print_op_attributes(self.attributes)
        printer.print_string(" : ")
        printer.print_attribute(self.result.type)

    def verify_(self) -> None:
        if not is_data(self.result.type):
            self.reject(f"weights are numbers of a fixed shape, not {self.result.type}")


@irdl_op_definition
class IncludeOp(LusOp):
    """Brings in the nodes and functions of another file."""

    name = "lus.include"
    USAGE: ClassVar[str] = 'lus.include "filters.mlir"'

    path = prop_def(StringAttr)

    def __init__(self, path: str) -> None:
        super().__init__(properties={"path": StringAttr(path)})

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        op = cls(parser.parse_str_literal(" for the file's path"))
        op.attributes |= parser.parse_optional_attr_dict()
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_attribute(self.path)
        printer.print_op_attributes(self.attributes)
