"""The results as a Markdown table and as a plot."""

import platform
import re
import subprocess
from collections.abc import Sequence
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from benchmarks.speed.racing import Row
from lusc.codegen import targets
from lusc.runtime.toolchain import require_compiler

_UNITS = ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns"))


def write(rows: Sequence[Row], folder: Path) -> str:
    text = f"{table(rows)}\n\n{machine()}\n"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "speed.md").write_text(text, encoding="utf-8")
    if races := [row for row in rows if row.same_result]:
        plot(races).savefig(folder / "speed.png", dpi=120)
    return text


def table(rows: Sequence[Row]) -> str:
    lines = [
        "| Workload | lusc | Against | Its time | Ratio | Goal |",
        "|---|--:|---|--:|--:|--:|",
    ]
    for before, row in zip([None, *rows], rows, strict=False):
        repeats = before is not None and before.workload == row.workload
        ours = ["", ""] if repeats else [row.workload, _duration(row.ours)]
        goal = "" if row.goal is None else f"{row.goal:.3g}×" + " **missed**" * row.falls_short
        cells = [*ours, row.peer, _duration(row.theirs), _ratio(row.ratio), goal]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def machine() -> str:
    description = Path("/proc/cpuinfo")
    found = description.exists() and re.search(r"model name\s*: (.*)", description.read_text())
    processor = found[1] if found else platform.machine()
    compiler = subprocess.check_output([*require_compiler().command, "--version"], text=True)
    optional = [name for name in ("ai-edge-litert", "tract") if find_spec(name.replace("-", "_"))]
    peers = ["onnxruntime", "jax", "scipy", *optional]
    packages = ", ".join(f"{name} {version(name)}" for name in peers)
    return f"{processor} ({targets.target('host').name}); {compiler.splitlines()[0]}; {packages}."


def plot(rows: Sequence[Row]) -> Figure:
    figure = Figure(figsize=(10, 1.2 + 0.3 * len(rows)), layout="constrained")
    axes = figure.subplots()
    places = range(len(rows))
    colours = ["#d1775a" if row.falls_short else "#6b9bd1" for row in rows]
    axes.barh(places, [row.ratio - 1 for row in rows], left=1, color=colours)
    for place, row in enumerate(rows):
        end = max(1, row.ratio, row.goal or 1), place
        axes.annotate(_ratio(row.ratio), end, (5, 0), textcoords="offset points", va="center")
    goals = [(row.goal, place) for place, row in enumerate(rows) if row.goal]
    if goals:
        axes.scatter(*zip(*goals, strict=True), marker="|", s=200, color="black", label="goal")
        figure.legend(loc="outside lower left", frameon=False)
    axes.set_yticks(places, [f"{row.workload}  ·  {row.peer}" for row in rows])
    axes.set(xscale="log", xlabel="times as fast as the peer", ylim=(len(rows) - 0.4, -0.6))
    axes.margins(x=0.12)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set(minor_formatter=NullFormatter(), major_formatter="{x:g}×")
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def _duration(seconds: float) -> str:
    scale, unit = next((pair for pair in _UNITS if seconds >= 0.9995 * pair[0]), _UNITS[-1])
    return f"{seconds / scale:.3g} {unit}"


def _ratio(ratio: float) -> str:
    return f"{ratio:,.0f}×" if ratio >= 20 else f"{ratio:.{1 + (ratio < 2)}f}×"
