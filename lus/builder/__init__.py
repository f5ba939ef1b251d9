"""Builds upstream ops: values and numbers enter, and ops leave as MLIR 22 defines them.

    def body(b: Builder, x: SSAValue) -> SSAValue:
        return b.add(b.apply("math.tanh", x), b.like(1.0, x))

    shifted_tanh = function("shifted_tanh", [tensor([4], f32)], body)

A region is given as a function of a builder and the region's arguments, which returns the value
or values to yield. Nothing is cast or broadcast implicitly.

Start with `builder.py`. `expand.py` uses it to put rarer ops in terms of basic ones.
"""

from lus.builder.builder import Builder, function
from lus.builder.core import Body, Values
from lus.builder.loops import Indexing

__all__ = ["Body", "Builder", "Indexing", "Values", "function"]
