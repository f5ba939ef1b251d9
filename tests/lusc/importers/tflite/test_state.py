"""Resource variables, branches and loops."""

import numpy as np
import pytest

import lusc
from lus.ops import FbyOp, WindowOp
from tests.lusc.importers.tflite.harness import Sketch, assert_agrees, random_inputs, run_litert

BOTH = ("reference", "native")


def variable(m, name="kept"):
    return m.op("VAR_HANDLE", [], m.tensor([], "resource"), "VarHandle", shared_name=name)


def start_at(m, values, like):
    once = m.subgraph()
    once.op(
        "ASSIGN_VARIABLE",
        [variable(once), once.constant(values, like.type, like.scale, like.zero_point)],
        [],
    )
    once.finish()
    m.op("CALL_ONCE", [], [], "CallOnce", init_subgraph_index=once.number)


def plus(m, x, y):
    return m.op("ADD", [x, y], m.like(x), "Add")


def delays(data):
    ops = lusc.import_model(data).module.walk()
    return [op.name for op in ops if isinstance(op, FbyOp | WindowOp)]


def ring(batch=1, hop=2, offset=2, has_start=True, shows_state=False):
    """Joins five old rows with new ones, and keeps five of them from `offset` on."""
    m = Sketch()
    x = m.input([batch, hop, 3], "int8")
    if has_start:
        start_at(m, m.rng.integers(-99, 99, [batch, 5, 3]), x)
    kept = variable(m)
    old = m.op("READ_VARIABLE", [kept], m.like(x, [batch, 5, 3]))
    whole = m.op("CONCATENATION", [old, x], m.like(x, [batch, 5 + hop, 3]), "Concatenation", axis=1)
    new = m.op("SLICE", [whole, m.constant([0, offset, 0]), m.constant(old.shape)], m.like(old))
    m.op("ASSIGN_VARIABLE", [kept, new], [])
    return m.finish(whole, *[old] * shows_state)


@pytest.mark.parametrize(
    ("options", "delay"),
    [
        ({}, "lus.window"),
        ({"hop": 7, "offset": 7}, "lus.window"),
        ({"has_start": False}, "lus.window"),
        ({"offset": 1}, "lus.fby"),
        ({"batch": 2}, "lus.fby"),
        ({"shows_state": True}, "lus.fby"),
    ],
)
def test_a_variable_is_a_window_if_it_keeps_the_last_rows(options, delay):
    data = ring(**options)
    assert delays(data) == [delay]
    assert_agrees(data, cycles=6)


def test_a_reset_returns_to_the_models_own_start():
    data = ring()
    [x] = random_inputs(data, 3)
    [expected] = assert_agrees(data, [x])
    instance = lusc.import_model(data).instantiate(backend="native")
    for _ in range(2):
        [found] = instance.run({"t0": x}).values()
        np.testing.assert_array_equal(found.values, expected)
        instance.reset()


def test_a_read_sees_the_assignment_before_it():
    m = Sketch()
    x = m.input([2], "float32")
    start_at(m, [1, 2], x)
    kept = variable(m)
    before = m.op("READ_VARIABLE", [kept], m.like(x))
    m.op("ASSIGN_VARIABLE", [kept, plus(m, before, x)], [])
    assert_agrees(m.finish(before, m.op("READ_VARIABLE", [variable(m)], m.like(x))))


def accumulate(m, x):
    kept = variable(m)
    total = plus(m, m.op("READ_VARIABLE", [kept], m.like(x)), x)
    m.op("ASSIGN_VARIABLE", [kept, total], [])
    return total


def test_only_the_branch_that_runs_assigns():
    m = Sketch()
    flag = m.input([1], "bool")
    x = m.input([2], "float32")
    start_at(m, [10, 20], x)
    then, otherwise = m.subgraph(), m.subgraph()
    then.finish(accumulate(then, then.input([2], "float32")))
    otherwise.finish(otherwise.op("NEG", [otherwise.input([2], "float32")], otherwise.like(x)))
    y = m.op(
        "IF",
        [flag, x],
        m.like(x),
        "If",
        then_subgraph_index=then.number,
        else_subgraph_index=otherwise.number,
    )
    after = m.op("READ_VARIABLE", [variable(m)], m.like(x))
    assert_agrees(m.finish(y, after), cycles=12, backends=BOTH)


def loop(m, first, limit, x, step):
    """Counts from `first` up to `limit`. `step(body, counter, x)` gives the next `x`."""
    test, body = m.subgraph(), m.subgraph()
    counter, _ = test.input([1], "int32"), test.input(x.shape, x.type)
    test.finish(test.op("LESS", [counter, test.constant([limit])], test.tensor([1], "bool")))
    counter, carried = body.input([1], "int32"), body.input(x.shape, x.type)
    body.finish(plus(body, counter, body.constant([1])), step(body, counter, carried))
    outputs = [m.like(first), m.like(x)]
    return m.op(
        "WHILE",
        [first, x],
        outputs,
        "While",
        cond_subgraph_index=test.number,
        body_subgraph_index=body.number,
    )


def test_a_loop_carries_variables_for_a_count_of_run_time():
    m = Sketch()
    first = m.input([1], "int32")
    x = m.input([2], "float32")
    start_at(m, [0.5, -1], x)
    data = m.finish(*loop(m, first, 3, x, lambda body, _, x: accumulate(body, x)))
    inputs = [np.int32([[0], [5], [2], [1]]), random_inputs(data, 4)[1]]
    assert_agrees(data, inputs, backends=BOTH)


def test_a_loop_of_a_known_count_stays_a_loop():
    m = Sketch()
    x = m.input([2], "float32")
    data = m.finish(loop(m, m.constant([0]), 5, x, lambda body, _, x: plus(body, x, x))[1])
    assert_agrees(data)
    assert [op.name for op in lusc.import_model(data).module.walk()].count("arith.addf") == 1


def test_a_loop_is_unrolled_if_its_counter_decides_a_shape():
    def add_the_sum_so_far(body, counter, x):
        head = body.op("SLICE", [x, body.constant([0]), counter], body.like(x, [1]))
        body.graph.tensors[head.index].shapeSignature = [-1]
        total = body.op(
            "SUM", [head, body.constant([0])], body.like(x, [1]), "Reducer", keep_dims=True
        )
        return plus(body, x, total)

    m = Sketch()
    x = m.input([4], "float32")
    assert_agrees(
        m.finish(loop(m, m.constant([1]), 4, x, add_the_sum_so_far)[1]), oracle=run_litert
    )
