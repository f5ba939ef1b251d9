"""Fails unless a recording is at 16 kHz. At any other rate the models do harm, and say nothing."""

import sys

import soundfile

RATE = 16_000


def require_rate(path: str) -> None:
    try:
        rate = soundfile.info(path).samplerate
    except soundfile.LibsndfileError as problem:
        sys.exit(str(problem))
    if rate != RATE:
        sys.exit(f"{path} is at {rate} Hz, not {RATE}")


if __name__ == "__main__":
    require_rate(*sys.argv[1:])
