"""Keeps a fault in a branch that is not taken from being one.

Both branches of an `if` are computed, as their delays must run. So an operand that could fault,
a divisor or an index, is replaced by a harmless one on the ticks where the result is not used.
"""

from collections.abc import Callable
from dataclasses import dataclass

from lusc.arrays.algebra import reduce
from lusc.arrays.arithmetic import and_
from lusc.arrays.layout import reshape
from lusc.arrays.tensor import Tensor


@dataclass(eq=False)
class FaultGuard:
    """The condition under which an expression's value is used. It costs no op until asked for."""

    condition: Callable[[], Tensor]
    outer: "FaultGuard | None" = None
    is_after_first: bool = False
    """Whether it lies on the right of a `->`, where an operand may start out unset."""
    _taken: Tensor | None = None

    def taken(self) -> Tensor:
        if self._taken is None:
            outer = None if self.outer is None else self.outer.taken()
            own = self.condition()
            self._taken = own if outer is None else and_(outer, own)
        return self._taken

    def as_a_whole(self) -> "FaultGuard":
        """The guard for the operand of what does not work by element: is any element used?"""

        def any_taken() -> Tensor:
            taken = self.taken()
            return reshape(reduce("max", taken, range(taken.rank)), ())

        return FaultGuard(any_taken, None, self.is_after_first)
