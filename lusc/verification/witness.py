"""How far rounding alone moves the results on loud input.

There a sum may cancel, and two correct programs then differ by more than the tolerance. A witness
is a second copy of the oracle, whose input is moved in its last bits: what that does to its results
is what rounding may do. The code under test has no say, so it cannot excuse its own faults.

A hybrid model needs a witness on any input: a last bit may tip a value into the next of 255 steps.
"""

from collections.abc import Sequence

import numpy as np

from lusc.support.ports import Port
from lusc.traces.chunk import Chunk
from lusc.verification.comparison import gaps_between
from lusc.verification.runner import Runner
from lusc.verification.stimulus import nudged

_MARGIN = 16
"""A few trials show less than the worst that rounding does."""
_TIPPING_NUDGE = 2.0**-11
"""At most a sixteenth of a step, which tips a few values of a layer's input."""
_TIPPING_MARGIN = 2
"""It is smaller, since rounding seldom tips more than one."""


class Witness:
    def __init__(
        self,
        runner: Runner,
        inputs: Sequence[Port],
        outputs: Sequence[Port],
        is_hybrid: bool = False,
    ) -> None:
        """The `inputs` are the ones to move."""
        self.runner = runner
        self.is_hybrid = is_hybrid
        self._inputs = inputs
        self.leeway = {port.label: 0.0 for port in outputs}
        """The difference that rounding explains by now."""

    def follow(self, inputs: Chunk, oracle: Chunk) -> int | None:
        """Answers loud input too. Gives the first of its cycles, if any, in which rounding decides
        a clock or a fault: from there on, two correct programs may go separate ways."""
        share = _TIPPING_NUDGE if self.is_hybrid else 0
        margin = _TIPPING_MARGIN if self.is_hybrid else _MARGIN
        answer, _ = self.runner.answer(nudged(inputs, self._inputs, share))
        cycles = min(answer.cycles, oracle.cycles)
        partings = [] if answer.cycles == oracle.cycles else [cycles]
        for label in self.leeway:
            ours, theirs = (each.streams[label].present[:cycles] for each in (answer, oracle))
            partings += np.flatnonzero(ours != theirs)[:1].tolist()
        cycles = min(partings, default=cycles)
        for label, known in self.leeway.items():
            gaps = gaps_between(*(x.first(cycles).streams[label].values for x in (answer, oracle)))
            widest = float(gaps.max(initial=0, where=np.isfinite(gaps)))
            self.leeway[label] = max(known, margin * widest)
        return min(partings, default=None)
