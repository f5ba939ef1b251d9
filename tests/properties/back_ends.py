"""Compares back ends with the reference interpreter, on many programs in one build."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from lusc import pipeline
from lusc.codegen import Options, targets
from tests import mlir_runner
from tests.properties import sanitized
from tests.properties.traces import difference, interface_of, interpret, random_inputs

TARGETS = ("host", "portable", "host")


@dataclass(frozen=True)
class Trial:
    """A program, ready for any back end."""

    module: ModuleOp
    rows: list
    expected: list
    target: str
    keeps_checks: bool

    @classmethod
    def of(cls, program):
        module = pipeline.check_text(str(program)).require()
        rows = random_inputs(interface_of(module), program.cycles, program.seed)
        target = TARGETS[program.seed % len(TARGETS)]
        return cls(module, rows, interpret(module, rows), target, program.seed % 2 == 0)


def native(trials):
    nodes = [_compiled(trial, f"node{n}") for n, trial in enumerate(trials)]
    with tempfile.TemporaryDirectory() as folder:
        driver = sanitized.build(nodes, Path(folder))
        return [_run_natively(driver, n, nodes[n], trial) for n, trial in enumerate(trials)]


def _compiled(trial, name):
    options = Options(targets.target(trial.target), prefix=name, checks=trial.keeps_checks)
    return pipeline.compile_node(trial.module, "main", options)


def _run_natively(driver, number, node, trial):
    try:
        traces = sanitized.run(driver, number, node.interface, trial.rows)
    except sanitized.NativeFailure as failure:
        return str(failure)
    found = zip(("step", "run"), (difference(trial.expected, t) for t in traces), strict=True)
    return next((f"{routine} differs at {where}" for routine, where in found if where), None)


def mlir(trials):
    jobs = [(pipeline.lower(trial.module, "main"), "main", trial.rows) for trial in trials]
    traces = mlir_runner.run_traces(jobs)
    found = (difference(t.expected, trace) for t, trace in zip(trials, traces, strict=True))
    return [where and f"it differs at {where}" for where in found]


def verdicts(back_end, trials):
    """For each trial, `None` or what went wrong. A batch that breaks is halved to find out why."""
    try:
        return back_end(trials)
    except Exception as failure:
        if len(trials) == 1:
            return [f"{type(failure).__name__}: {failure}"]
    half = len(trials) // 2
    return verdicts(back_end, trials[:half]) + verdicts(back_end, trials[half:])
