"""Passes on quantized programs: floats between `dequantize` and `quantize` enter, integers leave.

A model in QDQ form says `quantize(relu(conv(dequantize(x), dequantize(w)) + bias))`. The passes of
`INTEGER_LAYERS` move the `dequantize` forward, one kind of op each, until it meets the `quantize`:

    products.py      dequantize(conv(x, w)) + bias
    sums.py          dequantize(conv(x, w) + bias)
    requantizing.py  requantize(conv(x, w) + bias)

The last also takes in the sums and means of `combining.py`, and `tables.py` looks up what is left.
That rounds otherwise, so only an import runs them. `FoldZeroPoints` is exact, and runs on the way
to C. Start with `steps.py`.
"""

from lusc.transforms.quantization.products import MultiplyIntegers
from lusc.transforms.quantization.requantizing import FuseRequantize
from lusc.transforms.quantization.signs import CancelSignFlips
from lusc.transforms.quantization.sums import AbsorbIntoSums
from lusc.transforms.quantization.tables import TabulateFunctions
from lusc.transforms.quantization.zero_points import FoldZeroPoints

INTEGER_LAYERS = (
    MultiplyIntegers,
    AbsorbIntoSums,
    FuseRequantize,
    TabulateFunctions,
    CancelSignFlips,
)

__all__ = [
    "INTEGER_LAYERS",
    "AbsorbIntoSums",
    "CancelSignFlips",
    "FoldZeroPoints",
    "FuseRequantize",
    "MultiplyIntegers",
    "TabulateFunctions",
]
