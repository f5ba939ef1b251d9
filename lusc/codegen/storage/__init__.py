"""Where each value lives: a routine enters, and the layout of `N_state` leaves.

`allocated.py` is the pass. Start with `allocation.py`, which asks the others: `liveness.py` tells
when a value is needed, `coalesce.py` which values share a buffer, and `joining.py` which buffers
lie inside others. `memory.py` then lays the buffers out, with `packing.py`.
"""
