"""How many pixels and channels of a dense layer are summed at once, and the weights' order."""

from dataclasses import dataclass
from math import ceil

import numpy as np

from lusc.codegen.ir.values import I8, Value
from lusc.codegen.kernels.dots.ending import ending_views
from lusc.codegen.kernels.dots.words import STRETCH, Words, fits
from lusc.codegen.kernels.quantized import QuantizedLayer
from lusc.codegen.targets import Target

_IN_FLIGHT = 8
"""Independent sums that it takes to hide the latency of their instructions."""
_TALLEST = 8
_WIDENED_PIXELS = 64
"""From so many pixels on, bytes of weights are stored as `i16` and not widened at each use."""

# Costs, where one dot-product instruction is 1.
_FOLDING = 1.5
_ENDING = 5.0


@dataclass(frozen=True)
class DenseTiling:
    """A tile has `height` pixels, each with `width` vectors of channels."""

    lanes: int
    height: int
    width: int
    fold: int
    """With few channels, so many neighbouring lanes share one, and are added up at the end."""
    merged: int
    """How many pixels end in one vector, once folded."""
    chains: int
    """How many partial sums take turns."""
    stretches: int
    steps: int
    """Of one stretch. A step takes in `fold` words of each pixel."""


def tiling_for(layer: QuantizedLayer, words: Words, target: Target) -> DenseTiling:
    lanes = target.lanes(4)
    pixels = layer.size(layer.pixels)
    terms = layer.size(layer.terms)
    fold, merged = _folding(layer, words, lanes)
    vectors = ceil(layer.size(layer.channels) / lanes)
    # The width decides the weights' order. It ignores the pixels, so a block shares a cycle's.
    width = ceil(vectors / ceil(vectors / (target.registers // 8)))
    tallest = min(target.registers * 3 // 4 // width, _TALLEST)

    def cost(height: int) -> float:
        return ceil(pixels / height) * (max(height * width, _IN_FLIGHT / 2) + (width + 1) / 2)

    height = min(range(merged, tallest + 1, merged), key=cost)
    stretches = ceil(terms / STRETCH) if words.is_wide else 1
    steps = ceil(terms / (stretches * words.depth * fold))
    chains = max(1, min(_IN_FLIGHT // (height * width), steps // 4))
    return DenseTiling(lanes, height, width, fold, merged, chains, stretches, steps)


def _folding(layer: QuantizedLayer, words: Words, lanes: int) -> tuple[int, int]:
    """Chooses `fold` and `merged`, by the cost of one pixel."""
    channels = layer.size(layer.channels)
    both = layer.pixels + layer.channels
    is_flat = all(layer.step(view, both) is not None for view in ending_views(layer, words))
    costs: dict[tuple[int, int], float] = {}
    for halvings in range(1 if words.is_wide else max(lanes // channels, 1).bit_length()):
        fold = 2**halvings
        steps = ceil(layer.size(layer.terms) / (words.depth * fold))
        costs[fold, 1] = steps + halvings * _FOLDING + _ENDING
        is_whole = fold * channels == lanes and layer.size(layer.pixels) % fold == 0
        if is_flat and is_whole and fold <= _TALLEST:
            costs[fold, fold] = steps + (_FOLDING * (fold - 1) + _ENDING) / fold
    return min(costs, key=costs.__getitem__)


def panels(layer: QuantizedLayer, words: Words, tiling: DenseTiling) -> Value:
    """The weights by group, tile, part, step, vector, lane and term. Zeros fill them up."""
    parts, groups, channels, terms = words.weights.shape
    each = tiling.lanes // tiling.fold
    steps = tiling.stretches * tiling.steps
    depth = tiling.fold * words.depth
    is_widened_late = fits(words.weights, I8) and layer.size(layer.pixels) < _WIDENED_PIXELS
    values = words.weights.astype(I8 if is_widened_late else words.dtype)
    values = np.pad(values, [(0, 0), (0, 0), (0, -channels % each), (0, steps * depth - terms)])
    values = values.reshape(parts, groups, -1, steps, depth).transpose(1, 0, 3, 2, 4)
    size = tiling.width * each
    starts = range(0, values.shape[3], size)
    tiles = [values[:, :, :, start : start + size].reshape(groups, -1) for start in starts]
    return Value.of(np.concatenate(tiles, 1))
