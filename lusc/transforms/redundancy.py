"""Removes work that is done twice, or for nothing. Only pure ops are touched."""

import struct
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, FloatAttr, ModuleOp
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, PatternRewriteWalker, RewritePattern

from lus.analysis.statics import Purity
from lus.ops import FbyOp, WeightsOp
from lusc.transforms.matching import may_be_carrier
from lusc.transforms.rewriting import RewritePass
from scheduler.passes import Stage


@dataclass(frozen=True)
class MergeRepeats(RewritePass):
    """Merges the pure ops of a block that compute the same on the same clock, carriers apart."""

    name = "lus-cse"

    def pattern(self, module: ModuleOp) -> RewritePattern:
        return _MergeRepeat(Purity(module))


@dataclass
class _MergeRepeat(RewritePattern):
    purity: Purity
    seen: dict[Hashable, Operation] = field(default_factory=dict)

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter) -> None:
        # Which file a `lus.weights` reads depends on where it was written.
        if not op.results or isinstance(op, WeightsOp) or not self.purity.holds_for(op):
            return
        if any(may_be_carrier(x) or _starts_a_state(x) for x in op.results):
            return
        first = self.seen.setdefault((op.parent, _fingerprint(op, {})), op)
        if first is not op:
            for old, new in zip(op.results, first.results, strict=True):
                rewriter.replace_all_uses_with(old, new)
            rewriter.erase(op)


def _starts_a_state(value: SSAValue) -> bool:
    """Tells a delay's first value, which a reader may want to change by itself."""
    users = (use.operation for use in value.uses)
    return any(isinstance(user, FbyOp) and user.init is value for user in users)


def _fingerprint(op: Operation, inner: dict[SSAValue, int]) -> Hashable:
    """Returns a key that only equal ops share. A recorded clock is among the attributes.

    `inner` numbers the values that are defined in the op's own regions.
    """
    parts: list[Hashable] = [
        op.name,
        tuple(inner.get(x, x) for x in op.operands),
        op.result_types,
        _exact_entries(op.properties),
        _exact_entries(op.attributes),
    ]
    for region in op.regions:
        parts.append(len(region.blocks))
        for block in region.blocks:
            parts.append(block.arg_types)
            for value in (*block.args, *(x for each in block.ops for x in each.results)):
                inner[value] = len(inner)
            parts.append(tuple(_fingerprint(each, inner) for each in block.ops))
    return tuple(parts)


def _exact_entries(entries: Mapping[str, Attribute]) -> Hashable:
    return frozenset((name, _exact(value)) for name, value in entries.items())


def _exact(attribute: Attribute) -> Hashable:
    """Returns a key that holds floats as bits, since -0.0 would compare equal to 0.0."""
    if isinstance(attribute, FloatAttr):
        return attribute.type, struct.pack("d", attribute.value.data)
    if isinstance(attribute, ArrayAttr):
        return tuple(map(_exact, attribute.data))
    if isinstance(attribute, DictionaryAttr):
        return _exact_entries(attribute.data)
    return attribute


@dataclass(frozen=True)
class RemoveDeadOps(Stage):
    """Removes the pure ops whose results nothing uses."""

    name = "lus-remove-dead-ops"

    def transform(self, module: ModuleOp) -> None:
        pattern = _RemoveDeadOp(Purity(module))
        walker = PatternRewriteWalker(pattern, walk_reverse=True, apply_recursively=False)
        walker.rewrite_module(module)


@dataclass
class _RemoveDeadOp(RewritePattern):
    purity: Purity

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter) -> None:
        is_unused = op.results and all(x.first_use is None for x in op.results)
        if is_unused and self.purity.holds_for(op):
            rewriter.erase(op)
