"""Hovers, inlay hints, definitions and the outline, in the protocol's terms."""

import re
from collections.abc import Iterator, Sequence

from lsprotocol import types

from lus.base.shortening import shortened
from lus.text.loader import LIBRARY, is_lustre
from lusc.editor.analysis import Analysis
from lusc.editor.names import CALLABLES, DeclaredName, NameKind, comment_above
from lusc.editor.places import EditorPlaces
from lusc.editor.problems import TOP
from lusc.editor.streams import StreamFacts

_LONGEST_QUOTE = 600
_LONGEST_DETAIL = 100
_SYMBOL_KINDS = {
    NameKind.NODE: types.SymbolKind.Function,
    NameKind.FUNCTION: types.SymbolKind.Function,
    NameKind.TYPE: types.SymbolKind.Struct,
    NameKind.CONSTANT: types.SymbolKind.Constant,
    NameKind.CASE: types.SymbolKind.EnumMember,
    NameKind.VARIABLE: types.SymbolKind.Variable,
    NameKind.STATE: types.SymbolKind.EnumMember,
}


def hover(places: EditorPlaces, position: types.Position) -> types.Hover | None:
    analysis = places.analysis
    mention = analysis.names.mention_at(places.offset(position))
    declared = mention and analysis.declaration_of(mention)
    if not mention or not declared:
        return None
    file = declared.source.name
    language = "lustre" if is_lustre(file) or file.startswith(LIBRARY) else "mlir"
    blocks = [_fenced(shortened(declared.written, _LONGEST_QUOTE), language)]
    if facts := "\n".join(_facts(analysis, declared, mention.extent)):
        blocks.append(_fenced(facts, "text"))
    if declared.kind is not NameKind.VARIABLE and (comment := comment_above(declared)):
        blocks.append(_fenced(comment, "text"))
    contents = types.MarkupContent(types.MarkupKind.Markdown, "\n".join(blocks))
    return types.Hover(contents, places.range(analysis.names.source, mention.extent))


def _facts(analysis: Analysis, declared: DeclaredName, at: range) -> Iterator[str]:
    if declared.kind is NameKind.VARIABLE:
        streams = analysis.streams.get(at) or analysis.streams.get(declared.extent, [])
        if types := _joined([each.type for each in streams if each.type]):
            yield f"type   {types}"
        if streams:
            yield f"clock  {_joined([_with_hertz(each) for each in streams])}"
    elif declared.kind is NameKind.CONSTANT and declared.scope is None:
        if type := analysis.type_of_constant(declared.name):
            yield f"type   {type}"
    elif declared.kind in CALLABLES and not declared.source.name.startswith(LIBRARY):
        ports = analysis.checked.signatures.get(declared.name)
        # A header in Lustre states its clocks itself.
        if ports and not is_lustre(declared.source.name):
            sides = (", ".join(map(ports.text, side)) for side in (ports.inputs, ports.outputs))
            yield "clock  ({}) -> ({})".format(*sides)


def _with_hertz(facts: StreamFacts) -> str:
    return facts.clock if facts.hertz is None else f"{facts.clock}, {float(facts.hertz):.9g} Hz"


def _joined(texts: Sequence[str]) -> str:
    return " | ".join(dict.fromkeys(texts))


def _fenced(text: str, language: str) -> str:
    """A block of Markdown that no text can end early."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def inlay_hints(places: EditorPlaces, within: types.Range) -> list[types.InlayHint]:
    """The clock of each stream that is on neither `base` nor none, where it is defined."""
    analysis = places.analysis
    start = places.offset(within.start)
    stop = places.offset(within.end)
    hints: list[types.InlayHint] = []
    for extent, streams in sorted(analysis.streams.items(), key=lambda entry: entry[0].start):
        is_shown = any(each.is_definition and each.is_subclock for each in streams)
        if is_shown and start <= extent.stop <= stop:
            position = places.position(analysis.names.source, extent.stop)
            label = f":: {_joined([each.clock for each in streams])}"
            hints.append(
                types.InlayHint(position, label, types.InlayHintKind.Type, padding_left=True)
            )
    return hints


def definition(places: EditorPlaces, position: types.Position) -> types.Location | None:
    analysis = places.analysis
    offset = places.offset(position)
    for include in analysis.names.includes:
        if include.extent.start <= offset <= include.extent.stop:
            file = analysis.file_of(include, analysis.name)
            return types.Location(places.uri(file), TOP) if file else None
    mention = analysis.names.mention_at(offset)
    declared = mention and analysis.declaration_of(mention)
    if not declared:
        return None
    source = declared.source
    return types.Location(places.uri(source.name), places.range(source, declared.extent))


def outline(places: EditorPlaces) -> list[types.DocumentSymbol]:
    def symbol(declared: DeclaredName) -> types.DocumentSymbol:
        return types.DocumentSymbol(
            declared.name or '""',
            _SYMBOL_KINDS[declared.kind],
            places.range(declared.source, declared.whole),
            places.range(declared.source, declared.extent),
            detail=" ".join(shortened(declared.written, _LONGEST_DETAIL).split()),
            children=[symbol(member) for member in declared.members],
        )

    return [symbol(declared) for declared in places.analysis.names.outline]
