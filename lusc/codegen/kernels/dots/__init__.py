"""The kernels for `i8` and `i16` with static weights, on the vectors of x86 and AArch64.

Each lane is a channel, and takes in a word of terms with each dot-product instruction: see `words`.
`depthwise` takes the layers whose channels each have an input of their own, and `dense` all others,
with `tiling` for its plan and `patches` for its input. `ending` turns sums into what is stored.
"""

from lusc.codegen.ir.contraction import Contraction
from lusc.codegen.kernel_api import Kernel
from lusc.codegen.kernels.dots import dense, depthwise
from lusc.codegen.kernels.dots.ending import can_end
from lusc.codegen.kernels.dots.words import words_for
from lusc.codegen.kernels.quantized import layer_of
from lusc.codegen.targets import Target

__all__ = ["kernel_for"]


def kernel_for(op: Contraction, target: Target) -> Kernel | None:
    """Takes zero points, padding, and any epilogue that has a vector form."""
    layer = layer_of(op) if target.vector_bytes and not target.has_helium else None
    words = layer and words_for(layer, target)
    if not layer or not words or not can_end(layer, words, target):
        return None
    return depthwise.kernel_for(layer, words, target) or dense.kernel_for(layer, words, target)
