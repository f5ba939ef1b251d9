"""What the standard library offers, read from its text without parsing it."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

PRIVATE = "_"
"""What starts a name that `open` does not bring in."""

_FOLDER = Path(__file__).with_name("library")
_COMMENT = r"(?:--.*\n)*"
_NODE = re.compile(
    rf"^({_COMMENT})((?:node|function) (\w+)(?s:.*?)\breturns (?s:.*?)\));$", re.MULTILINE
)


class LibraryNode(NamedTuple):
    name: str
    header: str
    comment: str


def parts() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.lus"))


def path_of(part: str) -> Path:
    return _FOLDER / f"{part}.lus"


def text_of(part: str) -> str:
    return path_of(part).read_text(encoding="utf-8")


def summary_of(part: str) -> str:
    """Returns the comment at the top of a part."""
    return _prose(re.findall(_COMMENT, text_of(part))[0])


def nodes_of_part(part: str) -> Iterator[LibraryNode]:
    for comment, header, name in _NODE.findall(text_of(part)):
        if not name.startswith(PRIVATE):
            yield LibraryNode(name, header, _prose(comment))


def part_with(name: str) -> str | None:
    """Finds the part that has a node of this name."""
    return _parts_by_node().get(name)


@cache
def _parts_by_node() -> dict[str, str]:
    return {node.name: part for part in parts() for node in nodes_of_part(part)}


def _prose(comment: str) -> str:
    return "\n".join(line.removeprefix("--").strip() for line in comment.splitlines())
