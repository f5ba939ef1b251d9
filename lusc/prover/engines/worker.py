"""An engine's process. It reads a job and then news, and writes its findings.

It ends as soon as its standard input does, so it never outlives the prover, however that ends.
"""

import os
import resource
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil
from queue import SimpleQueue
from threading import Thread
from time import process_time

import z3

from lusc.prover.engines import messages
from lusc.prover.engines.counterexamples import Polisher
from lusc.prover.engines.induction import induce
from lusc.prover.engines.knowledge import Knowledge
from lusc.prover.engines.lemmas import find_lemmas
from lusc.prover.engines.search import (
    measure_lifetime,
    rule_out_proofs,
    search_at_random,
    search_in_order,
)
from lusc.prover.engines.solver import IDLE, Script, Turns, Undecided
from lusc.prover.engines.spacer import ask_spacer

MOST_BYTES = 4 << 30
_SPARE_SECONDS = 5
_HEAD_START_SECONDS = 0.5
"""For putting new lemmas to use, before more are sought."""


@dataclass
class _Line:
    """One line of attack."""

    turns: Turns[None]
    share: float = 1
    awaits_lemmas: bool = False
    used: float = 0
    idle_since: int | None = None
    """The version of the knowledge at which it had nothing to do."""


def _searching(known: Knowledge) -> Iterator[_Line]:
    polisher = Polisher(known.job)
    yield _Line(measure_lifetime(known.job.whole.cut_to([])), share=2)
    for task in known.job.tasks:
        yield _Line(search_in_order(known, task.nominal, polisher))
        for settles in (False, True) if task.nominal.states else (False,):
            yield _Line(search_at_random(known, task.nominal, polisher, settles), share=0.3)


def _inducing(known: Knowledge) -> Iterator[_Line]:
    for number, task in enumerate(known.job.tasks):
        for level, system in enumerate(task.covering):
            view = messages.CoverKey(number, level)
            script = Script(system)
            yield _Line(induce(known, view, script), share=0.3, awaits_lemmas=True)
            if system.states:
                yield _Line(find_lemmas(known, view, script), share=0.2 if level else 1)
        if not task.covering[-1].is_linear or task.covering[-1].terms != task.nominal.terms:
            yield _Line(rule_out_proofs(known, Script(task.covering[-1])), share=0.1)


def _asking_spacer(known: Knowledge) -> Iterator[_Line]:
    polisher = Polisher(known.job)
    for number, task in enumerate(known.job.tasks):
        script = Script(task.covering[0])
        for goal in script.system.goals if script.system.states else ():
            yield _Line(ask_spacer(known, messages.CoverKey(number, 0), script, goal, polisher))


ENGINES = {"search": _searching, "induction": _inducing, "spacer": _asking_spacer}


def _listen(inbox: SimpleQueue[object]) -> None:
    try:
        while True:
            inbox.put(messages.receive(sys.stdin.buffer))
    finally:
        os._exit(0)


def _work(known: Knowledge, inbox: SimpleQueue[object]) -> None:
    """Gives each turn to the line that has had least of its share of the time."""
    lines = list(ENGINES[known.job.engine](known))
    while lines:
        ready = [line for line in lines if line.idle_since != known.version]
        if not ready or not inbox.empty():
            known.learn(inbox.get())
            continue
        line = min(ready, key=lambda line: line.used)
        began = process_time()
        try:
            finding = next(line.turns)
        except (StopIteration, Undecided):
            lines.remove(line)
            continue
        line.used += (process_time() - began) / line.share
        if finding is IDLE:
            line.idle_since = known.version
        elif finding is not None:
            messages.send(finding, sys.stdout.buffer)
            if not isinstance(finding, messages.Refuted):  # That counts only once it has replayed.
                known.learn(finding)
        if isinstance(finding, messages.Lemmas):
            for other in lines:
                if other.awaits_lemmas:
                    other.used = min(other.used, line.used - _HEAD_START_SECONDS / other.share)


def _limit(kind: int, most: int) -> None:
    present = resource.getrlimit(kind)[0]
    most = most if present == resource.RLIM_INFINITY else min(most, present)
    resource.setrlimit(kind, (most, most))


def main() -> None:
    inbox: SimpleQueue[object] = SimpleQueue()
    Thread(target=_listen, args=[inbox], daemon=True).start()
    job = inbox.get()
    assert isinstance(job, messages.Job)
    _limit(resource.RLIMIT_CORE, 0)
    _limit(resource.RLIMIT_CPU, ceil(job.seconds) + _SPARE_SECONDS)
    _limit(resource.RLIMIT_AS, 2 * MOST_BYTES)  # z3's own limit comes first, and ends it cleanly.
    z3.set_param("memory_max_size", MOST_BYTES >> 20)
    try:
        _work(Knowledge(job), inbox)
    except Exception as problem:
        print(f"{type(problem).__name__}: {problem}", file=sys.stderr, flush=True)
        os._exit(1)
    os._exit(0)  # Python would wait for the thread that holds standard input.


if __name__ == "__main__":
    main()
