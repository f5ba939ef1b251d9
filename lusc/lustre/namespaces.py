"""The top-level names of a program, or of one part of the library."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from xdsl.ir import Operation

from lus.base.locations import Source
from lus.diagnostics import Code, Error, Label
from lusc.arrays.tensor import constant
from lusc.lustre.catalogue import PRIVATE
from lusc.lustre.core.body import Elaboration, NodeBody, label_for
from lusc.lustre.core.environment import Environment
from lusc.lustre.core.frames import DeclaredNode, NamedValue, NameFrame
from lusc.lustre.core.statics import declared_constant, type_of
from lusc.lustre.core.terms import Flow
from lusc.lustre.core.types import INT, DataType, Enumeration
from lusc.lustre.replacements import replacement_for
from lusc.lustre.syntax import tree


@dataclass
class _Lazy:
    """A constant or a type, which is worked out at its first use. So they come in any order."""

    env: Environment
    name: tree.Lexeme
    compute: Callable[[], Any]
    result: Any = None
    is_started: bool = False
    has_failed: bool = False

    def get(self) -> Any:
        if self.result is None and not self.has_failed:
            try:
                if self.is_started:
                    message = f"{self.name.text} is defined in terms of itself"
                    raise self.env.error(Code.RECURSION, message, self.name)
                self.is_started = True
                compute = self.compute
                self.result = compute()
            except Error as problem:
                self.env.report(problem)
                self.has_failed = True
        if self.has_failed:
            raise Error([])
        return self.result


class TopNames(NameFrame):
    """Its own names hide those of the parts of the library that it opens."""

    def __init__(self, program: Elaboration, library: str | None = None) -> None:
        super().__init__()
        self.program = program
        self.library = library
        self.opened: list[TopNames] = []
        self.nodes: dict[str, DeclaredNode] = {}
        self.ir_symbols: Mapping[str, Operation] = {}
        self.replaced: set[str] = set()
        self._constants: dict[str, _Lazy] = {}
        self._types: dict[str, _Lazy] = {}

    def add(
        self, declaration: tree.Declaration, source: Source, replacements: Mapping[str, object]
    ) -> None:
        env = Environment(NodeBody(self.program), source, self)
        name = declaration.name
        match declaration:
            case tree.NodeDecl():
                self._add_node(env, declaration)
            case tree.ConstDecl() if name.text in replacements:
                self.replaced.add(name.text)
                compute = partial(replacement_for, env, declaration, replacements[name.text])
                self._enter(self._constants, _Lazy(env, name, compute))
            case tree.ConstDecl():
                compute = partial(declared_constant, env, declaration)
                self._enter(self._constants, _Lazy(env, name, compute))
            case tree.TypeDecl(type=tree.EnumType(cases=cases)):
                enumeration = Enumeration(name.text, tuple(label_for(c.text) for c in cases))
                self._enter(self._types, _Lazy(env, name, partial(DataType, INT, (), enumeration)))
                for number, case in enumerate(cases):
                    value = constant(number, INT, label_for(case.text))
                    compute = partial(Flow, value, case.extent, enumeration)
                    self._enter(self._constants, _Lazy(env, case, compute))
            case tree.TypeDecl():
                self._enter(self._types, _Lazy(env, name, partial(type_of, env, declaration.type)))

    def _enter(self, table: dict[str, _Lazy], entry: _Lazy) -> None:
        first = table.setdefault(entry.name.text, entry)
        if first is not entry:
            _report_twice(entry.env, entry.name, first.env.source, first.name)

    def _add_node(self, env: Environment, declaration: tree.NodeDecl) -> None:
        node = DeclaredNode(
            declaration, env.source, self, f"{self.library}." if self.library else ""
        )
        first = self.nodes.setdefault(declaration.name.text, node)
        if first is not node:
            _report_twice(env, declaration.name, first.source, first.declaration.name)

    def check_constants_and_types(self) -> None:
        """Reports the errors in those that nothing has used."""
        for entry in (*self._types.values(), *self._constants.values()):
            try:
                entry.get()
            except Error:
                continue
            except RecursionError:
                entry.env.report(
                    entry.env.error(Code.LIMIT, "this is nested too deeply", entry.name)
                )
                entry.has_failed = True

    def _offering(self, name: str) -> Sequence["TopNames"]:
        return () if name.startswith(PRIVATE) else self.opened

    def find(self, name: str) -> NamedValue | None:
        for part in (self, *self._offering(name)):
            if name in part._constants:
                return part._constants[name].get()
        return None

    def find_type(self, name: str) -> DataType | None:
        for part in (self, *self._offering(name)):
            if name in part._types:
                return part._types[name].get()
        return None

    def find_node(self, name: str) -> DeclaredNode | Operation | None:
        if found := self.nodes.get(name) or self.ir_symbols.get(name):
            return found
        return next((part.nodes[name] for part in self._offering(name) if name in part.nodes), None)

    def known(self, kind: str) -> Iterator[str]:
        for part in (self, *self.opened):
            names = {"value": part._constants, "type": part._types, "node": part.nodes}[kind]
            yield from (name for name in names if part is self or not name.startswith(PRIVATE))
        if kind == "node":
            yield from self.ir_symbols


def _report_twice(env: Environment, name: tree.Lexeme, source: Source, first: tree.Lexeme) -> None:
    labels = [Label(source.span(first.extent.start, first.extent.stop), "first defined here")]
    env.report(env.error(Code.SYNTAX, f"{name.text} is defined twice", name, labels=labels))
