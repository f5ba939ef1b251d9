"""The names of a file of IR: its symbols from the text, and its values from the parser."""

import re
from collections.abc import Iterator

from lus.base.locations import Source
from lus.text.parsing.recovery import end_of_code
from lus.text.parsing.regions import ParsedRegion, regions_of
from lusc.editor.names import (
    CALLABLES,
    TYPES,
    VALUES,
    DeclaredName,
    FileNames,
    Included,
    Mention,
    NameKind,
)

_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_SKIPPED = rf"{_STRING}|//.*"
# No op is left of a definition whose header has an error, or whose body is never closed.
_HEAD = re.compile(
    rf"""\b(?P<op>lus\.node|func\.func)(?:\s+\w+)?\s*(?P<symbol>@(?:[\w$.]+|{_STRING}))
      | "(?P<generic>lus\.node|func\.func)".*?\bsym_name\s*=\s*(?P<property>{_STRING})
      | ^[ \t]*(?P<alias>[!\#][\w$.-]+)\s*=
      | \blus\.include\s*(?P<path>{_STRING})
      | {_SKIPPED}""",
    re.VERBOSE | re.MULTILINE | re.ASCII,
)
_WORD = re.compile(
    rf"(?P<name>%[\w$.-]*[\w$.]|[!#@][A-Za-z_][\w$.]*|@{_STRING})(?:#\d+)?|{_SKIPPED}", re.ASCII
)
_PORT = re.compile(rf"(?P<name>%[\w$.-]+)\s*:\s*(?P<type>(?:[^\s,(){{<]|<[^,(){{]*>)+)|{_SKIPPED}")
_BODY = re.compile(r"\{[ \t]*(?:$|//|%|lus\.yield|return\b)", re.MULTILINE)
_MEANINGS = {"%": [VALUES], "#": [VALUES], "!": [TYPES], "@": [CALLABLES]}


def ir_names(source: Source, with_values: bool) -> FileNames:
    """Finds the names. Values take another parse, and other files cannot see them."""
    text = source.text
    names = FileNames(source)
    heads = [head for head in _HEAD.finditer(text) if head.lastgroup]
    stops = [*(head.start() for head in heads), len(text)][1:]
    for head, stop in zip(heads, stops, strict=True):
        if head["path"]:
            names.includes.append(Included(head["path"][1:-1], range(*head.span("path"))))
        else:
            whole = range(head.start(), end_of_code(text, head.start(), stop))
            names.outline.append(_top_level(source, head, whole))
    if with_values:
        _add_values(names)
        for word in _WORD.finditer(text):
            if name := word["name"]:
                extent = range(*word.span())
                names.mentions.append(Mention(_bare(name), extent, _MEANINGS[name[0]]))
    return names


def _bare(name: str) -> str:
    return name.removeprefix("@").strip('"')


def _top_level(source: Source, head: re.Match[str], whole: range) -> DeclaredName:
    text = source.text[whole.start : whole.stop]
    if alias := head["alias"]:
        kind = NameKind.TYPE if alias[0] == "!" else NameKind.CONSTANT
        extent = range(*head.span("alias"))
        return DeclaredName(
            alias, kind, source, extent, whole, text.strip(), range(len(source.text))
        )
    group = "symbol" if head["op"] else "property"
    kind = NameKind.NODE if (head["op"] or head["generic"]) == "lus.node" else NameKind.FUNCTION
    header = _BODY.split(text, maxsplit=1)[0].rstrip()
    return DeclaredName(_bare(head[group]), kind, source, range(*head.span(group)), whole, header)


def _add_values(names: FileNames) -> None:
    owners = {top.whole.start: top for top in names.outline if top.kind in CALLABLES}
    for region in regions_of(names.source, list(owners)):
        owner = owners.get(region.owner)
        if owner is None:
            names.inner += _values(names.source, region, region.extent)
        else:
            owner.members += _values(names.source, region, owner.whole)
    for owner in owners.values():
        defined = {member.name for member in owner.members}
        owner.members += [port for port in _ports(owner) if port.name not in defined]
        owner.members.sort(key=lambda member: member.extent.start)


def _values(source: Source, region: ParsedRegion, scope: range) -> Iterator[DeclaredName]:
    for label, definition in region.definitions.items():
        types = ", ".join(str(value.type) for value in definition.values or ())
        name = f"%{label}"
        extent = range(definition.span.start, definition.span.end)
        written = f"{name}: {types}" if types else name
        yield DeclaredName(name, NameKind.VARIABLE, source, extent, extent, written, scope)


def _ports(owner: DeclaredName) -> Iterator[DeclaredName]:
    """The labels in a header, of which those of outputs need not name a value."""
    start = owner.whole.start
    for port in _PORT.finditer(owner.source.text, start, start + len(owner.written)):
        if name := port["name"]:
            extent = range(*port.span("name"))
            written = f"{name}: {port['type']}"
            yield DeclaredName(
                name, NameKind.VARIABLE, owner.source, extent, extent, written, owner.whole
            )
