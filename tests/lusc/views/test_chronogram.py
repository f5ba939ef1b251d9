import io
from fractions import Fraction

import numpy as np
import pytest
from xdsl.dialects.builtin import f32, i1, i64

from lus.base.types import tensor
from lusc.runtime.machine import Stream
from lusc.support.ports import Condition, Interface, Port
from lusc.traces.chunk import Chunk
from lusc.views.chronogram import Chronogram

FLAG = Port("c", i1)
ON_FLAG = (Condition(0, True),)


@pytest.fixture(autouse=True)
def _width(monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    monkeypatch.delenv("FORCE_COLOR", raising=False)


def table(flags, port, values, rate=None, encoding="utf-8"):
    flags, always = np.array(flags, bool), np.ones(len(flags), bool)
    stream = io.TextIOWrapper(io.BytesIO(), encoding, write_through=True)
    view = Chronogram(stream, Interface("f", (FLAG,), (port,)), [FLAG, port], rate)
    output = Stream(np.array(values, port.dtype), flags if port.clock else always)
    view.write(Chunk(0, len(flags), {"c": Stream(flags, always), port.label: output}))
    view.finish()
    return stream.buffer.getvalue().decode().splitlines()


def test_absence_is_a_dot():
    assert table([1, 0, 1], Port("y", f32, ON_FLAG), [0.1, -np.inf]) == [
        "cycle    0  1     2",
        "c        T  F     T",
        "y      0.1  ·  -inf",
    ]


def test_a_tensor_is_spelled_out_or_summarized():
    assert table([1], Port("y", tensor([2], f32)), [[1, 0.5]])[2].endswith("[1 0.5]")
    assert table([1], Port("y", tensor([9], f32)), [range(9)])[2].endswith("[0…8]")


def test_a_wide_table_wraps_and_loses_nothing():
    numbers = [2**60 + n for n in range(20)]
    lines = table([1] * 20, Port("y", i64), numbers)
    assert max(map(len, lines)) <= 60
    assert [int(n) for line in lines if line.startswith("y") for n in line.split()[1:]] == numbers


def test_a_long_run_shows_where_a_flag_was_true():
    flags = np.repeat([0, 1, 0], [19_500, 19_000, 18_500])
    values = np.linspace(-1, 1, 19_000)
    values[9_500] = np.nan
    lines = table(flags, Port("y", f32, ON_FLAG), values, Fraction(19_000))
    assert lines[:6] == [
        "@f: 57,000 cycles, 3 s",
        "",
        "c  ▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▄██████████████████▄▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁",
        lines[3],
        "   ┬────────┬─────────┬────────┬─────────┬────────┬─────────",
        "   0 s      0.5 s     1 s      1.5 s     2 s      2.5 s",
    ]
    bars = lines[3][3:].strip("·")
    assert lines[3].startswith("y  " + "·" * 19 + "▁") and bars.count("!") == 1
    assert list(bars.replace("!", "")) == sorted(bars.replace("!", "")) and bars.endswith("█")
    facts = " ".join(" ".join(lines).split())
    assert "c i1: true on 19,000 ticks, at 1.03–2.03 s" in facts
    assert "on base on %c, 19,000 ticks: from -1 to 1, last 1, not finite (!) on 1 tick" in facts


@pytest.mark.parametrize("cycles", [2, 200])
def test_ascii_stands_in_where_it_must(cycles):
    lines = table([0] * cycles, Port("y", f32, ON_FLAG), [], encoding="ascii")
    assert set(next(line for line in lines if line.startswith("y"))) == set("y .")


def test_a_label_is_neither_markup_nor_a_control_code(monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert r"[red]\x1b[2J" in table([1], Port("[red]\x1b[2J", f32), [1])[2]
