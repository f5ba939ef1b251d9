"""The benchmarks' own logic. Nothing here depends on how long anything takes."""

import numpy as np
import pytest

from benchmarks.speed import WORKLOADS, report
from benchmarks.speed.racing import Peer, Row, Setting, Unavailable, race


@pytest.fixture
def setting(tmp_path):
    return Setting(tmp_path, seconds=0, blocks=True, dtln=None)


@pytest.mark.parametrize("wrong", [[1.0, 2.001], [1.0, np.nan]])
def test_a_wrong_result_is_not_timed(setting, wrong):
    with pytest.raises(AssertionError, match="NumPy"):
        race(setting, "pair", 1, lambda: wrong, [Peer("NumPy", lambda: [1.0, 2.0])])


def test_a_missed_goal_shows_in_the_table(tmp_path):
    rows = [Row("FIR", "A", 2e-9, 5e-9, 3, True), Row("FIR", "B", 2e-9, 9.999e-7, 3, True)]
    assert report.write(rows, tmp_path).splitlines()[2:4] == [
        "| FIR | 2 ns | A | 5 ns | 2.5× | 3× **missed** |",
        "|  |  | B | 1 µs | 500× | 3× |",
    ]
    assert (tmp_path / "speed.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("name", ["lstm-4", "fir", "stft", "held"])
def test_a_workload_agrees_with_its_peers(setting, name):
    assert any(row.same_result and row.goal for row in WORKLOADS[name](setting))


def test_dtln_says_where_to_put_its_models(setting):
    with pytest.raises(Unavailable, match="--dtln"):
        WORKLOADS["dtln"](setting)


def test_an_int8_model_says_where_to_put_it(setting):
    pytest.importorskip("tflite_micro")
    with pytest.raises(Unavailable, match="TFLITE="):
        WORKLOADS["mlperf_kws"](setting)
