"""What kernels and `emit` both write C with: primitives enter, and C expressions leave.

Start with `unit.py`, the C file that collects headers, constants and shared functions. `scalars.py`
and `vectors.py` spell each primitive, and `pool.py` spells the constant arrays.
"""
