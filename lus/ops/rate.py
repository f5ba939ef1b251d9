"""The attribute by which a node states its base rate: how many cycles it runs in a second."""

import math
from collections.abc import Mapping
from fractions import Fraction

from xdsl.dialects.builtin import FloatAttr, IntegerAttr
from xdsl.ir import Attribute

RATE = "rate"
"""On a node, and on its `@f_step`: a positive integer or float, in hertz."""


def rate_in(attributes: Mapping[str, Attribute]) -> Fraction | None:
    """The rate that these attributes state, if they state one and it is well formed."""
    rate = attributes.get(RATE)
    if isinstance(rate, IntegerAttr | FloatAttr) and 0 < rate.value.data < math.inf:
        return Fraction(rate.value.data)
    return None
