"""The names of a Lustre file, from its syntax tree."""

import re
from collections.abc import Iterator, Sequence

from lus.base.locations import Source
from lusc.editor.names import (
    CALLABLES,
    TYPES,
    VALUES,
    DeclaredName,
    FileNames,
    Included,
    Meanings,
    Mention,
    NameKind,
)
from lusc.lustre.syntax import tree
from lusc.lustre.syntax.comments import without_block_comments
from lusc.lustre.syntax.parser import ParsedFile
from lusc.lustre.syntax.walking import phrases_in

_STATES = frozenset({NameKind.STATE})
# Words are taken from the text, since the tree lacks those around a syntax error.
_WORD = re.compile(
    r'"[^"\n]*"|--%\w+|(?:--|//).*|\d\w*|(?P<name>[A-Za-z_~][\w~]*)(?=(?P<call>\s*(?:\(|<<))?)',
    re.ASCII,
)
_END_OF_HEADER = re.compile(r"[^);]*\)?")


def lustre_names(source: Source, parsed: ParsedFile) -> FileNames:
    return _Survey(source).run(parsed)


class _Survey:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.code = without_block_comments(source, [])
        self.names = FileNames(source)
        self.meanings: dict[int, Meanings] = {}

    def run(self, parsed: ParsedFile) -> FileNames:
        for declaration in sorted(parsed.declarations + parsed.wrecks, key=_start):
            self.add(declaration)
        for word in _WORD.finditer(self.code):
            if word["name"]:
                guess = [CALLABLES, TYPES, VALUES] if word["call"] else [VALUES, TYPES, CALLABLES]
                meanings = self.meanings.get(word.start(), guess)
                self.names.mentions.append(Mention(word["name"], range(*word.span()), meanings))
        return self.names

    def add(self, declaration: tree.Declaration) -> None:
        name = declaration.name
        match declaration:
            case tree.IncludeDecl():
                self.names.includes.append(Included(name.text, name.extent))
                return
            case tree.NodeDecl():
                top = self.node(declaration)
            case tree.TypeDecl(type=tree.EnumType(cases=cases)):
                written = f"type {name.text} = enum {{ {', '.join(c.text for c in cases)} }}"
                whole = range(name.extent.start, cases[-1].extent.stop)
                top = DeclaredName(
                    name.text, NameKind.TYPE, self.source, name.extent, whole, written
                )
                top.members = [self.word(c, NameKind.CASE, f"{c.text}: {name.text}") for c in cases]
            case tree.TypeDecl():
                top = self.quoted(declaration, NameKind.TYPE, "type ")
            case _:
                top = self.quoted(declaration, NameKind.CONSTANT, "const ")
        for phrase in phrases_in(declaration):
            self.note_meanings(phrase)
            self.names.inner += self.counters(phrase)
            top.members += self.locals(phrase)
        top.members.sort(key=_start)
        self.names.outline.append(top)

    def node(self, node: tree.NodeDecl) -> DeclaredName:
        ports = [*node.inputs, *node.outputs]
        last = max([node.name.extent.stop, *(_stop(port) for port in ports)])
        header = _END_OF_HEADER.match(self.code, last)
        after_ports = header.end() if header else last
        stop = node.rate.extent.stop if node.rate else after_ports
        written = self.source.text[node.extent.start : stop]
        whole = range(node.extent.start, max(node.extent.stop, stop))
        kind = NameKind.FUNCTION if node.is_function else NameKind.NODE
        top = DeclaredName(node.name.text, kind, self.source, node.name.extent, whole, written)
        for static in node.statics:
            is_type = static.kind is tree.StaticKind.TYPE
            kind, keyword = (NameKind.TYPE, "type ") if is_type else (NameKind.CONSTANT, "const ")
            top.members.append(self.quoted(static, kind, keyword, whole))
        top.members += [self.quoted(c, NameKind.CONSTANT, "const ", whole) for c in node.constants]
        # The ports of `external f(int) returns int` have no names.
        named = [port for port in ports if port.name.extent != port.type.extent]
        top.members += self.variables([*named, *node.variables], whole)
        return top

    def locals(self, phrase: tree.Phrase) -> Iterator[DeclaredName]:
        if isinstance(phrase, tree.LocalStmt):
            start = min(map(_start, [phrase, *phrase.variables]))
            yield from self.variables(phrase.variables, range(start, phrase.extent.stop))
        elif isinstance(phrase, tree.AutomatonStmt):
            stops = [*map(_start, phrase.states[1:]), phrase.extent.stop]
            for state, stop in zip(phrase.states, stops, strict=True):
                yield self.word(
                    state.name, NameKind.STATE, f"state {state.name.text}", phrase.extent
                )
                yield from self.variables(state.variables, range(state.extent.start, stop))

    def counters(self, phrase: tree.Phrase) -> Iterator[DeclaredName]:
        if isinstance(phrase, tree.ComprehensionExpr | tree.FoldExpr):
            scope = (phrase.step if isinstance(phrase, tree.FoldExpr) else phrase.item).extent
            yield self.word(phrase.loop.counter, NameKind.CONSTANT, self.text(phrase.loop), scope)
            if isinstance(phrase, tree.FoldExpr):
                written = f"fold {phrase.carried.text} = {self.text(phrase.start)}"
                yield self.word(phrase.carried, NameKind.VARIABLE, written, scope)

    def note_meanings(self, phrase: tree.Phrase) -> None:
        """Values, types, nodes and states may share a name, so the place decides."""
        match phrase:
            case tree.NamedType():
                self.meanings[_start(phrase)] = [TYPES]
            case tree.NameExpr():
                self.meanings[_start(phrase)] = [VALUES, TYPES]
            case tree.CallExpr():
                self.meanings[_start(phrase.callee)] = [CALLABLES, TYPES]
            case tree.Transition(target=name) | tree.AutomatonStmt(initial=tree.Lexeme() as name):
                self.meanings[_start(name)] = [_STATES]

    def variables(
        self, variables: Sequence[tree.VariableDecl], scope: range
    ) -> Iterator[DeclaredName]:
        for variable in variables:
            type = self.source.text[variable.type.extent.start : _stop(variable)]
            written = f"{'const ' * variable.is_const}{variable.name.text}: {type}"
            yield self.word(variable.name, NameKind.VARIABLE, written, scope)

    def word(
        self, name: tree.Lexeme, kind: NameKind, written: str, scope: range | None = None
    ) -> DeclaredName:
        return DeclaredName(name.text, kind, self.source, name.extent, name.extent, written, scope)

    def quoted(
        self,
        declaration: tree.Declaration,
        kind: NameKind,
        keyword: str,
        scope: range | None = None,
    ) -> DeclaredName:
        declared = self.word(declaration.name, kind, keyword + self.text(declaration), scope)
        declared.whole = declaration.extent
        return declared

    def text(self, phrase: tree.Phrase) -> str:
        return self.source.text[phrase.extent.start : phrase.extent.stop]


def _start(part: tree.Phrase | DeclaredName) -> int:
    return part.extent.start


def _stop(variable: tree.VariableDecl) -> int:
    return (variable.clock or variable.type).extent.stop
