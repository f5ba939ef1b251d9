"""The kernel for FIR filters of `f32` on an Arm FPU without vectors, as in a Cortex-M4.

Its 32 registers hold a tile of sums and a run of taps, so each sample that is loaded serves many
products. Each sum takes in its terms in order, however many are made at once. `assembly` writes
the tile.
"""

from dataclasses import dataclass
from itertools import permutations
from math import ceil

from lusc.codegen import c
from lusc.codegen.ir.contraction import Contraction
from lusc.codegen.ir.values import F32, Value, View
from lusc.codegen.kernel_api import Kernel, KernelSite
from lusc.codegen.kernels.fpu.assembly import MOST_SUMS, SumTile, tile_function
from lusc.codegen.targets import Target

__all__ = ["kernel_for"]

_FEWEST_TAPS = 3
_FEWEST_LONE_TAPS = 8
_MOST_PHASES = 16
"""A convolution with more filters than this is a layer, whose epilogue belongs in its kernel."""
_PHASE = c.Name("phase")
_TILE = c.Name("tile")


def kernel_for(op: Contraction, target: Target) -> Kernel | None:
    """Takes one sum, or sums whose windows overlap, for each of a few sets of taps."""
    if not target.has_scalar_fpu or not op.is_plain or len(op.reduced) != 1 or len(op.sizes) > 3:
        return None
    if any(factor.dtype != F32 for factor in op.factors):
        return None
    # Of two factors that could both be the taps, the static one is.
    views = sorted((factor.view for factor in op.factors), key=lambda view: view.is_static)
    for signal, taps in permutations(views):
        if found := _as_filter(signal, taps, op.target):
            return found.kernel()
    return None


@dataclass(frozen=True)
class _FilterBank:
    """Views over three loops: sets of taps, outputs and terms."""

    signal: View
    taps: View
    out: View

    def kernel(self) -> Kernel:
        constants = (self.taps.base,) if self.taps.is_static else ()
        return Kernel(name="fpu", constants=constants, write=self._write)

    def _write(self, site: KernelSite) -> list[c.Statement]:
        phases, outputs, terms = self.out.shape
        _, hop, spacing = self.signal.strides
        width = ceil(outputs / ceil(outputs / MOST_SUMS))
        whole, rest = divmod(outputs, width)

        phase = _PHASE if phases > 1 else 0

        def called(sums: int, first: c.Term) -> c.Statement:
            tile = SumTile(sums, terms, hop, spacing, self.out.strides[1])
            pointers = (
                site.address(view) + (phase * view.strides[0] + first * view.strides[1])
                for view in (self.signal, self.taps, self.out)
            )
            return c.Do(c.call(tile_function(site.unit, tile), *pointers))

        body: list[c.Statement] = [called(width, _TILE * width if whole > 1 else 0)]
        body = [c.For(_TILE.text, 0, whole, body)] if whole > 1 else body
        body += [called(rest, whole * width)] if rest else []
        return [c.For(_PHASE.text, 0, phases, body)] if phases > 1 else body


def _as_filter(signal: View, taps: View, out: View) -> _FilterBank | None:
    *parallel, terms = range(len(out.shape))
    count = out.shape[terms]
    spacing = signal.strides[terms]
    if spacing <= 0 or not taps.strides[terms] or count < _FEWEST_TAPS:
        return None
    sliding = [
        loop
        for loop in parallel
        if not taps.strides[loop] and 0 < signal.strides[loop] < count * spacing
    ]
    outputs = max(sliding, key=out.shape.__getitem__, default=None)
    others = [loop for loop in parallel if loop != outputs]
    if outputs is None and (parallel or count < _FEWEST_LONE_TAPS):
        return None
    if len(others) > 1 or any(out.shape[loop] > _MOST_PHASES for loop in others):
        return None
    loops = (*(others or [None]), outputs, terms)
    signal, taps, out = (_over(view, loops) for view in (signal, taps, out))
    if taps.strides[-1] != 1:
        if not taps.is_static:
            return None
        sets = taps.take_axes([0, 2]).array()
        taps = View(Value.of(sets), taps.shape, (count, 0, 1))
    return _FilterBank(signal, taps, out)


def _over(view: View, loops: tuple[int | None, ...]) -> View:
    """The view over some of its loops, with a loop of one turn for each `None`."""
    shape = [1 if loop is None else view.shape[loop] for loop in loops]
    return view.with_axes(shape, [0 if loop is None else view.strides[loop] for loop in loops])
