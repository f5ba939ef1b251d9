"""How a layer's terms fill the 32-bit words that one instruction multiplies and adds up."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lusc.codegen import c
from lusc.codegen.ir.ranges import limits
from lusc.codegen.ir.values import I8, I16, I64, DType
from lusc.codegen.kernels.quantized import QuantizedLayer
from lusc.codegen.targets import ByteDot, Target

SUMS = "lus_vu32"
"""The C type of words and of their sums, which wrap."""
STRETCH = 256
"""So many products of an `i16` and a byte cannot overflow 32 bits."""


@dataclass(frozen=True)
class Words:
    """Four bytes to a word, or two `i16`."""

    dtype: DType
    """Of a term in a word."""
    routine: str
    weights: NDArray[np.signedinteger[Any]]
    """By part, group, channel and term. Wide sums take weights of 16 bits a byte at a time."""
    is_wide: bool = False
    """Whether the sums are added to ones of 64 bits, after each stretch of terms."""
    lift: int = 0
    """What is added to the input, to make it unsigned. The bias makes up for it."""

    @property
    def depth(self) -> int:
        return 4 // self.dtype.itemsize

    @property
    def parts(self) -> int:
        return len(self.weights)

    def accumulate(self, total: c.Expr, x: c.Expr, w: c.Expr) -> c.Statement:
        return c.Assign(total, c.call(f"lus_dot_{self.routine}", total, x, w))

    def filled(self, number: int) -> c.Expr:
        """The word whose terms all have these bits."""
        bits = np.full(self.depth, number).astype(self.dtype).view(np.uint32)[0]
        return c.Name(f"0x{bits:08X}u")


def words_for(layer: QuantizedLayer, target: Target) -> Words | None:
    """Declines weights that come at run time, or that outgrow 16 bits with their zero point."""
    weights = layer.weight_values
    if weights is None or not fits(weights, I16):
        return None
    is_unscaled = layer.op.epilogue.total.dtype == I64 and layer.stage.rescaling is None
    if layer.needs_wide_sums or is_unscaled:
        low = weights.astype(I8).astype(np.int64)
        parts = [low] if fits(weights, I8) else [low, (weights - low) >> 8]
        return Words(I16, "pairs", np.array(parts), is_wide=True)
    if layer.input.dtype != I8 or not fits(weights, I8):
        return Words(I16, "pairs", weights[None])
    if target.byte_dot is ByteDot.NONE:
        return Words(I16, "small_pairs", weights[None])
    return Words(I8, "quads", weights[None], lift=128 * (target.byte_dot is ByteDot.UNSIGNED))


def fits(values: NDArray[Any], dtype: DType) -> bool:
    least, greatest = limits(dtype)
    return bool(least <= values.min() and values.max() <= greatest)


def zero() -> c.Expr:
    return c.call(f"{SUMS}_splat", 0)
