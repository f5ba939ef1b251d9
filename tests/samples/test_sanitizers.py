"""Every sample under AddressSanitizer and UBSan, with no more RAM than its header states."""

import re

import numpy as np
import pytest

from lus.analysis.symbols import callees_in, nodes_of
from lusc.runtime.presence import carriers_first, ticks_now
from tests.properties import sanitized
from tests.samples.running import COMMANDS, load


def top_nodes(program):
    """Those of the sample's own file that no other uses."""
    nodes = nodes_of(program.module)
    used = {callee for node in nodes.values() for callee in callees_in(node)}
    return [name for name in nodes if name not in used]


def random_rows(interface):
    """Silence and then noise, which is what wakes the clocks of the audio samples."""
    random = np.random.default_rng(0)
    cycles = 150 if any(port.shape for port in interface.inputs) else 2500
    rows = [[None] * len(interface.inputs) for _ in range(cycles)]
    for cycle, row in enumerate(rows):
        for place in carriers_first(interface):
            port = interface.inputs[place]
            if ticks_now(port, row):
                noise = random.uniform(-1, 1, port.shape) * (cycle > cycles // 5)
                row[place] = np.asarray(noise > 0.5 if port.dtype == bool else noise, port.dtype)
    return rows


@pytest.mark.parametrize("target", ["host", "portable"])
@pytest.mark.parametrize("name", COMMANDS)
def test_step_and_run_are_clean(name, target, tmp_path):
    program = load(name)
    nodes = [program.compile(node, target=target) for node in top_nodes(program)]
    assert nodes
    driver = sanitized.build(nodes, tmp_path)
    for number, node in enumerate(nodes):
        assert re.search(rf"#define \w+_RAM_BYTES {node.ram_bytes}u$", node.header, re.MULTILINE)
        stepped, ran = sanitized.run(driver, number, node.interface, random_rows(node.interface))
        for port in range(len(node.interface.outputs)):
            ticks = [
                [row[port] for row in trace if row[port] is not None] for trace in (stepped, ran)
            ]
            assert ticks[0], "this output's clock never ticked"
            np.testing.assert_allclose(*np.array(ticks, float), rtol=1e-3, atol=1e-3)
