"""Marks in the C that tell the profiler which clock and source line each statement is for."""

from xdsl.ir import Attribute

from lus.base.locations import span_at
from lusc.codegen import c
from lusc.codegen.emit.variables import SiteMark
from lusc.codegen.generated import ProfileSite
from lusc.codegen.ir.ops import Block
from lusc.codegen.work import Tally

DEFINITION = "#ifndef LUS_SITE\n#define LUS_SITE(number) (void)0\n#endif\n"


class Sites:
    """Numbers the marks of a cycle. Number 0 is the work of a call itself."""

    def __init__(self, body: Block) -> None:
        self._marked: list[tuple[Block, Attribute | None, bool]] = [(body, None, False)]

    def mark(self, block: Block, origin: Attribute | None = None, opens: bool = False) -> SiteMark:
        """A mark for what follows in a block. One that `opens` it comes before all else."""
        self._marked.append((block, origin, opens))
        return SiteMark(c.call("LUS_SITE", len(self._marked) - 1))

    def resolved(self, tally: Tally) -> tuple[ProfileSite, ...]:
        numbers = {clock: number for number, clock in enumerate(tally.totals)}
        sites: list[ProfileSite] = []
        for block, origin, opens in self._marked:
            clock = tally.clocks[block]
            counted = numbers[clock] if opens and block in tally.guarded else None
            span = None if origin is None else span_at(origin)
            sites.append(ProfileSite(tally.name(clock), span, counted))
        return tuple(sites)


def own_mark() -> SiteMark:
    return SiteMark(c.call("LUS_SITE", 0))
