"""From characters of a checked source to the editor's URIs and positions, and back."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from lsprotocol import types
from pygls.workspace import PositionCodec

from lus.base.locations import Source
from lus.diagnostics import Span
from lusc.editor.analysis import Analysis

_BYTE_ORDER_MARK = "\ufeff"


@dataclass(frozen=True)
class OpenFile:
    uri: str
    path: Path
    text: str
    version: int


@dataclass(frozen=True)
class EditorPlaces:
    """The check drops a byte order mark and counts characters. An editor may do neither."""

    analysis: Analysis
    file: OpenFile
    others: Mapping[str, OpenFile]
    """By real path."""
    codec: PositionCodec

    def _open(self, file: str) -> OpenFile | None:
        if file == self.analysis.name:
            return self.file
        return self.others.get(os.path.realpath(self.analysis.path_of(file)))

    def _margin(self, file: str, line: int) -> str:
        opened = self._open(file) if line == 0 else None
        return _BYTE_ORDER_MARK if opened and opened.text.startswith(_BYTE_ORDER_MARK) else ""

    def uri(self, file: str) -> str:
        """As the editor spelled it, if it has the file open."""
        if opened := self._open(file):
            return opened.uri
        is_plain = os.path.realpath(file) == (real := os.path.realpath(self.analysis.path_of(file)))
        return Path(file if is_plain else real).absolute().as_uri()

    def _position(self, span: Span, further: int = 0) -> types.Position:
        line = max(span.line - 1, 0)
        before = (span.text or "")[: max(span.column - 1, 0) + further]
        units = self.codec.client_num_units(self._margin(span.file, line) + before)
        return types.Position(line, units)

    def span_range(self, span: Span) -> types.Range:
        return types.Range(self._position(span), self._position(span, span.length))

    def position(self, source: Source, offset: int) -> types.Position:
        return self._position(source.span(offset, offset))

    def range(self, source: Source, extent: range) -> types.Range:
        return types.Range(self.position(source, extent.start), self.position(source, extent.stop))

    def offset(self, position: types.Position) -> int:
        """Where a position is in the open file's source. One past its line's end is that end."""
        text = self.analysis.names.source.text
        lines = text.split("\n")
        if position.line >= len(lines):
            return len(text)
        margin = self._margin(self.analysis.name, position.line)
        line = margin + lines[position.line]
        units = min(position.character, self.codec.client_num_units(line))
        column = self.codec.position_from_client_units([line], types.Position(0, units)).character
        above = sum(map(len, lines[: position.line])) + position.line
        return above + max(column - len(margin), 0)
