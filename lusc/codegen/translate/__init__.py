"""Translation: step functions enter, and the code generator's IR leaves, inlined and folded.

Start with `node.py`, then `translator.py`, which walks the ops. `items.py` says what a program's
value is meanwhile. Most other modules hold the rules for one family of ops.
"""
