"""A counted loop of scalar arithmetic, read as streams and the feedback among them."""

from dataclasses import dataclass, field
from typing import NamedTuple

from lusc.codegen.ir.ops import Compute, Load, Loop, Nest, Op
from lusc.codegen.ir.primitives import Prim
from lusc.codegen.ir.values import IOTA, Value, View


class Element(NamedTuple):
    """On turn `n`, it is `tensor[offset + n * step]`."""

    tensor: Value
    offset: int
    step: int


@dataclass
class LoopTurn:
    """What one turn of a loop does, apart from counting."""

    computes: dict[Value, Compute] = field(default_factory=dict)
    loads: dict[Value, Element] = field(default_factory=dict)
    delays: dict[Value, Value] = field(default_factory=dict)
    """From each carried scalar to the value that it has on the next turn."""
    stores: dict[Element, Value] = field(default_factory=dict)

    @property
    def streams(self) -> list[Value]:
        """Each comes after those that it needs of the same turn."""
        return [*self.delays, *self.loads, *self.computes]

    def __contains__(self, value: Value) -> bool:
        """Whether it is a stream, and so not the same on all turns."""
        return value in self.computes or value in self.loads or value in self.delays

    def operands(self, stream: Value) -> tuple[Value, ...]:
        if stream in self.delays:
            return (self.delays[stream],)
        return self.computes[stream].operands if stream in self.computes else ()


def as_recurrence(loop: Loop) -> LoopTurn | None:
    """`None` unless it counts from 0 in ones, and only reads and fills tensors as it goes."""
    if loop.trips is None or loop.inits[1].number != 0:
        return None
    _, counter, *carried = loop.carried
    goes_on, following, *yields = loop.body.yields
    reader = _TurnReader(counter)
    if not all(goes_on in op.defines() or reader.read(op) for op in loop.body.ops):
        return None
    found = reader.found
    filled = {old: new for old, new in zip(carried, yields, strict=True) if not old.is_scalar}
    found.delays = {old: new for old, new in zip(carried, yields, strict=True) if old.is_scalar}
    used = [x for op in found.computes.values() for x in op.operands]
    used += [*found.delays.values(), *found.stores.values()]
    used += [element.tensor for element in found.loads.values()]
    hidden = {*reader.counts, *filled, *filled.values(), loop.carried[0], goes_on}
    is_plain = reader.counts.get(following) == (1, 1) and reader.versions == filled
    is_plain &= all(value in found for value in found.stores.values())
    return found if is_plain and hidden.isdisjoint(used) else None


class _TurnReader:
    def __init__(self, counter: Value) -> None:
        self.found = LoopTurn()
        self.counts = {counter: (0, 1)}
        """The values that are an offset and so many steps a turn."""
        self.versions: dict[Value, Value] = {}
        """Each tensor that is stored in, and what it then becomes."""

    def read(self, op: Op) -> bool:
        match op:
            case Compute(Prim.ADD | Prim.MUL, (x, y), result) if x in self.counts and y.number:
                offset, step = self.counts[x]
                scaled = offset * y.number, step * y.number
                self.counts[result] = (offset + y.number, step) if op.kind is Prim.ADD else scaled
                return True
            case Compute() if not op.fault:
                self.found.computes[op.result] = op
                return True
            case Load(view, result) if element := self._element(view.base, view):
                self.found.loads[result] = element
                return True
            case Nest([], [write], Value() as kept) if write.target.size == 1:
                element = self._element(kept, write.target)
                if element and element.step and kept not in self.versions:
                    self.versions[kept] = write.target.base
                    self.found.stores[element] = write.value
                    return True
        return False

    def _element(self, tensor: Value, view: View) -> Element | None:
        count = self.counts.get(view.shift) if view.shift else (0, 0)
        if count is None or tensor is IOTA:
            return None
        return Element(tensor, view.offset + count[0], count[1])
