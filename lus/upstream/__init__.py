"""MLIR's own dialects as MLIR 22 defines them: only what xDSL lacks or gets wrong.

Text enters `parser.py` and leaves `printer.py`. In between, an op is of a subclass of xDSL's class
(`classes.py`), and `verify.py` checks it. Back ends read ops through `structured.py`, `slices.py`
and `attributes.py`. Start with `definition.py`, then a table such as `dialects/math.py`.
"""
