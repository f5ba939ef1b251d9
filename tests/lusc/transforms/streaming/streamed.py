"""Runs a streamed node over a sequence, and says what the rules promise for it."""

from math import ceil

import numpy as np

from tests.lusc.importers.onnx.harness import session_of


def in_hops(x, axis, hop):
    """Cuts a sequence into the values of its cycles, less what is left over."""
    cycles = x.shape[axis] // hop
    return np.stack(np.split(np.take(x, range(cycles * hop), axis), cycles, axis))


def joined(stream, axis):
    return np.concatenate(list(stream.values), axis)


def due_cycles(needs, ratio, hop, cycles):
    """Lists the cycle of each value: the first that decides it, and one a cycle at most."""
    count = ceil(hop * ratio)
    due = [-1]
    for need in needs[count - 1 :: count]:
        due.append(max(due[-1] + 1, ceil(need / hop) - 1))
    return [cycle for cycle in due[1:] if cycle < cycles]


def assert_is_start(actual, whole, axis, least=1, tolerance=2e-4):
    """Asserts that a stream gave the first positions of the whole result, and at least so many."""
    count = min(actual.shape[axis], whole.shape[axis])
    assert count >= least
    actual, whole = (np.take(x, range(count), axis) for x in (actual, whole))
    np.testing.assert_allclose(actual, whole, tolerance, tolerance)


def on_each_window(model, x, axis, length, hop, name="x"):
    """Runs ONNX Runtime on each window. Gives each output's results, stacked."""
    session = session_of(model)
    starts = range(0, x.shape[axis] // hop * hop - length + 1, hop)
    rows = [session.run(None, {name: np.take(x, range(n, n + length), axis)}) for n in starts]
    return [np.stack(column) for column in zip(*rows, strict=True)]
