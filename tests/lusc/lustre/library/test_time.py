"""The part `time`, against what each node says of the whole past."""

import numpy as np
import pytest
from xdsl.dialects.arith import ConstantOp
from xdsl.dialects.builtin import i32

import lusc
from lus.ops import FbyOp
from tests.lusc.lustre.library.bench import Bench, on_both_backends
from tests.lusc.lustre.sources import program
from tests.programs import trace

RANDOM = np.random.default_rng(0)
FLAGS = np.repeat(RANDOM.random((60, 2)) < 0.6, RANDOM.integers(1, 5, 60), axis=0)
FLAGS[:3] = [True, False]
RARE = (RANDOM.random(len(FLAGS)) < 0.1) & (np.arange(len(FLAGS)) > 3)
LEVELS = np.float32(RANDOM.integers(-3, 4, FLAGS.shape))


def latest(flags):
    """The last tick on which a flag held, or -1."""
    return max(np.flatnonzero(flags), default=-1)


def ends_with(x, value, count):
    return len(x) >= count and bool(np.all(x[len(x) - count :] == value))


def debounced(x, _, __):
    rises, falls = (
        latest([ends_with(x[: t + 1], value, count) for t in range(len(x))])
        for value, count in ((True, 2), (False, 3))
    )
    return rises > falls


# Each is a function of all the flags, rare flags and levels up to a tick.
BY_CHANNEL = {
    "rising(x)": lambda x, r, v: x[-1] and not any(x[-2:-1]),
    "falling(x)": lambda x, r, v: not x[-1] and any(x[-2:-1]),
    "edge(x)": lambda x, r, v: x[-1] != any(x[-2:-1]),
    "changed(v)": lambda x, r, v: len(set(v[-2:])) == 2,
    "counter(x, r)": lambda x, r, v: x[latest(r) + 1 :].sum(),
    "on_delay(x, 3)": lambda x, r, v: ends_with(x, True, 4),
    "on_delay(x, 0)": lambda x, r, v: x[-1],
    "off_delay(x, 2)": lambda x, r, v: any(x[-3:]),
    "debounce(x, 2, 3)": debounced,
    "hysteresis(v, -2.0, 1.0)": lambda x, r, v: latest(v > 1) > latest(v <= -2),
    "latch(x, r)": lambda x, r, v: latest(x) > latest(r),
    "hold(v, r, 7.0)": lambda x, r, v: v[latest(r)] if any(r) else 7,
    "sofar(x)": lambda x, r, v: all(x),
    "once(not x)": lambda x, r, v: not all(x),
    "since(x, r)": lambda x, r, v: any(r) and all(x[latest(r) + 1 :]),
    "within(3, x)": lambda x, r, v: any(x[-3:]),
}
SCALAR = {"after(3)": lambda x, r, v: len(x) >= 3}
MEANINGS = BY_CHANNEL | SCALAR
NAMES = {use: f"y{number}" for number, use in enumerate(MEANINGS)}


def bench(uses, shape, inputs):
    types = {"counter": "int", "hold": "f32"}
    outputs = {NAMES[use]: (types.get(use.split("(")[0], "bool") + shape, use) for use in uses}
    return Bench("time", f"x: bool{shape}; r: bool; v: f32{shape}", outputs, inputs)


SCALARS = bench(MEANINGS, "", {"x": FLAGS[:, 0], "r": RARE, "v": LEVELS[:, 0]})
CHANNELS = bench(BY_CHANNEL, "[2]", {"x": FLAGS, "r": RARE, "v": LEVELS})


@on_both_backends
@pytest.mark.parametrize("use", MEANINGS)
def test_a_node_does_what_it_says(use, backend):
    expected = [
        [MEANINGS[use](FLAGS[:t, c], RARE[:t], LEVELS[:t, c]) for c in range(2)]
        for t in range(1, len(FLAGS) + 1)
    ]
    assert len({first for first, _ in expected}) > 1
    assert SCALARS.outputs(backend)[NAMES[use]].tolist() == [first for first, _ in expected]
    if use in BY_CHANNEL:
        assert CHANNELS.outputs(backend)[NAMES[use]].tolist() == expected


def test_no_count_wraps():
    """Every count starts just short of 2^31, where 25 days at 1 kHz would bring it."""
    source = program("""
        open time;
        node main(x: bool) returns (count: int; late, on, recent: bool);
        let
          (count, late, on, recent) = (counter(x, false), after(5), on_delay(x, 5), within(5, not x));
        tel
    """)
    for op in list(source.module.walk()):
        if isinstance(op, FbyOp) and op.results[0].type == i32:
            start = ConstantOp.from_int_and_width(2**31 - 3, i32)
            op.parent.insert_op_before(start, op)
            op.operands[0] = start.result
    assert trace(lusc.loads(source.module), x=[True] * 5) == {
        "count": [2**31 - 2] + [2**31 - 1] * 4,
        "late": [True] * 5,
        "on": [True] * 5,
        "recent": [False] * 5,
    }
