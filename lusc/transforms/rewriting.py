"""What the lus-to-lus passes share: a walk with one pattern, and a replacement that keeps clocks.

A pattern tests its guards, builds new ops in a `Replacement`, and commits that.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, TypeGuard

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, OpResult, SSAValue
from xdsl.pattern_rewriter import (
    GreedyRewritePatternApplier,
    PatternRewriter,
    PatternRewriteWalker,
    RewritePattern,
)

from clocks import recorded
from lus.analysis.statics import Purity
from lus.analysis.symbols import postorder
from lus.arrays import Array
from lus.base.names import copy_name, given_name
from lus.base.regions import inputs_of
from lus.builder import Builder
from lus.diagnostics import Error
from lus.ops import CompositeOp, NodeOp, SubclockOp
from lusc.arrays.tensor import Emitter
from lusc.numerics import Evaluator
from lusc.numerics.static_values import StaticValues
from scheduler.passes import Stage


@dataclass(frozen=True)
class RewritePass(Stage):
    """Offers each op of a module to one pattern, inner ops first, and what that builds to none.

    `apply` wants clocked IR, as every stage does. `transform` takes unclocked IR too.
    """

    trigger: ClassVar[str | None] = None
    """An op or a composite without which the pattern cannot match, so that it need not be tried."""

    def pattern(self, module: ModuleOp) -> RewritePattern:
        raise NotImplementedError

    def transform(self, module: ModuleOp) -> None:
        if self.trigger and self.trigger not in map(_short_name, module.walk()):
            return
        pattern = self.pattern(module)
        walker = PatternRewriteWalker(pattern, walk_regions_first=True, apply_recursively=False)
        walker.rewrite_module(module)


def _short_name(op: Operation) -> str:
    return op.composite.data if isinstance(op, CompositeOp) else op.name


def first_of(*patterns: RewritePattern) -> RewritePattern:
    """Makes one pattern that tries several in turn, without xDSL's own folding and erasing."""
    return GreedyRewritePatternApplier(list(patterns), folding_enabled=False, dce_enabled=False)


class KnownValues:
    """Computes, on demand, the values of a module that depend on no input, state or external."""

    def __init__(self, module: ModuleOp) -> None:
        self._module = module
        self._values = StaticValues(Evaluator(module))
        self._is_static: dict[Operation, bool] = {}

    @cached_property
    def purity(self) -> Purity:
        return Purity(self._module)

    def array_of(self, value: SSAValue) -> Array | None:
        """Returns a value's elements, or None if they vary or computing them fails."""
        if isinstance(value, OpResult):
            for op in postorder([value.op], self._unseen_sources):
                is_fed = all(map(self._is_known, inputs_of(op)))
                self._is_static[op] = is_fed and self._may_be_static(op)
        if self._is_known(value):
            with suppress(Error):  # The stage that needs the value reports it.
                return self._values[value]
        return None

    def _is_known(self, value: SSAValue) -> bool:
        return isinstance(value, OpResult) and self._is_static.get(value.op, False)

    def _may_be_static(self, op: Operation) -> bool:
        return op.name != "linalg.index" and self.purity.holds_for(op)

    def _unseen_sources(self, op: Operation) -> list[Operation]:
        inputs = inputs_of(op) if self._may_be_static(op) else ()
        return [x.op for x in inputs if isinstance(x, OpResult) and x.op not in self._is_static]


class Replacement(Emitter):
    """Pure ops that are to stand for one op. They enter the program only with `commit`.

    Build them with `lusc.arrays` on tensors from `wrap`, or with `builder`.
    """

    def __init__(self, op: Operation) -> None:
        super().__init__(Builder(Block(), op.location))
        self._op = op

    def commit(self, rewriter: PatternRewriter, results: Sequence[SSAValue]) -> None:
        """Replaces the op, unless that would change the clock of a result."""
        if not self._record_clocks(results):
            self.discard()
            return
        for old, new in zip(self._op.results, results, strict=True):
            if new.owner.parent is self.block or not given_name(new):
                copy_name(old, new)
        for op in list(self.block.ops):
            is_spare = not inputs_of(op) and not any(
                x.first_use or x in results for x in op.results
            )
            self.block.detach_op(op)
            if not is_spare:
                rewriter.insert(op)
        rewriter.replace(self._op, [], results)

    def discard(self) -> None:
        """Leaves the program as it was."""
        self.block.drop_all_references()

    def _record_clocks(self, results: Sequence[SSAValue]) -> bool:
        """Puts each new op on the old one's clock, unless it is static. Tells if that is true."""
        node = self._op.parent_op()
        if not isinstance(node, NodeOp) or not recorded.is_clocked(node):
            return True
        was_static = recorded.STATIC in self._op.attributes
        number = None if was_static else recorded.number_of(self._op)
        for op in self.block.ops:
            is_static = all(map(recorded.is_static, inputs_of(op)))
            recorded.set_number(op, None if is_static else number)
        users = (use.operation for result in self._op.results for use in result.uses)
        # A clock is known by its carrier, so a new carrier could make two clocks one.
        is_carrier = any(isinstance(user, SubclockOp) for user in users)
        return not is_carrier and all(recorded.is_static(x) == was_static for x in results)


def only_user(value: SSAValue) -> Operation | None:
    """Returns the op that uses a value, if there is one use and it is in the same block."""
    user = value.get_user_of_unique_use()
    return user if user is not None and user.parent is value.owner.parent else None


def is_builtin(op: object, *names: str) -> TypeGuard[CompositeOp]:
    """Tells whether an op is a built-in composite of these names, and not the user's own."""
    return isinstance(op, CompositeOp) and op.composite.data in names and op.decomposition is None
