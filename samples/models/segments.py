"""Prints the start and the end of each stretch of speech in a recording, in seconds."""

import argparse
import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import soundfile

import lusc

GLUE = Path(__file__).with_name("vad.mlir")
FRAME = 512


def segments(model: str, recording: soundfile.SoundFile) -> Iterator[tuple[float, float]]:
    loaded = lusc.load(GLUE, with_files=[model])
    rate = int(loaded.interface("segments").rate * FRAME)
    if recording.samplerate != rate:
        sys.exit(f"{recording.name} is at {recording.samplerate} Hz, not {rate}")
    finder = loaded.instantiate("segments")
    blocks = recording.blocks(1024 * FRAME, dtype="float32", always_2d=True)
    # Silence after the end closes a segment that is still open.
    for samples in chain((block.mean(axis=1) for block in blocks), [np.zeros(rate, np.float32)]):
        found = finder.run({"x": np.pad(samples, (0, -len(samples) % FRAME)).reshape(-1, FRAME)})
        ends = np.minimum(found["end"].values, recording.frames / rate)
        yield from zip(found["start"].values, ends, strict=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="Silero VAD, as `lusc import` wrote it")
    parser.add_argument("recording", help="a WAV file at 16 kHz")
    args = parser.parse_args()
    try:
        with soundfile.SoundFile(args.recording) as recording:
            for start, end in segments(args.model, recording):
                print(f"{start:.3f} {end:.3f}")
    except (lusc.Error, soundfile.LibsndfileError) as problem:
        sys.exit(str(problem))


if __name__ == "__main__":
    main()
