from itertools import groupby, pairwise

import numpy as np
import pytest
from xdsl.dialects.builtin import f32

from lus.base.types import tensor
from lusc.runtime.machine import Stream
from lusc.support.ports import Port
from lusc.views.summary import Envelope, TrueSpans


def feed(collector, values, present, random):
    """In pieces of uneven length. `values` has a row for each cycle."""
    cuts = np.unique([0, len(values), *random.integers(len(values), size=40)])
    for start, end in pairwise(cuts.tolist()):
        collector.add(start, Stream(values[start:end][present[start:end]], present[start:end]))


@pytest.mark.parametrize(("cycles", "share"), [(50, 0.5), (20_001, 1), (20_001, 0.1)])
def test_an_envelope_holds_each_buckets_extremes_however_it_is_fed(cycles, share):
    random = np.random.default_rng(cycles)
    values, present = random.normal(size=(cycles, 3)).astype("f4"), random.random(cycles) < share
    envelope = Envelope(Port("x", tensor([3], f32)))
    feed(envelope, values, present, random)
    for bucket, start in enumerate(range(0, cycles, envelope.width)):
        part = slice(start, start + envelope.width)
        ticks = values[part][present[part]]
        assert envelope.ticks[bucket] == len(ticks)
        if len(ticks):
            assert envelope.low[bucket].tolist() == ticks.min(0).tolist()
            assert envelope.high[bucket].tolist() == ticks.max(0).tolist()


@pytest.mark.parametrize("seed", range(20))
def test_spans_run_over_ticks_however_they_are_fed(seed):
    random = np.random.default_rng(seed)
    flags = np.repeat(random.random(10 * seed + 5) < 0.5, 4)
    present = random.random(len(flags)) < 0.7
    spans = TrueSpans()
    feed(spans, flags, present, random)
    runs = [list(run) for flag, run in groupby(np.flatnonzero(present), flags.__getitem__) if flag]
    assert (spans.count, spans.true_ticks) == (len(runs), sum(map(len, runs)))
    assert spans.first == [[run[0], run[-1]] for run in runs[:24]]
