"""A row of taps that slides along one loop of pixels: where it meets padding, and its tiles."""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from math import ceil
from typing import NamedTuple

from lusc.codegen.ir.values import View
from lusc.codegen.kernels.quantized import Border, QuantizedLayer

_MOST_RUNS = 6
"""Each has its own code."""


class TileRun(NamedTuple):
    """Neighbouring tiles that share their code."""

    firsts: range
    """The first pixel of each."""
    width: int
    is_checked: bool = False
    """Whether they look for the padding as they run. If not, all meet it where the first does."""


@dataclass(frozen=True)
class TapRow:
    """The layer's innermost terms, and the loop that they slide `along`, if there is one."""

    layer: QuantizedLayer
    along: tuple[int, ...]

    @property
    def taps(self) -> range:
        return range(self.layer.size(self.layer.terms[-1:]))

    @property
    def loops(self) -> set[int]:
        return {*self.along, self.layer.terms[-1]}

    @cached_property
    def ends(self) -> list[Border]:
        """The borders that it slides across."""
        return [border for border in self.layer.borders if border.loops & self.loops]

    def moved(self, view: View, pixel: int, tap: int) -> int:
        step = sum(view.strides[loop] for loop in self.along)
        return pixel * step + tap * view.strides[self.layer.terms[-1]]

    def is_padding(self, pixel: int, tap: int) -> bool:
        return any(
            not 0 <= end.position.offset + self.moved(end.position, pixel, tap) < end.size
            for end in self.ends
        )

    def loads_for_a_pixel(self, widest: int) -> float:
        pixels = range(min(self.layer.size(self.along), widest))
        view = self.layer.input.view
        inputs = {self.moved(view, pixel, tap) for pixel in pixels for tap in self.taps}
        return (len(inputs) + len(self.taps)) / len(pixels)

    def runs(self, widest: int) -> list[TileRun]:
        """Covers the pixels. Where the border would take too much code, it goes pixel by pixel."""
        count = self.layer.size(self.along)
        runs = self._runs(range(count), widest)
        if len(runs) <= _MOST_RUNS:
            return runs
        inner = [pixel for pixel in range(count) if not self._padding(range(pixel, pixel + 1))]
        if not inner:
            return [TileRun(range(count), 1, is_checked=True)]
        middle = range(inner[0], inner[-1] + 1)
        borders = range(middle.start), range(middle.stop, count)
        checked = [TileRun(pixels, 1, is_checked=True) for pixels in borders if pixels]
        return self._runs(middle, widest) + checked

    def _runs(self, pixels: range, widest: int) -> list[TileRun]:
        width = ceil(len(pixels) / ceil(len(pixels) / widest))
        tiles = [pixels[first : first + width] for first in range(0, len(pixels), width)]
        alike = (list(run) for _, run in groupby(tiles, lambda x: (len(x), self._padding(x))))
        return [TileRun(range(run[0][0], run[-1][0] + 1, width), len(run[0])) for run in alike]

    def _padding(self, tile: range) -> list[tuple[int, int]]:
        """The pixels of a tile, counted from its first, and their taps that lie in the padding."""
        corners = ((pixel, tap) for pixel in (tile[0], tile[-1]) for tap in (0, self.taps[-1]))
        if not any(self.is_padding(*corner) for corner in corners):
            return []
        pairs = ((n, tap) for n in range(len(tile)) for tap in self.taps)
        return [(n, tap) for n, tap in pairs if self.is_padding(tile[n], tap)]
