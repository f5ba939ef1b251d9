import numpy as np
import pytest
from xdsl.dialects.builtin import f32, i64

from lusc.runtime.machine import Stream
from lusc.support.ports import Port
from lusc.traces.chunk import Chunk
from lusc.verification.comparison import Comparison

NAN = np.nan
INF = np.inf


def chunk(values, dtype):
    """`None` is absent."""
    present = np.array([value is not None for value in values])
    ticks = np.array([value for value in values if value is not None], dtype)
    return Chunk(0, len(values), {"y": Stream(ticks, present)})


def first_differing_cycle(ours, theirs, type=f32):
    port = Port("y", type)
    comparison = Comparison([port])
    found = comparison.first_difference(chunk(ours, port.dtype), chunk(theirs, port.dtype))
    found = found or comparison.settle()
    return found and found.cycle


@pytest.mark.parametrize(
    ("ours", "theirs", "cycle"),
    [
        ([1000.05, 1], [1000, 1], None),
        ([1000, 1.05], [1000, 1], 1),
        ([1e-5, 1], [0, 1], None),
        ([1e-5, 1e-3], [0, 1e-3], 0),
        ([NAN, INF], [NAN, INF], None),
        ([1, NAN], [1, 1], 1),
        ([INF], [-INF], 0),
        ([1, None, 2], [1, 2, None], 1),
    ],
)
def test_floats_agree_within_the_scale_of_their_tick_or_their_stream(ours, theirs, cycle):
    assert first_differing_cycle(ours, theirs) == cycle


def test_integers_that_round_to_one_float_still_differ():
    assert first_differing_cycle([0, 2**62], [0, 2**62 + 1], i64) == 1
