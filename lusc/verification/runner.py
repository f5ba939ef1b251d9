"""One side of a comparison."""

from collections.abc import Callable
from typing import NamedTuple, Self

from lusc.runtime.instance import Instance
from lusc.runtime.machine import Fault
from lusc.traces.chunk import Chunk
from lusc.traces.playing import answer


class Runner(NamedTuple):
    name: str
    answer: Callable[[Chunk], tuple[Chunk, Fault | None]]
    reset: Callable[[], None]

    @classmethod
    def of(cls, instance: Instance) -> Self:
        return cls(instance.backend, lambda chunk: answer(instance, chunk), instance.reset)
