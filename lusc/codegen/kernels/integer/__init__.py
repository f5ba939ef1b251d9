"""The kernels for `i8` and `i16` on targets without vectors, in plain C99 or with DSP instructions.

`sliding` takes depthwise layers, in the tiles of `tap_rows`. `dense` takes the rest, with `patches`
for its input, and `panels` and `nibbles` for its weights. `steps` spells the products of both, and
`ending` turns a sum into what is stored.
"""

from lusc.codegen.ir.contraction import Contraction
from lusc.codegen.kernel_api import Kernel
from lusc.codegen.kernels.integer import dense, sliding
from lusc.codegen.kernels.quantized import layer_of
from lusc.codegen.targets import Target

__all__ = ["kernel_for"]


def kernel_for(op: Contraction, target: Target) -> Kernel | None:
    """Takes any padding and any epilogue."""
    layer = layer_of(op) if target.has_dsp or not target.vector_bytes else None
    return layer and (sliding.kernel_for(layer, target) or dense.kernel_for(layer, target))
