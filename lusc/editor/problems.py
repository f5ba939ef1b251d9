"""A check's diagnostics, in the protocol's terms."""

from collections import defaultdict
from pathlib import Path

from lsprotocol import types

from lus.diagnostics import Diagnostic, Label, Span
from lus.text.loader import LIBRARY
from lusc.editor.places import EditorPlaces

Problems = dict[str, list[types.Diagnostic]]
"""By URI."""

SOURCE = "lusc"
TOP = types.Range(types.Position(0, 0), types.Position(0, 0))


def problems_of(places: EditorPlaces) -> Problems:
    """One in another file shows there, and also in the checked file, where that leads to it."""
    analysis = places.analysis
    problems: Problems = defaultdict(list)
    for diagnostic in analysis.checked.diagnostics:
        span = diagnostic.span or Span(analysis.name)
        if span.file in analysis.checked.sources and not span.file.startswith(LIBRARY):
            here = places.span_range(span)
            problems[places.uri(span.file)].append(_converted(places, diagnostic, here))
        elif span.file == analysis.name:  # It was too long to be read.
            problems[places.file.uri].append(_converted(places, diagnostic, TOP))
        if span.file != analysis.name:
            problems[places.file.uri].append(_from_afar(places, diagnostic, span))
    return problems


def _converted(
    places: EditorPlaces, diagnostic: Diagnostic, where: types.Range
) -> types.Diagnostic:
    lines = [diagnostic.message, *diagnostic.notes]
    if diagnostic.help:
        lines.append(f"help: {diagnostic.help}")
    labels = list(diagnostic.labels)
    if diagnostic.span and diagnostic.label:
        labels.insert(0, Label(diagnostic.span, diagnostic.label))
    severities = types.DiagnosticSeverity
    return types.Diagnostic(
        where,
        "\n".join(lines),
        severity=severities.Error if diagnostic.is_error else severities.Warning,
        code=str(diagnostic.code),
        source=SOURCE,
        related_information=[_related(places, label) for label in labels],
    )


def _from_afar(places: EditorPlaces, diagnostic: Diagnostic, span: Span) -> types.Diagnostic:
    """Puts a diagnostic at its own label in the checked file, or else at the include."""
    analysis = places.analysis
    where = TOP
    if near := [label.span for label in diagnostic.labels if label.span.file == analysis.name]:
        where = places.span_range(near[0])
    elif include := analysis.ways_in.get(span.file):
        where = places.range(analysis.names.source, include.extent)
    converted = _converted(places, diagnostic, where)
    converted.message = f"in {Span(Path(span.file).name, span.line)}: {converted.message}"
    if not diagnostic.label:
        cause = _related(places, Label(span, diagnostic.message))
        converted.related_information = [cause, *(converted.related_information or ())]
    return converted


def _related(places: EditorPlaces, label: Label) -> types.DiagnosticRelatedInformation:
    location = types.Location(places.uri(label.span.file), places.span_range(label.span))
    return types.DiagnosticRelatedInformation(location, label.message)
