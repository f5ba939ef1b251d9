"""Random stacks of layers, streamed and slid, against ONNX Runtime."""

from math import ceil

import numpy as np
import pytest

import lusc
from tests.lusc.importers.onnx.harness import session_of
from tests.lusc.transforms.streaming.stacks import LENGTH, Stack
from tests.lusc.transforms.streaming.streamed import (
    assert_is_start,
    due_cycles,
    in_hops,
    joined,
    on_each_window,
)
from tests.properties.modes import FIRST_SEED, IS_LONG, PROGRAMS

HOPS = (1, 1, 2, 3, 4, 5, 7, 12, 36)


def seeds(quick):
    return range(FIRST_SEED, FIRST_SEED + (quick * PROGRAMS // 400 if IS_LONG else quick))


def backend_for(seed):
    return "native" if seed % 8 == 0 else "reference"


def checked(imported):
    program = imported.load()
    assert not program.diagnostics
    return program


@pytest.mark.parametrize("seed", seeds(32))
def test_a_stream_gives_the_whole_result_each_value_in_its_first_cycle(seed):
    stack = Stack(seed)
    signals = stack.layers(stack.pick(1, 2, 3, 5))
    outputs = [signals[-1], stack.pick(*signals)]
    model = stack.model(outputs, is_open=stack.pick(False, True))
    hop = stack.pick(*HOPS)
    x = stack.random.normal(0.5, 1, (1, 2, LENGTH)).astype(np.float32)

    imported = lusc.import_model(model, stream={"x": 2}, hop=hop)
    results = (
        checked(imported).instantiate("main", backend_for(seed)).run({"x": in_hops(x, 2, hop)})
    )

    wholes = session_of(model).run(None, {"x": x})
    for n, (signal, whole) in enumerate(zip(outputs, wholes, strict=True)):
        result = results[f"y{n}"]
        count = ceil(hop * signal.ratio)
        assert whole.shape[2] == len(signal.needs)
        assert result.values.shape[1:] == (1, signal.channels, count)
        # Where the model has cut its end off, a stream goes on.
        due = due_cycles(signal.needs, signal.ratio, hop, LENGTH // hop)
        assert np.flatnonzero(result.present).tolist()[: len(due)] == due
        if due:
            size = len(due) * count
            np.testing.assert_allclose(joined(result, 2)[..., :size], whole[..., :size], 2e-4, 2e-4)
        if f"y{n}_valid" in results:
            np.testing.assert_array_equal(results[f"y{n}_valid"].values, result.present)
        else:
            assert result.present.all()


@pytest.mark.parametrize("seed", seeds(8))
def test_a_mirrored_border_waits_for_what_it_mirrors(seed):
    stack = Stack(seed)
    x = stack.pick(stack.alone, stack.pool, stack.recurrent, stack.spectrum)(stack.input)
    signal = stack.mirrored(x)
    for _ in range(stack.pick(0, 1, 2)):
        signal = stack.pick(stack.conv, stack.alone, stack.cut, stack.branches, stack.pad)(signal)
    model = stack.model([signal], is_open=stack.pick(False, True))
    hop = stack.pick(*HOPS[:-1])
    x = stack.random.normal(0.5, 1, (1, 2, LENGTH)).astype(np.float32)

    imported = lusc.import_model(model, stream={"x": 2}, hop=hop)
    instance = checked(imported).instantiate("main", backend_for(seed))
    result = instance.run({"x": in_hops(x, 2, hop)})["y0"]

    [whole] = session_of(model).run(None, {"x": x})
    intact = np.count_nonzero(signal.needs <= LENGTH)
    assert_is_start(joined(result, 2), whole[..., :intact], 2, least=intact // 2)


@pytest.mark.parametrize("seed", seeds(12))
def test_sliding_gives_the_result_of_each_window_in_its_first_cycle(seed):
    stack = Stack(seed, length=(48, 50, 72)[seed % 3])
    signals = stack.layers(4, (stack.conv, stack.pool, stack.cut, stack.alone) * (seed % 2))
    model = stack.model([signals[-1], stack.pick(*signals)])
    hop = stack.pick(*HOPS, 100)
    x = stack.random.normal(0.5, 1, (1, 2, stack.length + 7 * hop)).astype(np.float32)

    imported = lusc.import_model(model, slide={"x": 2}, hop=hop)
    results = (
        checked(imported).instantiate("main", backend_for(seed)).run({"x": in_hops(x, 2, hop)})
    )

    for n, expected in enumerate(on_each_window(model, x, 2, stack.length, hop)):
        result = results[f"y{n}"]
        first = ceil(stack.length / hop) - 1
        assert np.flatnonzero(result.present).tolist() == list(range(first, len(result.present)))
        np.testing.assert_allclose(result.values, expected, 2e-4, 2e-4)
