"""Turns a node that takes a whole sequence into one that takes a few positions a cycle.

An imported node enters, with its calls inlined and its clocks not yet inferred. A node with
memories and periodic clocks leaves. Start with `flows.py`, and then `Timeline.sweep`.

    preparing.py             rewrites that come first, since exporters hide what moves in time
    whole.py, sliding.py     the two modes: each walks the ops, and then makes the outputs
    far_end.py               slices from the end, in a model of fixed length
    rules/                   what each kind of op does along time
    timeline.py              what stands for each sequence; moving a layer along some
    axes.py, positionwise.py, resizing.py, steady.py
                             where time lies in a value, and copies of ops for one tick
    guards.py                keeps stale rows from the ops that can stop a run
    memories.py, pasts.py, rings.py
                             the past that layers read, kept once
    flows.py, cadence.py, beats.py
                             which positions exist by which cycle, and the clocks of that
    outcome.py               the new node's ports, and what it costs
"""

from lusc.transforms.streaming.outcome import Streamed, StreamReport
from lusc.transforms.streaming.preparing import FirstCall, GathersToStrides, OpenComposites
from lusc.transforms.streaming.sliding import slide
from lusc.transforms.streaming.whole import require_same, stream

__all__ = [
    "FirstCall",
    "GathersToStrides",
    "OpenComposites",
    "StreamReport",
    "Streamed",
    "require_same",
    "slide",
    "stream",
]
