"""A profile, for people and as JSON."""

from collections.abc import Iterator
from typing import Any

from lusc.firmware.profiling.figures import Profile
from lusc.views.resources import mean_text, place, sizes, table
from lusc.views.terminal import Line, counted, visible

_QUOTED = 48
"""The most characters of a source line that are shown."""


def report(profile: Profile, target: str, is_random: bool) -> Iterator[Line]:
    generated = profile.generated
    cycles = counted(profile.cycles, "cycle") + " of random input" * is_random
    yield [(visible(f"{generated.interface.spelled} on {target}: {cycles}"), "")]
    yield []
    yield from sizes(generated)
    mean = f"{mean_text(profile.total / profile.cycles)} {profile.unit}"
    if measured := profile.measured:
        image = f"the whole image, with the C library's part: {measured['image_bytes']:,}"
        yield [("code       ", "bold"), (f"{measured['code_bytes']:,} bytes ({image})", "")]
        deepest = f"{counted(measured['stack_bytes'], 'byte')} at the deepest"
        yield [("stack      ", "bold"), (f"{deepest} (the bound: {generated.stack_bytes:,})", "")]
        mean += f" (the worst: {measured['worst_cycle']:,})"
    yield [
        ("mean cycle " if measured else "time       ", "bold"),
        (mean + " a cycle" * (not measured), ""),
    ]

    whole = sum(each.cost for each in profile.clocks) or 1

    def share(cost: float) -> str:
        return f"{cost / whole:.1%}"

    clocks = [
        (
            visible(each.clock),
            f"{each.ticks:,}",
            mean_text(each.cost / each.ticks) if each.ticks else "-",
            share(each.cost),
        )
        for each in profile.clocks
    ]
    yield []
    yield from table([("clock", "ticks", f"{profile.unit} a tick", "share"), *clocks])
    lines = [
        (
            place(each.span),
            mean_text(each.cost / profile.cycles),
            share(each.cost),
            visible((each.span.text or "").strip()[:_QUOTED]),
        )
        for each in profile.lines
    ]
    if lines:
        yield []
        heading = "dearest lines", f"{profile.unit} a cycle", "share", ""
        yield from table([heading, *lines], has_remarks=True)
    if not measured:
        yield []
        yield [("Clocks and lines are sampled in a slower build, without blocks.", "")]


def as_json(profile: Profile, target: str) -> dict[str, Any]:
    generated = profile.generated
    return {
        "node": generated.interface.name,
        "target": target,
        "cycles": profile.cycles,
        "unit": profile.unit,
        "total": profile.total,
        "ram_bytes": generated.ram_bytes,
        "constant_bytes": generated.constant_bytes,
        "max_stack_bytes": generated.stack_bytes,
        **profile.measured,
        "clocks": [{"clock": x.clock, "ticks": x.ticks, "total": x.cost} for x in profile.clocks],
        "lines": [
            {"file": x.span.file, "line": x.span.line, "total": x.cost} for x in profile.lines
        ],
    }
