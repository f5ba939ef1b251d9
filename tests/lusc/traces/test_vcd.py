import math
import struct
from collections import defaultdict

from vcd.reader import TokenKind, tokenize

from tests.lusc.traces.echo import SAMPLED, echo


def changes(path):
    """Each variable's values, by the time at which it takes them; and when the dump ends."""
    names, found, time = {}, defaultdict(dict), 0
    with path.open("rb") as file:
        for token in tokenize(file):
            if token.kind is TokenKind.VAR:
                names[token.data.id_code] = token.data.reference
            elif token.kind is TokenKind.CHANGE_TIME:
                time = token.data
            elif token.kind.name.startswith("CHANGE"):
                found[names[token.data.id_code]][time] = token.data.value
    return found, time


def test_absent_is_z(bench):
    name = bench.write("in.csv", "c,x\n1,1.5\n1,1.5\n0,\n1,0\n")
    bench.run(SAMPLED, "-i", name, "-o", "out.vcd")
    found, end = changes(bench.folder / "out.vcd")
    assert (found["c"], end) == ({0: "1", 2: "0", 3: "1"}, 4)
    assert found["y_bits"] == {0: int.from_bytes(struct.pack(">f", 1.5)), 2: "z", 3: 0}
    assert (found["y"][0], found["y"][3]) == (1.5, 0) and math.isnan(found["y"][2])


def test_only_changes_are_written_across_chunks(bench):
    text = "t[0],t[1],z\n" + "-1,2,1+2j\n" * 600 + "-1,3,1+2j\n"
    program = echo(t="tensor<2xi8>", z="complex<f32>")
    bench.run(program, "-i", bench.write("in.csv", text), "-o", "out.vcd")
    found, _ = changes(bench.folder / "out.vcd")
    assert (found["t_0"], found["t_1"], found["z_im"]) == ({0: 255}, {0: 2, 600: 3}, {0: 2})


def test_a_label_stays_one_name(bench):
    program = (
        "lus.node @main(%$end: i1) -> (%a.b: i1, %a_b: i1) { lus.yield(%$end : i1, %$end : i1) }"
    )
    bench.run(program, "--set", "$end=true", "--cycles", 1, "-o", "out.vcd")
    assert sorted(changes(bench.folder / "out.vcd")[0]) == ["_end", "a_b", "a_b_1"]
