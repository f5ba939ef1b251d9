import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from lusc.cli.main import COMMANDS
from tests.cli import COMMAND, lusc
from tests.support import ROOT

COUNTER = ROOT / "samples" / "counter.mlir"


def packages_imported_by(*command_lines):
    script = f"""
import sys
from lusc.cli.main import main
assert all(main(line) == 0 for line in {[list(map(str, line)) for line in command_lines]})
print(*{{name.partition(".")[0] for name in sys.modules}})
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return set(done.stdout.splitlines()[-1].split())


def test_help_imports_nothing_heavy():
    imported = packages_imported_by(["--help"], *([command, "--help"] for command in COMMANDS))
    assert not imported & {"xdsl", "networkx", "numpy", "rich"}


def test_checking_imports_only_what_it_needs():
    imported = packages_imported_by(["check", ROOT / "samples" / "causal_conv.mlir"])
    assert "xdsl" in imported
    assert not imported & {"numpy", "rich", "ml_dtypes", "soundfile", "matplotlib", "onnx"}


def test_help_and_version():
    assert all(command in lusc("--help", status=0).out for command in COMMANDS)
    assert lusc("--version", status=0).out.startswith("lusc 0.")


@pytest.mark.parametrize(
    "line",
    [
        "",
        "frobnicate",
        "check",
        "check a.mlir --format xml",
        "lower a.mlir b.mlir",
        "compile a.mlir",
        "compile a.mlir -o out --target vax",
        "compile a.mlir -o out --kernel dot",
        "compile a.mlir -o out --kernel dot=f --kernel dot=g",
        "compile a.mlir -o out --ram-limit lots",
        "graph a.mlir -o a.jpg",
        "opt a.mlir -p no-such-pass",
        "opt a.mlir -p cse{",
        "opt a.mlir -p cse{speed=1}",
    ],
)
def test_a_wrong_call_exits_with_2(line):
    result = lusc(*line.split(), status=2)
    assert "usage: lusc" in result.err and not result.out


@pytest.mark.parametrize("command", ["check", "clocks", "graph", "lower", "opt", "compile -o out"])
def test_a_missing_file_is_an_input_error(command, tmp_path):
    result = lusc(*command.split(), tmp_path / "missing.mlir", status=1)
    assert "error[input]" in result.err and "missing.mlir" in result.err


def test_an_output_that_cannot_be_written_is_named(tmp_path):
    result = lusc("lower", COUNTER, "-o", tmp_path / "no" / "out.mlir", status=1)
    assert "error[input]" in result.err and "no/out.mlir" in result.err


def test_a_closed_pipe_ends_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, "lower", COUNTER], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_one_error():
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*COMMAND, "lower", COUNTER], stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (1, b"error[input]: No space left on device\n")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda s: s.name)
def test_a_signal_ends_quietly(number, tmp_path):
    os.mkfifo(source := tmp_path / "slow.mlir")
    process = subprocess.Popen(
        [*COMMAND, "check", source],
        stderr=subprocess.PIPE,
        # A shell starts background jobs with SIGINT ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    with source.open("w"):  # It opens once lusc is reading.
        process.send_signal(number)
        _, err = process.communicate(timeout=60)
    assert (process.returncode, err) == (128 + number, b"")


def test_an_ascii_locale_shows_no_traceback(tmp_path):
    (source := tmp_path / "a.mlir").write_text("lus.node @f() -> () // é", encoding="utf-8")
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run([*COMMAND, "clocks", source], env=environment, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
