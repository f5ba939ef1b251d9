"""xDSL's printer, made faster, and writing only what reads back the same, here and in MLIR."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from io import StringIO
from typing import Any, cast

from xdsl.dialects.builtin import (
    AnyFloat,
    ArrayAttr,
    DenseArrayBase,
    DenseIntOrFPElementsAttr,
    IntegerAttr,
    UnregisteredOp,
    i64,
)
from xdsl.ir import Attribute, Operation, TypeAttribute
from xdsl.printer import Printer
from xdsl.traits import IsolatedFromAbove

from lus.base.names import op_name
from lus.upstream.classes import xdsl_class
from lus.upstream.definition import OpDefinition
from lus.upstream.elements import dense_attr, pack, size_of
from lus.upstream.literals import has_hex_form, write_blob, write_element
from lus.upstream.tables import definition_of

_LONGEST_LIST = 100
"""Constants with more elements are written in hex."""
_ESCAPES = {byte: f"\\{byte:02X}" for byte in (*range(32), ord('"'), *range(127, 256))}
_ESCAPES[ord("\\")] = "\\\\"


class FixedPrinter(Printer):
    """Prints upstream ops by our tables, and numbers exactly."""

    def print_string(self, text: str, *, indent: int | None = None) -> None:
        if "\n" in text:
            super().print_string(text, indent=indent)
        else:
            self._current_column += len(text)
            self.stream.write(text)

    def print_op(self, op: Operation) -> None:
        """Prints an op. An upstream one takes our syntax for its name, whatever its class."""
        definition = definition_of(op.name)
        if definition is not None:
            self._print_upstream(op, definition)
        elif isinstance(op, UnregisteredOp) or xdsl_class(op.name) is not None:
            # We read these in generic form only. And xDSL would take an unregistered op's name
            # from it while printing its regions, whose verifiers ask for it.
            self._print_results(op)
            self.print_string_literal(op_name(op))
            self.print_op_with_default_format(op)
        else:
            super().print_op(op)

    def print_op_attributes(
        self,
        attributes: Mapping[str, Attribute],
        *,
        reserved_attr_names: Iterable[str] = (),
        print_keyword: bool = False,
    ) -> bool:
        return bool(attributes) and super().print_op_attributes(
            attributes,
            reserved_attr_names=(*reserved_attr_names, "op_name__"),
            print_keyword=print_keyword,
        )

    def _print_upstream(self, op: Operation, definition: OpDefinition) -> None:
        self._print_results(op)
        isolated = bool(op.regions) and op.has_trait(IsolatedFromAbove)
        if isolated:
            self.enter_scope()
        if self.print_generic_format or not definition.has_custom_form(op):
            self.print_string(f'"{op.name}"')
            self.print_op_with_default_format(op)
        else:
            self.print_string(op.name)
            definition.syntax.print(self, op)
            if self.print_debuginfo:
                self.print_string(" ")
                self.print_attribute(op.location)
        if isolated:
            self.exit_scope()

    @cached_property
    def _type_texts(self) -> dict[int, tuple[Attribute, str]]:
        """The text of each type so far, by identity, as hashing one costs more than printing it.

        An entry holds its type, so that the id is not reused.
        """
        return {}

    def print_attribute(self, attribute: Attribute) -> None:
        if known := self._type_texts.get(id(attribute)):
            self.print_string(known[1])
        elif isinstance(attribute, DenseIntOrFPElementsAttr):
            self.print_string(f"dense<{_dense_text(attribute)}> : ")
            self.print_attribute(attribute.type)
        elif isinstance(attribute, DenseArrayBase) and attribute.data.data:
            texts = _element_texts(attribute.data.data, attribute.elt_type)
            self.print_string(f"array<{attribute.elt_type}: {', '.join(texts)}>")
        elif isinstance(attribute, ArrayAttr):
            with self.in_square_brackets():
                self.print_list(cast("ArrayAttr[Attribute]", attribute).data, self._print_item)
        elif isinstance(attribute, TypeAttribute):
            self._print_new_type(attribute)
        else:
            super().print_attribute(attribute)

    def _print_item(self, item: Attribute) -> None:
        """Prints an item of an array, where, as in MLIR, the type i64 goes without saying."""
        if isinstance(item, IntegerAttr) and item.type == i64:
            self.print_int(item.value.data)
        else:
            self.print_attribute(item)

    def _print_new_type(self, type: Attribute) -> None:
        stream = self.stream
        text = StringIO()
        self.stream = text
        super().print_attribute(type)
        self.stream = stream
        self._type_texts[id(type)] = (type, text.getvalue())
        stream.write(text.getvalue())

    def print_float(self, value: float, type: AnyFloat) -> None:
        self.print_string(write_element(pack(value, type), type))

    def print_string_literal(self, string: str) -> None:
        self.print_bytes_literal(string.encode(errors="surrogateescape"))

    def print_bytes_literal(self, bytestring: bytes) -> None:
        self.print_string(f'"{bytestring.decode("latin-1").translate(_ESCAPES)}"')


def _element_texts(data: bytes, element: Attribute) -> list[str]:
    size = size_of(element)
    return [write_element(data[at : at + size], element) for at in range(0, len(data), size)]


def _dense_text(attribute: DenseIntOrFPElementsAttr[Any]) -> str:
    element = attribute.get_element_type()
    data = dense_attr(attribute.type, attribute.data.data).data.data
    if len(data) > _LONGEST_LIST * size_of(element) and has_hex_form(element):
        return f'"0x{write_blob(data, element).hex().upper()}"'
    texts = _element_texts(data, element)
    return _nested(texts, attribute.get_shape()) if len(texts) > 1 else "".join(texts)


def _nested(texts: list[str], shape: Sequence[int]) -> str:
    for size in reversed(shape):
        texts = [f"[{', '.join(texts[at : at + size])}]" for at in range(0, len(texts), size)]
    return texts[0]
