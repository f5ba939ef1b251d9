"""A board's figures as a Markdown table, with the goals that they miss."""

from collections.abc import Sequence
from math import inf
from statistics import geometric_mean
from typing import NamedTuple

from benchmarks.mcu import models, signals
from benchmarks.mcu.measuring import Figures
from benchmarks.mcu.racing import Race

MISSED = "**missed**"
_COLUMNS = ("Instructions", "CMSIS-NN", "Ratio", "Constants", "File", "Flash", "RAM", "Stack")


class ModelRow(NamedTuple):
    name: str
    file_bytes: int
    figures: Figures
    slides: bool = False
    """Whether a step takes one new position, against a whole window for CMSIS-NN."""


def table(target: str, rows: Sequence[ModelRow]) -> str:
    lines = [_line([f"`{target}`", *_COLUMNS]), "|---|" + "--:|" * len(_COLUMNS)]
    ratios = []
    for name, file_bytes, figures, slides in rows:
        against = ["", ""]
        if name in models.CMSIS_NN:
            theirs = models.CMSIS_NN[name][target]
            ratio = theirs / figures.instructions
            ratios += [] if slides else [ratio]
            goal = models.SLID_GOALS.get(target, 0) if slides else models.LEAST_GOALS[target]
            against = [f"{theirs:,}", _ratio(ratio, goal)]
        most_flash, most_ram = models.FOOTPRINT_GOALS.get(name, (inf, inf))
        sizes = [
            _bytes(figures.constants, file_bytes),
            _bytes(file_bytes),
            _bytes(figures.flash, most_flash),
            _bytes(figures.ram, most_ram),
            _bytes(figures.stack),
        ]
        label = f"`{name}`" + ", `--slide`" * slides
        lines.append(_line([label, f"{figures.instructions:,}", *against, *sizes]))
    if len(ratios) == len(models.CMSIS_NN):
        mean = _ratio(geometric_mean(ratios), models.MEAN_GOALS[target])
        lines.append(_line(["geometric mean", "", "", mean, *[""] * 5]))
    return "\n".join(lines)


class SignalRow(NamedTuple):
    name: str
    title: str
    race: Race


def signal_table(rows: Sequence[SignalRow]) -> str:
    columns = ("Instructions", "CMSIS-DSP", "Ratio", "Goal", "Flash", "Its", "RAM", "Its")
    lines = [_line(["Row", "A call", *columns, "Its routine"])]
    lines.append("|---|---|" + "--:|" * len(columns) + "---|")
    for name, title, (ours, theirs, routine) in rows:
        goal = signals.GOALS.get(name, 0)
        counts = [f"{cost.instructions:,.0f}" for cost in (ours, theirs)]
        counts += [_ratio(theirs.instructions / ours.instructions, goal), f"{goal:g}×" * bool(goal)]
        sizes = [_bytes(ours.flash), _bytes(theirs.flash)]
        sizes += [
            _bytes(ours.ram, theirs.ram + signals.MORE_RAM.get(name, inf)),
            _bytes(theirs.ram),
        ]
        lines.append(_line([f"`{name}`", title, *counts, *sizes, f"`{routine}`"]))
    return "\n".join(lines)


def _line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _ratio(ratio: float, goal: float) -> str:
    return f"{ratio:.2f}×" + f" {MISSED}" * (ratio < goal)


def _bytes(count: int, goal: float = inf) -> str:
    return f"{count:,}" + f" {MISSED}" * (count > goal)
