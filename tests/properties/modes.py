"""How many programs to try. The quick mode always tries the same ones.

LUSC_LONG=1 turns the long mode on; LUSC_PROGRAMS is its count, and LUSC_SEED its first seed.
"""

import os

import hypothesis
from hypothesis import HealthCheck

IS_LONG = bool(os.environ.get("LUSC_LONG"))
PROGRAMS = int(os.environ.get("LUSC_PROGRAMS", 5000)) if IS_LONG else 60
FIRST_SEED = int(os.environ.get("LUSC_SEED", 0)) if IS_LONG else 0


def examples(quick):
    """Settings for a Hypothesis test, which grows in the long mode with the count of programs."""
    settings = hypothesis.settings(
        max_examples=max(quick, PROGRAMS // 10),
        deadline=None,
        database=None,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    return lambda test: hypothesis.seed(FIRST_SEED)(settings(test))
