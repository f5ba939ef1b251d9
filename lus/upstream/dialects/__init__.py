"""A table of ops for each upstream dialect.

The module that is named for a dialect has `OPS`, which maps an op's name to its `OpDefinition`.
`lus.upstream.tables` imports it on first use. Start with `math.py`, the shortest.
"""
