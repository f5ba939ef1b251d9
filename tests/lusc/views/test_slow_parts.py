"""The compile report says what got no block or no vectors."""

import pytest

import lusc
from lusc.views import resources

MIXED = """open filters;
node main(x: f32; n: int[64]) returns (y, peak: f32; q: int[64]);
let
  y = fir(x, [f32(i) for i in 0 .. 63]);
  peak = max(x, 0.5 * (0.0 fby peak));
  q = n mod 7;
tel
"""


def slow_lines(text, **options):
    code = lusc.loads(text, name="a.lus").compile("main", **{"target": "avx2", **options})
    lines = ["".join(part for part, _ in line) for line in resources.report(code)]
    return [" ".join(line.split()) for line in lines if line.startswith("no ")]


def test_each_part_has_its_line_and_its_reason():
    assert slow_lines(MIXED) == [
        "no block a.lus:5 it feeds back within a block",
        "no vectors a.lus:6 there is no vector form of rem for i32",
    ]


def test_a_part_of_the_library_is_charged_to_its_use():
    text = MIXED.replace("max(x, 0.5 * (0.0 fby peak))", "one_pole(x, x)")
    assert slow_lines(text)[0] == "no block a.lus:5 it feeds back within a block"


def test_a_loop_that_may_fault_says_so():
    lines = slow_lines(MIXED.replace("n mod 7", "7 / n"))
    assert "no vectors a.lus:6 it checks each element for a fault" in lines


def test_a_node_without_a_block_names_the_cause():
    (line, *_) = slow_lines(MIXED.replace("n mod 7", "7 div n"))
    assert line.startswith("no block all a.lus:6 might fault")


@pytest.mark.parametrize(
    ("equations", "cause"),
    [
        ("c = x > 0.0; y = fir(x when c, h);", "on a clock with no short, fixed period"),
        (
            "c = x > 0.0; y = h @ (window<<99>>(x) when c);",
            "on a clock with no short, fixed period",
        ),
        ("(c, y) = resample_down<<9, 10>>(x, h);", "meets more than 8 sets of taps in turn"),
    ],
)
def test_a_fir_filter_without_a_block_names_the_cause(equations, cause):
    text = f"""open filters; open rates; const h = [f32(i) for i in 0 .. 98];
        node main(x: f32) returns (c: bool; y: f32 when c); let {equations} tel"""
    assert slow_lines(text)[0].endswith(cause)


def test_options_and_targets_are_causes_too():
    assert slow_lines(MIXED, target="portable", blocks=False) == [
        "no block all blocks are turned off",
        "no vectors all portable has none",
    ]
