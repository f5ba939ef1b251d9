"""StableHLO, or a JAX function, enters; a `Model` of lus ops leaves, with the same structure.

Start with `reader.py`, which calls the rest in order: `parse.py` and `flatten.py` make the plain
data of `source.py`, `survey.py` lists what cannot be imported, and `translate.py` applies `rules/`.
Inlining, merging and finding idioms are passes, in `lusc.transforms`.
"""
