"""Vectorizing across time: a second step function that takes a block of cycles at once.

The top node is flattened while its delays are still visible, and cut into stages: stateless ops
get a leading axis of cycles, linear recurrences become state-space blocks, and the rest is stepped
in a loop. Both step functions work on one state, so `run` can mix them freely.

Start at `lowering`. `stages` cuts the node, and `rounding` says which recurrences stay accurate.
"""

from lusc.transforms.blocks.lowering import add_block_step

__all__ = ["add_block_step"]
