"""What the translation of one op can ask for."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Sequence

from xdsl.ir import Block, Operation, SSAValue

from lus.diagnostics import Code, Diagnostic, Span
from lusc.codegen.ir.builder import OpBuilder
from lusc.codegen.ir.constants import Constants
from lusc.codegen.ir.ops import CarrierName
from lusc.codegen.ir.primitives import Prim
from lusc.codegen.ir.values import Value, View
from lusc.codegen.targets import Target
from lusc.codegen.translate.flow import Items
from lusc.codegen.translate.items import Item, as_scalar, as_view
from lusc.codegen.translate.narrow_items import ItemTable


class Context(ABC):
    """The builder, the items so far, and the faults that a node can stop with."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.b = OpBuilder(Constants())
        self.items = ItemTable(self.b.constants)
        self.indices: Sequence[Value] = ()
        """What `linalg.index` gives."""
        self.window_versions: Container[SSAValue] = ()
        """The values that may be pushed to as windows, in this cycle or the next."""
        self.faults: dict[Diagnostic, int] = {}

    @abstractmethod
    def run(self, block: Block, arguments: Items) -> Items:
        """Translates a block in place, and gives the operands of its terminator."""

    @abstractmethod
    def remade(self, item: Item) -> Item:
        """The item; or, if it is the blow-up of small constants, code that makes it from them."""

    @abstractmethod
    def span(self) -> Span | None:
        """The place of the op being translated, or of the nearest one around it that has one."""

    @abstractmethod
    def carrier_name(self, carrier: SSAValue, local: str) -> CarrierName:
        """The name that the outermost node gives a carrier which is called `local` here."""

    def view(self, value: SSAValue) -> View:
        return as_view(self.b, self.items[value])

    def scalar(self, value: SSAValue | int) -> Value:
        if isinstance(value, int):
            return self.b.constant(value)
        return as_scalar(self.b, self.items[value])

    def guard(self, ok: Value, value: Value, message: str) -> Value:
        """`value`, for use only where `ok` holds: otherwise the run stops with a fault."""
        if ok.number:
            return value
        fault = Diagnostic(Code.FAULT, message, self.span())
        number = self.faults.setdefault(fault, len(self.faults) + 1)
        return self.b.primitive(Prim.GUARD, (ok, value), value.dtype, number)

    def within(self, index: Value, low: int, high: int, message: str) -> Value:
        """An index that is checked to be from `low` to `high`."""
        b = self.b
        ok = b.compute(Prim.ULT, b.compute(Prim.SUB, index, low), max(0, high - low + 1))
        checked = self.guard(ok, index, message)
        if checked is not index:
            checked.bounds = (low, high) if low < high else None
        return checked


Handler = Callable[[Context, Operation], Items]
