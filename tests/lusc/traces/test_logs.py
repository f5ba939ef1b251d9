"""Logs with timestamps: joins, derived carriers, named columns, units and filler values."""

import json
import random
import sys
from datetime import UTC, datetime, timedelta, timezone
from subprocess import PIPE, Popen

import numpy as np
import pytest

from lusc.traces import csv_reader
from tests.cli import lusc
from tests.lusc.traces.echo import SAMPLED, echo

FUSED = """
lus.node @main(%a: f64, %fix: i1, %z: f64) -> (%a_out: f64, %fix_out: i1, %z_out: f64)
    clock { lus.on_clock ((base, base, base on %fix) -> (base, base, base on %fix_out)) } {
  lus.yield(%a : f64, %fix : i1, %z : f64)
}
"""
IMU = "t,a\n0.0,1\n0.1,2\n0.2,3\n0.3,4\n"
JOIN = ("-i", "gps.csv", "-i", "imu.csv", "--time", "t", "--time", "stamp")
DERIVED = (*JOIN, "--derive", "fix")


def logs(bench, gps, imu=IMU):
    bench.write("imu.csv", imu)
    bench.write("gps.csv", gps)


def test_a_row_lands_on_the_first_cycle_at_or_after_its_time(bench):
    logs(bench, "stamp,z\n-1,5\n-0.5,5\n0,6\n0.100000001,7\n0.30000000000000004,8\n0.31,9\n")
    result = bench.run(FUSED, *DERIVED, "--format", "csv")
    assert result.out.split() == [
        "t,a_out,fix_out,z_out",
        "0.0,1.0,true,6.0",
        "0.1,2.0,false,",
        "0.2,3.0,true,7.0",
        "0.3,4.0,true,8.0",
    ]
    assert "3 rows are left out: 2 before the first cycle and 1 after the last" in result.err


def test_a_carrier_in_a_slower_file_is_false_between_its_rows(bench):
    logs(bench, "stamp,fix,z\n0.05,1,7\n0.2,0,nan\n")
    columns = bench.columns(FUSED, *JOIN)
    assert (columns["fix"], columns["z"]) == ([False, True, False, False], [None, 7, None, None])


def test_a_run_of_some_cycles_does_not_wait_for_the_end_of_a_pipe(bench):
    logs(bench, "")
    bench.write("fused.mlir", FUSED)
    words = ["run", "fused.mlir", "-i", "-", *DERIVED[2:], "--cycles", "2", "--format", "csv"]
    line = [sys.executable, "-m", "lusc", *words, "--backend", "reference"]
    with Popen(line, stdin=PIPE, stdout=PIPE, text=True) as process:
        print("stamp,z\n0.05,7\n0.15,8", file=process.stdin, flush=True)
        assert process.wait(timeout=120) == 0
        assert process.stdout.read().split()[1:] == ["0.0,1.0,false,", "0.1,2.0,true,7.0"]


def iso(nanoseconds, hours):
    whole, part = divmod(nanoseconds, 10**9)
    moment = datetime.fromtimestamp(whole, timezone(timedelta(hours=hours))).isoformat()
    return f"{moment[:19]}.{part:09}{moment[19:]}"


SPELLINGS = {
    "seconds": (lambda n: f"{n // 10**9}.{n % 10**9:09}", lambda n: f"{n}e-9"),
    "nanoseconds": (str, lambda n: f"{str(n)[0]}.{str(n)[1:]}E+18"),
    "zones": (lambda n: iso(n, 0).replace("+00:00", "Z"), lambda n: iso(n, -3.5).replace("T", " ")),
}


@pytest.mark.parametrize("in_blocks", [False, True])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_long_join_is_exact_to_a_nanosecond(bench, monkeypatch, spelling, in_blocks):
    monkeypatch.setattr(csv_reader, "LONG_FILE_BYTES", 0 if in_blocks else 2**30)
    rng = random.Random(0)
    start = int(datetime(2024, 3, 31, tzinfo=UTC).timestamp()) * 10**9 - 2000
    cycles = [start + 3 * n for n in range(1200)]
    stamps = {n: cycles[n] - rng.randrange(3) for n in range(1, 1200) if rng.random() < 0.4}
    leading, following = SPELLINGS[spelling]
    imu = "t,a\n" + "".join(f"{leading(time)},0.5\n" for time in cycles)
    logs(bench, "stamp,z\n" + "".join(f"{following(x)},{n}\n" for n, x in stamps.items()), imu)
    rows = [row.split(",") for row in bench.run(FUSED, *DERIVED, "--format", "csv").out.split()[1:]]
    assert [row[0] for row in rows] == list(map(leading, cycles))
    assert [row[3] for row in rows] == [f"{n}.0" * (n in stamps) for n in range(1200)]


@pytest.mark.parametrize(
    ("gps", "imu", "message", "place"),
    [
        ("stamp,z\n0.11,1\n0.2,2\n", IMU, "two rows land on one cycle", "gps.csv:3"),
        ("stamp,z\n0.2,1\n0.1,2\n", IMU, "time runs backwards", "gps.csv:3"),
        ("stamp,z\n0.2,1\n9,2\n8,3\n", IMU, "time runs backwards", "gps.csv:4"),
        ("stamp,z\n", IMU + "0.29,5\n", "time runs backwards", "imu.csv:6"),
        ("stamp,z\n0.1,1\n,2\n", IMU, "this row has no time", "gps.csv:3"),
        ("stamp,z\n01/02/2024 12:00,1\n", IMU, "is not a time", "gps.csv:2"),
        ("stamp,z\n2024-02-30T12:00:00,1\n", IMU, "is not a time", "gps.csv:2"),
        ("stamp,z\n1e999999999,1\n", IMU, "is not a time", "gps.csv:2"),
        ("stamp,z\n2024-01-01T00:00:00Z,1\n", IMU, "but imu.csv has a number", "gps.csv:2"),
        ("stamp,z\n2024-01-01T00:00Z,1\n", "t,a\n2024-01-01T00:00,1\n", "without a", "gps.csv:2"),
        ("stamp,z\n", "t,a\n2024-01-01T00:00Z,1\n2024-01-02,1\n", "the row before", "imu.csv:3"),
        ("when,z\n0.1,1\n", IMU, "no column for the time (`t` or `stamp`)", "gps.csv:1"),
    ],
)
def test_times_that_cannot_be_joined(bench, gps, imu, message, place):
    logs(bench, gps, imu)
    err = bench.refusal(FUSED, *DERIVED, "-o", "out.csv")
    assert message in err and place in err and "out.csv" not in bench.files()


def test_a_file_with_two_of_the_names_takes_that_of_its_turn(bench):
    logs(bench, "t,stamp,z\n0.1,0.3,7\n")
    assert bench.columns(FUSED, *DERIVED)["z"] == [None, 7, None, None]
    assert "could be any of" in bench.refusal(FUSED, *DERIVED, "--time", "third")


def test_stated_units_of_time_are_converted(bench):
    logs(bench, "stamp,z\nms,m\n200,7\n", IMU.replace("t,", "Time (s),"))
    assert bench.columns(FUSED, *DERIVED, "--time", "Time (s)")["z"] == [None, None, 7, None]


def test_logs_on_base_must_each_have_a_row_for_every_cycle(bench):
    program = echo(t="f64", a="f32", b="f32")
    logs(bench, IMU.replace("a", "b"))
    assert bench.columns(program, *JOIN[:6]) == {
        "t": [0, 0.1, 0.2, 0.3],
        "a": [1, 2, 3, 4],
        "b": [1, 2, 3, 4],
    }
    logs(bench, "t,b\n0,1\n0.2,1\n")
    err = bench.refusal(program, *JOIN[2:4], *JOIN[:2], "--time", "t")
    assert "at cycle 1, %b has no value" in err and "no row of this log lands" in err


def test_json_lines_join_with_csv(bench):
    bench.write("imu.csv", IMU)
    bench.write("gps.jsonl", '{"stamp": 1e-1, "alt": 7}\n\n{"stamp": 0.25, "alt": NaN}\n')
    flags = ["-i", "gps.jsonl", *DERIVED[2:], "--column", "z=alt"]
    assert bench.columns(FUSED, *flags)["z"] == [None, 7, None, None]


@pytest.mark.parametrize(
    ("times", "in_json", "array"),
    [
        (["+.5", "1."], [0.5, 1], np.array([0.5, 1])),
        ([str(2**60), str(2**60 + 1)], [2**60, 2**60 + 1], np.array([2**60, 2**60 + 1])),
        (
            ["2024-01-01T01:00:00.000000001+01:00", "2024-01-02T00:00Z"],
            None,
            np.array(["2024-01-01T00:00:00.000000001", "2024-01-02"], "M8[ns]"),
        ),
    ],
)
def test_outputs_carry_the_time(bench, times, in_json, array):
    bench.write("in.csv", f"t,x\n{times[0]},1\n{times[1]},2\n")
    outputs = ["-o", "o.npz", "-o", "o.jsonl", "-o", "o.vcd", "--format", "table"]
    table = bench.run(echo(x="f32"), "-i", "in.csv", "--time", "t", *outputs).out
    rows = map(json.loads, (bench.folder / "o.jsonl").read_text().splitlines())
    assert [row["t"] for row in rows] == (in_json or times)
    np.testing.assert_array_equal(np.load("o.npz")["t"], array, strict=True)
    shown = list(map(str, in_json or times))
    assert table.splitlines()[1].split() == ["t", *shown]
    assert f"s{shown[1]} " in (bench.folder / "o.vcd").read_text()


def test_the_time_gives_way_to_an_output_of_its_name(bench):
    bench.write("in.csv", "x_out,x\n5,1\n")
    result = bench.run(echo(x="i8"), "-i", "in.csv", "--time", "x_out", "--format", "csv")
    assert result.out == "x_out_1,x_out\n5,1\n"


@pytest.mark.parametrize(
    ("text", "time", "headers"),
    [
        pytest.param(
            '"Time (s)";"Acceleration x (m/s^2)";"Acceleration y (m/s^2)"\n'
            "1,000000000E-2;1,500000000E0;-2,000000000E0\n",
            "Time (s)",
            "Acceleration x (m/s^2),Acceleration y (m/s^2)",
            id="phyphox",
        ),
        pytest.param(
            "time,seconds_elapsed,z,y,x\n1700000000123456800,0.1,9.8,-2,1.5\n",
            "time",
            "x,y",
            id="Sensor Logger",
        ),
        pytest.param(
            "timestamp,gyro_rad[0],gyro_rad[1],clipping\n112614307,1.5,-2.0,0\n",
            "timestamp",
            "gyro_rad[0],gyro_rad[1]",
            id="ulog2csv",
        ),
        pytest.param(
            "%time,field.header.frame_id,field.v.x,field.v.y\n1403636579758555392,imu,1.5,-2.0\n",
            "%time",
            "field.v.x,field.v.y",
            id="rostopic",
        ),
        pytest.param(
            "#timestamp [ns],a_x [m s^-2],a_y [m s^-2]\r\n1403636579758555392,1.5,-2\r\n",
            "#timestamp [ns]",
            "a_x [m s^-2],a_y [m s^-2]",
            id="EuRoC",
        ),
        pytest.param(
            ",when,p,q\n0,2024-03-31 12:00:00.010000+02:00,1.5,-2.0\n", "when", "p,q", id="pandas"
        ),
        pytest.param(
            '\ufeffRig 4\n\nZeit;"a, left";"a, right"\n;m/s²;m/s²\n2024-03-31 9:00:00,5;1,5;-2\n;;\n',
            "zeit",
            "a, left,a, right",
            id="spreadsheet",
        ),
        pytest.param("# made by a tool\n# t p q r\n0.5 1.5 -2 0\n", "t", '"p","q"', id="spaces"),
        pytest.param('{"t": 3, "p": 1.5, "q": -2}\n', "t", "p,q", id="keys"),
        pytest.param('{"t": "12:00:00", "p,q": [1.5, -2]}\n', "t", "p,q", id="one key"),
    ],
)
def test_logs_as_loggers_write_them(bench, text, time, headers):
    flags = ["-i", bench.write("log.txt", text), "--time", time, "--column", f"v={headers}"]
    assert bench.columns(echo(v="tensor<2xf32>"), *flags)["v"] == [[1.5, -2]]


@pytest.mark.parametrize(
    ("text", "headers", "message"),
    [
        ("p,q\n1,2\n", "p,r", "no column for %v (`p,r`) among `p`, `q`"),
        ("p,q\n1,2\n", "p", "%v takes 2 of them"),
        ("p,q,p\n1,2,3\n", "p,q", "columns 1 and 3 are both `p`"),
        ('p,r,"p,q","q,r"\n1,2,3,4\n', "p,q,r", "in more than one way"),
    ],
)
def test_columns_that_do_not_fit(bench, text, headers, message):
    flags = ["-i", bench.write("log.csv", text), "--column", f"v={headers}"]
    assert message in bench.refusal(echo(v="tensor<2xf32>"), *flags)


@pytest.mark.parametrize("units", ["s,-,m s^-2", "[s],[1],[furlong]", "s,,", "#s,1,°C", ",a,b"])
def test_a_row_of_units_is_skipped(bench, units):
    bench.write("in.csv", f"t,c,x\n{units}\n0,1,5\n")
    assert bench.columns(SAMPLED, "-i", "in.csv") == {"y": [5]}


def test_a_first_row_without_values_is_a_cycle_if_it_can_be_one(bench):
    bench.write("in.csv", "name,x\nA,-\nB,5\n")
    assert bench.columns(SAMPLED, "-i", "in.csv", "--derive", "c") == {"y": [None, 5]}
    logs(bench, "stamp,z\n,-\n0,7\n")
    assert bench.columns(FUSED, *DERIVED)["z"] == [7, None, None, None]


def test_verify_reads_logs_too(bench):
    logs(bench, "stamp,z\n0.1,7\n")
    result = lusc("verify", bench.write("fused.mlir", FUSED), *DERIVED, status=0)
    assert "agree on 4 cycles" in result.out and "%z_out: 1 tick, equal" in result.out


@pytest.mark.parametrize("rows", ["0,1,m", "0,ture,5 V", ",,oops", "0,1,5\ns,-,m"])
def test_a_row_with_a_mistake_is_not_taken_for_units(bench, rows):
    bench.refusal(SAMPLED, "-i", bench.write("in.csv", f"t,c,x\n{rows}\n0,1,5\n"))


@pytest.mark.parametrize("type", ["f32", "i8"])
def test_nan_beside_a_false_flag_is_absent(bench, type):
    program = SAMPLED.replace("f32", type)
    bench.write("in.csv", "c,x\n0,NaN\n1,5\n")
    bench.write("in.jsonl", '{"c": false, "x": NaN}\n{"c": true, "x": 5}\n')
    for flags in ["in.csv"], ["in.jsonl"], ["in.csv", "--derive", "c"]:
        assert bench.columns(program, "-i", *flags) == {"y": [None, 5]}


def test_other_values_beside_a_false_flag_need_an_option(bench):
    bench.write("in.csv", "c,x\n0,0\n1,5\n0,5\n1,nan\n")
    assert "`--ignore-off-clock`" in bench.refusal(SAMPLED, "-i", "in.csv")
    y = bench.columns(SAMPLED, "-i", "in.csv", "--ignore-off-clock")["y"]
    np.testing.assert_equal(y, [None, 5, None, np.nan])


def test_nothing_is_derived_unasked(bench):
    logs(bench, "stamp,z\n0.1,1\n")
    assert "`--derive fix`" in bench.refusal(FUSED, *JOIN)
    for name, text in ("in.csv", "x\n1\n"), ("in.jsonl", '{"x": 1}\n'):
        assert "`--derive c`" in bench.refusal(SAMPLED, "-i", bench.write(name, text))
    assert "no input is on a clock" in bench.run(FUSED, *JOIN, "--derive", "a", status=2).err


def test_negated_nested_and_enumerated_carriers_are_derived(bench):
    program = """
    type mode = enum { Idle, Walk, Ride };
    node main(m: mode; c: bool when Walk(m); x: int when not c; y: int when Ride(m))
    returns (n: mode);
    let n = m; tel
    """
    bench.write("p.lus", program)
    bench.write("in.csv", "x,y\n1,\n,\n,2\n")
    flags = ["--derive", "m", "--derive", "c", "--backend", "reference"]
    table = lusc("run", "p.lus", "-i", "in.csv", *flags, status=0).out
    rows = [line.split() for line in table.splitlines()]
    assert rows[1:3] == [["m", "Walk", "Idle", "Ride"], ["c", "F", "·", "·"]]
