"""Fetches the Silero VAD model from its makers' package, and prints its path."""

import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from lusc.files import atomic_write

SILERO = "silero-vad==6.3"
FOLDER = Path(__file__).resolve().parents[2] / "build" / "models"


class Unreachable(Exception):
    """The package could not be downloaded."""


def silero(name: str = "silero_vad.onnx") -> Path:
    """One of the package's models, downloaded on first use. Nothing is installed or run."""
    if not (FOLDER / name).exists():
        with tempfile.TemporaryDirectory() as scratch:
            options = ["--quiet", "--no-deps", "--only-binary", ":all:", "--dest", scratch]
            command = [sys.executable, "-m", "pip", "download", *options, SILERO]
            pip = subprocess.run(command, capture_output=True, text=True)
            if pip.returncode:
                raise Unreachable(f"pip could not download {SILERO}:\n{pip.stderr}")
            FOLDER.mkdir(parents=True, exist_ok=True)
            with zipfile.ZipFile(next(Path(scratch).glob("*.whl"))) as wheel:
                for member in map(Path, wheel.namelist()):
                    if member.suffix == ".onnx":
                        atomic_write(FOLDER / member.name, wheel.read(member.as_posix()))
    return FOLDER / name


if __name__ == "__main__":
    try:
        print(silero())
    except Unreachable as problem:
        sys.exit(str(problem))
