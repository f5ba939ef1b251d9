"""A model's cache as its own runtime has it: empty at first, and longer with each step."""

from collections.abc import Mapping

import numpy as np

from lus.arrays import Array, dtype_of
from lus.base.types import shape_of
from lusc.importers.origin import CacheRecord


class GrowingCache:
    """Once it is full it drops the oldest positions. Without a record it feeds nothing."""

    def __init__(self, record: CacheRecord | None) -> None:
        self._record = record
        self._count = 0
        self._pasts: dict[str, Array] = {}
        self.outputs = [pair.output for pair in record.pairs] if record else []

    def inputs(self) -> dict[str, Array]:
        """Gives the next step's pasts, mask and positions."""
        if (record := self._record) is None:
            return {}
        zeros = {x.input: np.zeros(shape_of(x.type), dtype_of(x.type)) for x in record.pairs}
        return record.trimmed(zeros | record.fed_values(self._count), self._count) | self._pasts

    def advance(self, results: Mapping[str, Array]) -> None:
        if (record := self._record) is None:
            return
        self._count += record.new
        latest = range(-min(self._count, record.kept), 0)
        self._pasts = {x.input: results[x.output].take(latest, x.axis) for x in record.pairs}
