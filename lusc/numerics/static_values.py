"""Computes static values ahead of the run."""

from collections.abc import Iterable

from xdsl.ir import SSAValue

from clocks.recorded import static_cone
from lus.arrays import Array
from lus.base.regions import inputs_of
from lus.ops import WeightsOp
from lus.weights import WeightFiles
from lusc.numerics import Evaluator


class StaticValues:
    """The array of each static value, computed when it is first asked for."""

    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._files = WeightFiles()
        self._known: dict[SSAValue, Array] = {}

    def __getitem__(self, value: SSAValue) -> Array:
        if value not in self._known:
            self.compute([value])
        return self._known[value]

    def compute(self, values: Iterable[SSAValue]) -> None:
        """Computes some values and all that they read. Raises `EvaluationError`."""
        for op in static_cone(values, self._known):
            if isinstance(op, WeightsOp):
                results = [self._files.load(op)]
            else:
                results = self._evaluator.prepare(op)([self._known[v] for v in inputs_of(op)])
            self._known.update(zip(op.results, results, strict=True))
