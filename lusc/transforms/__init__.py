"""Rewrites of lus IR, whoever wrote or imported it: a module enters, and is changed in place.

`lusc/pipeline.py` puts the passes in order. Start with `rewriting.py`, which keeps their clocks
true, then a short pass such as `unit_axes.py`. `blocks/` vectorizes a node across time.
"""
