"""Comparing results, and then times."""

import gc
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lusc.program import Program
from lusc.runtime.instance import Instance

SAMPLE_FOLDER = Path(__file__).parents[2] / "samples"
TOLERANCE = 1e-4
"""As a share of the largest value."""
_LEAST_ROUNDS = 5


class Unavailable(Exception):
    """A workload needs something that is not on this machine."""


@dataclass(frozen=True)
class Setting:
    folder: Path
    """Empty, and the workload's own."""
    seconds: float
    blocks: bool
    dtln: Path | None
    tflite: Path | None = None
    """The folders that hold the user's models."""

    def instantiate(self, program: Program) -> Instance:
        return program.instantiate(backend="native", blocks=self.blocks)


class Peer(NamedTuple):
    name: str
    run: Callable[[], Any]
    goal: float | None = None
    """How many times as fast ours should be."""
    same_result: bool = True
    """False for a yardstick that does another job, such as only reading the weights,
    and for a peer that rounds otherwise."""


@dataclass(frozen=True)
class Row:
    workload: str
    peer: str
    ours: float
    theirs: float
    """Seconds for one step, sample or frame."""
    goal: float | None
    same_result: bool = False

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours

    @property
    def falls_short(self) -> bool:
        return self.goal is not None and self.ratio < self.goal


def race(
    setting: Setting, workload: str, count: int, ours: Callable[[], Any], peers: Sequence[Peer]
) -> list[Row]:
    """Each call does `count` units of work. The first call of each starts from a fresh state."""
    result = np.ravel(ours())
    for peer in peers:
        expected = peer.run()
        if peer.same_result:
            margin = TOLERANCE * np.abs(expected).max()
            np.testing.assert_allclose(result, np.ravel(expected), 0, margin, err_msg=peer.name)
    own, *others = _least_times([ours, *(peer.run for peer in peers)], setting.seconds)
    return [
        Row(workload, peer.name, own / count, theirs / count, peer.goal, peer.same_result)
        for peer, theirs in zip(peers, others, strict=True)
    ]


def seconds_of(run: Callable[[], Any]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def _least_times(runs: Sequence[Callable[[], Any]], seconds: float) -> list[float]:
    """They take turns, so that a busy machine slows all alike. Each goes twice, to warm up."""
    rounds: list[list[float]] = []
    end = time.perf_counter() + seconds
    gc.disable()
    try:
        while len(rounds) < _LEAST_ROUNDS or time.perf_counter() < end:
            rounds.append([min(seconds_of(run), seconds_of(run)) for run in runs])
    finally:
        gc.enable()
    return [min(times) for times in zip(*rounds, strict=True)]
