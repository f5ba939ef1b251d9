"""A contraction read as a layer: its loops by their roles, and the pool that follows it."""

from dataclasses import dataclass
from math import ceil, prod
from typing import NamedTuple

from lusc.codegen.ir.contraction import Contraction, Factor
from lusc.codegen.ir.ops import Compute, Load
from lusc.codegen.ir.placement import locate
from lusc.codegen.ir.primitives import Prim
from lusc.codegen.ir.values import F32, View
from lusc.codegen.targets import Target

IN_FLIGHT = 8
"""Independent multiply-adds that it takes to hide their latency."""
_LEAST_PIXELS = 4
"""With fewer, a layer waits for its weights whatever the kernel."""
_MOST_PIXELS = 2**31
"""They are counted in 32 bits, where division is quick."""


class PixelAxis(NamedTuple):
    """A loop along which the weights stay the same: a height, a width, a batch."""

    loop: int
    size: int
    """Without any last pixels that a pool leaves out."""
    window: int
    """How many neighbours are pooled."""


@dataclass(frozen=True)
class ConvLayer:
    """A contraction in which one loop picks the output channel, and with it the weights."""

    op: Contraction
    target: Target
    signal: Factor
    weights: View
    channel_loop: int
    axes: tuple[PixelAxis, ...]
    out: View
    """Over the op's loops, of which one turn is here a whole window of the pool."""

    @property
    def lanes(self) -> int:
        return self.target.lanes(F32.itemsize)

    @property
    def channels(self) -> int:
        return self.op.sizes[self.channel_loop]

    @property
    def vectors(self) -> int:
        """How many the channels of one pixel take."""
        return ceil(self.channels / self.lanes)

    @property
    def padded_channels(self) -> int:
        return self.vectors * self.lanes

    @property
    def pixels(self) -> int:
        return prod(axis.size for axis in self.axes)

    @property
    def terms(self) -> int:
        return prod(self.op.sizes[loop] for loop in self.op.reduced)

    @property
    def is_depthwise(self) -> bool:
        return bool(self.signal.view.strides[self.channel_loop])

    @property
    def tap_loops(self) -> list[int]:
        """The summed loops that move along the same axis of the signal as a loop of pixels."""
        along = (x for x in self.signal.indices if any(x.strides[axis.loop] for axis in self.axes))
        moving = {loop for index in along for loop, step in enumerate(index.strides) if step}
        return [loop for loop in self.op.reduced if loop in moving]

    @property
    def input_loop(self) -> int:
        """The loop over the signal's channels. With one channel it is the outermost tap's."""
        if self.is_depthwise:
            return self.channel_loop
        return max(self.op.reduced, key=lambda x: (x not in self.tap_loops, self.op.sizes[x]))

    @property
    def is_worth_batches(self) -> bool:
        """Whether it has enough sums to keep in flight, and the tiled kernel would be slower.

        That one is as quick on a plain matrix product, and quicker on a depthwise layer or one
        whose channels leave half the lanes idle.
        """
        if self.is_depthwise or 2 * self.channels <= self.lanes:
            return False
        is_large = self.pixels >= _LEAST_PIXELS and self.pixels * self.vectors >= IN_FLIGHT
        return is_large and bool(self.tap_loops or self.op.pool)


def read_layer(op: Contraction, target: Target) -> ConvLayer | None:
    """Reads a contraction of `f32` with static weights, however its tensors are laid out."""
    if not target.vector_bytes or target.spares_memory:
        return None
    if any(each.dtype != F32 for each in (op.lhs, op.rhs, op.epilogue.total)):
        return None
    signal, weights = sorted(op.factors, key=lambda factor: factor.source.is_static)
    if not weights.source.is_static or weights.is_padded or signal.source.is_static:
        return None
    if weights.source.base.is_tied:
        return None
    stored = [loop for loop, stride in enumerate(op.target.strides) if stride]
    stored.sort(key=lambda loop: -op.target.strides[loop])
    channels = [loop for loop in stored if weights.view.strides[loop]]
    # A copy of overlapping weights would be many times larger than what they view.
    if len(channels) != 1 or weights.view.footprint > weights.source.base.size:
        return None
    pooled = _pooled(op, stored) if op.pool else ({}, op.target)
    if pooled is None or op.target.footprint >= _MOST_PIXELS:
        return None
    cuts, out = pooled
    axes = {loop: cuts.get(loop, PixelAxis(loop, op.sizes[loop], 1)) for loop in stored}
    (loop,) = channels
    if axes.pop(loop) != PixelAxis(loop, op.sizes[loop], 1):
        return None
    return ConvLayer(op, target, signal, weights.view, loop, tuple(axes.values()), out)


def _pooled(op: Contraction, stored: list[int]) -> tuple[dict[int, PixelAxis], View] | None:
    """The axes and the result of a maximum or a sum over windows that lie side by side."""
    assert op.pool is not None
    match op.pool.body, op.pool.writes:
        case [Load(view, item), Compute(Prim.MAX | Prim.ADD, operands, result)], [write]:
            combines = set(operands) == {item, write.accumulator} and write.value is result
        case _:
            return None
    placement = locate(view, op.target.take_axes(stored))
    has_start = write.start is not None and write.start.data is not None
    if not (combines and has_start and placement) or any(placement.origin) or write.target.shift:
        return None
    if any(
        sum(map(bool, steps)) != (n > 1)
        for n, steps in zip(view.shape, placement.steps, strict=True)
    ):
        return None
    axes: dict[int, PixelAxis] = {}
    strides = [0] * len(op.sizes)
    for number, loop in enumerate(stored):
        moves = {n: steps[number] for n, steps in enumerate(placement.steps) if steps[number]}
        within = [n for n in moves if n in op.pool.reduced]
        across = [n for n in moves if n not in within]
        window = prod(view.shape[n] for n in within)
        if len(within) > 1 or len(across) > 1:
            return None
        if any(moves[n] != 1 for n in within) or any(moves[n] != window for n in across):
            return None
        axes[loop] = PixelAxis(loop, prod(view.shape[n] for n in moves), window)
        strides[loop] = sum(write.target.strides[n] for n in across)
    shape = [axes[n].size // axes[n].window if n in axes else 1 for n in range(len(op.sizes))]
    return axes, write.target.with_axes(shape, strides)
