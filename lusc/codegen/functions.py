"""The call graph, checked before anything is inlined."""

from collections.abc import Iterator, Sequence
from typing import cast

from xdsl.dialects.builtin import FunctionType, ModuleOp, StringAttr, SymbolRefAttr
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from lus.base import limits
from lus.base.locations import span_of
from lus.base.spelled import spelled_symbol
from lus.diagnostics import Code, error


def text_of(attribute: Attribute) -> str:
    """The text of a string, or of a reference to a symbol."""
    if isinstance(attribute, SymbolRefAttr):
        attribute = attribute.root_reference
    return cast(StringAttr, attribute).data


def name_of(function: Operation) -> str:
    return text_of(function.properties["sym_name"])


def signature_of(function: Operation) -> FunctionType:
    return cast(FunctionType, function.properties["function_type"])


def body_of(function: Operation) -> Block | None:
    return function.regions[0].first_block


def results_of(block: Block) -> Sequence[SSAValue]:
    """The operands of its terminator."""
    return block.last_op.operands if block.last_op else ()


class Functions:
    """A module's functions by name, and what is known of their calls."""

    def __init__(self, module: ModuleOp) -> None:
        self.by_name: dict[str, Operation] = {}
        for op in module.ops:
            if op.name == "func.func" and (body_of(op) or name_of(op) not in self.by_name):
                self.by_name[name_of(op)] = op
        self._inlined_ops: dict[Operation, int] = {}
        self._calling_out: set[Operation] = set()

    @property
    def callees_first(self) -> list[Operation]:
        """The functions that `reach` has come to."""
        return list(self._inlined_ops)

    def callee(self, call: Operation) -> Operation:
        return self.by_name[text_of(call.properties["callee"])]

    def calls_out(self, op: Operation) -> bool:
        """Whether running `op` can reach an external function."""
        return any(self.callee(call) in self._calling_out for call in _calls(op))

    def reach(self, root: Operation) -> None:
        """Takes in what `root` calls. Recursion is an error, as is too much code once inlined."""
        path = {root: _calls(root)}
        while path:
            function = next(reversed(path))
            call = next(path[function], None)
            if call is None:
                del path[function]
                self._measure(function)
            elif (callee := self.callee(call)) in path:
                message = f"@{name_of(callee)} calls itself, and generated C has a bounded stack"
                raise error(Code.RECURSION, message, span_of(call), "write a loop with scf.while")
            elif callee not in self._inlined_ops:
                path[callee] = _calls(callee)

    def _measure(self, function: Operation) -> None:
        total = self._count(function.regions[0])
        if total > limits.OPS:
            name = spelled_symbol(name_of(function), function)
            message = f"{name} has over {limits.OPS:,} ops with its calls inlined"
            raise error(Code.LIMIT, message, span_of(function))
        self._inlined_ops[function] = total
        if body_of(function) is None or self.calls_out(function):
            self._calling_out.add(function)

    def _count(self, region: Region) -> int:
        total = 0
        for op in (op for block in region.blocks for op in block.ops):
            if op.name == "func.call":
                total += self._inlined_ops[self.callee(op)] or 1
            elif op.name != "func.return":
                inner = [self._count(each) for each in op.regions]
                # The test of a `while` is translated twice.
                total += 1 + sum(inner) + (inner[0] if op.name == "scf.while" else 0)
        return total


def _calls(op: Operation) -> Iterator[Operation]:
    return (inner for inner in op.walk() if inner.name == "func.call")
