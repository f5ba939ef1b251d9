"""Synthesizes a noisy recording of two utterances: `python samples/recording.py recording.wav`."""

import argparse
import io
import shutil
import subprocess
from typing import NamedTuple

import numpy as np
import soundfile
from numpy.typing import NDArray

RATE = 16_000
SENTENCES = ("Every stream has a clock.", "Nothing runs while nobody is speaking.")

Signal = NDArray[np.floating]

# The first three resonances of the vowels in "father", "see", "too" and "bed", in Hz.
_VOWELS = ((730, 1090, 2440), (270, 2290, 3010), (300, 870, 2240), (530, 1840, 2480))


class Recording(NamedTuple):
    samples: Signal
    utterances: list[tuple[float, float]]
    """The start and the end of each, in seconds."""


def espeak_voice(sentence: str, *options: str) -> Signal:
    command = ["espeak-ng", *options, "--stdout", sentence]
    wav = subprocess.run(command, capture_output=True, check=True)
    samples, rate = soundfile.read(io.BytesIO(wav.stdout))
    resampled = np.fft.irfft(np.fft.rfft(samples), len(samples) * RATE // rate)
    audible = np.flatnonzero(np.abs(resampled) > 0.01)
    return resampled[audible[0] : audible[-1]]


def plain_voice(sentence: str) -> Signal:
    """Hums a vowel for each word, at a falling pitch."""
    words: list[Signal] = []
    for number, word in enumerate(sentence.split()):
        time = np.arange(int((0.15 + 0.03 * len(word)) * RATE)) / RATE
        harmonics = (140 - 6 * number) * np.arange(1, 28)
        gains = sum(1 / (1 + ((harmonics - hz) / 90) ** 2) for hz in _VOWELS[number % 4])
        vowel = np.sin(2 * np.pi * np.outer(time, harmonics)) @ (gains / np.sqrt(harmonics))
        words.append(vowel * np.sqrt(np.hanning(len(time))))
    return np.concatenate(words)


def synthesize(use_espeak: bool | None = None, noise_db: float = -45, seed: int = 0) -> Recording:
    """Speech at -22 dB of full scale, between seconds of hiss and mains hum."""
    if use_espeak is None:
        use_espeak = shutil.which("espeak-ng") is not None
    samples, utterances = np.zeros(RATE), []
    for sentence in SENTENCES:
        speech = (espeak_voice if use_espeak else plain_voice)(sentence)
        utterances.append((len(samples) / RATE, (len(samples) + len(speech)) / RATE))
        samples = np.concatenate([samples, 0.08 * speech / speech.std(), np.zeros(RATE)])
    hiss = np.random.default_rng(seed).normal(0, 10 ** (noise_db / 20), len(samples))
    hum = 0.01 * np.sin(2 * np.pi * 50 * np.arange(len(samples)) / RATE)
    return Recording((samples + hiss + hum).astype(np.float32), utterances)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", help="the WAV file to write")
    soundfile.write(parser.parse_args().output, synthesize().samples, RATE)
