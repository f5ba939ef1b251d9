"""From a node to terms, by running its step function on symbols.

Clocked IR enters `model.py`, which lowers it, and an `EncodedNode` leaves. `execution.py` follows
calls and control flow; `integers.py`, `floats.py`, `reals.py` and `tensors.py` give each op its
meaning.
"""
