"""The workloads of `python -m benchmarks`."""

from collections.abc import Callable, Iterable

from benchmarks.speed import dtln, filters, lstm, silero, stft
from benchmarks.speed.racing import Row, Setting

WORKLOADS: dict[str, Callable[[Setting], Iterable[Row]]] = {
    "silero": silero.streaming,
    "lstm-128": lstm.wide,
    "lstm-4": lstm.narrow,
    "dtln": dtln.both_stages,
    "fir": filters.fir,
    "biquads": filters.biquads,
    "stft": stft.there_and_back,
    "python-step": lstm.from_python,
    "fading": filters.fading,
    "gated": silero.gated,
    "build": silero.build_times,
}
