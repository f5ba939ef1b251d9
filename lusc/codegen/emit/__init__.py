"""Emission: a node's IR enters with its kernels and buffers, and its C source and header leave.

Start with `source.py`. `routines.py` writes the loop over cycles, `blocks.py` each op, and
`places.py` says where each value is.
"""
