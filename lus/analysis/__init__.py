"""Questions about a whole module: who refers to whom, what is static, and what is malformed.

A module goes in and is left as it is. Start with `symbols.py`, then `verify.py`.
"""
