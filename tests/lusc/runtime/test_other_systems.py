"""A system without POSIX's calls, such as Windows, made by hiding them."""

import ctypes

import pytest

import lusc
from tests import cli

DOUBLE = (
    "lus.node @main(%x: f32) -> (%y: f32) {\n %y = arith.addf %x, %x : f32\n lus.yield(%y : f32) }"
)


@pytest.fixture(autouse=True)
def _without_posix_files(monkeypatch):
    for name in "statvfs", "geteuid", "getuid", "fchown", "O_NOFOLLOW", "O_NONBLOCK":
        monkeypatch.delattr(f"os.{name}")


def refuse_no_name(name):
    raise TypeError("LoadLibrary() argument 1 must be str, not None")


@pytest.fixture(params=[refuse_no_name, lambda name: object()], ids=["no-process", "no-dlclose"])
def _without_posix_loader(request, monkeypatch):
    monkeypatch.setattr(ctypes, "CDLL", request.param)


def test_native_code_runs_without_a_cache():
    assert lusc.loads(DOUBLE).instantiate(backend="native").step({"x": 2}) == {"y": 4}


@pytest.mark.usefixtures("_without_posix_loader")
def test_auto_takes_the_interpreter_and_native_is_refused():
    with pytest.warns(RuntimeWarning, match="cannot be loaded on this system, so the slower"):
        assert lusc.loads(DOUBLE).instantiate().step({"x": 2}) == {"y": 4}
    with pytest.raises(lusc.Error, match="cannot be loaded on this system"):
        lusc.loads(DOUBLE).instantiate(backend="native")


@pytest.mark.usefixtures("_without_posix_loader")
def test_the_command_runs_with_a_notice(tmp_path):
    (tmp_path / "double.mlir").write_text(DOUBLE)
    options = ["--set", "x=21", "--cycles", 1]
    ended = cli.lusc("run", tmp_path / "double.mlir", *options, status=0)
    assert "42" in ended.out and "note: native code cannot be loaded" in ended.err
