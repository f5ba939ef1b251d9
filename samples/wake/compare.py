"""Compares firings with pymicro-wakeword's: `python -m samples.wake.compare MODEL`.

TensorFlow Lite and tflite-micro round a model's layers differently. So it lists each phrase on
which the firings differ, and fails unless the peer's own probability was then a close call.
"""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator
from importlib import import_module
from itertools import pairwise, product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from samples.recording import RATE
from samples.wake import detector
from samples.wake.speech import WAKE_WORD, Phrase, Samples, speak

VOICES = ("en-us", "en-us+f3", "en-gb", "en-gb-scotland+m3", "en-029+f2", "de", "fr-fr+m2", "it")
WORDS_A_MINUTE = (120, 150, 180)
PEAKS_DB = (-30, -12, 3)
NOISES_DB = (-200, -60, -45)
TEXTS = (WAKE_WORD, "okay google", "a canoe of bamboo")

FRAME = 480
HOP = 160
STEP = 3 * HOP
CUTOFF = 0.85
REFRACTORY = 33 * STEP
CLOSE_CALL = 0.03


def peer_probabilities(samples: Samples) -> NDArray[np.float64]:
    """The peer's mean probability at each sample that ends a step, and 0 elsewhere."""
    peer = import_module("pymicro_wakeword")
    model = peer.MicroWakeWord.from_builtin(peer.Model.OKAY_NABU)
    probabilities = np.zeros(len(samples))
    for n, features in enumerate(peer.MicroWakeWordFeatures().process_streaming(samples.tobytes())):
        probabilities[FRAME - 1 + n * HOP] = model.process_streaming_prob(features)
    return probabilities


def peer_firings(probabilities: NDArray[np.float64]) -> Iterator[int]:
    """The peer reports each step above its cutoff. This gives it the program's refractory time."""
    rested = 0
    for sample in np.flatnonzero(probabilities > CUTOFF):
        if sample > rested:
            rested = sample + REFRACTORY
            yield int(sample)


def verdict(ours: list[int], theirs: list[int], peak: float) -> str:
    if ours == theirs:
        return "both fire on the same sample" if ours else "neither fires"
    if len(ours) == len(theirs) and np.abs(np.subtract(ours, theirs)).max() <= STEP:
        return "both fire, 30 ms apart"
    return "they differ on a close call" if abs(peak - CUTOFF) < CLOSE_CALL else "they differ"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="okay_nabu, imported with --name model")
    program = detector.load(parser.parse_args().model)
    tally = Counter[str]()
    for voice, noise_db in product(VOICES, NOISES_DB):
        ways = product(TEXTS, WORDS_A_MINUTE, PEAKS_DB)
        phrases = [Phrase(text, voice, speed, peak_db) for text, speed, peak_db in ways]
        samples, starts = speak(phrases, noise_db)
        probabilities = peer_probabilities(samples)
        both = detector.firings(program, samples), list(peer_firings(probabilities))
        if any(sample < starts[0] for sample in both[0]):
            sys.exit(f"It fires at boot, in noise of {noise_db} dB.")
        for phrase, (start, end) in zip(phrases, pairwise([*starts, len(samples)]), strict=True):
            ours, theirs = ([n for n in each if start <= n < end] for each in both)
            peak = probabilities[start:end].max()
            found = verdict(ours, theirs, peak)
            tally[found] += 1
            if found.startswith("they differ"):
                times = [[round((n - start) / RATE, 2) for n in each] for each in (ours, theirs)]
                print(f"{phrase} in {noise_db} dB: {times[0]} s, peer {times[1]} s at {peak:.3f}")
    for found, count in tally.most_common():
        print(f"{count:5}  {found}")
    sys.exit(bool(tally["they differ"]))


if __name__ == "__main__":
    main()
