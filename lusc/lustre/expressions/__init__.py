"""A rule for each kind of expression: its tree enters, and a term for each stream leaves.

Importing this package registers them. Start with `names.py`, then `operators.py` and `calls.py`.
The built-in functions are in `functions/`.
"""

from lusc.lustre.expressions import (
    calls,
    choices,
    clocks,
    delays,
    indexing,
    loops,
    names,
    operators,
)

__all__ = ["calls", "choices", "clocks", "delays", "indexing", "loops", "names", "operators"]
