"""The sums as they are written: each pixel's window times the weights."""

from collections.abc import Iterator, Sequence
from itertools import product
from math import ceil, prod
from operator import mul

from lusc.codegen import c
from lusc.codegen.ir.contraction import Factor
from lusc.codegen.ir.values import Value, collapse
from lusc.codegen.kernels.convolution.batches import COUNT, SUMS, Batches, Box
from lusc.codegen.kernels.convolution.layer import ConvLayer
from lusc.codegen.kernels.convolution.margins import margins_along
from lusc.codegen.kernels.convolution.products import (
    FIRST_TAP,
    MOST_ROWS,
    STOP_TAP,
    Products,
    TermLoop,
)
from lusc.codegen.writing.unit import Unit

_PIXELS = 48
"""In a batch: enough to pay for fetching the weights, and few enough to stay cached."""
_STARTS, _FIRSTS, _STOPS = map(c.Name, ("starts", "firsts", "stops"))


class DirectSums:
    """Plans and writes the sums of a batch, for a signal that has no padding."""

    name = "convolution direct"

    def __init__(self, layer: ConvLayer, padded: Factor | None) -> None:
        self.layer = layer
        signal = layer.signal.view
        order = sorted(layer.op.reduced, key=lambda loop: -abs(signal.strides[loop]))
        (terms,) = collapse([signal.take_axes(order)])
        loops = list(map(TermLoop, terms.shape, terms.strides))
        is_by_taps = len(loops) > 1 and loops[0].size == layer.op.sizes[order[0]]
        self._margins = margins_along(layer, padded, order[0]) if padded and is_by_taps else None
        plans = (
            (box, products)
            for box in _boxes(layer)
            for products in Products.fitting(layer, loops, _offsets(layer, box))
        )
        self._box, self._products = min(plans, key=lambda plan: plan[1].cost(layer.pixels))
        wanted = ceil(_PIXELS / prod(self._box))
        self.batches = Batches.of(layer, self._box, self._products.groups, wanted)
        weights = layer.weights.take_axes([*order, layer.channel_loop]).array()
        packed = self._products.packed(weights.reshape(-1, layer.channels))
        self.constants = {"weights": Value.of(packed)}
        self.scratch: dict[str, Value] = {}

    def statements(self, unit: Unit) -> list[c.Statement]:
        batches = self.batches
        view = self.layer.signal.view
        signal = c.Name("signal") + (view.offset - self.layer.signal.source.offset)
        margins = self._margins
        # What is noted of each box, and what the boxes that fill up the last tile get.
        spares = {_STARTS: 0} | ({_FIRSTS: margins.taps, _STOPS: 0} if margins else {})

        def note_start(box: Box) -> list[c.Statement]:
            notes = [batches.offset(view, box.corner)]
            if margins:
                top = box.corner[margins.axis]
                notes += [margins.first(top + (self._box[margins.axis] - 1)), margins.stop(top)]
            return [c.Assign(name[box.number], x) for name, x in zip(spares, notes, strict=True)]

        def taps_of(groups: Sequence[c.Expr]) -> list[c.Statement]:
            statements: list[c.Statement] = []
            for name, notes, beyond in (FIRST_TAP, _FIRSTS, "<"), (STOP_TAP, _STOPS, ">"):
                statements.append(c.Declare("ptrdiff_t", name.text, notes[groups[0]]))
                for x in (notes[group] for group in groups[1:]):
                    statements.append(c.If(c.Binary(beyond, x, name), [c.Assign(name, x)]))
            return statements

        boxes = prod(batches.cell) // prod(self._box)
        count = COUNT * boxes
        spare = c.Name("spare")
        return [
            *(c.Declare("ptrdiff_t", f"{name.text}[{batches.size * boxes}]") for name in spares),
            *batches.over(self._box, note_start),
            c.For(
                spare.text,
                count,
                batches.size * boxes,
                [c.Assign(name[spare], x) for name, x in spares.items()],
            ),
            *self._products.statements(
                unit,
                signal,
                _STARTS.__getitem__,
                c.Name("weights"),
                SUMS,
                count,
                taps_of if margins else None,
            ),
        ]


def _boxes(layer: ConvLayer) -> Iterator[tuple[int, ...]]:
    """Boxes of pixels that could share a pointer: one pixel, or a cell that leaves none over."""
    yield (1,) * len(layer.axes)
    extents = [
        [n for n in range(axis.window, MOST_ROWS + 1, axis.window) if not axis.size % n]
        for axis in layer.axes
    ]
    extents[:-2] = [along[:1] for along in extents[:-2]]
    yield from (box for box in product(*extents) if prod(box) <= MOST_ROWS)


def _offsets(layer: ConvLayer, box: Sequence[int]) -> list[int]:
    strides = [layer.signal.view.strides[axis.loop] for axis in layer.axes]
    return [sum(map(mul, steps, strides)) for steps in product(*map(range, box))]
