"""Styled lines of text. On a terminal rich colours them; elsewhere rich is not even imported."""

import os
import re
import unicodedata
from collections.abc import Iterable
from typing import TextIO

Piece = tuple[str, str]
"""Some text and its rich style. The text is never read as markup."""
Line = list[Piece]

TAB = "    "
_SUSPECT = re.compile(r"[^ -~]")
# Controls, format characters such as bidirectional overrides, surrogates and line separators.
_INVISIBLE = {"Cc", "Cf", "Cs", "Zl", "Zp"}


def visible(text: str) -> str:
    """`text` with nothing in it that could move the cursor, start a line or hide from the eye."""
    return _SUSPECT.sub(_spell_out, text)


def _spell_out(match: re.Match[str]) -> str:
    character = match[0]
    if character == "\t":
        return TAB
    if unicodedata.category(character) in _INVISIBLE:
        return character.encode("unicode_escape").decode()
    return character


def width(text: str) -> int:
    """How many cells of a terminal some visible text takes."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def plain(lines: Iterable[Line]) -> str:
    return "".join("".join(text for text, _ in line).rstrip() + "\n" for line in lines)


def wants_colour(stream: TextIO) -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    is_terminal = stream.isatty() and os.environ.get("TERM") != "dumb"
    return is_terminal or bool(os.environ.get("FORCE_COLOR"))


def write(lines: Iterable[Line], stream: TextIO) -> None:
    if not wants_colour(stream):
        stream.write(plain(lines))
        return
    from rich.console import Console
    from rich.text import Text

    console = Console(file=stream, force_terminal=True, soft_wrap=True)
    for line in lines:
        console.print(Text.assemble(*line))


def counted(count: int, noun: str) -> str:
    """Spells a count with its noun, as in `1 error` and `2,000 bytes`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
