import re

import pytest

import lusc
from tests import cli

LUSTRE = """\
const table: f32[300] = [f32(i) for i in 0 .. 299];
node main(x: f32) returns (y: f32);
var recent: f32[300];
let
  recent = window<<300>>(x);
  y = sum(table * recent);
tel
"""
IR = f"""\
lus.node @main(%x: f32) -> (%y: f32) {{
  %table = arith.constant dense<{[float(n) for n in range(300)]}> : tensor<300xf32>
  %zeros = arith.constant dense<0.0> : tensor<300xf32>
  %recent = lus.window %zeros %x : (tensor<300xf32>, f32) -> tensor<300xf32>
  %y = lus.composite "dot"(%table, %recent) {{spec = "k,k->"}} : (tensor<300xf32>, tensor<300xf32>) -> f32
  lus.yield(%y : f32)
}}
"""
TWO_CLOCKS = """\
node main(x: f32[100]; given: bool) returns (a, b: bool; y: f32 when a; z: f32 when b);
var count: i32;
let
  count = 0 fby ({next});
  a = {a};
  b = {b};
  y = (x when a) @ (x when a);
  z = (x when b) @ (x when b);
tel
"""


@pytest.mark.parametrize(
    ("name", "text", "table", "window"), [("a.lus", LUSTRE, 1, 5), ("a.mlir", IR, 2, 4)]
)
def test_the_largest_arrays_have_their_lines(name, text, table, window, tmp_path):
    (path := tmp_path / name).write_text(text)
    compile = "compile", path, "--target", "cortex-m4", "--no-blocks", "-o", tmp_path / "out"
    error = cli.lusc(*compile, "--flash-limit", "1199", status=1).err
    assert "1,200 bytes of flash" in error and re.search(rf"f32\[300\] at \S+{name}:{table}", error)
    assert not (tmp_path / "out").exists()
    report = cli.lusc(*compile, "--flash-limit", "1200", status=0).out
    assert "code is not counted" in error
    assert "leave 0 bytes of the flash limit; code is not counted" in report
    assert re.search(rf"\nf32\[300\] +1,200  \S+{name}:{table}\n", report)
    assert re.search(rf"\nstate recent f32\[300\] +1,200  \S+{name}:{window}\n", report)


@pytest.mark.parametrize(
    ("next", "a", "b", "worst", "mean", "mean_is"),
    [
        ("0", 'periodic("(1000)")', 'periodic("(0010)")', 100, 50, "exact"),
        ("0", 'periodic("1(0100)")', 'periodic("1(0001)")', 200, 50, "exact"),
        ("0", 'periodic("(10)")', 'periodic("(00001)")', 200, 70, "exact"),
        ("if count = 9 then 0 else count + 1", "count < 3", "count = 5", 100, 40, "exact"),
        ("0", 'periodic("(1000)")', "given", 200, 125, "at most"),
        ("count + 1", "count mod 4 = 0", "count = 2000000000", 200, 25, "about"),
    ],
)
def test_the_worst_and_the_mean_cycle(next, a, b, worst, mean, mean_is):
    program = lusc.loads(TWO_CLOCKS.format(next=next, a=a, b=b), "a.lus")
    work = program.compile(target="portable").cycle_work
    assert (work.worst[0], work.mean_is) == (worst, mean_is)
    assert work.mean[0] == pytest.approx(mean, rel=1e-3)
