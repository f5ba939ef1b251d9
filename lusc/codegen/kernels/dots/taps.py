"""Where the taps of a depthwise layer lie, and how a row of its pixels is cut into tiles.

Padding along the row is known for each tile as its code is written. Across the row, a whole *line*
of the input is padding or is not, which the kernel tests as it runs.
"""

from collections.abc import Sequence
from itertools import groupby
from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lusc.codegen.ir.values import View
from lusc.codegen.kernels.dots.words import STRETCH, Words
from lusc.codegen.kernels.quantized import Border, QuantizedLayer

_LONGEST_TILE = 8
_TAPS_A_TILE = 128
_MOST_WRITTEN_TAPS = 2048
"""In all the tiles that have code of their own."""


class Tap(NamedTuple):
    line: int
    offset: int
    """From the line's start, for the first tile of a row."""


class InputLine(NamedTuple):
    start: int
    """From where the row's first window begins."""
    positions: tuple[tuple[Border, int], ...]
    """On the borders across the row, for the first row."""


class DepthwiseTaps:
    """The innermost loop of pixels runs `along` a row, and the `outer` ones count the rows."""

    def __init__(self, layer: QuantizedLayer, words: Words) -> None:
        self._layer = layer
        self.along = layer.pixels[-1:]
        self.outer = layer.pixels[:-1]
        self.stride = layer.step(layer.input.view, self.along) or 0
        self._offsets = self._by_term(layer.input.view)
        pixels = np.arange(layer.size(self.along))[:, None]
        across = [border for border in layer.borders if border.loops & {*self.outer}]

        self._is_inside = np.ones((len(pixels), len(self._offsets)), bool)
        for border in layer.borders:
            if border not in across:
                step = layer.step(border.position, self.along) or 0
                at = self._positions(border) + pixels * step
                self._is_inside &= (at >= 0) & (at < border.size)

        self.lines: list[InputLine] = []
        self._line_of: dict[int, int] = {}
        self.span = 0
        """How far into a line any tap lies."""
        self._find_lines(across, self._offsets + pixels * self.stride)
        self.words = self._words(words.depth)
        """The terms that share each word."""
        longest = 1 if words.is_wide else min(_LONGEST_TILE, _TAPS_A_TILE // len(self._offsets))
        self.extent = ceil(len(pixels) / ceil(len(pixels) / max(longest, 1)))
        self.sections = self._sections()
        """Tiles that share their code: where each starts, and the pixels of the first."""

    def _by_term(self, view: View) -> NDArray[np.intp]:
        """How far a view has moved at each term."""
        moved = np.zeros(1, np.intp)
        for loop in self._layer.terms:
            moved = (moved[:, None] + np.arange(view.shape[loop]) * view.strides[loop]).ravel()
        return moved

    def _positions(self, border: Border) -> NDArray[np.intp]:
        return self._by_term(border.position) + border.position.offset

    def _find_lines(self, across: Sequence[Border], reached: NDArray[np.intp]) -> None:
        """A line starts at its first tap outside the padding, so that C allows its pointer."""
        positions = [self._positions(border).tolist() for border in across]
        lines: dict[tuple[int, ...], list[int]] = {}
        for term in np.flatnonzero(self._is_inside.any(0)).tolist():
            lines.setdefault(tuple(each[term] for each in positions), []).append(term)
        for key, terms in lines.items():
            inside = reached[:, terms][self._is_inside[:, terms]]
            self.span = max(self.span, int(np.ptp(inside)))
            self._line_of |= dict.fromkeys(terms, len(self.lines))
            self.lines.append(InputLine(int(inside.min()), tuple(zip(across, key, strict=True))))

    def _words(self, depth: int) -> list[list[int]]:
        """Taps go column by column where that fills words well, since pixels share columns."""
        layer = self._layer
        sizes = [layer.op.sizes[loop] for loop in layer.terms]
        terms = np.arange(len(self._offsets))
        columns = terms[None]
        if len(sizes) == 2 and 2 * sizes[0] >= depth:
            columns = terms.reshape(sizes).T
        starts = range(0, columns.shape[1], depth)
        return [column[start : start + depth].tolist() for column in columns for start in starts]

    def _sections(self) -> list[tuple[range, range]]:
        def pattern(start: int) -> bytes:
            return self._is_inside[start : start + self.extent].tobytes()

        sections: list[tuple[range, range]] = []
        count = len(self._is_inside)
        for _, run in groupby(range(0, count, self.extent), pattern):
            starts = list(run)
            pixels = range(starts[0], min(starts[0] + self.extent, count))
            sections.append((range(starts[0], starts[-1] + 1, self.extent), pixels))
        return sections

    def at(self, terms: Sequence[int], pixel: int, place: int) -> tuple[Tap | None, ...]:
        """Some taps of a pixel that has this place in its tile. `None` is one in the padding."""

        def tap(term: int) -> Tap:
            line = self._line_of[term]
            return Tap(
                line, int(self._offsets[term]) + place * self.stride - self.lines[line].start
            )

        return tuple(tap(term) if self._is_inside[pixel, term] else None for term in terms)


def taps_of(layer: QuantizedLayer, words: Words) -> DepthwiseTaps | None:
    """Declines a border that is neither along the rows nor across them, and code too long."""
    along = {*layer.pixels[-1:], *layer.terms}
    across = {*layer.pixels[:-1], *layer.terms}
    terms = layer.size(layer.terms)
    if terms > STRETCH or not all(x.loops <= along or x.loops <= across for x in layer.borders):
        return None
    taps = DepthwiseTaps(layer, words)
    written = terms * sum(len(pixels) for _, pixels in taps.sections)
    return taps if written <= _MOST_WRITTEN_TAPS else None
