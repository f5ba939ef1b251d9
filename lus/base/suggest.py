"""The nearest known name to an unknown one."""

from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice

# Keeps the cost of one message bounded in a huge program.
_CANDIDATES = 2000


def nearest(name: str, known: Iterable[str]) -> str | None:
    """Finds the known name that is most like `name`, in any case, if one is close."""
    by_folded = {other.casefold(): other for other in islice(known, _CANDIDATES)}
    found = get_close_matches(name.casefold()[:100], by_folded, n=1)
    return by_folded[found[0]] if found else None


def did_you_mean(name: str, known: Iterable[str], form: str = "{}") -> str | None:
    """Words a diagnostic's help that offers the nearest name, spelled by `form`."""
    found = nearest(name, known)
    return None if found is None else f"did you mean `{form.format(found)}`?"
