"""Random inputs that fit a node's clocks, and what the reference interpreter makes of them."""

import numpy as np

from lus.analysis.top_node import top_node
from lusc.runtime.presence import carriers_first, ticks_now
from lusc.runtime.reference.machine import ReferenceMachine
from lusc.support import interfaces
from tests.properties.body import SMALL


def random_inputs(interface, cycles, seed):
    """For each cycle, a list of values in port order, with `None` for absent."""
    random = np.random.default_rng(seed)
    # Some flags are rare and some nearly always true, as resets and carriers are.
    densities = random.choice([0.15, 0.5, 0.5, 0.85], len(interface.inputs))
    rows = []
    for _ in range(cycles):
        row = [None] * len(interface.inputs)
        for position in carriers_first(interface):
            if ticks_now(port := interface.inputs[position], row):
                row[position] = _random_value(random, port, densities[position])
        rows.append(row)
    return rows


def _random_value(random, port, density):
    if port.dtype == np.bool_:
        return np.asarray(random.random(port.shape) < density)
    return np.asarray(random.integers(-SMALL, SMALL, port.shape), port.dtype)


def interface_of(module, node="main"):
    return interfaces.interface_of(top_node(module, node))


def interpret(module, rows, node="main"):
    machine = ReferenceMachine(module, node, {})
    return [machine.step(row) for row in rows]


def difference(expected, got):
    """Where two traces first differ, in words; else `None`."""
    for cycle, rows in enumerate(zip(expected, got, strict=True)):
        for port, (a, b) in enumerate(zip(*rows, strict=True)):
            if (a is None) != (b is None) or not (a is None or np.array_equal(a, b)):
                return f"cycle {cycle}, output {port}: {b}, not {a}"
    return None
