"""The interpreter, native code under the sanitizers, and mlir-runner give the same traces.

Programs go in batches, so that a build and a process serve many. That rules out Hypothesis's
search, so each program comes from a numbered seed and a failure is shrunk by `shrinking`.
"""

from random import Random

import pytest

from lus.diagnostics import Error
from tests.properties.back_ends import Trial, mlir, native, verdicts
from tests.properties.generator import generate_any
from tests.properties.modes import FIRST_SEED, PROGRAMS
from tests.properties.shrinking import shrink

BATCH = 20
SEEDS = range(FIRST_SEED, FIRST_SEED + PROGRAMS)
BATCHES = [SEEDS[start : start + BATCH] for start in range(0, PROGRAMS, BATCH)]


def smallest_failure(back_end, program):
    def verdict(candidate):
        try:
            return verdicts(back_end, [Trial.of(candidate)])[0]
        except Error:
            return None

    smallest = shrink(program, verdict)
    return f"{verdict(smallest)}{smallest!r}"


@pytest.mark.parametrize("seeds", BATCHES, ids=lambda seeds: f"seeds-{seeds[0]}-{seeds[-1]}")
def test_back_ends_agree(seeds):
    programs = [generate_any(Random(seed)) for seed in seeds]
    trials = list(map(Trial.of, programs))
    for back_end in (mlir, native):
        for seed, program, verdict in zip(seeds, programs, verdicts(back_end, trials), strict=True):
            if verdict:
                shrunk = smallest_failure(back_end, program)
                pytest.fail(f"{back_end.__name__}, seed {seed}: {shrunk}", pytrace=False)
