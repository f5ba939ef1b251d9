"""Keeps xDSL's `canonicalize` away from a node's equations, whichever driver runs it.

It knows nothing of clocks: it would fold `when(x) * 0` to a zero that is present in every cycle.
"""

from xdsl.ir import Operation
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern
from xdsl.traits import HasCanonicalizationPatternsTrait
from xdsl.utils.exceptions import PassFailedException


class _Refusal(RewritePattern):
    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        if op.regions[0].first_block is not None:
            raise PassFailedException(
                "canonicalize knows nothing of clocks, so it cannot run on a node; "
                "run it after lus-check and lus-lower"
            )


class RefusesCanonicalization(HasCanonicalizationPatternsTrait):
    """Fails the pass at a node with a body."""

    @classmethod
    def get_canonicalization_patterns(cls) -> tuple[RewritePattern, ...]:
        return (_Refusal(),)
