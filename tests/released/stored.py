"""The files that the first release wrote, and what it computed from them."""

import json
from pathlib import Path

import numpy as np

V1 = Path(__file__).parent / "v1"
STOPPED_AT = 29
"""The cycle at which the snapshots and the pickles of running instances were taken."""


def assert_goes_on_as_released(instance, start=0):
    """Runs an instance of written.mlir from cycle `start` to the end of the stored trace."""
    assert instance.cycle == start
    got = instance.run(
        {label: values[start:] for label, values in np.load(V1 / "inputs.npz").items()}
    )
    cycles = [json.loads(line) for line in (V1 / "outputs.jsonl").read_text().splitlines()][start:]
    for label, stream in got.items():
        expected = [cycle[label] for cycle in cycles]
        assert stream.present.tolist() == [value is not None for value in expected]
        np.testing.assert_allclose(
            stream.values, [value for value in expected if value is not None], atol=1e-5
        )
    assert list(got) == list(cycles[0])
