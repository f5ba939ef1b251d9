"""Formulas over truth values, integers and rationals, and transition systems made of them.

Start with `terms.py`. Nothing here imports xDSL, NumPy or z3, so an engine starts quickly.
"""
