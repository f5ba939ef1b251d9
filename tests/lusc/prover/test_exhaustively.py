"""On small random machines, each verdict is that of a search through every state."""

from itertools import product
from random import Random

import pytest

import lusc
from tests.properties.modes import FIRST_SEED, PROGRAMS

CHECKS = 6
INPUTS = [dict(zip("ab", flags, strict=True)) for flags in product((False, True), repeat=2)]


def machine_from(random):
    """Gives the equations of two flags and two small counters, an assumption and some checks."""

    def number():
        x, y = random.choices(["pm", "pn"], k=2)
        return random.choice([x, f"{x} + 1", f"{x} - 1", f"{x} + {y}", f"{x} * 3", "0", f"{x} / 2"])

    def flag(names, depth):
        if depth == 0:
            x, y = random.sample(names[-2:], 2)
            test = f"{x} {random.choice(['<', '=', '<>', '>='])} {random.choice([y, *'01235'])}"
            return random.choice([f"({test})", f"({test})", *names[:-2]])
        operator = random.choice(["and", "or", "or", "=>", "and not"])
        return f"({flag(names, depth - 1)} {operator} {flag(names, random.randrange(depth))})"

    before = ["a", "b", "pp", "pq", "pm", "pn"]
    equations = "".join(
        f"{x} = (if {flag(before, 1)} then {number()} else {number()}) mod {random.randint(3, 7)};\n"
        f"p{x} = {random.randrange(2)} fby {x};\n"
        for x in "mn"
    )
    equations += "".join(f"{x} = {flag(before, 1)}; p{x} = false fby {x};\n" for x in "pq")
    assumption = random.choice(["true", f"a or {flag(before, 1)}"])
    now = ["p", "q", "pp", "m", "n"]
    equations += f"ever = {flag(now, 1)} and (true fby ever);\n"
    premise = random.choice(["", "ever => "])
    checks = [f"{premise}{flag(now, 2)} or {flag(now, 0)}" for _ in range(CHECKS)]
    return equations, assumption, checks


def node(outputs, body):
    variables = "var p, q, pp, pq, ever: bool; m, n, pm, pn: int8;"
    return lusc.loads(
        f"node main(a, b: bool) returns ({outputs}); {variables}\nlet {body} tel", "m.lus"
    )


def first_failures(equations, assumption, checks):
    """Searches breadth first on the interpreter, with the assumption and checks as outputs."""
    body = f"{equations} assumed = {assumption}; holds = [{', '.join(checks)}];"
    instance = node(f"assumed: bool; holds: bool[{CHECKS}]", body).instantiate(backend="reference")
    failures = [None] * CHECKS
    seen = set()
    frontier = [instance.state()]
    cycles = 0
    while frontier:
        cycles += 1
        states, frontier = frontier, []
        for state, inputs in product(states, INPUTS):
            instance.reset()
            if cycles > 1:
                instance.set_state(state)
            outputs = instance.step(inputs)
            if outputs["assumed"]:
                failures = [old or (None if ok else cycles) for old, ok in zip(failures, outputs["holds"], strict=True)]  # fmt: skip
                after = instance.state()
                if (key := str(after)) not in seen:
                    seen.add(key)
                    frontier.append(after)
    return failures


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + PROGRAMS // 15))
def test_verdicts_and_lengths(seed):
    equations, assumption, checks = machine_from(Random(seed))
    stated = "".join(f'check "{n}" {check};\n' for n, check in enumerate(checks))
    program = node("y: bool", f"{equations} y = p; assert {assumption};\n{stated}")
    proof = program.prove(timeout=600, ideal=seed % 2 == 1)
    expected = first_failures(equations, assumption, checks)
    assert [(each.verdict, each.cycles) for each in proof.properties] == [
        ("falsified", cycles) if cycles else ("valid", None) for cycles in expected
    ]
