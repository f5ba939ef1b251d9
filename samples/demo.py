"""Runs the speech gate on a synthesized recording, and shows where it found speech."""

import argparse
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray
from recording import RATE, synthesize

PROGRAM = Path(__file__).with_name("speech_gate.lus")


def run_gate(folder: Path) -> NDArray[np.bool_]:
    """`lusc run` draws the trace. Returns whether there is speech, for each sample."""
    program = PROGRAM.relative_to(Path.cwd()) if PROGRAM.is_relative_to(Path.cwd()) else PROGRAM
    arguments = ["run", str(program), "--input", f"x={folder / 'recording.wav'}"]
    arguments += ["--output", f"y={folder / 'gated.wav'}"]
    arguments += ["--output", f"speech={folder / 'speech.npy'}"]
    print(f"$ lusc {shlex.join(arguments)}\n", flush=True)
    if status := subprocess.run([sys.executable, "-m", "lusc", *arguments], check=False).returncode:
        sys.exit(status)
    return np.load(folder / "speech.npy")


def segments(speech: NDArray[np.bool_]) -> list[tuple[float, float]]:
    changes = np.flatnonzero(np.diff(speech, prepend=False, append=False)) / RATE
    return [(start, end) for start, end in changes.reshape(-1, 2)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path("build/demo"))
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    recording = synthesize()
    soundfile.write(folder / "recording.wav", recording.samples, RATE)
    speech = run_gate(folder)
    print()
    for label, spans in (("Spoken", recording.utterances), ("Found", segments(speech))):
        print(f"{label:8}" + ", ".join(f"{start:.2f} to {end:.2f} s" for start, end in spans))
    print("\nThe gate stays open for 0.3 s after each utterance, to bridge pauses.")
    print(f"The recurrent layer ran on {speech.mean():.0%} of the frames.")
    print(f"Listen to {folder / 'recording.wav'} and {folder / 'gated.wav'}.")


if __name__ == "__main__":
    main()
