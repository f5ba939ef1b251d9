"""The models of the baseline, and what CMSIS-NN was recorded to take for each."""

import struct
from pathlib import Path

from samples.models import fetch

CMSIS_NN = {
    "okay_nabu": {"cortex-m4": 215_545, "cortex-m55": 46_136},
    "mlperf_kws": {"cortex-m4": 7_691_328, "cortex-m55": 1_778_359},
    "mlperf_sww": {"cortex-m4": 2_221_600, "cortex-m55": 406_027},
    "mlperf_ad": {"cortex-m4": 579_828, "cortex-m55": 147_445},
    "micro_speech": {"cortex-m4": 1_490_676, "cortex-m55": 832_679},
}
"""Instructions an inference, without a final softmax. docs/performance.md has the method."""

MEAN_GOALS = {"cortex-m4": 1.7, "cortex-m55": 1.3}
"""How many times fewer we should take, as a geometric mean."""
LEAST_GOALS = {"cortex-m4": 1.25, "cortex-m55": 1.0}
"""The same, on each model."""
FOOTPRINT_GOALS = {"mlperf_kws": (52_000, 18_000)}
"""The most flash and RAM, in bytes."""

SLID = {"mlperf_sww": ("serving_default_input_1:0", 1)}
"""The models that are also run on a sliding window, each with its input and its time axis."""
SLID_GOALS = {"cortex-m4": 20}
"""How many times fewer a hop of 1 should take than CMSIS-NN's whole window."""

_OPERATORS_FIELD = 10
"""The place of `SubGraph.operators` in its table of offsets."""


def find(name: str, folder: Path | None) -> Path:
    """A file, or a model by its name in a folder. Raises `FileNotFoundError`, with what to do."""
    if Path(name).is_file():
        return Path(name)
    for path in sorted(folder.rglob("*.tflite")) if folder else ():
        if path.stem == name:
            return path
    if name != "okay_nabu":
        raise FileNotFoundError(f"name a folder that holds {name}.tflite, with TFLITE= or --models")
    try:
        return fetch.wake_word(name)
    except fetch.Unreachable as problem:
        raise FileNotFoundError(problem) from None


def without_final_softmax(content: bytes) -> bytes:
    """A TensorFlow Lite model that ends one op earlier, if its last op is a softmax."""
    import tflite

    changed = bytearray(content)
    model = tflite.Model.GetRootAs(changed)
    graph = model.Subgraphs(0)
    count = graph.OperatorsLength()
    last = graph.Operators(count - 1)
    if model.OperatorCodes(last.OpcodeIndex()).BuiltinCode() != tflite.BuiltinOperator.SOFTMAX:
        return content
    outputs = graph.OutputsAsNumpy()
    outputs[outputs == last.Outputs(0)] = last.Inputs(0)
    first_operator = graph._tab.Vector(graph._tab.Offset(_OPERATORS_FIELD))
    struct.pack_into("<I", changed, first_operator - 4, count - 1)  # A length precedes its list.
    return bytes(changed)
