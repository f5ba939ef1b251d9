"""The clock calculus: which ticks each value of a node is present on.

A verified module goes in. It comes out with its clocks recorded on its ops, beside each node's
signature and any diagnostics. Start with `calculus.py`. A pass reads clocks through `recorded.py`,
and `audit.py` checks that records still fit the ops.
"""
