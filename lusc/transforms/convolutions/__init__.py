"""Passes that give a `conv` a cheaper form. Each has a module; start with `form.py`.

All but `FindFfts` leave out only products that are exactly zero, so they keep NaN and infinity.
"""

from lusc.transforms.convolutions.fourier import FindFfts
from lusc.transforms.convolutions.pads import AbsorbPads
from lusc.transforms.convolutions.phases import SplitTransposedConvs
from lusc.transforms.convolutions.products import ConvsToDots
from lusc.transforms.convolutions.taps import DropPaddingTaps

__all__ = ["AbsorbPads", "ConvsToDots", "DropPaddingTaps", "FindFfts", "SplitTransposedConvs"]
