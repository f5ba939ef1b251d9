"""Walks upstream ops in order, inlining calls and folding what is static."""

from collections.abc import Iterator
from typing import NamedTuple

from xdsl.dialects.builtin import FileLineColLoc, ModuleOp
from xdsl.ir import Attribute, Block, BlockArgument, Operation, SSAValue

from lus.base import limits, tags
from lus.base.locations import span_of
from lus.base.names import given_name, op_name
from lus.base.regions import inputs_of
from lus.base.spelled import spelled_in_code, spelled_symbol
from lus.base.types import byte_size, is_data
from lus.builder.expand import expansion
from lus.diagnostics import Code, Error, Span, error
from lus.text.loader import LIBRARY
from lus.upstream.structured import is_structured, structured
from lusc.codegen.externals import Externals
from lusc.codegen.functions import Functions, results_of, text_of
from lusc.codegen.ir.ops import CarrierName
from lusc.codegen.ir.primitives import Prim
from lusc.codegen.ir.values import F32, Value, View
from lusc.codegen.targets import Target
from lusc.codegen.translate import calls, control, elementwise, tensors
from lusc.codegen.translate.context import Context
from lusc.codegen.translate.flow import Items
from lusc.codegen.translate.folding import Folder, is_static
from lusc.codegen.translate.items import Item, Layout, as_view
from lusc.codegen.translate.recipes import Derivations, as_tiles, whole_operands
from lusc.codegen.translate.structured import translate as translate_structured

_HANDLERS = elementwise.HANDLERS | tensors.HANDLERS | control.HANDLERS
_REARRANGING = ("linalg.fill", "linalg.broadcast", "linalg.transpose")
_NEVER_FOLDED = {*tensors.VIEWS, "scf.if", "scf.index_switch", "linalg.index", *_REARRANGING}

_DEEPEST = limits.NESTING + limits.CLOCK_DEPTH


class _Frame(NamedTuple):
    """A block being translated, and the call that it was inlined for."""

    block: Block
    ops: Iterator[Operation]
    caller: Operation | None


class _Origin(NamedTuple):
    location: Attribute | None
    is_final: bool
    """Whether it also stands for all the ops inside."""


class Translator(Context):
    """Translates blocks of upstream ops."""

    def __init__(
        self, module: ModuleOp, functions: Functions, externals: Externals, target: Target
    ) -> None:
        super().__init__(target)
        self._functions = functions
        self._externals = externals
        self._folder = Folder(self, module)
        self._recipes = Derivations()
        self._expansions: dict[Operation, Block | None] = {}
        self._constants: dict[Operation, Items] = {}
        self._open_ops: list[Operation] = []
        self._origins: list[_Origin] = [_Origin(None, False)]
        """One for no op, then one for each open op."""
        self._nesting = 0

    def span(self) -> Span | None:
        return next(filter(None, map(span_of, reversed(self._open_ops))), None)

    def carrier_name(self, carrier: SSAValue, local: str) -> CarrierName:
        open_calls = [op for op in self._open_ops if op.name == "func.call"]
        name = local
        while open_calls and isinstance(carrier, BlockArgument):
            carrier = open_calls[-1].operands[carrier.index]
            if given_name(carrier) is None:
                break
            name = spelled_in_code(carrier)
            open_calls.pop()
        if open_calls:
            callee = self._functions.callee(open_calls[-1])
            name += f" of {spelled_symbol(text_of(callee.attributes[tags.NODE]), callee)}"
        return CarrierName(len(open_calls), name)

    def run(self, block: Block, arguments: Items) -> Items:
        if self._nesting > _DEEPEST:
            raise self._error(
                Code.LIMIT, f"regions nest over {_DEEPEST} deep once calls are inlined"
            )
        outer = len(self._open_ops)
        self._nesting += 1
        try:
            results = self._run([self._enter(block, arguments, None)])
            return list(map(self.remade, results)) if self._nesting == 1 else results
        finally:
            self._nesting -= 1
            self._close_from(outer)

    def _enter(self, block: Block, arguments: Items, caller: Operation | None) -> _Frame:
        self.items.update(zip(block.args, arguments, strict=True))
        return _Frame(block, iter(list(block.ops)[:-1]), caller)

    def _run(self, frames: list[_Frame]) -> Items:
        """Translates the ops of a block, and inlines its calls.

        Calls go on a stack of our own, since they nest deeper than Python's allows.
        """
        while True:
            if (op := next(frames[-1].ops, None)) is not None:
                if self.items.defers(op):
                    continue
                self._open(op)
                results = self._translate(op)
                if isinstance(results, Block):
                    frames.append(self._enter(results, [self.items[x] for x in op.operands], op))
                    continue
            else:
                block, _, op = frames.pop()
                results = [self.items[value] for value in results_of(block)]
                if op is None:
                    return results
            self.items.update(zip(op.results, results, strict=True))
            for item in filter(is_static, results):
                if isinstance(item, View) and item.base.size > 1 and item.base.origin is None:
                    item.base.origin = self.b.origin
            self._close_from(len(self._open_ops) - 1)

    def _open(self, op: Operation) -> None:
        """What lies in a composite or in the library is charged to the line that uses it."""
        origin = self._origins[-1]
        if not origin.is_final and isinstance(op.location, FileLineColLoc):
            is_library = op.location.filename.data.startswith(LIBRARY)
            if origin.location is None or not is_library:
                origin = _Origin(op.location, False)
        if op.name == "func.call" and tags.COMPOSITE in self._functions.callee(op).attributes:
            origin = _Origin(origin.location, True)
        self._open_ops.append(op)
        self._origins.append(origin)
        self.b.origin = origin.location

    def _close_from(self, count: int) -> None:
        del self._open_ops[count:]
        del self._origins[count + 1 :]
        self.b.origin = self._origins[-1].location

    def _translate(self, op: Operation) -> Items | Block:
        """The op's results, or a block to inline in its place."""
        if op not in self._expansions:
            self._check_types(op)
            self._expansions[op] = expansion(op)
        if (block := self._expansions[op]) is not None:
            return block
        if op.name.endswith(".constant") and op.name in _HANDLERS:
            if op not in self._constants:
                self._constants[op] = _HANDLERS[op.name](self, op)
            return self._constants[op]
        if op.name == "func.call":
            return self._call(op)
        if self.items.is_looked_up(op):
            return [self._looked_up(op)]
        if op_name(op) == tags.ASSERT:
            return control.stop_unless(self, op)
        if op.name not in _HANDLERS and not is_structured(op.name):
            raise self._error(Code.UNSUPPORTED, f"{op.name} cannot be compiled")
        if self._may_fold(op) and (folded := self._fold(op)) is not None:
            self._recipes.note(op, self.items, folded)
            return folded
        read = (op.operands[n] for n in whole_operands(op, op.name in elementwise.HANDLERS))
        is_view = op.name in _REARRANGING and all(is_static(self.items[x]) for x in op.operands)
        results = self._unfolded(
            op, {} if is_view else {x: self.remade(self.items[x]) for x in read}
        )
        if is_view or (op.name in tensors.VIEWS and results and is_static(results[0])):
            self._recipes.note(op, self.items, results)
        return results

    def _looked_up(self, op: Operation) -> Item:
        """Reads a part of 16-bit weights, and widens only that."""
        b = self.b
        narrow = self.items.narrow(op.operands[0])
        assert narrow is not None
        self.items[op.operands[0]] = narrow
        part = as_view(b, self._apply(op)[0])
        del self.items[op.operands[0]]

        def element() -> Value:
            return b.compute(Prim.CONVERT, b.load(part), dtype=F32)

        if part.size == 1:
            return View.of(element(), part.shape)
        return View.of(b.fill(View.of(b.value(F32, part.size), part.shape), element), part.shape)

    def remade(self, item: Item) -> Item:
        if self.b.scope.loops is not None:
            return item
        if (recipe := self._recipes[item]) is None:
            return as_tiles(self.b, item)
        inputs = zip(inputs_of(recipe.op), map(self.remade, recipe.inputs), strict=True)
        return self._unfolded(recipe.op, dict(inputs))[0]

    def _unfolded(self, op: Operation, stand_ins: dict[SSAValue, Item]) -> Items:
        before = {value: self.items[value] for value in stand_ins}
        self.items.update(stand_ins)
        try:
            return self._apply(op)
        finally:
            self.items.update(before)

    def _apply(self, op: Operation) -> Items:
        if (form := structured(op)) is not None:
            return translate_structured(self, op, form)
        if op.name in elementwise.HANDLERS and not Layout.of(op.results[0].type).size:
            return [Layout.of(type).placeholder(self.b) for type in op.result_types]
        return _HANDLERS[op.name](self, op)

    def _may_fold(self, op: Operation) -> bool:
        items = (self.items.narrow(x) or self.items[x] for x in op.operands)
        if op.name in _NEVER_FOLDED or not all(map(is_static, items)):
            return False
        if self.indices and any(inner.name == "linalg.index" for inner in op.walk()):
            return False
        return not self._functions.calls_out(op)

    def _fold(self, op: Operation) -> Items | None:
        is_elementwise = op.name in elementwise.HANDLERS
        if not is_elementwise and sum(map(byte_size, op.result_types)) > limits.MEMORY_BYTES:
            raise self._error(Code.LIMIT, "this static value takes over 2 GiB")
        return self._folder.fold(op, is_elementwise)

    def _call(self, op: Operation) -> Items | Block:
        callee = self._functions.callee(op)
        is_composite = tags.COMPOSITE in callee.attributes
        if is_composite and self._may_fold(op) and (folded := self._fold(op)) is not None:
            return folded
        results = calls.special(self, op, callee, self._externals)
        return callee.regions[0].block if results is None else results

    def _check_types(self, op: Operation) -> None:
        for type in op.result_types:
            if not is_data(type):
                raise self._error(Code.UNSUPPORTED, f"a value of type {type} cannot be compiled")

    def _error(self, code: Code, message: str) -> Error:
        return error(code, message, self.span())
