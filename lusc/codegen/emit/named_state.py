"""The part of `N.h` that reads and writes state by name.

It is all `static inline`, so firmware that does not call it pays nothing for it.
"""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from pathlib import Path

from lus.analysis.state_parts import derivations
from lusc.codegen import c
from lusc.codegen.generated import StoredState
from lusc.support.named_entries import NamedEntry

_TEMPLATE = Path(__file__).with_name("named_state.h")
_NOWHERE = -1


def named_state(
    node: str, entries: Sequence[NamedEntry], stored: Mapping[str, StoredState]
) -> list[c.Statement]:
    """Gives nothing if the node has no entry that can be reached."""
    reachable = [entry for entry in entries if _is_reachable(entry, stored)]
    numbers = {entry.name: number for number, entry in enumerate(reachable)}
    derived = {
        name: (stored[each.flag].starts[0], numbers.get(each.equal_to or "", _NOWHERE))
        for name, each in derivations(stored).items()
    }
    rows = [_row(each, stored, derived.get(each.name, (_NOWHERE, _NOWHERE))) for each in reachable]
    if not rows:
        return []
    before, after = _TEMPLATE.read_text().replace("NODE", node).split("    ENTRIES\n")
    return [c.Line(before + "".join(rows) + after)]


def _is_reachable(entry: NamedEntry, stored: Mapping[str, StoredState]) -> bool:
    """An instance that resets itself at its next tick would forget what was written into it."""
    *instances, _ = accumulate(entry.name.split("/"), "{}/{}".format)
    has_pending_reset = any(f"{path}:first" in stored for path in instances)
    has_bytes = entry.name in stored and stored[entry.name].size > 0
    return entry.is_data and has_bytes and not has_pending_reset


def _row(entry: NamedEntry, stored: Mapping[str, StoredState], derived: tuple[int, int]) -> str:
    place = stored[entry.name]
    size = place.size * place.dtype.itemsize
    first = stored.get(f"{entry.name}:first")
    newest = stored.get(f"{entry.name}:newest")
    position = newest.starts[0] if newest else place.ring_position
    fields = [
        c.string(entry.name),
        size,
        place.starts[0],
        place.starts[1] if len(place.starts) > 1 else _NOWHERE,
        first.starts[0] if first else _NOWHERE,
        _NOWHERE if position is None else position,
        size // entry.rows if newest else place.dtype.itemsize,
        *derived,
        c.Name("true" if newest else "false"),
    ]
    return f"    {c.expression(c.Braces(fields))}, {c.text([c.Comment(entry.type_text)])}"
