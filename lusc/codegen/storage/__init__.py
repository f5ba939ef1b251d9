"""Where each value lives: a routine enters, and the layout of `N_state` leaves.

Start with `liveness.py`. `coalesce.py` finds the values that share a buffer, and `memory.py` lays
the buffers out.
"""
