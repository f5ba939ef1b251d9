"""Runs the engines on a node until each goal has a verdict, or the time is up."""

from contextlib import suppress
from dataclasses import dataclass, field
from importlib.util import find_spec
from time import monotonic

from xdsl.dialects.builtin import ModuleOp

from lus.base.locations import span_of
from lus.diagnostics import Code, Diagnostic, Label, Severity
from lus.ops import AssumeOp
from lusc.numerics.runnable import require_runnable
from lusc.prover import planning
from lusc.prover.encoding.model import EncodedNode, Goal, assertions_in, checks_of, encode
from lusc.prover.engines import messages
from lusc.prover.logic import terms as t
from lusc.prover.processes import ENGINES, Engines
from lusc.prover.replay import Replayer
from lusc.prover.results import Counterexample, Proof, Property, Verdict
from lusc.prover.subject import subject_of
from lusc.support.collector import collector_paused
from lusc.support.packages import missing

_LONGEST_SECONDS = 10**7
_SHORTENING_SHARE = 0.15
"""Of the time allowed: how long a search may go on for a shorter counterexample."""
_LIFETIME_SHARE = 0.1
"""Likewise, for finding out for how many cycles the assumptions can hold."""

_TIME_IS_UP = "the time ran out"
_NO_REPLAY = (
    "it can fail in the solver's model, but no run was found in which it does: it depends on "
    "rounding that may differ, or on a value that is not modelled"
)
_PREEMPTED = "it was found to fail only after a fault, which stops the run"


@dataclass
class _Standing:
    """What is known of one goal."""

    is_proved: bool = False
    counterexample: Counterexample | None = None
    settles_at: float = 0
    """When to stop waiting for a shorter counterexample."""
    searched: int = 0
    reason: str | None = None

    def waits_until(self, deadline: float, is_searching: bool) -> float:
        if self.is_proved or (not is_searching and (self.reason or self.counterexample)):
            return 0
        if self.counterexample is None:
            return deadline
        return 0 if self.searched + 1 >= self.counterexample.cycles else self.settles_at


@dataclass
class _Referee:
    """Weighs the engines' findings, and passes on those that stand."""

    engines: Engines
    replayer: Replayer
    standings: list[_Standing]
    seconds: float
    running: set[str] = field(default_factory=lambda: set(ENGINES))
    lifetime: messages.Lifetime | None = None
    failures: list[messages.Ended] = field(default_factory=list)

    def listen(self, deadline: float) -> None:
        last_news = monotonic()
        while self.running:
            waits = [
                each.waits_until(deadline, "search" in self.running) for each in self.standings
            ]
            if "search" in self.running and any(each.is_proved for each in self.standings):
                if self.lifetime is None:
                    waits.append(deadline)
                elif not self.lifetime.is_final:
                    waits.append(last_news + _LIFETIME_SHARE * self.seconds)
            finding = self.engines.next_finding(min(max(waits), deadline))
            if finding is None:
                return
            if isinstance(finding, messages.Proved | messages.Lifetime):
                last_news = monotonic()
            self._weigh(finding)

    def _weigh(self, finding: object) -> None:
        match finding:
            case messages.Proved(goals):
                for goal in goals:
                    self.standings[goal].is_proved = True
                self.engines.tell(finding)
            case messages.Refuted():
                with suppress(TimeoutError):
                    self._replay(finding)
            case messages.Searched(goals, cycles):
                for goal in goals:
                    self.standings[goal].searched = cycles
            case messages.Unprovable(goal, is_preempted):
                standing = self.standings[goal]
                standing.reason = _PREEMPTED if is_preempted else standing.reason or _NO_REPLAY
                self.engines.tell(finding)
            case messages.Lemmas():
                self.engines.tell(finding)
            case messages.Lifetime() if not (self.lifetime and self.lifetime.is_final):
                self.lifetime = finding
            case messages.Ended(engine, reason):
                self.running.remove(engine)
                self.failures += [finding] if reason else []

    def _replay(self, finding: messages.Refuted) -> None:
        standing = self.standings[finding.goal]
        best = standing.counterexample
        if best is not None and best.cycles <= len(finding.trace):
            return
        if (found := self.replayer.counterexample(finding.goal, finding.trace)) is None:
            self._weigh(messages.Unprovable(finding.goal))
            return
        standing.counterexample = found
        if best is None:
            standing.settles_at = monotonic() + _SHORTENING_SHARE * self.seconds
        self.engines.tell(finding)


def prove(module: ModuleOp, name: str | None, seconds: float, is_ideal: bool) -> Proof:
    """Decides the checks of a node of clocked IR, and unless `is_ideal` that it cannot fault."""
    seconds = min(seconds, _LONGEST_SECONDS)
    deadline = monotonic() + seconds
    if find_spec("z3") is None:
        raise missing("z3-solver", "a proof")
    node, warnings = subject_of(module, name)
    require_runnable(module, node)
    with Engines() as engines:  # They load while the node is encoded.
        try:
            with collector_paused():
                model = encode(module, node, is_ideal, deadline)
                job = _job_for(model, seconds)
        except TimeoutError:
            return _unread(module, node, is_ideal, warnings)
        posed = {goal for task in job.tasks for goal in task.nominal.goals}
        standings = [_Standing(is_proved=goal not in posed) for goal in job.whole.goals]
        replayer = Replayer(module, node, model, is_ideal, deadline)
        referee = _Referee(engines, replayer, standings, seconds)
        if job.whole.first.assumed is t.TRUE and job.whole.later.assumed is t.TRUE:
            referee.lifetime = messages.Lifetime(None)
        if standings:
            engines.assign(job)
            referee.listen(deadline)
    reason = _TIME_IS_UP if referee.running else "the engines gave up"
    pairs = list(zip(model.goals, standings, strict=True))
    warnings += [_engine_warning(failure) for failure in referee.failures]
    if referee.lifetime and referee.lifetime.cycles is not None:
        warnings.append(_lifetime_warning(module, node, referee.lifetime.cycles))
    return Proof(
        node,
        is_ideal,
        [_property(goal, standing, reason) for goal, standing in pairs if not goal.is_fault],
        [_property(goal, standing, reason) for goal, standing in pairs if goal.is_fault],
        warnings,
    )


def _job_for(model: EncodedNode, seconds: float) -> messages.Job:
    system = planning.simplified(model)
    steps = (system.first, system.later)
    goals = [g for g in system.goals if any(step.holds[g] is not t.TRUE for step in steps)]
    return messages.Job(
        engine="",
        seconds=seconds,
        tasks=list(planning.tasks_for(system, goals)),
        whole=planning.nominal(system),
        faults=frozenset(n for n, goal in enumerate(model.goals) if goal.is_fault),
        simple_values=planning.simple_values(model),
    )


def _property(goal: Goal, standing: _Standing, reason: str) -> Property:
    if found := standing.counterexample:
        return Property(goal.name, Verdict.FALSIFIED, found.cycles, goal.span, found)
    if standing.is_proved:
        return Property(goal.name, Verdict.VALID, span=goal.span)
    reason = standing.reason or reason
    return Property(goal.name, Verdict.UNKNOWN, standing.searched, goal.span, reason=reason)


def _unread(module: ModuleOp, node: str, is_ideal: bool, warnings: list[Diagnostic]) -> Proof:
    """Gives the outcome where the time ran out before the node was encoded."""
    checks = [_property(goal, _Standing(), _TIME_IS_UP) for goal in checks_of(module, node)]
    faults = (
        [] if is_ideal else [_property(Goal("any fault", None, True), _Standing(), _TIME_IS_UP)]
    )
    return Proof(node, is_ideal, checks, faults, warnings)


def _engine_warning(failure: messages.Ended) -> Diagnostic:
    message = f"the {failure.engine} engine stopped early: {failure.reason}"
    return Diagnostic(Code.LIMIT, message, severity=Severity.WARNING)


def _lifetime_warning(module: ModuleOp, node: str, cycles: int) -> Diagnostic:
    first, *others = (span_of(op) for op in assertions_in(module, node, AssumeOp))
    message = "the assumptions can never hold, so everything is valid"
    if cycles:
        length = f"{cycles} cycle{'s' * (cycles > 1)}"
        message = (
            f"the assumptions can never hold for more than {length}, so nothing later is checked"
        )
    labels = tuple(Label(span, "this is assumed too") for span in others[:5] if span)
    return Diagnostic(Code.VACUOUS, message, first, labels=labels, severity=Severity.WARNING)
