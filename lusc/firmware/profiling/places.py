"""From the addresses of an image to the sites that a node's C marks."""

import re
import subprocess
from collections.abc import Collection
from pathlib import Path

LOCATOR = "arm-none-eabi-addr2line"

OUTSIDE = -1
"""The site of the driver's own code."""

_MARK = re.compile(r"\s*LUS_SITE\((\d+)\);")
_FRAME = re.compile(r"(.*):(\d+)(?: \(discriminator \d+\))?")


class SiteFinder:
    """Code with no site of its own, such as a shared loop or `memcpy`, belongs to its caller."""

    def __init__(self, image: Path, source: Path, driver: Path) -> None:
        self._image = image
        self._source = str(source)
        self._driver = str(driver)
        self._sites = _sites_by_line(source.read_text(encoding="utf-8", errors="replace"))

    def sites(self, addresses: Collection[int]) -> dict[int, int]:
        """Gives each address the site of its innermost inlined frame that has one, if any has."""
        said = subprocess.check_output(
            [LOCATOR, "--addresses", "--inlines", "--exe", self._image],
            input="".join(f"{address:#x}\n" for address in addresses),
            text=True,
            errors="surrogateescape",
        )
        found: dict[int, int] = {}
        address = 0
        for line in said.splitlines():
            if line.startswith("0x"):
                address = int(line, 16)
            elif frame := _FRAME.fullmatch(line):
                if frame[1] == self._driver:
                    found.setdefault(address, OUTSIDE)
                elif frame[1] == self._source and int(frame[2]) in self._sites:
                    found.setdefault(address, self._sites[int(frame[2])])
        return found


def _sites_by_line(source: str) -> dict[int, int]:
    """A mark holds to the end of its braces. A function's first also holds for its own braces."""
    sites: dict[int, int] = {}
    scopes: list[int | None] = [None]
    start = 0
    for number, line in enumerate(source.split("\n"), 1):
        is_opening = line.endswith("{")
        if not line.startswith((" ", "}")):
            start = number
            scopes = [None] * (1 + is_opening)
            continue
        if line.lstrip().startswith("}") and len(scopes) > 1:
            scopes.pop()
        if mark := _MARK.fullmatch(line):
            scopes[-1] = int(mark[1])
            if start not in sites:
                sites |= dict.fromkeys(range(start, number), int(mark[1]))
        if (site := sites.get(start) if scopes[-1] is None else scopes[-1]) is not None:
            sites[number] = site
        if is_opening:
            scopes.append(scopes[-1])
    return sites
