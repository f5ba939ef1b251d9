"""Speaks to the detector, on this machine and on both boards: `python -m samples.wake MODEL`."""

import argparse
import shutil
import sys
from pathlib import Path

import numpy as np
import soundfile

import lusc
from lusc.firmware import boards
from samples.recording import RATE
from samples.wake import detector, firmware
from samples.wake.speech import WAKE_WORD, Phrase, Samples, speak

PHRASES = (
    Phrase("What time is it?"),
    Phrase(WAKE_WORD),
    Phrase("okay, never mind"),
    Phrase(WAKE_WORD, "en-gb-scotland+m3", peak_db=-30),
    Phrase("the book is on the table", "en-gb"),
    Phrase(WAKE_WORD, "de", words_a_minute=175, peak_db=-3),
)


def show_firings(starts: list[int], firings: list[int]) -> None:
    """Lists each phrase, with the firings from its start to the next one's."""
    rows = [(0, "(silence)"), *zip(starts, (phrase.text for phrase in PHRASES), strict=True)]
    for (start, text), end in zip(rows, [*starts, np.inf], strict=True):
        times = [f"wakes at {n / RATE:.2f} s" for n in firings if start <= n < end]
        print(f"{start / RATE:6.2f} s  {text:<28}{', '.join(times)}".rstrip())


def show_boards(program: lusc.Program, samples: Samples, firings: list[int], folder: Path) -> None:
    print(f"\n{'':12}{'flash':>8}{'RAM':>8}{'instructions a second':>24}{'dearest 10 ms':>16}")
    for target in boards.BOARDS:
        run = firmware.emulate(firmware.build(program, target, folder / target), target, samples)
        if len(run.woke) != len(samples) or np.flatnonzero(run.woke).tolist() != firings:
            sys.exit(f"{target} gives other flags than this machine")
        work = f"{run.instructions_a_second:24,.0f}{run.dearest_block:16,}"
        print(f"{target:12}{run.flash:8,}{run.ram:8,}{work}")
    print(f"\nBoth boards give this machine's flag for each of {len(samples):,} samples.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="okay_nabu, imported with --name model")
    model = parser.parse_args().model
    if not shutil.which("espeak-ng"):
        sys.exit("Install espeak-ng, which speaks the words.")
    program = detector.load(model)
    samples, starts = speak(PHRASES)
    soundfile.write(model.with_name("speech.wav"), samples, RATE)
    firings = detector.firings(program, samples)
    show_firings(starts, firings)
    if shutil.which(boards.COMPILER) and shutil.which(boards.EMULATOR):
        show_boards(program, samples, firings, model.parent)
    else:
        print(f"\nWith {boards.COMPILER} and {boards.EMULATOR}, it also runs as firmware.")


if __name__ == "__main__":
    main()
