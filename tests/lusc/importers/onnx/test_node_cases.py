"""The `onnx` package's own node tests, at their own tolerances, on both back ends."""

import re
import warnings
from collections import Counter

import numpy as np
import onnx
import pytest
from onnx.backend.test.case.node import collect_testcases

import lusc
from lusc.importers.onnx.ops import EXPANDED, RULES
from tests.lusc.importers.onnx.harness import BACKENDS, Case, failures, node_of
from tests.support import ROOT

BATCHES = 16
MANUAL = (ROOT / "docs" / "importing.md").read_text()

# Each reason is the start of a row in the manual's table.
REFUSALS = {
    "An op that is not supported": r"this op is not supported",
    "A type that lus lacks": r"tensors of \w+ are not supported",
    "A sequence or an optional": r"only tensors can be ports|a sequence cannot depend",
    "`Resize` with `tf_crop_and_resize`": r"tf_crop_and_resize",
    "`Scan` of opset 8": r"Scan .* from opset 9",
}
DISPUTED = {
    "Random draws": r"test_(bernoulli.*|training_dropout(_default)?(_mask)?)",
    "`AveragePool` whose": r"test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True",
    "The inverse `DFT`": r"test_dft_inverse(_opset19)?",
    "`Attention` in `f16`": r"test_attention_4d_causal_fp16_expanded",
    "`LogSoftmax` spelled out": r"test_logsoftmax_small_log_probability_.*_expanded(_ver18)?",
}
IS_PINNED = f"onnx=={onnx.__version__}" in (ROOT / "constraints.txt").read_text().split()
# The oldest onnx that we take expects other results here than the pinned one, which corrected them.
CORRECTED_SINCE = (
    r"test_(qlinearmatmul_.D_int8_.*|l2normalization_axis_0"
    r"|resize_downsample_scales_(cubic|linear)_align_corners)"
)


def as_array(value):
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value


def imported(test):
    """Inputs that decide a shape are fixed, as the importer's messages ask. The rest are ports."""
    inputs, outputs = test.data_sets[0]
    feeds = {
        port.name: as_array(x) for port, x in zip(test.model.graph.input, inputs, strict=False)
    }
    shapes = {name: x.shape for name, x in feeds.items() if hasattr(x, "shape")}
    fixed = {}
    while True:
        try:
            node = node_of(test.model, test.name, shapes=shapes, fixed=fixed)
            break
        except lusc.Error as refusal:
            if not (wanted := re.findall(r"--fix (\S+)=VALUE", str(refusal))):
                raise
            fixed |= {name: feeds.pop(name) for name in dict.fromkeys(wanted)}
    expected = [as_array(x) for x in outputs]
    # As in ONNX's own runner.
    is_bf16 = any(np.asarray(x).dtype.name == "bfloat16" for x in expected)
    rtol = max(test.rtol, 2**-6) if is_bf16 else test.rtol
    return Case(test.name, node, list(feeds.values()), expected, rtol, test.atol)


def case_or_reason(test):
    for reason, pattern in DISPUTED.items():
        if re.fullmatch(pattern, test.name):
            return reason
    try:
        return imported(test)
    except lusc.Error as refusal:
        known = (reason for reason, pattern in REFUSALS.items() if re.search(pattern, str(refusal)))
        return next(known, f"{test.name}: {refusal}")


@pytest.fixture(scope="module")
def outcomes():
    with warnings.catch_warnings(action="ignore"):
        tests = collect_testcases(None)
    if not IS_PINNED:
        tests = [test for test in tests if not re.fullmatch(CORRECTED_SINCE, test.name)]
    return [case_or_reason(test) for test in sorted(tests, key=lambda test: test.name)]


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("batch", range(BATCHES))
def test_results(outcomes, batch, backend):
    cases = [outcome for outcome in outcomes if isinstance(outcome, Case)]
    assert failures(cases[batch::BATCHES], backend) == {}


def test_every_exclusion_has_a_known_reason(outcomes):
    reasons = {outcome for outcome in outcomes if isinstance(outcome, str)}
    assert reasons <= {*REFUSALS, *DISPUTED}


@pytest.mark.skipif(not IS_PINNED, reason="the manual counts the tests of the pinned onnx")
def test_the_manual_has_the_counts(outcomes):
    counts = Counter(outcome for outcome in outcomes if isinstance(outcome, str))
    passing = len(outcomes) - counts.total()
    text = " ".join(MANUAL.split())
    assert f"{passing:,} of the {len(outcomes):,} node tests of `onnx` {onnx.__version__}" in text
    assert [f"{n} {why}" for why, n in counts.items() if f"| {n:,} | {why}" not in text] == []


def test_the_manual_lists_the_ops():
    table = MANUAL.partition("## ONNX ops")[2].partition("\n#")[0]
    cells = (line.split("|")[2] for line in table.splitlines()[2:] if line.startswith("| "))
    listed = [name for cell in cells for name in cell.strip().split(", ")]
    supported = [name.removeprefix("com.microsoft.") for name in (*RULES, *EXPANDED)]
    assert sorted(listed) == sorted(["Ops", *supported])
