"""The kernels for `i8` and `i16` on targets with Helium, whose inner loops are assembly.

`depthwise` takes the layers whose channels each read their own input, with `taps` for its sums.
`dense` takes the others, with `gathering` for its input and `products` for its sums. Both write
their instructions with `assembly`, and `ending` turns a vector of sums into what is stored.
"""

from lusc.codegen.ir.contraction import Contraction
from lusc.codegen.kernel_api import Kernel
from lusc.codegen.kernels.helium import dense, depthwise
from lusc.codegen.kernels.helium.ending import is_better_apart
from lusc.codegen.kernels.quantized import layer_of
from lusc.codegen.targets import Target

__all__ = ["kernel_for"]


def kernel_for(op: Contraction, target: Target) -> Kernel | None:
    """Takes any padding, and any epilogue but one that goes on in floats after a rescaling."""
    layer = layer_of(op) if target.has_helium else None
    if layer is None or is_better_apart(layer):
        return None
    return depthwise.kernel_for(layer, target) or dense.kernel_for(layer, target)
