"""The code generator's own form of a program: flat arrays, strided views and loop nests.

`translate` builds it, `passes` rewrite it, and `storage` and `emit` read it. Start with `values.py`
and `ops.py`, then `contraction.py`. `printer.py` shows it, and `verifier.py` states its rules.
"""
