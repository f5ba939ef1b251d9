"""Past one of these the answer is a quick `limit` error."""

NESTING = 64
"""Of regions, types and attributes."""
CLOCK_DEPTH = 64
INSTANCE_DEPTH = 200
SOURCE_BYTES = 256 * 2**20
RANK = 32
"""Of a tensor that runs. It is what NumPy can iterate over."""
OPS = 1_000_000
STATE_VARIABLES = 1_000_000
MEMORY_BYTES = 2 * 2**30
"""Of state, of scratch and of constants, each."""
