"""What a profile holds."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from lus.diagnostics import Span
from lusc.codegen import Generated


@dataclass(frozen=True)
class ClockCost:
    """All that ran on the clocks of one name, without their subclocks."""

    clock: str
    ticks: int
    cost: float


@dataclass(frozen=True)
class LineCost:
    span: Span
    cost: float


@dataclass(frozen=True)
class Profile:
    """Costs are sums over all the cycles."""

    generated: Generated
    unit: Literal["instructions", "nanoseconds"]
    cycles: int
    total: float
    clocks: Sequence[ClockCost]
    lines: Sequence[LineCost]
    """The dearest first."""
    measured: Mapping[str, int] = field(default_factory=dict[str, int])
    """On a board: `worst_cycle`, `stack_bytes`, `code_bytes` and `image_bytes`."""


def by_clock(
    marked: Generated, costs: Mapping[int, float], visits: Mapping[int, int], cycles: int
) -> list[ClockCost]:
    """Adds up the costs of sites. A clock may have several guards, and each sees all its ticks."""
    totals: dict[str, float] = {}
    ticks: dict[str, Counter[int | None]] = {marked.sites[0].clock: Counter({None: cycles})}
    for number, site in enumerate(marked.sites):
        totals[site.clock] = totals.get(site.clock, 0) + costs.get(number, 0)
        counts = ticks.setdefault(site.clock, Counter())
        if site.ticks_of is not None:
            counts[site.ticks_of] = max(counts[site.ticks_of], visits.get(number, 0))
    listed = [work.clock for work in marked.work]
    names = [name for name, cost in totals.items() if cost or name in listed]
    names.sort(key=lambda name: listed.index(name) if name in listed else len(listed))
    return [ClockCost(name, ticks[name].total(), totals[name]) for name in names]


def by_line(marked: Generated, costs: Mapping[int, float]) -> list[LineCost]:
    lines: dict[tuple[str, int], LineCost] = {}
    for number, cost in costs.items():
        if cost and (span := marked.sites[number].span):
            before = lines.get((span.file, span.line), LineCost(span, 0))
            lines[span.file, span.line] = LineCost(before.span, before.cost + cost)
    return sorted(lines.values(), key=lambda line: -line.cost)
