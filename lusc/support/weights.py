"""The check that a program's weight files hold what it says."""

from lus.analysis.symbols import nodes_of
from lus.diagnostics import Diagnostic, Error
from lus.ops import WeightsOp
from lus.text.loader import Loaded
from lus.weights import WeightFiles


def verify_weights(loaded: Loaded) -> list[Diagnostic]:
    """Compares each `lus.weights` with the header of its file."""
    files = WeightFiles()
    found: dict[str, Diagnostic] = {}
    for node in nodes_of(loaded.module).values():
        for op in () if node.is_external else node.block.ops:
            if isinstance(op, WeightsOp) and op not in loaded.damage.ops:
                try:
                    files.verify(op)
                except Error as problem:  # One missing file is one error.
                    found.setdefault(problem.diagnostics[0].message, problem.diagnostics[0])
    return list(found.values())
