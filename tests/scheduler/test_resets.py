"""Nested resets: they reach all the state below them, at a cost in step with their depth."""

import random

import pytest

import lusc
from tests.programs import trace

LEAF = """lus.node @n0(%x: i32, %c: i1) -> (i32) {
  %y = lus.fby %x %next : i32
  %next = arith.addi %x, %y : i32
  lus.yield(%y : i32)
}
"""
LEVEL = """lus.node @n{level}(%x: i32, %c: i1) -> (i32) {{
  %zero = arith.constant 0 : i32
  %r = lus.kperiodic "({word})"
  %slow = lus.when %c %r : i1
  %xc = lus.when %c %x : i32
  %cc = lus.when %c %c : i1
  {instance}
  %b = lus.fby %zero %a : i32
  %y = arith.addi %a, %b : i32
  lus.yield(%y : i32)
}}
"""
CALL = "%a = lus.instance {inline} @n{below}(%x, %c) {every} : (i32, i1) -> (i32)"
GATED = """%s = lus.instance {inline} @n{below}(%xc, %cc) {every} : (i32, i1) -> (i32)
  %a = lus.current %c %zero %s : i32"""


def tower(levels):
    """Each level is an instance's text, whether it is inlined, and its resets."""
    text = LEAF
    for below, (call, inline, every) in enumerate(levels):
        instance = call.format(below=below, inline=inline, every=every)
        word = "0" * (3 + below % 4) + "1"
        text += LEVEL.format(level=below + 1, word=word, instance=instance)
    return lusc.loads(text)


@pytest.mark.parametrize(
    "level",
    [
        (CALL, "", "every %r"),
        (CALL, "", "every %slow"),
        (CALL, "", "every %r, %c"),
        (CALL, "inline", "every %r"),
        (GATED, "", "every %r"),
        (GATED, "", "every %slow"),
    ],
    ids=["on base", "on a subclock", "two at once", "inlined", "while idle", "gated"],
)
def test_the_c_grows_in_step_with_the_depth(level):
    def lines(depth):
        # For a small stack, the C would start to be cut into functions between these depths.
        return tower([level] * depth).compile(target="sse2").source.count("\n")

    small, medium, large = lines(4), lines(12), lines(20)
    assert large - medium <= 1.1 * (medium - small)


@pytest.mark.parametrize("seed", range(6))
def test_nested_resets_do_what_the_interpreter_does(seed):
    chance = random.Random(seed)
    resets = ["", "every %r", "every %slow", "every %slow, %r"]
    program = tower(
        (
            chance.choice([CALL, CALL, GATED]),
            chance.choice(["", "", "inline"]),
            chance.choice(resets),
        )
        for _ in range(6)
    )
    inputs = {"x": list(range(1, 121)), "c": [chance.random() < 0.7 for _ in range(120)]}
    assert trace(program, "native", **inputs) == trace(program, "reference", **inputs)


@pytest.mark.parametrize("backends", [("native", "reference"), ("reference", "native")])
def test_a_snapshot_holds_a_reset_that_came_while_an_instance_was_idle(backends):
    program = tower([(GATED, "", "every %r")] * 3)
    running, restored = (program.instantiate(backend=each) for each in backends)
    chance = random.Random(0)
    for x in range(1, 60):
        restored.restore(running.snapshot())
        inputs = {"x": x, "c": chance.random() < 0.6}
        assert restored.step(inputs) == running.step(inputs)
