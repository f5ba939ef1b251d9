"""A stream that is handed from one back end and target to another goes on as if it had stayed."""

import pickle
from random import Random

import pytest

import lusc
from lusc.codegen import targets
from tests.properties.generator import generate_any
from tests.properties.modes import FIRST_SEED, PROGRAMS
from tests.properties.traces import difference, interpret, random_inputs


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + PROGRAMS // 10))
def test_crossing_back_ends_in_the_middle_of_a_run(seed, monkeypatch):
    random = Random(seed)
    written = generate_any(random)
    program = lusc.loads(str(written))
    instances = [pickle.loads(pickle.dumps(program)).instantiate(backend="reference")]
    vector_target = random.choice(targets.runnable()[:-1] or targets.runnable())
    for target in vector_target, targets.target("portable"):
        monkeypatch.setattr(targets, "runnable", lambda target=target: [target])
        instances.append(lusc.loads(str(written)).instantiate(backend="native"))

    interface = program.interface()
    labels = [port.label for port in interface.inputs]
    rows = random_inputs(interface, written.cycles, written.seed)
    running = instances[0]
    got = []
    for row in rows:
        if random.random() < 0.5:
            saved = running.snapshot()
            running = random.choice(instances)
            running.restore(saved)
        got.append(list(running.step(dict(zip(labels, row, strict=True))).values()))
    assert difference(interpret(program.module, rows), got) is None, written
