"""What recordings and nodes say about time, and whether it can all be true.

A periodic clock slows its ports down. Any other is a gate, which drops ticks and keeps the rate.
"""

from collections.abc import Sequence
from fractions import Fraction
from itertools import permutations
from typing import NamedTuple

from lus.diagnostics import Code, Diagnostic, Error, Label, Span, error
from lusc.support.ports import Condition
from lusc.traces.wav_reader import WavReader

_RESAMPLE = "nothing is resampled; convert it first, as with `sox IN -r {hertz} OUT`"
_UNEVENNESS = Fraction(1, 100)
"""By how much of its ticks a periodic clock may be ahead of its rate when a run ends."""


class StatedRate(NamedTuple):
    """The top node's base rate, as it follows from the `rate` of some node."""

    node: str
    """As its source spells it."""
    cycles_per_second: Fraction
    span: Span | None


class Timing:
    def __init__(self, recordings: Sequence[WavReader], stated: Sequence[StatedRate]) -> None:
        """Refuses what cannot be right, however the clocks tick."""
        self.recordings = recordings
        self._stated = stated
        for recording in recordings:
            for rate in stated:
                if _contradicts(recording, rate.cycles_per_second, ()):
                    raise _against_node(recording, rate)
        for first, other in permutations(recordings, 2):
            if _contradicts(other, first.ticks_per_second, first.port.clock, _rounding(first)):
                raise _against_recording(other, first)

    @property
    def cycles_per_second(self) -> Fraction | None:
        on_base = [wav.ticks_per_second for wav in self.recordings if not wav.port.clock]
        return next(iter(on_base + [rate.cycles_per_second for rate in self._stated]), None)

    def confirm(self, cycles: int) -> None:
        """After a run: a slower recording is right only if its port has skipped enough cycles."""
        for recording in (wav for wav in self.recordings if wav.port.clock):
            why = f", and its clock has ticked in {recording.taken:,} of {cycles:,} cycles"
            for rate in self._stated:
                if _is_hurried(recording, rate.cycles_per_second, cycles):
                    raise _against_node(recording, rate, why)
            for other in self.recordings:
                if _is_hurried(recording, other.ticks_per_second, cycles):
                    raise _against_recording(recording, other, why)


def is_within(clock: Sequence[Condition], outer: Sequence[Condition]) -> bool:
    return clock[: len(outer)] == outer


def _rounding(recording: WavReader) -> Fraction:
    """A file states whole hertz, so its ticks a second are known no better than this."""
    return Fraction(1, 2 * recording.frames_per_tick)


def _contradicts(
    recording: WavReader, rate: Fraction, clock: Sequence[Condition], play: Fraction = Fraction(0)
) -> bool:
    """Whether a recording differs from the `rate` of its clock, or outruns that of an outer one."""
    excess = recording.ticks_per_second - rate
    if recording.port.clock == clock:
        excess = abs(excess)
    return is_within(recording.port.clock, clock) and excess > max(play, _rounding(recording))


def _is_hurried(recording: WavReader, rate: Fraction, cycles: int) -> bool:
    """Whether more of it was taken than has passed in `cycles`, at `rate` or more a second."""
    share = recording.ticks_per_second / rate
    ticks_a_period = share.limit_denominator(1000).numerator
    return recording.taken > cycles * share * (1 + _UNEVENNESS) + ticks_a_period


def _against_node(recording: WavReader, rate: StatedRate, why: str = "") -> Error:
    hertz = f"{float(rate.cycles_per_second * recording.frames_per_tick):.8g}"
    message = (
        f"this recording is at {recording.rate} Hz{why}, "
        f"but {rate.node} needs {recording.port.spelled} at {hertz} Hz"
    )
    labels = (Label(rate.span, "its rate is stated here"),) if rate.span else ()
    help = _RESAMPLE.format(hertz=hertz)
    return Error([Diagnostic(Code.INPUT, message, Span(recording.name), labels=labels, help=help)])


def _against_recording(recording: WavReader, other: WavReader, why: str = "") -> Error:
    hertz = f"{float(other.ticks_per_second * recording.frames_per_tick):.8g}"
    message = (
        f"this recording is at {recording.rate} Hz{why}, but {recording.port.spelled} needs "
        f"{hertz} Hz to keep time with {other.name}, which is at {other.rate} Hz"
    )
    return error(Code.INPUT, message, Span(recording.name), _RESAMPLE.format(hertz=hertz))
