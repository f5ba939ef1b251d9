"""The Lustre front end: `.lus` text enters, and lus IR leaves, typed but with unchecked clocks.

    syntax/        text to a tree; `lustre.lark` is the grammar
    core/          types, terms, names and the node that is being built
    nodes.py       a node for each use, from `statements.py` and `variables.py`
    expressions/   a rule for each kind of expression, and the built-in functions
    control/       `reset`, `switch`, automata, local blocks and `last`
    library/       what `open` brings in

Start with `front_end.py`, which lus's loader calls. Typing and elaboration are one pass, since a
type may hang on a constant. Clocks, causality and initialization are left to `clocks/` and
`scheduler/`, for which each op carries the extents of its operands.
"""
