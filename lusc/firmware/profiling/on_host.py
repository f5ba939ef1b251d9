"""Times a node on this machine, and shares the time out by sampling."""

import subprocess
from collections.abc import Sequence
from pathlib import Path

from lusc.codegen import Generated
from lusc.codegen.targets import Target
from lusc.firmware.profiling import harness
from lusc.firmware.profiling.figures import Profile, by_clock, by_line
from lusc.runtime.toolchain import CODE_FLAGS, Compiler
from lusc.traces.chunk import chunk_length
from lusc.traces.feed import Feed

_DRIVER = Path(__file__).with_suffix(".c")


def profile(
    shipped: Generated,
    marked: Generated,
    target: Target,
    compiler: Compiler,
    feed: Feed,
    link: Sequence[Path],
    folder: Path,
) -> Profile:
    """Times `N_run` of `shipped`. Clocks and lines are timed in `marked`, which has no blocks."""
    length = max(2, chunk_length(shipped.interface.ports))
    records = folder / "records"
    cycles = harness.write_records(records, shipped.interface, feed.chunks(length), length)

    def run(generated: Generated, place: Path, flags: Sequence[str]) -> str:
        source = harness.write_node(generated, place, length)
        files = [f"-I{place}", f"-iquote{source.parent}", _DRIVER, source, *link]
        words = [*CODE_FLAGS, *target.flags, *flags, *map(str, files), "-o", "program", "-lm"]
        compiler.run(words, place)
        with records.open("rb") as file:
            ended = subprocess.run(
                [place / "program"], stdin=file, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
            )
        said = ended.stdout.decode(errors="replace")
        harness.require_finished(generated, ended.returncode, said)
        return said

    (total,) = harness.reports(run(shipped, folder / "shipped", []), "nanoseconds")
    said = run(marked, folder / "marked", ["-include", "node-sites.h"])
    samples = harness.reports(said, "samples")
    (marked_total,) = harness.reports(said, "nanoseconds")
    each = marked_total / max(1, sum(samples))
    costs = {site: count * each for site, count in enumerate(samples)}
    clocks = by_clock(marked, costs, dict(enumerate(harness.reports(said, "visits"))), cycles)
    return Profile(shipped, "nanoseconds", cycles, total, clocks, by_line(marked, costs))
