"""Takes two runners through the same chunks until they part."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from lusc.runtime.machine import Fault
from lusc.traces.chunk import Chunk
from lusc.verification.comparison import Comparison, Difference
from lusc.verification.runner import Runner
from lusc.verification.witness import Witness


@dataclass
class Lockstep:
    ours: Runner
    theirs: Runner
    comparison: Comparison
    survives_faults: bool
    """Random input is bound to divide by zero. Where both stop alike, both start again."""
    loud_starts: Sequence[int] = ()
    """The cycles in which the input turns loud, and then louder."""
    witness: Witness | None = None
    cycles: int = 0
    """On which they have agreed."""
    faults: int = 0
    latest_fault: Fault | None = None
    has_parted: bool = False
    """Whether it ended early, where rounding decides a clock or a fault."""

    def run(self, chunks: Iterable[Chunk]) -> Difference | None:
        for chunk in chunks:
            while chunk.cycles and not self.has_parted:
                ahead = [at - chunk.start for at in self.loud_starts if at > chunk.start]
                if self.witness and self.witness.is_hybrid:
                    # State may amplify a tip, so early cycles must not get the leeway of late ones.
                    ahead.append(max(1, chunk.start))
                piece = chunk.first(min([chunk.cycles, *ahead]))
                # Loud results must not count for the size by which the calm ones are judged.
                doubt = self.comparison.settle() if piece.start in self.loud_starts[:1] else None
                if difference := doubt or self._advance(piece):
                    return self.comparison.settle(before=difference.cycle) or difference
                chunk = chunk.after(piece.cycles)
        return self.comparison.settle()

    def _advance(self, inputs: Chunk) -> Difference | None:
        while inputs.cycles:
            a, our_fault = self.ours.answer(inputs)
            b, their_fault = self.theirs.answer(inputs)
            leeway = None
            if self.witness and not self.witness.is_hybrid and inputs.start < self.loud_starts[0]:
                self.witness.runner.answer(inputs)
            elif self.witness:
                leeway = self.witness.leeway
                if (parting := self.witness.follow(inputs, b)) is not None:
                    self.has_parted = True
                    inputs, a, b = (
                        each.first(min(parting, each.cycles)) for each in (inputs, a, b)
                    )
            if difference := self.comparison.first_difference(a, b, leeway):
                return difference
            done = min(a.cycles, b.cycles)
            self.cycles += done
            if done == inputs.cycles:
                break
            stops = [a.cycles == done, b.cycles == done]
            self.latest_fault = our_fault if stops[0] else their_fault
            if not all(stops):
                words = ["a fault" if stop else "no fault" for stop in stops]
                return Difference(
                    inputs.start + done, "the run", words[0], words[1], fault=self.latest_fault
                )
            if not self.survives_faults and self.latest_fault is not None:
                raise self.latest_fault
            self.faults += 1
            self.ours.reset()
            self.theirs.reset()
            if self.witness:
                self.witness.runner.reset()
            inputs = inputs.after(done + 1)
        return None
