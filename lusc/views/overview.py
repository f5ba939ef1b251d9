"""A long run at a glance: a strip for each port along one time axis, then a few facts on each."""

import math
import textwrap
from collections.abc import Iterator
from itertools import groupby

import numpy as np

from lus.arrays import Array
from lusc.support.ports import Port
from lusc.support.values import enum_names
from lusc.views import terminal
from lusc.views.glyphs import ABSENT, BARS, NOT_FINITE, NOTCH, RULE, number, spell_at
from lusc.views.summary import Envelope, Summary, is_flag
from lusc.views.terminal import Line, counted, visible

_MARK_STYLES = {ABSENT: "dim", NOT_FINITE: "bold red"}
_COLUMNS_PER_NOTCH = 8
_SPANS_AS_EXAMPLES = 3
_LEGEND = (
    f"{ABSENT} absent   {BARS[0]}{BARS[3]}{BARS[-1]} the highest value; "
    "of a flag: never, at times, always true"
)


def overview(summary: Summary, width: int) -> Iterator[Line]:
    labels = [visible(port.label) for port in summary.ports]
    margin = max(map(terminal.width, labels), default=0) + 2
    titles = [(label + " " * (margin - terminal.width(label)), "bold") for label in labels]
    indent = (" " * margin, "")
    columns = min(max(width - margin, 40), summary.cycles)

    length = f", {summary.time(summary.cycles):.6g} s" if summary.cycles_per_second else ""
    yield [
        (f"{visible(summary.interface.spelled)}", "bold"),
        (f": {summary.cycles:,} cycles{length}", ""),
    ]
    yield []
    for title, port in zip(titles, summary.ports, strict=True):
        colour = "green" if is_flag(port) else "cyan"
        marks = groupby(_strip(summary, port, columns), _MARK_STYLES.get)
        yield [title, *(("".join(run), style or colour) for style, run in marks)]
    yield from ([indent, (text, "dim")] for text in (*_axis(summary, columns), _LEGEND))
    yield []
    for title, port in zip(titles, summary.ports, strict=True):
        for row, text in enumerate(textwrap.wrap(_facts(summary, port), max(width - margin, 40))):
            yield [indent if row else title, (text.replace("\N{NO-BREAK SPACE}", " "), "")]


def _strip(summary: Summary, port: Port, columns: int) -> list[str]:
    envelope = summary.envelopes[port.label]
    buckets = envelope.buckets(summary.cycles)
    edges = np.arange(columns) * buckets // columns
    low = np.fmin.reduceat(np.fmin.reduce(envelope.low[:buckets], axis=1), edges)
    high = np.fmax.reduceat(np.fmax.reduce(envelope.high[:buckets], axis=1), edges)
    heights = (low + high) / 2 if port.dtype.kind == "b" else _scaled(high)
    marks = np.array(list(BARS))[(np.nan_to_num(heights) * (len(BARS) - 1)).astype(int)]
    marks[np.add.reduceat(envelope.not_finite[:buckets], edges) > 0] = NOT_FINITE
    marks[np.add.reduceat(envelope.ticks[:buckets], edges) == 0] = ABSENT
    return marks.tolist()


def _scaled(values: Array) -> Array:
    """Scales values to lie from 0 to 1, with an offset that rounds them to the nearest bar."""
    halves = values / 2  # whose differences cannot overflow
    low = np.fmin.reduce(halves)
    high = np.fmax.reduce(halves)
    if not high > low:
        return np.zeros(len(values))
    return (halves - low) / (high - low) + 0.49 / (len(BARS) - 1)


def _axis(summary: Summary, columns: int) -> tuple[str, str]:
    end = summary.time(summary.cycles)
    unit = " s" if summary.cycles_per_second else ""
    least = end * max(_COLUMNS_PER_NOTCH, len(f"{end:,.0f}{unit}") + 2) / columns
    power = 10.0 ** math.floor(math.log10(least))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)
    rule = [RULE] * columns
    numbers = ""
    for notch in range(math.ceil(end / step)):
        column = int(notch * step * columns / end)
        text = f"{notch * step:,.12g}{unit}"
        if column + len(text) <= columns:
            rule[column] = NOTCH
            numbers = numbers.ljust(column) + text
    return "".join(rule), numbers


def _facts(summary: Summary, port: Port) -> str:
    envelope = summary.envelopes[port.label]
    ticks = int(envelope.ticks.sum())
    kind = port.type_text
    if port.clock:
        kind += f" on {visible(summary.interface.clock_text(port))}, {counted(ticks, 'tick')}"
    if not ticks:
        return kind
    if is_flag(port):
        return f"{kind}: {_where_true(summary, port, ticks)}"
    facts = [_range(envelope, port), f"last {spell_at(summary.latest[port.label], port)}"]
    if count := int(envelope.not_finite.sum()):
        facts.append(f"not finite ({NOT_FINITE}) on {counted(count, 'tick')}")
    return f"{kind}: {', '.join(filter(None, facts))}"


def _range(envelope: Envelope, port: Port) -> str:
    low = np.fmin.reduce(envelope.low, axis=None)
    high = np.fmax.reduce(envelope.high, axis=None)
    if np.isnan(low):
        return ""
    if port.enum:
        return "from {} to {}".format(*enum_names(np.array([low, high], np.int64), port))
    digits = 15 if port.dtype.kind in "iu" else 4
    what = "magnitudes " if port.dtype.kind == "c" else ""
    return f"{what}from {number(low.item(), digits)} to {number(high.item(), digits)}"


def _where_true(summary: Summary, port: Port, ticks: int) -> str:
    spans = summary.spans[port.label]
    if spans.true_ticks in (0, ticks):
        return "always true" if spans.true_ticks else "never true"
    listed = spans.first if spans.count == len(spans.first) else spans.first[:_SPANS_AS_EXAMPLES]
    texts = [_span(summary, first, last) for first, last in listed]
    more = f" and {spans.count - len(texts):,} more" if spans.count > len(texts) else ""
    at = "at" if summary.cycles_per_second else "at cycles"
    return f"true on {counted(spans.true_ticks, 'tick')}, {at} {', '.join(texts)}{more}"


def _span(summary: Summary, first: int, last: int) -> str:
    if summary.cycles_per_second is None:
        return str(first) if first == last else f"{first}–{last}"
    times = dict.fromkeys(f"{summary.time(cycle):.2f}" for cycle in (first, last))
    return "–".join(times) + "\N{NO-BREAK SPACE}s"
