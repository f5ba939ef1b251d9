"""What passes between the prover and its engines."""

import io
import pickle
from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO, Any, NamedTuple

from lusc.prover.logic import terms as t
from lusc.prover.logic.evaluation import Trace
from lusc.prover.logic.system import System
from lusc.prover.logic.terms import Term
from lusc.prover.logic.walking import subterms


@dataclass(frozen=True)
class Task:
    """Some goals, with just what they depend on."""

    nominal: System
    """It rounds as the interpreter does. Counterexamples are sought here."""
    covering: Sequence[System]
    """Each has every run of every back end, and the first is linear. Proofs are sought here."""


class CoverKey(NamedTuple):
    """Names one of a task's covering systems, by their positions."""

    task: int
    level: int


@dataclass(frozen=True)
class Job:
    engine: str
    seconds: float
    tasks: Sequence[Task]
    whole: System
    """All goals at once, with nominal rounding."""
    faults: frozenset[int]
    """The goals that are no checks."""
    simple_values: dict[Term, Sequence[Any]]
    """For each input, the values that a reader would rather see, best first."""


@dataclass(frozen=True)
class Proved:
    goals: frozenset[int]


@dataclass(frozen=True)
class Refuted:
    """From an engine, a trace to replay. To an engine, one that did replay."""

    goal: int
    trace: Trace


@dataclass(frozen=True)
class Searched:
    """No run of so many cycles breaks these goals."""

    goals: frozenset[int]
    cycles: int


@dataclass(frozen=True)
class Unprovable:
    """The model lets a goal fail, so no proof is to be had. A counterexample still may be."""

    goal: int
    is_preempted: bool = False
    """Whether it failed only after a fault had stopped the run."""


@dataclass(frozen=True)
class Lemmas:
    """All that is known of the states of a system, between any two cycles."""

    view: CoverKey
    lemmas: Sequence[Term]


@dataclass(frozen=True)
class Lifetime:
    """The most cycles for which the assumptions can hold, or `None` if no end was found."""

    cycles: int | None
    is_final: bool = True
    """If not, only the first cycle has been tried so far."""


@dataclass(frozen=True)
class Ended:
    """An engine's process is gone. `reason` is the last thing that it said."""

    engine: str
    reason: str


def send(message: object, stream: IO[bytes]) -> None:
    """Writes a message, and before it a flat table of its terms, which are too deep to pickle."""
    roots: dict[Term, int] = {}

    class TermPickler(pickle.Pickler):
        def persistent_id(self, obj: object) -> int | None:
            return roots.setdefault(obj, len(roots)) if type(obj) is Term else None

    body = io.BytesIO()
    TermPickler(body).dump(message)
    rows = {term: row for row, term in enumerate(subterms(roots))}
    table = [(x.op, [rows[arg] for arg in x.args], x.value, x.sort, x.low, x.high) for x in rows]
    stream.write(pickle.dumps((table, [rows[root] for root in roots], body.getvalue())))
    stream.flush()


def receive(stream: IO[bytes]) -> Any:
    """Reads one message. At the end of the stream it raises `EOFError`."""
    try:
        table, roots, body = pickle.load(stream)
    except pickle.UnpicklingError:  # The writer died in the middle.
        raise EOFError from None
    terms: list[Term] = []
    for op, args, *rest in table:
        terms.append(t.intern(op, tuple(terms[row] for row in args), *rest))

    class TermUnpickler(pickle.Unpickler):
        def persistent_load(self, pid: int) -> Term:
            return terms[roots[pid]]

    return TermUnpickler(io.BytesIO(body)).load()
