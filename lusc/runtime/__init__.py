"""Running a node: clocked IR and users' inputs enter, and outputs and snapshots leave.

Start with `instance.py`, which users hold. It checks their values and drives a `Machine`
(`machine.py`), which `blueprint.py` makes from one of two back ends: `reference/` or `native/`.
"""
