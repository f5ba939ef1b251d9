"""Several files at once, clocks, and what comes out again."""

import ml_dtypes
import numpy as np
import pytest

from tests.lusc.traces.echo import SAMPLED, echo

NESTED = """
lus.node @main(%x: i32, %d: i1, %c: i1) -> (%y: i32)
    clock { lus.on_clock ((base on %c on not %d, base on %c, base) -> (base on %c on not %d)) } {
  lus.yield(%x : i32)
}
"""


def test_nested_clocks_over_three_formats_and_many_chunks(bench):
    random = np.random.default_rng(1)
    c, d = random.random((2, 1000)) < 0.6
    np.save("x.npy", np.flatnonzero(c & ~d))
    np.savez("d.npz", d=d[c])
    bench.write("c.csv", "c\n" + "".join(f"{flag}\n" for flag in c))
    columns = bench.columns(NESTED, "-i", "x.npy", "-i", "c.csv", "-i", "d.npz")
    assert columns["y"] == [n if c[n] and not d[n] else None for n in range(1000)]


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("0,5", "at cycle 300, %x has a value, but its clock `base on %c` does not tick"),
        ("1,", "at cycle 300, %x has no value, but its clock `base on %c` ticks"),
    ],
)
def test_a_clock_error_names_file_row_port_and_clock(bench, row, words):
    name = bench.write("in.csv", "c,x\n" + "1,1\n" * 300 + f"{row}\n1,1\n")
    result = bench.run(SAMPLED, "-i", name, "--format", "jsonl", status=1)
    assert words in result.err and "in.csv:302" in result.err
    assert len(result.out.splitlines()) == 300


@pytest.mark.parametrize(
    ("values", "words"),
    [([1], "at cycle 2, %x has no value"), ([1, 2, 3], "%x has 3 values, but its clock")],
)
def test_an_array_holds_just_its_ticks(bench, values, words):
    np.savez("in.npz", c=[True, False, True], x=values)
    assert words in bench.refusal(SAMPLED, "-i", "in.npz")


def test_inputs_end_together_unless_cut(bench):
    np.save("a.npy", [1, 2])
    both = [echo(a="i8", b="i8"), "-i", "a=a.npy", "-i", bench.write("b.csv", "b\n3\n4\n5\n")]
    assert "b.csv:4" in bench.refusal(*both)
    assert bench.columns(*both, "--cycles", 2) == {"a": [1, 2], "b": [3, 4]}
    assert "ends after 2 cycles, but --cycles asks for 3" in bench.refusal(*both, "--cycles", 3)


def test_a_named_file_or_a_held_value_wins_over_a_column(bench):
    np.save("a=1.npy", [7])
    name = bench.write("in.csv", "a,b,c\n1,2,3\n")
    program = echo(a="i8", b="i8", c="i8")
    columns = bench.columns(program, "-i", name, "-i", "a=a=1.npy", "--set", "%b=8")
    assert columns == {"a": [7], "b": [8], "c": [3]}


def test_a_held_value_follows_its_clock(bench):
    name = bench.write("in.jsonl", '{"c": true}\n{"c": false}\n')
    assert bench.columns(SAMPLED, "-i", name, "--set", "x=0.5") == {"y": [0.5, None]}
    assert "does not fit f32" in bench.refusal(SAMPLED, "-i", name, "--set", "x=1e50")


def test_two_json_files_share_the_ports_out(bench):
    first, second = bench.write("b.jsonl", '{"b": 2}\n'), bench.write("a.jsonl", '{"a": 1}\n')
    assert bench.columns(echo(a="i8", b="i8"), "-i", first, "-i", second) == {"a": [1], "b": [2]}


def test_each_input_has_one_file(bench):
    program = echo(a="i8", b="i8", c="i8")
    first, second = bench.write("1.csv", "a,b\n1,2\n"), bench.write("2.csv", "b\n3\n")
    assert "both 1.csv and 2.csv hold %b" in bench.refusal(program, "-i", first, "-i", second)
    assert "no input file holds %a, %c" in bench.refusal(program, "-i", f"b={second}")
    np.save("in.npy", [1])
    assert "--input a=in.npy" in bench.refusal(program, "-i", "in.npy")


DTYPES = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
    "complex<f32>": np.complex64,
    "complex<f64>": np.complex128,
    "i64": np.int64,
}


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "npz"])
@pytest.mark.parametrize("element", DTYPES)
def test_output_reads_back_to_the_same_bits(bench, element, suffix):
    dtype = np.dtype(DTYPES[element])
    values = np.frombuffer(np.random.default_rng(0).bytes(2000 * dtype.itemsize), dtype).copy()
    with np.errstate(invalid="ignore"):
        values[np.isnan(values)] = 1
    if dtype.kind != "i":
        limits = ml_dtypes.finfo(dtype)
        values[:4] = -0.0, -np.inf, limits.max, limits.smallest_subnormal
    np.save("in.npy", values.reshape(-1, 50))
    type = f"tensor<50x{element}>"
    bench.run(echo(x=type), "-i", "in.npy", "-o", f"once.{suffix}")
    bench.run(echo(x_out=type), "-i", f"once.{suffix}", "-o", "twice.npy")
    assert np.load("twice.npy").astype(dtype).tobytes() == values.tobytes()
