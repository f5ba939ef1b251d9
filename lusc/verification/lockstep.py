"""Takes two runners through the same chunks until they part."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

from lusc.runtime.instance import Instance
from lusc.runtime.machine import Fault
from lusc.traces.chunk import Chunk
from lusc.traces.playing import answer
from lusc.verification.comparison import Comparison, Difference


class Runner(NamedTuple):
    name: str
    answer: Callable[[Chunk], tuple[Chunk, Fault | None]]
    reset: Callable[[], None]

    @classmethod
    def of(cls, instance: Instance) -> Self:
        return cls(instance.backend, lambda chunk: answer(instance, chunk), instance.reset)


@dataclass
class Lockstep:
    ours: Runner
    theirs: Runner
    comparison: Comparison
    survives_faults: bool
    """Random input is bound to divide by zero. Where both stop alike, both start again."""
    cycles: int = 0
    """On which they have agreed."""
    faults: int = 0
    latest_fault: Fault | None = None

    def advance(self, inputs: Chunk) -> Difference | None:
        while inputs.cycles:
            (a, our_fault), (b, their_fault) = self.ours.answer(inputs), self.theirs.answer(inputs)
            if difference := self.comparison.first_difference(a, b):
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
            inputs = inputs.after(done + 1)
        return None
