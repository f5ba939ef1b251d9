"""A run as a picture: a panel for each port along one time axis, grey where it is absent."""

import warnings
from collections.abc import Collection
from typing import IO, Any

import numpy as np

from lus.arrays import Array
from lus.diagnostics import Code, error
from lusc.support import packages
from lusc.support.ports import Port
from lusc.traces.chunk import Chunk
from lusc.views.summary import Summary, is_flag
from lusc.views.terminal import visible

FORMATS = {"png": {"Software": None}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}
"""Each with the metadata to leave out, so that one run always gives one file."""

_MOST_CURVES = 4
_MOST_MARKED = 200
_MOST_PANELS = 64
_LARGEST = 1e300
"""Beyond this, Matplotlib's own arithmetic overflows."""
_ABSENT = "#e6e6e6"
_TRUE = "#2a9d5c"
_NOT_FINITE = "#d62728"
_STYLE = {
    "text.parse_math": False,
    "text.usetex": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "svg.hashsalt": "lusc",
}


class Plot:
    def __init__(
        self, file: IO[bytes], format: str, summary: Summary, audio: Collection[str]
    ) -> None:
        """The ports in `audio` are drawn as waveforms, even if they are frames of samples."""
        try:
            import matplotlib
        except ImportError:
            raise packages.missing("matplotlib", "--plot") from None
        if len(summary.ports) > _MOST_PANELS:
            raise error(Code.LIMIT, f"a plot holds at most {_MOST_PANELS} ports")
        self._matplotlib: Any = matplotlib
        self._file = file
        self._format = format
        self._summary = summary
        self._audio = audio

    def write(self, chunk: Chunk) -> None:
        self._summary.add(chunk)

    def finish(self) -> None:
        with self._matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):
            self._figure().savefig(self._file, format=self._format, metadata=FORMATS[self._format])

    def _figure(self) -> Any:
        from matplotlib.figure import Figure

        summary = self._summary
        heights = [0.45 if is_flag(port) else 1.1 for port in summary.ports] or [1.0]
        figure = Figure((10, 0.5 + sum(heights) + 0.25 * len(heights)), 110, layout="constrained")
        panels = figure.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)
        for panel, port in zip(panels[:, 0], summary.ports, strict=False):
            clock = f" on {summary.interface.clock_text(port)}" if port.clock else ""
            panel.set_title(
                visible(f"{port.spelled}: {port.type_text}{clock}"), loc="left", size=9, pad=3
            )
            if summary.cycles:
                _Panel(panel, summary, port).draw(is_audio=port.label in self._audio)
        panels[-1, 0].set_xlim(0, summary.time(max(summary.cycles, 1)))
        key = " (grey: absent)" if any(port.clock for port in summary.ports) else ""
        panels[-1, 0].set_xlabel(("seconds" if summary.cycles_per_second else "cycles") + key)
        if summary.cycles_per_second is None:
            panels[-1, 0].locator_params(axis="x", integer=True)
        return figure


class _Panel:
    def __init__(self, axes: Any, summary: Summary, port: Port) -> None:
        self._axes = axes
        self._summary = summary
        self._port = port
        envelope = summary.envelopes[port.label]
        count = envelope.buckets(summary.cycles)
        self._is_exact = envelope.width == 1
        self._is_marked = summary.cycles <= _MOST_MARKED
        self._edges = np.minimum(
            np.arange(count + 1) * envelope.width, summary.cycles
        ) * summary.time(1)
        self._not_finite = envelope.not_finite[:count] > 0
        shown = _shown_buckets(envelope.ticks[:count] > 0, bridges_gaps=not self._is_marked)
        self._is_absent = shown < 0
        self._low, self._high = (
            np.where(self._is_absent[:, None], np.nan, kept[shown]).clip(-_LARGEST, _LARGEST)
            for kept in (envelope.low, envelope.high)
        )

    def draw(self, is_audio: bool) -> None:
        self._shade(self._is_absent, _ABSENT, layer=0)
        if is_flag(self._port):
            self._flag()
        elif is_audio:
            self._curve(np.fmin.reduce(self._low, 1), np.fmax.reduce(self._high, 1), "C0")
        elif self._port.size <= _MOST_CURVES:
            self._curves()
        else:
            self._heat_map()
        self._shade(self._not_finite, _NOT_FINITE, layer=3)

    def _flag(self) -> None:
        flags = self._high[:, 0]
        spans = self._summary.spans[self._port.label]
        if spans.count > _MOST_MARKED:  # its outline would fill the panel, as if always true
            at_times = _shown_buckets(flags == 1, bridges_gaps=True) >= 0
            self._axes.stairs(at_times * 1.0, self._edges, color=_TRUE, hatch="|||", lw=0)
            note = f"rises {spans.count:,} times, too often to draw"
            self._axes.set_title(note, loc="right", size=8, color="grey", pad=3)
        else:
            self._axes.stairs(flags, self._edges, color=_TRUE, alpha=0.35, fill=True, lw=0)
            self._axes.stairs(flags, self._edges, color=_TRUE, baseline=None, lw=1)
        self._axes.set_ylim(-0.1, 1.1)
        self._axes.set_yticks([0, 1], ["false", "true"])

    def _curves(self) -> None:
        size = self._port.size
        for lane in range(size):
            self._curve(self._low[:, lane], self._high[:, lane], f"C{lane}", f"[{lane}]")
        if size > 1:
            self._axes.legend(
                loc="upper left", bbox_to_anchor=(1, 1), frameon=False, labelspacing=0.2
            )

    def _curve(self, low: Array, high: Array, colour: str, label: str = "") -> None:
        style = {"color": colour, "baseline": None, "lw": 1.2 if self._is_exact else 0.6}
        self._axes.stairs(high, self._edges, label=label, **style)
        if not np.array_equal(low, high, equal_nan=True):
            self._axes.stairs(low, self._edges, **style)
            self._axes.stairs(high, self._edges, baseline=low, color=colour, fill=True, lw=0)
            self._axes.use_sticky_edges = False
        if self._is_marked:
            self._axes.plot(self._edges[:-1], high, ".", color=colour, markersize=5, clip_on=False)

    def _heat_map(self) -> None:
        """Draws a tensor port as a heat map. Each cell shows its value of the largest magnitude."""
        values = np.where(abs(self._low) > abs(self._high), self._low, self._high)
        elements = np.linspace(0, self._port.size, values.shape[1] + 1)
        mesh = self._axes.pcolormesh(self._edges, elements, values.T, rasterized=True)
        self._axes.set_ylabel("element")
        self._axes.locator_params(axis="y", integer=True)
        self._axes.figure.colorbar(mesh, cax=self._axes.inset_axes((1.01, 0, 0.012, 1)))

    def _shade(self, where: Array, colour: str, layer: int) -> None:
        if where.any():
            across = self._axes.get_xaxis_transform()
            heights = np.append(where, False).astype(float)
            style = {"color": colour, "lw": 0, "zorder": layer, "transform": across}
            self._axes.fill_between(self._edges, heights, step="post", **style)


def _shown_buckets(has_ticks: Array, bridges_gaps: bool) -> Array:
    """Picks the bucket that is drawn at each place; -1 is absent.

    In a long run, the regular short gaps of a slow clock would only be a haze of stripes, so a
    value lasts over them.
    """
    places = np.arange(len(has_ticks))
    latest = np.maximum.accumulate(np.where(has_ticks, places, -1))
    gaps = np.diff(places[has_ticks])
    usual = np.median(gaps) if bridges_gaps and len(gaps) else 0
    reach = usual if usual <= len(has_ticks) / _MOST_MARKED else 0
    return np.where(places - latest <= reach, latest, -1)
