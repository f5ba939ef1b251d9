"""Puts each node's equations in order, as functions that any MLIR tool can run.

Clocked IR goes in, and `@f_init` and `@f_step` come out. Start with `passes.py`, then
`step_functions.py`. `causality.py` and `hierarchy.py` are the checks that make an order possible.
"""
