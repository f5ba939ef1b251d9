"""Tells decimal commas and points from separators of thousands."""

import math
import re
from typing import NamedTuple

from lus.base.shortening import quoted
from lusc.support.values import Misfit

MAYBE_THOUSANDS = r"^[-+−]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_OTHER_MARK = {".": ",", ",": "."}
_GROUPED = {
    mark: re.compile(rf"[-+−]?[1-9][0-9]{{0,2}}([{other}][0-9]{{3}})+([{mark}][0-9]*)?")
    for mark, other in _OTHER_MARK.items()
}
_is_doubtful = re.compile(MAYBE_THOUSANDS).match


class Doubt(NamedTuple):
    """A cell such as `1,234`, which has two readings."""

    cell: str
    line: int

    def __str__(self) -> str:
        fraction = float(self.cell.replace("−", "-").replace(",", "."))
        return f"{quoted(self.cell)} could mean {fraction:g} or {math.floor(fraction * 1000 + 0.5)}"


class DecimalMarks:
    """What a file has shown of its decimal mark so far, unless the user has `stated` it.

    `0,5` proves that a comma is a decimal mark. `1,234` is read as if it were one, but stays in
    doubt until there is proof. The `customary` mark, which goes with the delimiter, needs none.
    """

    def __init__(self, customary: str, stated: str | None) -> None:
        self._customary = customary
        self.stated = stated
        self.proven: set[str] = set()
        self._doubts: dict[str, Doubt] = {}

    def with_point(self, cell: str, line: int) -> str:
        """The cell as Python spells numbers. What it shows of the file's mark is noted."""
        if self.stated:
            return _ungrouped(cell, self.stated).replace(",", ".")
        mark = "," if "," in cell else "." if "." in cell else None
        if mark is None:
            return cell
        if mark == "," and (cell.count(",") > 1 or "." in cell):
            return cell  # which is no number
        if mark not in self.proven:
            if _is_doubtful(cell):
                if mark not in self._doubts or line < self._doubts[mark].line:
                    self._doubts[mark] = Doubt(cell, line)
            else:
                self.proven.add(mark)
                self._doubts.pop(mark, None)
        return cell.replace(",", ".")

    def doubt(self) -> Doubt | None:
        """A cell whose reading is still a guess."""
        for mark, doubt in self._doubts.items():
            if mark != self._customary or self.proven:
                return doubt
        return None


def _ungrouped(cell: str, mark: str) -> str:
    """Without its separators of thousands, which must stand between groups of three digits."""
    separator = _OTHER_MARK[mark]
    if separator in cell and not _GROUPED[mark].fullmatch(cell):
        raise Misfit(f"{quoted(cell)} is not a number with `{mark}` for its decimal mark")
    return cell.replace(separator, "")
