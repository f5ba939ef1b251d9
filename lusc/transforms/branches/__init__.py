"""Branches to clocks: a model's node enters, with `scf.if`, and leaves with `when` and `merge`.

Start with `flattening.py`. `conditions.py` finds each branch's carrier, `placement.py` gives each
op its clock, and `states.py` moves the state that only one branch uses onto that branch's clock.
"""

from lusc.transforms.branches.flattening import branches_to_clocks

__all__ = ["branches_to_clocks"]
