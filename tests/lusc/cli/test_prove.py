import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.cli import COMMAND, lusc

PROGRAM = """type key = enum { Up, Down };
node main(pressed: key; d: int; noise: real) returns (n, q: int);
let
  n = (0 fby n) + (if pressed = Up then 1 else 0);
  q = 100 / d;
  check "../) (assert false) |x|" n < 3;
  check "fine" pressed = Up or pressed = Down;
tel
"""
ENDLESS = """node main(x, y, z: int) returns (ok: bool);
let ok = x * x * x + y * y * y + z * z * z <> 114; check ok; tel
"""


@pytest.fixture
def program(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("p.lus").write_text(PROGRAM)
    return "p.lus"


def test_json_and_traces_that_replay(program):
    found = json.loads(lusc("prove", program, "--format", "json", "-o", "out", status=1).out)
    first, second = found["properties"]
    assert (first["verdict"], first["cycles"], first["line"]) == ("falsified", 3, 6)
    assert second == {"name": "fine", "verdict": "valid"}
    assert first["trace"] == "out/assert-false-x.csv"
    assert "fails at cycle 2" in lusc("run", program, "--input", first["trace"], "--backend", "reference", status=1).err  # fmt: skip
    (fault,) = found["faults"]
    assert "division by zero in `/` at cycle 0" in lusc("run", program, "--input", fault["trace"], "--backend", "reference", status=1).err  # fmt: skip


def test_text_shows_only_the_streams_that_matter(program):
    text = lusc("prove", program, "--ideal", status=1).out
    assert "pressed  Up  Up  Up\nn         1   2   3\n" in text
    assert "noise" not in text and "says nothing of overflow" in text
    assert list(Path().iterdir()) == [Path(program)]


def test_annotations_and_sarif_point_at_the_property(program):
    lines = lusc("prove", program, "--format", "github", status=1).out.splitlines()
    assert [line.split(",col")[0] for line in lines] == [
        f"::error file=p.lus,line={n}" for n in (6, 5)
    ]
    (run,) = json.loads(lusc("prove", program, "--format", "sarif", "--ideal", status=1).out)[
        "runs"
    ]
    (result,) = run["results"]
    assert result["ruleId"] == "falsified"
    assert result["locations"][0]["physicalLocation"]["region"]["startLine"] == 6


def test_the_trace_of_a_node_without_inputs_has_all_its_cycles(program):
    Path(program).write_text(
        'node main() returns (n: int); let n = 0 fby (n + 1); check "c" n < 2; tel'
    )
    lusc("prove", program, "-o", ".", status=1)
    result = lusc("run", program, "--input", "c.csv", "--backend", "reference", status=1)
    assert "fails at cycle 2" in result.err


def test_a_bad_program_or_call(program):
    Path("bad.lus").write_text("node main(x: int) returns (y: bool); let y = x; tel")
    found = json.loads(lusc("prove", "bad.lus", "--format", "json", status=1).out)
    assert found["properties"] == [] and found["diagnostics"][0]["code"] == "type"
    for seconds in ("0", "-1", "nan", "soon"):
        lusc("prove", program, f"--timeout={seconds}", status=2)


def test_without_the_solver(program, monkeypatch):
    monkeypatch.setitem(sys.modules, "z3", None)
    assert "pip install z3-solver" in lusc("prove", program, status=1).err


def never_ends(*_):
    while True:
        pass


def test_the_timeout_cuts_short_the_front_end(program, monkeypatch):
    monkeypatch.setattr("lusc.cli.prove._LEAST_CHECKING_SECONDS", 0)
    monkeypatch.setattr("lusc.cli.prove.check_path", never_ends)
    found = json.loads(lusc("prove", program, "--timeout", "0.1", "--format", "json", status=1).out)
    assert found["properties"] == [] and found["diagnostics"][0]["code"] == "limit"


@pytest.mark.parametrize("is_lowered", [False, True])
def test_what_is_open_at_the_timeout_is_unknown(program, monkeypatch, is_lowered):
    monkeypatch.setattr("lusc.cli.prove._LEAST_CHECKING_SECONDS", 600)
    if not is_lowered:
        monkeypatch.setattr("lusc.prover.encoding.model.lowered_for_proof", never_ends)
    Path(program).write_text(ENDLESS)
    result = lusc("prove", program, "--ideal", "--timeout", "0.5", "--format", "json", status=1)
    (found,) = json.loads(result.out)["properties"]
    assert (found["verdict"], found["cycles"]) == ("unknown", 0)
    assert not engines_of(os.getpid())


def status_of(pid):
    """The fields of a process that follow its name, or none if it is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return []


def engines_of(parent):
    children = Path(f"/proc/{parent}/task").glob("*/children")
    pids = [pid for listing in children for pid in listing.read_text().split()]
    return [pid for pid in pids if b"lusc.prover" in Path(f"/proc/{pid}/cmdline").read_bytes()]


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=lambda number: number.name)
def test_no_engine_outlives_the_command(program, number):
    Path(program).write_text(ENDLESS)
    with subprocess.Popen(
        [*COMMAND, "prove", program, "--ideal", "--timeout", "600"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as command:
        try:
            wait_for(lambda: len(engines_of(command.pid)) >= 2)
            engines = engines_of(command.pid)
            # Half a second of work, in ticks, puts an engine inside the solver.
            wait_for(lambda: any(int(x[11]) > 50 for x in map(status_of, engines) if x))
            command.send_signal(number)
            assert command.communicate()[1] == b""
        finally:
            command.kill()
    assert command.returncode == (130 if number == signal.SIGINT else -number)
    wait_for(lambda: all(status_of(pid)[:1] in ([], ["Z"]) for pid in engines))
