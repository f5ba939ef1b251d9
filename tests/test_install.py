"""An installed lusc runs the main job away from the checkout, with and without a C compiler.

Nothing is downloaded. Each environment borrows from this one just the packages that the installed
metadata asks for, so an undeclared dependency or a file left out of the wheel fails here.
"""

import os
import shutil
import subprocess
import sys
import venv
from importlib.metadata import Distribution, distribution

import numpy as np
import pytest
import soundfile
from packaging.requirements import Requirement

from tests.support import ROOT, tool

RATE = 16000
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]


def call(*command, **options):
    ended = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert ended.returncode == 0, ended.stderr
    return ended


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """The working tree, as a git repository of its own."""
    folder = tmp_path_factory.mktemp("source") / "repository"
    skipped = shutil.ignore_patterns(".git", ".*venv*", "build", "__pycache__", ".*_cache")
    shutil.copytree(ROOT, folder, ignore=skipped, ignore_dangling_symlinks=True)
    git = [tool("git"), "-C", folder, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull}
    for command in (["init"], ["add", "."], ["commit", "-m", "Copy"]):
        call(*git, *command, env=environment)
    return folder


@pytest.fixture(scope="module", params=["wheel", "git"])
def command(request, source, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    origin = source if request.param == "wheel" else f"git+{source.as_uri()}"
    call(*PIP, "wheel", *OFFLINE, "--wheel-dir", folder, origin)
    venv.create(folder / "venv", symlinks=True)
    call(*PIP, "--python", folder / "venv/bin/python", "install", *OFFLINE, *folder.glob("*.whl"))
    (packages,) = folder.glob("venv/lib/*/site-packages")
    borrow_dependencies(Distribution.at(next(packages.glob("xdsl_lus-*.dist-info"))), packages)
    return folder / "venv/bin/lusc"


def borrow_dependencies(installed, packages):
    for requirement in map(Requirement, installed.requires or []):
        if requirement.marker is None or requirement.marker.evaluate({"extra": ""}):
            found = distribution(requirement.name)
            assert requirement.specifier.contains(found.version, prereleases=True)
            for name in {file.parts[0] for file in found.files} - {"..", "__pycache__"}:
                if not (packages / name).exists():
                    (packages / name).symlink_to(found.locate_file(name))
            borrow_dependencies(found, packages)


@pytest.mark.parametrize("has_compiler", [True, False], ids=["cc", "no cc"])
def test_the_speech_gate_runs(command, tmp_path, has_compiler):
    shutil.copytree(ROOT / "samples", tmp_path / "samples")
    time = np.arange(RATE // 2) / RATE
    voice = sum(np.sin(2 * np.pi * 150 * n * time) for n in range(1, 20)) / 40 * (time > 0.3)
    noise = np.random.default_rng(0).normal(0, 0.002, len(time))
    soundfile.write(tmp_path / "in.wav", voice + noise, RATE)
    path = os.environ["PATH"] if has_compiler and tool("cc") else str(command.parent)
    ended = call(
        *(command, "run", "samples/speech_gate.lus", "--input", "x=in.wav"),
        *("--output", "y=out.wav", "--output", "speech=speech.npy"),
        cwd=tmp_path,
        env={"PATH": path, "LUSC_CACHE_DIR": str(tmp_path / "cache")},
    )
    assert ("no C compiler" in ended.stderr) != has_compiler
    speech, gated = np.load(tmp_path / "speech.npy"), soundfile.read(tmp_path / "out.wav")[0]
    assert not speech[time < 0.3].any() and speech[time > 0.4].all()
    assert not gated[time < 0.3].any() and gated[time > 0.45].std() > voice[time > 0.45].std() / 2


def test_lustre_and_its_library_are_installed(command, tmp_path):
    shutil.copy(ROOT / "samples/heater.lus", tmp_path)
    assert "no errors" in call(command, "check", "--strict", "heater.lus", cwd=tmp_path).stderr


def test_the_boards_are_installed(command, tmp_path):
    tool("arm-none-eabi-gcc"), tool("qemu-system-arm")
    shutil.copy(ROOT / "samples/counter.mlir", tmp_path)
    ended = call(
        command, "profile", "counter.mlir", "--target=cortex-m4", "--cycles=3", cwd=tmp_path
    )
    assert "instructions a tick" in ended.stdout
