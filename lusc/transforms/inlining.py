"""Inlines small functions, and those with one caller, so that other passes see through them."""

from collections import Counter
from dataclasses import dataclass

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, StringAttr, SymbolRefAttr
from xdsl.ir import Block, BlockArgument, Operation, SSAValue
from xdsl.pattern_rewriter import (
    PatternRewriter,
    PatternRewriteWalker,
    RewritePattern,
    op_type_rewrite_pattern,
)

from clocks import recorded
from lus.analysis.statics import Purity
from lus.analysis.symbols import callee_of, callees_in, is_function, postorder, symbols_of
from lus.base.cloning import Mapping, clone_ops
from lus.base.names import forget_name
from lus.base.regions import inputs_of, nested_ops
from lus.ops import CompositeOp, NodeOp
from lus.upstream.faults import DIVISIONS, index_operands
from lusc.transforms.matching import may_be_carrier
from lusc.transforms.rewriting import Replacement
from scheduler.passes import Stage

_DEEPEST = 16
"""Inlining never nests regions deeper than this."""
_UNBOUNDED = ("func.call", "math.ipowi", "scf.for", "scf.while")
"""Like divisions and indexing, these may fault, or else take any time."""


@dataclass(frozen=True)
class InlineCalls(Stage):
    """Inlines each pure function that is called once, or that has at most `ops` ops."""

    name = "lus-inline-calls"

    ops: int = 36

    def transform(self, module: ModuleOp) -> None:
        bodies = _worth_inlining(module, self.ops)
        if not bodies:
            return
        # From the callers down, so that no op is copied twice on its way to one place.
        walker = PatternRewriteWalker(_InlineCall(bodies))
        for name, definition in symbols_of(module).items():
            if name not in bodies and any(callee in bodies for callee in callees_in(definition)):
                walker.rewrite_region(definition.regions[0])
        _erase_unreached(module, bodies)


@dataclass
class _InlineCall(RewritePattern):
    bodies: dict[str, Block]

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: func.CallOp, rewriter: PatternRewriter) -> None:
        body = self.bodies.get(op.callee.string_value())
        if body is None or _depth_of(op) + _depth_in(body) > _DEEPEST:
            return
        *ops, end = body.ops
        if _joins_carriers(op, list(end.operands)) or _runs_too_early(op, body):
            return
        copies: Mapping = dict(zip(body.args, op.operands, strict=True))
        replacement = Replacement(op)
        for copy in clone_ops(ops, copies):
            for result in copy.results:
                forget_name(result)  # It could take the name of a state of the caller.
            replacement.builder.place(copy)
        replacement.commit(rewriter, [copies[value] for value in end.operands])


def _worth_inlining(module: ModuleOp, most_ops: int) -> dict[str, Block]:
    """Chooses the functions to inline, and returns their bodies by name."""
    functions = {name: op for name, op in symbols_of(module).items() if is_function(op)}
    if not functions:
        return {}
    users = [op for op in module.walk() if callee_of(op) in functions]
    calls = Counter(map(callee_of, users))
    decompositions = {callee_of(op) for op in users if isinstance(op, CompositeOp)}
    purity = Purity(module)
    sizes: dict[str | None, int] = {}
    bodies: dict[str, Block] = {}
    for name in postorder(functions, lambda name: callees_in(functions[name])):
        function = functions[name]
        blocks = function.regions[0].blocks
        # An attribute says that the function is more than its body, as a window's is.
        if not calls[name] or name in decompositions or function.attributes or len(blocks) != 1:
            continue
        size = sum(1 + sizes.get(callee_of(op), 0) for op in nested_ops(function))
        if (calls[name] == 1 or size <= most_ops) and purity.holds_for(function):
            sizes[name] = size
            bodies[name] = blocks[0]
    return bodies


def _joins_carriers(call: Operation, returned: list[SSAValue]) -> bool:
    """Tells whether a result that may be a carrier would become one value with another."""
    repeats = Counter(returned)
    return any(
        may_be_carrier(result) and (isinstance(value, BlockArgument) or repeats[value] > 1)
        for result, value in zip(call.results, returned, strict=True)
    )


def _runs_too_early(call: Operation, body: Block) -> bool:
    """Tells whether an op that may fault or last would become static, and so run on no tick."""
    node = call.parent_op()
    if not isinstance(node, NodeOp) or not recorded.is_clocked(node):
        return False
    pairs = zip(body.args, call.operands, strict=True)
    static: set[SSAValue] = {argument for argument, x in pairs if recorded.is_static(x)}
    for op in body.ops:
        if static.issuperset(inputs_of(op)):
            if any(map(_is_unbounded, op.walk())):
                return True
            static.update(op.results)
    return False


def _is_unbounded(op: Operation) -> bool:
    return op.name in _UNBOUNDED or op.name in DIVISIONS or bool(index_operands(op))


def _depth_of(op: Operation) -> int:
    """Counts the regions around an op, within its node or function."""
    depth = -2
    while (parent := op.parent_op()) is not None:
        op = parent
        depth += 1
    return depth


def _depth_in(block: Block) -> int:
    inner = (inner for op in block.ops for region in op.regions for inner in region.blocks)
    return max((1 + _depth_in(each) for each in inner), default=0)


def _erase_unreached(module: ModuleOp, inlined: dict[str, Block]) -> None:
    """Erases the private functions that inlining has left with no user."""
    symbols = symbols_of(module)
    private = StringAttr("private")
    spare = {name for name in inlined if symbols[name].properties.get("sym_visibility") == private}

    def named_in(name: str) -> list[str]:
        values = (x for op in nested_ops(symbols[name]) for x in op.properties.values())
        names = (x.string_value() for x in values if isinstance(x, SymbolRefAttr))
        return [name for name in names if name in spare]

    for name in spare.difference(postorder(symbols.keys() - spare, named_in)):
        module.body.block.erase_op(symbols[name])
