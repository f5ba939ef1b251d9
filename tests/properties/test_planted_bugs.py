"""The random programs are varied enough to expose the kinds of bug that they are there for."""

from random import Random

from lusc.codegen.storage import memory
from scheduler.resets import ResetFlags
from tests.properties.back_ends import Trial, mlir, native
from tests.properties.generator import generate_any
from tests.properties.shrinking import shrink

BATCH = 10


def is_noticed(back_end, programs=200):
    """By a wrong trace: a crash of the compiler would be too easy."""
    for start in range(0, programs, BATCH):
        batch = (generate_any(Random(seed)) for seed in range(start, start + BATCH))
        if any("differs" in (verdict or "") for verdict in back_end(list(map(Trial.of, batch)))):
            return True
    return False


def test_a_scheduler_that_loses_resets_from_other_clocks(monkeypatch):
    resets = ResetFlags._resets

    def forgetful(self, op):
        return [r for r in resets(self, op) if self.clock_of(r) is self._clocks.of_op(op)]

    monkeypatch.setattr(ResetFlags, "_resets", forgetful)
    assert is_noticed(mlir)


def test_a_memory_plan_that_reuses_scratch_too_early(monkeypatch):
    share = memory._share

    def hasty(routines, *rest):
        for buffer in (buffer for buffers in routines for buffer in buffers):
            buffer.last = (buffer.first + buffer.last) // 2
        return share(routines, *rest)

    monkeypatch.setattr(memory, "_share", hasty)
    assert is_noticed(native)


def test_shrinking_keeps_only_what_the_failure_needs():
    def has_a_window(program):
        return "lus.window" in str(program)

    programs = (generate_any(Random(seed)) for seed in range(100))
    big = next(p for p in programs if has_a_window(p) and str(p).count("\n") > 50)
    small = shrink(big, has_a_window)
    assert has_a_window(small) and str(small).count("\n") < 15
