"""A long file is read in blocks, and must give just what its rows give one by one."""

import random
from contextlib import ExitStack

import numpy as np
import pytest
from xdsl.dialects.builtin import bf16, f16, f32, f64, i1, i16, i64

from lus.base.types import tensor
from lus.diagnostics import Error
from lusc.support.ports import Condition, Interface, Port
from lusc.traces import csv_blocks, csv_reader, reading
from lusc.traces.feed import Feed
from tests.lusc.traces.echo import echo

ODD_CELLS = [
    *[
        "0x10",
        "+3",
        "3.0",
        "3.",
        "1e3",
        "1e999",
        "nan",
        "nan(1)",
        "-inf",
        "Infinity",
        "1_0",
        "-",
        "NA",
        "-0",
        "1.234",
        "1,234",
        "0,5",
        "--1",
        ".",
        "1d2",
    ],
    *["", " 7 ", "\t7", "\u22121", '"4"', ' "4"', '"', '"a\nb"', "\n", "1,2,3", "32768", "65520"],
    *["yes", "TRUE", "\0", "1 2", "-.5", "007", "1e-999", "9223372036854775808"],
]


def read(path, ports, decimal=None):
    """The bits of all that is delivered, and then the error, if there is one."""
    interface, found = Interface("f", ports, ()), []
    with ExitStack() as stack:
        opener = reading.Opener(interface, stack, found.append, decimal=decimal)
        try:
            sources = opener.sources([reading.Binding(str(path))])
            for chunk in Feed(interface, sources, None).chunks(64):
                found += [(s.values.tobytes(), s.present.tolist()) for s in chunk.streams.values()]
        except Error as error:
            found.append(str(error))
    return found


@pytest.fixture
def blocks(monkeypatch):
    """Whether Arrow took each block that it was offered."""
    taken, parse = [], csv_blocks.BlockParser.parse

    def spy(*arguments):
        taken.append((streams := parse(*arguments)) is not None)
        return streams

    monkeypatch.setattr(csv_blocks.BlockParser, "parse", spy)
    return taken


@pytest.mark.parametrize("size", [2, 20])
@pytest.mark.parametrize("delimiter", ",; ")
def test_blocks_and_rows_agree(tmp_path, monkeypatch, blocks, delimiter, size):
    monkeypatch.setattr(csv_reader, "_SHORTEST_BLOCK", 1)
    path = tmp_path / "in.csv"
    for seed in range(80):
        chance = random.Random(seed)
        ports = (
            Port("c", i1),
            Port("n", chance.choice([i16, i64])),
            Port("x", chance.choice([f16, bf16, f32, f64])),
            Port("t", tensor([size], f32), (Condition(0, True),)),
        )
        number = chance.choice(["{:.3f}", "{!r}", "{:.0f}"]).format
        mark = chance.choice(".,") if delimiter == ";" else "."
        rows = [["c", "n", "x", *(f"t[{n}]" for n in reversed(range(size))), "note"]]
        for _ in range(6):
            x, *t = (number(chance.uniform(1, 99)).replace(".", mark) for _ in range(size + 1))
            c = chance.randrange(2)
            t = t if c else ["-" * (delimiter == " ")] * size
            rows.append([str(c), str(chance.randint(-99, 99)), x, *t, "a"])
        rows = [row[:-1] for row in rows] if delimiter == " " else rows  # or it is prose
        for _ in range(chance.randrange(3)):
            row = chance.choice(rows[1:])
            row[chance.choice([0, 1, 1, 2, 2, 3, -1])] = chance.choice(ODD_CELLS)
        path.write_text("".join(delimiter.join(row) + "\n" for row in rows), encoding="utf-8")
        decimal = chance.choice([None, None, mark])
        monkeypatch.setattr(csv_reader, "LONG_FILE_BYTES", 2**40)
        by_rows = read(path, ports, decimal)
        monkeypatch.setattr(csv_reader, "LONG_FILE_BYTES", 0)
        assert read(path, ports, decimal) == by_rows, path.read_text(encoding="utf-8")
    assert 20 < sum(blocks) < len(blocks) - 10


def test_a_long_file_keeps_every_bit(tmp_path, blocks):
    n = np.random.default_rng(0).integers(-(2**63), 2**63, 30_000)
    x = np.where(np.isnan(n.view(float)), np.inf, n.view(float))
    rows = [f"{a!r},{b}\n" for a, b in zip(x.tolist(), n.tolist(), strict=True)]
    rows[15_000] = rows[15_000].replace(",", ",\t")
    (path := tmp_path / "in.csv").write_text("x,n\n" + "".join(rows))
    found = read(path, (Port("x", f64), Port("n", i64)))
    assert b"".join(bits for bits, _ in found[::2]) == x.tobytes()
    assert b"".join(bits for bits, _ in found[1::2]) == n.tobytes()
    assert sum(blocks) > 2


@pytest.mark.parametrize(
    ("row", "words"),
    [("0.5", "1 cell"), ("0.5,128", "does not fit i8"), (",1", "at cycle 3000, %x has no value")],
)
def test_an_error_deep_in_a_long_file_has_its_line(bench, row, words):
    rows = [f"0.5,{' ' * 200}1"] * 4000
    rows[3000] = row
    name = bench.write("in.csv", "\n".join(["x,n", *rows]))
    err = bench.refusal(echo(x="f32", n="i8"), "-i", name, "-o", "out.npz")
    assert "in.csv:3002\n" in err and words in err
