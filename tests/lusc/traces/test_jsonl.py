import math

import pytest

from tests.lusc.traces.echo import SAMPLED, echo

MIXED = echo(x="f32", n="i8", c="i1", t="tensor<2x1xf64>", z="complex<f32>")
GOOD = {"x": "0.5", "n": "-128", "c": "true", "t": "[[1], [2.5]]", "z": "[1, -2]"}


def line(**changes):
    return "{" + ", ".join(f'"{key}": {text}' for key, text in (GOOD | changes).items()) + "}\n"


def test_each_kind_of_value(bench):
    columns = bench.columns(MIXED, "-i", bench.write("in.jsonl", line()))
    assert columns == {"x": [0.5], "n": [-128], "c": [True], "t": [[[1], [2.5]]], "z": [[1, -2]]}


def test_null_and_no_key_are_absent(bench):
    text = '{"c": true, "x": 1}\n{"c": false, "x": null}\n{"c": false}\n'
    assert bench.columns(SAMPLED, "-i", bench.write("in.jsonl", text)) == {"y": [1, None, None]}


def test_looser_spellings(bench):
    text = (
        '\ufeff{"%X": "-inf", "N": 3.0, "C": 1, "note": {"a": []}}\r\n{"x": NaN, "n": "4", "c": 0}'
    )
    columns = bench.columns(echo(x="f32", n="i8", c="i1"), "-i", bench.write("in.txt", text))
    assert columns["x"][0] == -math.inf and math.isnan(columns["x"][1])
    assert (columns["n"], columns["c"]) == ([3, 4], [True, False])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (line(n="128"), "%n: `128` does not fit i8"),
        (line(n="1.5"), "%n: `1.5` does not fit i8"),
        (line(x="1e39"), "`1e39` does not fit f32"),
        (line(t="[[1e999], [0]]"), "`1e999` does not fit f64"),
        (line(x="1" + "0" * 400), "does not fit f32"),
        (line(x="true"), "`true` does not fit f32"),
        (line(c="2"), "does not fit i1"),
        (line(t="[1, 2]"), "expected a list of 1"),
        (line(t="[[1], [null]]"), "`null` does not fit f64"),
        (line(z="[1, 2, 3]"), "expected [re, im]"),
        (line()[:-2] + ', "x": 2}\n', "two values for %x"),
        (line().replace('"x"', '"xx"'), "these keys name no input: `xx`"),
        (line()[:-5], "this is not JSON"),
        ("[1, 2]\n", "no JSON object"),
        ("[" * 100_000, "nested too deep"),
    ],
    ids=lambda text: text[-30:],
)
def test_a_bad_line_is_refused_after_the_good_ones(bench, text, words):
    name = bench.write("in.jsonl", line() + text)
    result = bench.run(MIXED, "-i", name, "--format", "jsonl", status=1)
    assert "in.jsonl:2" in result.err and words in result.err
    assert len(result.out.splitlines()) == 1


def test_a_blank_line_is_skipped_aloud(bench):
    name = bench.write("in.jsonl", '{"x": 1}\n\n{"x": 2}\n')
    result = bench.run(echo(x="i8"), "-i", name, "--format", "csv")
    assert result.out == "x_out\n1\n2\n" and "in.jsonl:2" in result.err
