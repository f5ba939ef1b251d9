"""Where a file defines its values, for editors. The ops themselves do not keep that."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from xdsl.ir import Block
from xdsl.utils.exceptions import ParseError

from lus.base.damage import Damage
from lus.base.locations import Source
from lus.text.parsing.parser import SourceParser
from lus.text.parsing.scopes import Definition, Scope


class ParsedRegion(NamedTuple):
    owner: int
    """Where the op that has the region starts."""
    extent: range
    definitions: Mapping[str, Definition]


def regions_of(source: Source, restarts: Sequence[int]) -> list[ParsedRegion]:
    """Lists the regions. Where the parser gives up, it goes on at the next of `restarts`."""
    regions: dict[int, ParsedRegion] = {}
    with suppress(ParseError):  # The very first word.
        parser = _RegionParser(source, regions)
        parser.parse_file()
        for start in restarts:
            if start > parser.last_start:
                parser.parse_from(start)
    return list(regions.values())


class _RegionParser(SourceParser):
    def __init__(self, source: Source, regions: dict[int, ParsedRegion]) -> None:
        super().__init__(source, Damage())
        self._found = regions
        self.last_start = -1

    def parse_from(self, start: int) -> None:
        self._scope = Scope(isolated=True)
        self._resume_from(start)
        self.parse_file()

    def _parse_block_body(self, block: Block) -> None:
        definitions = self._scope.definitions
        owner = self._statements[-1].start
        self.last_start = max(self.last_start, owner)
        # The blocks of a region share its definitions.
        earlier = self._found.get(id(definitions))
        start = earlier.extent.start if earlier else self.pos
        try:
            super()._parse_block_body(block)
        finally:
            extent = range(start, self.pos)
            self._found[id(definitions)] = ParsedRegion(owner, extent, definitions)
