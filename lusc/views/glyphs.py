"""How the terminal views of a run write values."""

from collections.abc import Iterable, Iterator
from typing import Any, TextIO

import numpy as np

from lus.arrays import Array
from lusc.support.ports import Port
from lusc.support.values import enum_names, widened
from lusc.views.terminal import Line

ABSENT = "·"
BARS = "▁▂▃▄▅▆▇█"
NOT_FINITE = "!"
RULE = "─"
NOTCH = "┬"

_FANCY = f"{ABSENT}{BARS}{RULE}{NOTCH}…–"
_TO_ASCII = str.maketrans(_FANCY, "._,-=+*%#-+~-")
_MOST_SPELLED = 4


def spell(value: Array) -> str:
    """Writes a value in brief.

    A large tensor is shown by its range, or by how many of its flags are true.
    """
    value = widened(np.asarray(value))
    if value.ndim == 0:
        return number(value.item())
    if value.size <= _MOST_SPELLED:
        return f"[{' '.join(number(item, 4) for item in value.ravel().tolist())}]"
    if value.dtype.kind == "b":
        return f"[{np.count_nonzero(value)} of {value.size} T]"
    if value.dtype.kind == "c":
        return f"|{spell(np.abs(value))[1:-1]}|"
    return f"[{number(value.min().item(), 3)}…{number(value.max().item(), 3)}]"


def spell_at(value: Array, port: Port) -> str:
    """As `spell`, but with the names of a port that is an enumeration."""
    value = np.asarray(value)
    if not port.enum or value.size > _MOST_SPELLED:
        return spell(value)
    names = " ".join(map(str, enum_names(value, port)))
    return f"[{names}]" if value.ndim else names


def number(value: Any, digits: int = 6) -> str:
    if isinstance(value, bool):
        return "T" if value else "F"
    return str(value) if isinstance(value, int) else f"{value:.{digits}g}"


def for_stream(lines: Iterable[Line], stream: TextIO) -> Iterator[Line]:
    """Puts ASCII in place of the glyphs, where the stream's encoding lacks them."""
    try:
        _FANCY.encode(getattr(stream, "encoding", None) or "utf-8")
    except UnicodeEncodeError:
        return ([(text.translate(_TO_ASCII), style) for text, style in line] for line in lines)
    return iter(lines)
