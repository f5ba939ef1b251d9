"""Works out the sizes and types that a use of a node leaves unsaid."""

from collections.abc import Mapping

import numpy as np

from lus.diagnostics import Code, Label
from lusc.lustre.core.body import NodeBody
from lusc.lustre.core.conversions import FLOATS, INTEGERS, NUMBERS, conformed, mismatch, spread
from lusc.lustre.core.environment import Environment
from lusc.lustre.core.frames import DeclaredNode
from lusc.lustre.core.statics import type_of
from lusc.lustre.core.terms import Flow, Numeral, Term, known_array
from lusc.lustre.core.types import REAL, DataType
from lusc.lustre.nodes import StaticArgument, environment_of
from lusc.lustre.syntax import tree

_FAMILIES = {
    "bool": ("b", "bool"),
    "integer": (INTEGERS, "integers"),
    "float": (FLOATS, "floats"),
    "number": (NUMBERS, "numbers"),
}


class StaticInference:
    """Collects the static arguments of one use. The first to tell a parameter decides it."""

    def __init__(self, caller: Environment, node: DeclaredNode, extent: range) -> None:
        self.caller = caller
        self.node = node
        self.extent = extent
        self.parameters = {p.name.text: p for p in node.declaration.statics}
        self.found: dict[str, StaticArgument] = {}
        self.shapes: dict[str, DataType] = {}
        """What ports such as `bool<T>` were given. It decides `T` only if nothing else does."""
        self.elements: dict[str, DataType] = {}
        """What ports such as `element<T>` were given, which numbers without a type then follow."""

    def give(self, parameter: tree.StaticDecl, argument: StaticArgument) -> None:
        name = parameter.name.text
        if isinstance(argument, DataType):
            self.found[name] = argument
        elif parameter.kind is tree.StaticKind.TYPE:
            raise mismatch(self.caller, argument, f"{name} is a type")
        elif parameter.type is not None:
            self.found[name] = conformed(self.caller, argument, self._type(parameter.type), name)
        elif parameter.kind is tree.StaticKind.CONSTANT:
            self.found[name] = argument
        elif argument.type.kind in INTEGERS and not argument.type.shape:
            size = int(np.asarray(known_array(argument)))
            if abs(size) >= 2**63:
                raise self.caller.error(Code.LIMIT, f"the size {name} is too large", argument)
            self.found[name] = Numeral.of(size, parameter.extent)
        else:
            raise mismatch(self.caller, argument, f"the size {name} is an integer")

    def learn(self, written: tree.TypeSyntax, actual: DataType) -> None:
        """Reads off what a port's type must be for a value of the `actual` type to fit."""
        if isinstance(written, tree.NamedType) and self._is_open(written.text, is_type=True):
            self.found[written.text] = actual
        elif isinstance(written, tree.AppliedType) and written.head.text == "element":
            self.elements.setdefault(written.argument.text, actual.element)
        elif isinstance(written, tree.AppliedType):
            self.shapes.setdefault(written.argument.text, actual)
            self.learn(written.head, actual.element)
        elif isinstance(written, tree.ArrayType) and len(actual.shape) >= len(written.sizes):
            for size, number in zip(written.sizes, actual.shape, strict=False):
                if isinstance(size, tree.NameExpr) and self._is_open(size.text, is_type=False):
                    self.give(self.parameters[size.text], Numeral.of(number, self.extent))
            self.learn(written.item, actual.with_shape(actual.shape[len(written.sizes) :]))

    def learn_from_numbers(self, written: tree.TypeSyntax, default: DataType) -> None:
        """Likewise for numbers without a type, which take the one that the node needs."""
        item = written
        while isinstance(item, tree.ArrayType):
            item = item.item
        if isinstance(item, tree.NamedType) and self._is_open(item.text, is_type=True):
            family = self.parameters[item.text].family
            if item.text in self.elements:
                default = self.elements[item.text].with_shape(default.shape)
            if family and family.text == "float" and default.kind in INTEGERS:
                default = DataType(REAL, default.shape)
        self.learn(written, default)

    def _is_open(self, name: str, is_type: bool) -> bool:
        if name in self.found or name not in self.parameters:
            return False
        return (self.parameters[name].kind is tree.StaticKind.TYPE) == is_type

    def complete(
        self, constants: Mapping[tree.VariableDecl, Flow | Numeral]
    ) -> dict[str, StaticArgument]:
        """Returns all the static arguments in their declared order, `const` inputs last."""
        callee = self.node.declaration.name.text
        self.found = self.shapes | self.found
        for name, parameter in self.parameters.items():
            if name not in self.found:
                kind = "type" if parameter.kind is tree.StaticKind.TYPE else "size"
                help = f"give it, as in `{callee}<<{', '.join(self.parameters)}>>(…)`"
                if self.caller.source.notation.value_prefix:
                    help = f"give it as an attribute: `{{{name} = …}}`"
                message = f"nothing here tells the {kind} {name} of {callee}"
                raise self.caller.error(Code.TYPE, message, self.extent, help)
            if parameter.family is not None:
                self._require_family(name, parameter.family)
        self.found = {name: self.found[name] for name in self.parameters}
        for port, term in constants.items():
            role = f"the input {port.name.text} of {callee}"
            self.found[port.name.text] = conformed(self.caller, term, self._type(port.type), role)
        return self.found

    def _require_family(self, name: str, family: tree.Lexeme) -> None:
        if family.text not in _FAMILIES:
            message = f"there is no family of types {family.text}"
            help = f"the families are: {', '.join(_FAMILIES)}"
            raise self._header().error(Code.UNDEFINED, message, family, help)
        kinds, words = _FAMILIES[family.text]
        type = self.found[name]
        if isinstance(type, DataType) and type.kind not in kinds:
            message = f"{self.node.declaration.name.text} works on {words}, but is given {type}"
            raise self.caller.error(Code.TYPE, message, self.extent)

    def _type(self, written: tree.TypeSyntax) -> DataType:
        return type_of(self._header(), written)

    def _header(self) -> Environment:
        message = f"in {self.node.declaration.name.text}, used here"
        call = Label(self.caller.span(self.extent), message)
        body = NodeBody(self.caller.body.program, calls=(call, *self.caller.body.calls))
        return environment_of(self.node, body, self.found)


def spread_over_channels(
    env: Environment, term: Term, node: tree.NodeDecl, port: tree.VariableDecl, type: DataType
) -> Term:
    """Repeats a scalar for a port that takes its shape from a type parameter."""
    written = port.type.argument if isinstance(port.type, tree.AppliedType) else port.type
    parameters = [parameter.name.text for parameter in node.statics]
    is_generic = isinstance(written, tree.NamedType) and written.text in parameters
    if is_generic and isinstance(term, Flow) and term.type == type.element:
        return spread(env, term, type)
    return term
