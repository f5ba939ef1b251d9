"""The counter of instructions, and the table of its figures."""

import re
import subprocess

import pytest

import lusc
from benchmarks.mcu import models, report
from benchmarks.mcu.measuring import Figures, measure
from benchmarks.mcu.racing import Cost, Race
from lusc.firmware.boards import COMPILER, EMULATOR
from tests.machines import MICROCONTROLLERS, compile_for
from tests.support import tool

KNOWN_LOOP = r"""
#include "board.h"
int main(void) {
  uint32_t turns = 12345;
  count_start();
  __asm__ volatile("1: nop; subs %0, #1; bne 1b" : "+r"(turns) : : "cc");
  report("counted", count_stop());
  return 3;
}
"""

RUNNING_SUM = """
lus.node @sum(%x: tensor<500xi16>) -> (%y: tensor<500xi16>) {
  %zero = arith.constant dense<0> : tensor<500xi16>
  %before = lus.fby %zero %y : tensor<500xi16>
  %y = arith.addi %before, %x : tensor<500xi16>
  lus.yield(%y : tensor<500xi16>)
}
"""


@pytest.mark.parametrize("target", MICROCONTROLLERS)
def test_a_known_loop_is_counted_and_a_failure_shows(target, tmp_path):
    (tmp_path / "loop.c").write_text(KNOWN_LOOP)
    command = compile_for(target, [tmp_path / "loop.c"], tmp_path / "loop")
    ended = subprocess.run(command, input="", capture_output=True, text=True, timeout=60)
    assert int(re.search(r"counted=(\d+)", ended.stderr)[1]) == pytest.approx(3 * 12345, abs=20)
    assert ended.returncode == 1


def test_a_node_is_measured_with_its_state_and_ports(tmp_path):
    tool(COMPILER)
    tool(EMULATOR)
    figures = measure(lusc.loads(RUNNING_SUM), "cortex-m4", tmp_path)
    assert 3000 <= figures.ram < 3100
    assert figures.instructions > 500


def test_missed_goals_show_in_the_table():
    def table(ratio, ram):
        rows = [
            report.ModelRow(name, 9, Figures(round(counts["cortex-m4"] / ratio), 9, 9, ram, 9))
            for name, counts in models.CMSIS_NN.items()
        ]
        lines = report.table("cortex-m4", rows).splitlines()
        return [line.split("|")[1].strip() for line in lines if report.MISSED in line]

    assert table(1.8, 18_000) == []
    assert table(1.6, 18_001) == ["`mlperf_kws`", "geometric mean"]
    assert len(table(1.2, 9)) == 6


def test_missed_goals_show_in_the_table_of_filters():
    def is_missed(name, ours):
        row = report.SignalRow(name, "", Race(ours, Cost(1000, 9, 4000), "theirs"))
        return report.MISSED in report.signal_table([row])

    assert not is_missed("rfft", Cost(800, 9, 6000))
    assert is_missed("rfft", Cost(801, 9, 6000))
    assert is_missed("rfft", Cost(800, 9, 6001))
