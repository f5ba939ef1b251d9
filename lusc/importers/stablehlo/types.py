"""StableHLO's types as ours. A tensor of rank 0 is a scalar, and an integer has no sign."""

from typing import Any

import numpy as np
from xdsl.ir import Attribute

from lus.arrays import dtype_of
from lus.base.types import ELEMENT_BYTES, index, tensor
from lusc.importers.stablehlo.source import Type

ELEMENTS = {str(element): element for element in ELEMENT_BYTES if element != index}
ELEMENTS |= {f"ui{width}": ELEMENTS[f"i{width}"] for width in (8, 16, 32, 64)}


def our_type(type: Type) -> Attribute:
    element = ELEMENTS[type.element]
    return tensor(type.shape, element) if type.shape else element


def own_dtype(type: Type) -> np.dtype[Any]:
    """With its sign."""
    dtype = dtype_of(ELEMENTS[type.element])
    return np.dtype(f"u{dtype.itemsize}") if type.element.startswith("ui") else dtype
