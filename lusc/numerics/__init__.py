"""What each ordinary op computes, in NumPy.

An op and arrays for its operands enter, and arrays or an `EvaluationError` leave. The reference
interpreter runs on this, and the compiler folds static values with it. Start with `evaluator.py`,
which finds each op's kernel. `runnable.py` refuses beforehand what no back end can run.
"""

from lusc.numerics.evaluator import Evaluator, ExternalTable
from lusc.numerics.execution import EvaluationError

__all__ = ["EvaluationError", "Evaluator", "ExternalTable"]
