"""The built-in functions. A node, or a type, of the same name hides one.

Importing this package registers them in `BUILT_INS`. `registry.py` has what they share.
"""

from lusc.lustre.expressions.functions import (
    by_element,
    fixed_audio,
    fixed_point,
    products,
    reductions,
    shapes,
    streams,
)
from lusc.lustre.expressions.functions.registry import BUILT_INS, BY_ELEMENT, BuiltInCall

__all__ = [
    "BUILT_INS",
    "BY_ELEMENT",
    "BuiltInCall",
    "by_element",
    "fixed_audio",
    "fixed_point",
    "products",
    "reductions",
    "shapes",
    "streams",
]
