"""Kernels for `f32` convolutions with static weights, whose lanes are output channels.

They take the pixels in batches. `direct` or `winograd` leaves a batch's sums in scratch, by way of
`products`, and `finishing` takes those through the epilogue and the pool while they are cached.
Start with `layer`, which reads the contraction, and `batches`, which says how pixels are counted.
"""

from functools import partial

from lusc.codegen import c
from lusc.codegen.ir.contraction import Contraction, Factor
from lusc.codegen.ir.values import F32, Value, View
from lusc.codegen.kernel_api import Kernel, KernelSite, call_apart
from lusc.codegen.kernels.convolution import finishing
from lusc.codegen.kernels.convolution.batches import COUNT, FIRST, SUMS
from lusc.codegen.kernels.convolution.direct import DirectSums
from lusc.codegen.kernels.convolution.layer import ConvLayer, read_layer
from lusc.codegen.kernels.convolution.winograd import WinogradSums, winograd_sums
from lusc.codegen.options import Options

__all__ = ["ConvLayer", "kernel_for", "read_layer", "winograd_sums"]


def kernel_for(op: Contraction, options: Options, padded: Factor | None = None) -> Kernel | None:
    """Plans a kernel. Unlike a family, it needs the loops unmerged, to tell taps from channels.

    `padded` is the signal as it was before its padding was copied.
    """
    layer = read_layer(op, options.target)
    if layer is None or not layer.is_worth_batches or not finishing.is_possible(layer):
        return None
    has_channels_last = layer.signal.view.strides[layer.input_loop] == 1
    summer = winograd_sums(layer) if options.fast_convolution and has_channels_last else None
    if summer is None:
        if layer.signal.is_padded:
            return None
        summer = DirectSums(layer, padded)
    sums = Value(F32, summer.batches.pixels * layer.padded_channels)
    return Kernel(
        name=summer.name,
        constants=tuple(summer.constants.values()),
        scratch=(sums, *summer.scratch.values()),
        write=partial(_write, summer, sums),
    )


def _write(summer: DirectSums | WinogradSums, sums: Value, site: KernelSite) -> list[c.Statement]:
    unit = site.unit
    unit.include("vector.h")
    layer = summer.layer
    batches = summer.batches
    read = {"signal": layer.signal.source, **finishing.operands(layer)}
    read |= {name: View(value) for name, value in summer.constants.items()}
    written = {SUMS.text: View(sums), "out": layer.out}
    written |= {name: View(value) for name, value in summer.scratch.items()}
    left = batches.cells - FIRST
    count = c.Select(c.Binary("<", left, batches.size), left, batches.size)
    batch = [
        c.Declare("ptrdiff_t", COUNT.text, count),
        *summer.statements(unit),
        *finishing.statements(unit, layer, batches),
    ]
    body = [c.For(FIRST.text, 0, batches.cells, batch, batches.size)]
    return call_apart(site, "convolve", read | written, written, body)
