"""Rewrites from lus IR to lus IR, whoever wrote or imported it.

`watching.py` is the smallest, and `blocks/` vectorizes a node across time.
"""
