"""Random nodes of clocks, resets, lines and windows: blocks against the interpreter.

The other properties' traces are shorter than a block. These nodes are of integers, so any grouping
of a sum gives the same bits.
"""

import random

import numpy as np
import pytest

from tests.lusc.transforms.blocks.racing import load, run_in_pieces
from tests.properties.modes import FIRST_SEED, IS_LONG, PROGRAMS

CYCLES = 800
WORDS = ["(10)", "(0001)", "0(110)", "11(01001)", "(0^7 1)"]
ON_ONE_CLOCK = [
    "fir({a}, h)",
    "{a} + 3 * delay<<{n}>>({self})",
    "delay<<{n}>>({a}) - {b}",
    "{a} lxor (1 fby {self})",
    "{a} fby {b}",
    "{a} -> {b}",
    "(5 fby {a}) * {b}",
    "{a} + (2 fby window<<{n} + 8>>({self}))[1]",
    "{a} - window<<{n} + 8>>(0 fby {self})[0]",
    "h @ (1 fby window<<12>>({a}))",
    "h @ window<<{n} + 15>>({a})[3:15]",
]
SAMPLINGS = ["{a} when {c}", "h @ (window<<12>>({a}) when {c})"]
RETURNS = [
    "current {a}",
    "merge({c}; {a}; {b} when not {c})",
    "merge({c}; {a}; (0 fby {self}) when not {c}) + {b}",
]


class RandomNode:
    """A clock is the tuple of its carriers. Each carrier and each clock's last stream is an output."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.streams = {(): ["x"]}
        self.declarations = {}
        self.equations = []
        self.define((), "fir(x, h)")
        for _ in range(self.random.randint(4, 10)):
            self.grow()

    def define(self, clock, form, type="int", **names):
        name = f"v{len(self.declarations)}"
        self.declarations[name] = f"{name}: {type}{f' when {clock[-1]}' if clock else ''};"
        equation = f"{name} = {form.format(self=name, **names)};"
        if type == "int":
            self.streams.setdefault(clock, []).append(name)
        is_reset = self.random.random() < 0.1
        self.equations.append(f"reset {equation} every r;" if is_reset else equation)
        return name

    def grow(self):
        pick = self.random.choice
        clock = pick(list(self.streams))
        a = pick(self.streams[clock][-3:])
        luck = self.random.random()
        if luck < 0.2 and len(clock) < 2:
            form = pick([*(f'periodic("{word}")' for word in WORDS), "({a} land 3) = 0"])
            carrier = self.define(clock, form, "bool", a=a)
            self.define((*clock, carrier), pick(SAMPLINGS), a=a, c=carrier)
        elif luck < 0.35 and clock:
            b = pick(self.streams[clock[:-1]])
            self.define(clock[:-1], pick(RETURNS), a=a, b=b, c=clock[-1])
        else:
            b = pick(self.streams[clock])
            self.define(clock, pick(ON_ONE_CLOCK), a=a, b=b, n=pick([1, 5, 17, 70, 300]))

    @property
    def text(self):
        shown = {name for clock, names in self.streams.items() for name in (*clock, names[-1])}
        outputs, others = (
            " ".join(text for name, text in self.declarations.items() if (name in shown) == each)
            for each in (True, False)
        )
        return f"""open filters; const h = [i * 7 mod 5 - 2 for i in 0 .. 11];
            node main(x: int; r: bool) returns ({outputs} z: int); var w: int; {others}
            let w = v0; z = w; {" ".join(self.equations)} tel"""


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + (PROGRAMS // 10 if IS_LONG else 3)))
def test_blocks_agree_with_the_interpreter(seed):
    program = load(RandomNode(seed).text)
    x = np.random.default_rng(seed).integers(-99, 99, CYCLES).astype(np.int32)
    inputs = {"x": x, "r": np.arange(CYCLES) == 290}
    native, reference = (program.instantiate("main", each) for each in ("native", "reference"))
    np.testing.assert_equal(run_in_pieces(native, inputs, [3]), run_in_pieces(reference, inputs))
    state = native.state()
    np.testing.assert_equal(state, {name: reference.state()[name] for name in state})
