"""Synthesizes speech with and without the wake word, as a microphone would give it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from samples.recording import RATE, espeak_voice

Samples = NDArray[np.int16]

WAKE_WORD = "okay nabu"
PAUSE = 3 * RATE // 2


class Phrase(NamedTuple):
    text: str
    voice: str = "en-us"
    words_a_minute: int = 150
    peak_db: float = -12
    """Of full scale. Above 0, it clips."""


class Spoken(NamedTuple):
    samples: Samples
    starts: list[int]
    """The first sample of each phrase."""


def speak(phrases: Sequence[Phrase], noise_db: float = -60) -> Spoken:
    """The phrases between pauses, over hiss."""
    parts = [np.zeros(PAUSE)]
    starts: list[int] = []
    for phrase in phrases:
        speech = espeak_voice(phrase.text, "-v", phrase.voice, "-s", str(phrase.words_a_minute))
        starts.append(sum(map(len, parts)))
        parts += [speech / np.abs(speech).max() * 10 ** (phrase.peak_db / 20), np.zeros(PAUSE)]
    signal = np.concatenate(parts)
    signal += np.random.default_rng(0).normal(0, 10 ** (noise_db / 20), len(signal))
    return Spoken(np.clip(np.round(signal * 2**15), -(2**15), 2**15 - 1).astype(np.int16), starts)
