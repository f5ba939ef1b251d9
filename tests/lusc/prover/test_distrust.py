"""A wrong claim of an engine gets no further than the check of it."""

import pytest

import lusc
from lusc.prover import planning
from lusc.prover.encoding.model import encode
from lusc.prover.engines.certificates import Certificate, is_sound
from lusc.prover.engines.solver import Script
from lusc.prover.logic import terms as t
from lusc.prover.replay import Replayer
from tests.lusc.prover.test_encoding import finished

COUNTER = """node main(up: bool) returns (n: int);
let n = if up then (START fby n) + 2 else (START fby n); assert n < 100; check CLAIM; tel"""


def counter(start, claim, ideal=True):
    program = lusc.loads(COUNTER.replace("START", start).replace("CLAIM", claim), "counter.lus")
    return program, encode(program.module, "main", ideal)


@pytest.mark.parametrize(
    ("start", "claim", "least", "depth", "is_right"),
    [
        pytest.param("0", "n <> -1", 0, 0, True, id="right"),
        pytest.param("-3", "n <> -1", 0, 0, False, id="the invariant fails at the start"),
        pytest.param("0", "n <> 7", 0, 0, False, id="the invariant is too weak"),
        pytest.param("-4", "n >= 0", -9, 1, False, id="the goal fails at the start"),
    ],
)
def test_certificates(start, claim, least, depth, is_right):
    system = planning.simplified(counter(start, claim)[1])
    lemma = t.at_most(t.constant(least), system.states[0])
    assert finished(is_sound(Script(system), Certificate([0], depth, [lemma]), [])) == is_right


def test_an_invariant_must_be_kept_by_a_cycle():
    system = planning.simplified(counter("0", "n < 50")[1])
    lemma = t.at_most(system.states[0], t.constant(2))
    assert not finished(is_sound(Script(system), Certificate([0], 0, [lemma]), []))


@pytest.mark.parametrize("ideal", [False, True])
@pytest.mark.parametrize(
    ("claim", "cycles", "counts"),
    [("n <> 98", 1, False), ("n <> 98", 2, True), ("n <> 100", 3, False)],
)
def test_a_trace_counts_only_if_it_fails_and_meets_the_assumptions(claim, cycles, counts, ideal):
    program, model = counter("94", claim, ideal)
    replayer = Replayer(program.module, "main", model, ideal)
    found = replayer.counterexample(0, [{model.ports[0]: True}] * cycles)
    assert (found is not None) == counts
