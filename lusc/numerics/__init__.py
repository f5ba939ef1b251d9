"""What each ordinary op computes, in NumPy.

The reference interpreter runs on this, and the code generator folds static values with it.
"""

from lusc.numerics.evaluator import Evaluator

__all__ = ["Evaluator"]
