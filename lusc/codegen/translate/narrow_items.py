"""Leaves large 16-bit weights as they are, for the readers that can widen them on the way.

Folding an `arith.extf` of them would take twice their memory again, and store them wide.
"""

from dataclasses import replace

from xdsl.ir import Operation, SSAValue

from lusc.codegen.ir.constants import Constants
from lusc.codegen.ir.values import F32, View, is_half
from lusc.codegen.translate.items import Item, Layout

_FEWEST = 4096
_LOOKUPS = ("tensor.extract", "tensor.extract_slice")


class ItemTable(dict[SSAValue, Item]):
    """The items of a translation. Widened weights are computed when they are first asked for."""

    def __init__(self, constants: Constants) -> None:
        super().__init__()
        self._constants = constants
        self._narrow: dict[SSAValue, View] = {}

    def __missing__(self, value: SSAValue) -> Item:
        narrow = self._narrow[value]
        assert narrow.base.data is not None
        wide = self._constants.view(narrow.base.data.astype(F32)).base
        wide.widened_from = narrow.dtype
        self[value] = (
            replace(narrow, base=wide) if wide.size > 1 else View(wide).repeated(narrow.shape)
        )
        return self[value]

    def defers(self, op: Operation) -> bool:
        """Tells whether an op widens large weights, and if so notes it in place of a result."""
        if op.name != "arith.extf":
            return False
        [result] = op.results
        self._narrow.pop(result, None)  # A function is translated for each of its calls.
        source = self[op.operands[0]]
        if not isinstance(source, View) or not source.is_static or source.footprint < _FEWEST:
            return False
        if not is_half(source.dtype) or Layout.of(result.type).dtype != F32:
            return False
        self.pop(result, None)
        self._narrow[result] = source
        return True

    def narrow(self, value: SSAValue) -> View | None:
        """Gives the 16-bit weights that a value was widened from, if it was."""
        return self._narrow.get(value)

    def is_looked_up(self, op: Operation) -> bool:
        """Tells whether an op reads such weights at a place that is known only at run time."""
        if op.name not in _LOOKUPS or op.operands[0] not in self._narrow:
            return False
        places = (self[index] for index in op.operands[1:])
        return any(isinstance(place, View) and not place.is_static for place in places)
