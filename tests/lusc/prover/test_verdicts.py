"""What is valid, what is falsified, and what must never be called either."""

import pytest

import lusc
from lusc.prover import planning
from lusc.prover.encoding.model import encode
from lusc.prover.engines.simulation import Simulator
from lusc.prover.engines.solver import Script, Unrolling
from tests.lusc.prover.test_encoding import finished
from tests.support import ROOT

PATIENCE = 600
"""Never reached: each proof here ends as soon as it has its verdicts."""


def program_of(inputs, body, variables="", before=""):
    variables = variables and f"var {variables};"
    text = f"{before}\nnode main({inputs}) returns (out: bool); {variables}\nlet out = true;\n{body}\ntel"
    return lusc.loads(text, "main.lus")


def prove(inputs, body, variables="", before="", ideal=False):
    return program_of(inputs, body, variables, before).prove(timeout=PATIENCE, ideal=ideal)


def verdicts(properties):
    return {each.name: (each.verdict, each.cycles) if each.counterexample else each.verdict for each in properties}  # fmt: skip


def heater(*changes):
    text = (ROOT / "samples" / "heater.lus").read_text()
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    return lusc.loads(text, "heater.lus")


def test_the_heater_is_proved():
    proof = heater().prove(timeout=PATIENCE)
    assert verdicts(proof.properties) == {
        "cools down first": "valid",
        "no drive unless active": "valid",
    }
    assert proof.valid and not proof.warnings


def test_the_heater_does_not_cool_for_longer():
    program = heater(("within(15", "within(16"))
    first, second = program.prove(timeout=PATIENCE).properties
    assert (first.verdict, first.cycles, second.verdict) == ("falsified", 19, "valid")
    with pytest.raises(lusc.Fault, match='"cools down first" fails at cycle 18'):
        program.instantiate(backend="reference").run(first.counterexample.inputs)


NUMBERS = """
check "grows" n + 1 > n;
check "tenths" x = 0.1 => x * 3.0 = 0.3;
check "itself" x = x;
check "euclid" n mod 3 >= 0 and (n div 3) * 3 + n mod 3 = n and (n = -7 => n div -2 = 4);
check "truncates" n = -(int32 7) => n / 2 = -3;
check "unsigned" u >= 0 and (u = 200 => u + 50 = 250);
check "ranged" 2 <= r and r <= 5 and (m = A or m = B);
check "unset" (true -> false) => pre n = 0;
check "one unset" pre n = pre n and pre (n + 1) = pre (n + 1) and (pre m = A or pre m = B);
"""


@pytest.mark.parametrize("ideal", [False, True])
def test_each_reading_of_numbers(ideal):
    inputs = "n: int; x: real; u: uint8; r: subrange [2, 5] of int; m: mode"
    proof = prove(inputs, NUMBERS, before="type mode = A | B;", ideal=ideal)
    falsified = {each.name for each in proof.properties if each.verdict != "valid"}
    assert falsified == ({"unset"} if ideal else {"grows", "tenths", "itself"})
    assert all(each.verdict != "unknown" for each in proof.properties)


def test_typed_constants_are_ideal_too():
    before = "const M: int = 2000000000; const A: real = 0.1; const F: f32 = 0.1;"
    body = """check M * 2 > 0; check A * 3.0 = 0.3 and true; check real(F) = 0.1;
    check x = abs(-A) => x * 3.0 = 0.3;"""
    for ideal, verdict in ((True, "valid"), (False, "falsified")):
        proof = prove("x: real", body, before=before, ideal=ideal)
        assert [each.verdict for each in proof.properties] == [verdict] * 4


def test_no_check_is_passed_over_in_silence():
    def node(name, body=""):
        return f"node {name}(x: int) returns (y: int); let y = x; {body}\ntel\n"

    top = node("top", "--!PROPERTY: main(x) > 0;")
    proof = lusc.loads(node("main") + top, "p.lus").prove(timeout=PATIENCE)
    assert (proof.node, proof.valid) == ("top", False)
    proof = lusc.loads(node("main", "check x = x;") + top, "p.lus").prove(timeout=PATIENCE)
    assert proof.valid and "leaves out top" in proof.warnings[0].message
    two = node("main") + top + node("other", "check x > 0;")
    with pytest.raises(lusc.Error, match="unclear which node"):
        lusc.loads(two, "p.lus").prove()
    marked = lusc.loads(two + node("last", "--!MAIN : true;\ncheck x = x;"), "p.lus")
    assert marked.interface().name == "last"


def test_a_restart_leaves_an_ideal_pre_unset_again():
    before = "node late(x: int) returns (y: int); let y = pre x; tel"
    body = 'check "c" true -> (restart late every r)(0) = 0;'
    assert verdicts(prove("r: bool", body, before=before, ideal=True).properties) == {
        "c": ("falsified", 2)
    }


def test_an_ideal_quotient_by_zero_is_any_number_and_no_fault():
    proof = prove("a, b: int", 'check "c" b = 0 => a div b = 0;', ideal=True)
    assert verdicts(proof.properties) == {"c": ("falsified", 1)} and not proof.faults


def can_fail(inputs, body, variables="", before=""):
    """Whether the system in which proofs are sought lets the one check fail, within three cycles."""
    model = encode(program_of(inputs, body, variables, before).module, "main", is_ideal=False)
    (task,) = planning.tasks_for(planning.simplified(model), [0])
    run = Unrolling(Script(task.covering[-1]), from_start=True)
    return any(finished(run.allows(f"(not g0_{run.extend()})")) for _ in range(3))


@pytest.mark.parametrize(
    ("inputs", "body", "variables"),
    [
        pytest.param("x: f32", "assert x = 1.1; check x * x - f32(1.1) * f32(1.1) = 0.0;", "", id="fused"),
        pytest.param("x: f32", "assert x = 1.1; check -(x * x) + f32(1.1) * f32(1.1) = 0.0;", "", id="fused through a sign"),
        pytest.param("x: f32", "assert x = 2e-38; check x * 0.25 > 0.0;", "", id="flushed"),
        pytest.param("x: f32", "assert x = 0.0; check exp(x) = 1.0;", "", id="approximated"),
        pytest.param("x: f32[3]", "assert x = [1e8, 1.0, -1e8]; check sum(x) = 0.0;", "", id="reduced"),
        pytest.param("x: f32[2]", "assert x = [1.0, 1.0]; check x @ x = 2.0;", "", id="dot"),
        pytest.param("x: f32", "assert x = 0.0; y = 0.5 * (0.0 fby y) + x; check y = 0.0;", "y: f32", id="filtered"),
    ],
)  # fmt: skip
def test_what_a_back_end_may_do_otherwise_is_not_valid(inputs, body, variables):
    assert can_fail(inputs, body, variables)


PARTS = """
node smooth(x, k: f32) returns (y: f32); let y = k * (0.0 fby y) + x; tel
node fade(x, rate: f32) returns (y: f32); var k: f32; let
  k = exp(-rate); y = (if k > 0.25 and k < 0.75 then k else 0.5) * (0.0 fby y) + x; tel
node leak(x, a, b: f32) returns (y: f32); let y = (0.0 fby y) / (a * b + 1.0) + x; tel
node total(x: f32) returns (y: f32); let y = (0.0 fby y) + x; tel
"""


@pytest.mark.parametrize(
    "stream",
    [
        "fade(x, 0.5)",
        "leak(x, 0.1, 0.3)",
        "(restart smooth every r)(x, 0.5)",
        "merge c (true -> smooth(x when c, 0.5)) (false -> 0.0)",
        "merge c (true -> (restart smooth every r)(x when c, 0.5)) (false -> 0.0)",
    ],
)
def test_a_filter_may_be_regrouped_however_it_is_reached(stream):
    body = f'c = periodic("(01)"); assert x = 1.0; check {stream} < 100.0;'
    assert can_fail("x: f32; r: bool", body, "c: bool", PARTS)


def test_an_integrator_is_stepped_on_a_clock_and_under_a_reset_too():
    stream = "merge c (true -> (restart total every r)(x when c)) (false -> 0.0)"
    assert not can_fail("x: f32; c, r: bool", f"assert x = 1.0; check {stream} < 9.0;", "", PARTS)


@pytest.mark.parametrize(
    "product",
    [
        "(if x = x or not (x = x) then f32(1.1) else x) * 1.1",
        "merge c (true -> (x * x) when c) (false -> (f32(1.1) * f32(1.1)) when not c)",
    ],
)
def test_a_product_may_be_fused_however_it_is_reached(product):
    body = f"assert x = 1.1; check ({product}) - f32(1.1) * f32(1.1) = 0.0;"
    assert can_fail("x: f32; c: bool", body)


@pytest.mark.parametrize(
    ("body", "variables"),
    [
        pytest.param("assert x = 1.5; check x * x - 2.25 = 0.0;", "", id="exact either way"),
        pytest.param("assert x = 1.0; y = (0.0 fby y) + x; check y >= 1.0;", "y: f32", id="an integrator is stepped"),
        pytest.param("y = exp(x); check y > 1.0 => y >= 1.0;", "y: f32", id="one value for all readers"),
    ],
)  # fmt: skip
def test_what_every_back_end_does_alike_cannot_fail(body, variables):
    assert not can_fail("x: f32", body, variables)


def test_a_clamped_sum_stays_in_range_unless_an_input_is_nan():
    body = "y = clamp((0.0 fby y) + 0.1 * x, -5.0, 5.0); check y <= 5.0;"
    assert prove("x: f32", f"assert isfinite(x); {body}", "y: f32").valid
    (found,) = prove("x: f32", body, "y: f32").properties
    assert str(found.counterexample.inputs["x"].tolist()) == "[nan]"


def test_an_external_is_any_value_and_never_the_ground_of_a_counterexample():
    body = """y = sensor(n);
    check "clamped" clamp(y, 0, 9) <= 9;
    check "depends" y <> 0;
    check "regardless" n <> 3 and y = y;"""
    text = f"function sensor(n: int) returns (y: int); node main(n: int) returns (y: int); let {body} tel"
    proof = lusc.loads(text, "main.lus").prove(timeout=PATIENCE)
    assert verdicts(proof.properties) == {"clamped": "valid", "depends": "unknown", "regardless": ("falsified", 1)}  # fmt: skip


def test_checks_hold_on_their_own_ticks_and_in_every_instance():
    before = 'node up(x: int) returns (n: int); let n = (0 fby n) + x; check "inner" n < 3; tel'
    body = """assert d >= 0 and d <= 1; y = up(d); z = up(0);
    switch c | true do check "branch" c; | false do check "other" c; end;"""
    proof = prove("c: bool; d: int when c", body, "y: int when c; z: int", before)
    assert verdicts(proof.properties) == {"branch": "valid", "other": ("falsified", 1), "inner": ("falsified", 3)}  # fmt: skip
    assert proof.properties[1].counterexample.streams["d"].present.tolist() == [False]


def test_faults_are_proved_apart_and_end_a_run():
    body = """q = if a > 0 then 100 / a else 0; r = 100 / b; e = [1, 2, 3][i]; f = [1, 2][i mod 2];
    check "after the division" r <= 100;
    check "elsewhere" a <> 7;"""
    proof = prove("a, b, i: int", body, "q, r, e, f: int")
    assert verdicts(proof.properties) == {
        "after the division": "valid",
        "elsewhere": ("falsified", 1),
    }
    assert not proof.properties[1].counterexample.notes, "its trace avoids the faults"
    failing = sorted(each.name for each in proof.faults if each.verdict != "valid")
    assert failing == ["division by zero", "index out of range"]
    assert all(each.verdict != "unknown" for each in proof.faults) and not proof.valid


def test_two_faults_do_not_excuse_each_other():
    body = "x = 1 / (1 fby (y - 1)); y = 1 / (1 fby (x - 1));"
    proof = prove("", body, "x, y: int")
    assert [(each.verdict, each.cycles) for each in proof.faults] == [("falsified", 2)] * 2


def test_a_check_that_fails_only_after_another_says_so():
    first, second = prove("", "n = 0 fby (n + 1); check n < 1; check n < 3;", "n: int").properties
    assert (first.cycles, second.cycles) == (2, 4)
    assert '"n < 1" fails at cycle 1' in second.counterexample.notes[0]


@pytest.mark.parametrize(
    ("assumption", "words"),
    [("x > 0 and x < 0", "can never hold, so"), ("n < 40", "never hold for more than 40 cycles")],
)
def test_assumptions_that_cannot_last_are_reported(assumption, words):
    proof = prove("x: int", f"n = 0 fby (n + 1); assert {assumption}; check n < 50;", "n: int")
    (warning,) = proof.warnings
    assert proof.valid and warning.code == "vacuous" and words in warning.message


def test_delays_windows_and_equations_of_counters():
    body = """
    a = 0 fby (if c then a + 1 else a); b = 0 fby (if c then b else b + 2); n = 0 fby (n + 1);
    check "weighted" 2 * a + b = 2 * n;
    check "delay" delay<<3>>(x) = window<<4>>(x)[0];
    check "window" sum(window<<3>>(if c then 1 else 0)) < 3;"""
    proof = prove("c: bool; x: int", body, "a, b, n: int", ideal=True)
    assert verdicts(proof.properties) == {
        "weighted": "valid",
        "delay": "valid",
        "window": ("falsified", 3),
    }


def test_a_long_wait_is_found_by_inputs_that_settle():
    body = """armed = false fby (armed and not any(keys) or keys[0] and keys[1] and not keys[2]);
    n = if armed and not any(keys) then (0 fby n) + 1 else 0; check n < 700;"""
    model = encode(program_of("keys: bool[3]", body, "armed: bool; n: int").module, "main", True)
    simulator = Simulator(planning.simplified(model))
    runs = (simulator.wander(1000, settles=True) for _ in range(500))
    assert any(broken for run in runs for *_, broken in run)


def test_a_large_tensor_is_any_value_but_its_indexes_are_checked():
    body = 'assert i >= 0 and i < 5000; y = x[i]; s = sum(x * x); check "read" x[7] <> 3;'
    proof = prove("x: int[5000]; i: int", body, "y, s: int")
    assert verdicts(proof.properties) == {"read": ("falsified", 1)}
    assert [each.verdict for each in proof.faults] == ["valid"]
