"""A picture of boxes, arrows and nested groups, written as DOT or as Mermaid."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from lusc.views.terminal import visible


class _Look(NamedTuple):
    dot: str
    mermaid: str


class Shape(Enum):
    PORT = _Look('style="filled,rounded", fillcolor="#263238", fontcolor=white', "([{}])")
    OP = _Look("fillcolor=white", "[{}]")
    STATE = _Look('shape=cylinder, fillcolor="#ffe8a3"', "[({})]")
    CLOCKING = _Look('style="filled,rounded", fillcolor="#cfe3ff", color="#1a5fb4"', "{{{{{}}}}}")
    INSTANCE = _Look("fillcolor=white, peripheries=2", "[[{}]]")
    STATIC = _Look('shape=plain, style="", fontcolor="#666666"', ">{}]")


class Stroke(Enum):
    DATA = _Look("", "-->")
    DELAYED = _Look("style=dashed", "-.->")
    CARRIER = _Look('color="#1a5fb4", fontcolor="#1a5fb4", arrowhead=odot', "--o")
    RESET = _Look('color="#c01c28", fontcolor="#c01c28", arrowhead=tee', "--x")


@dataclass(frozen=True)
class DrawnBox:
    number: int
    shape: Shape
    lines: tuple[str, ...]


@dataclass(frozen=True)
class Arrow:
    source: DrawnBox
    target: DrawnBox
    stroke: Stroke
    label: str = ""


@dataclass
class Group:
    number: int
    title: str
    boxes: list[DrawnBox] = field(default_factory=list[DrawnBox])
    groups: "list[Group]" = field(default_factory=list)


@dataclass(frozen=True)
class Drawing:
    root: Group
    arrows: list[Arrow]


_GROUP_FILLS = ("#eef4fc", "#e6f4e6", "#f7ecf7")


def as_dot(drawing: Drawing) -> str:
    lines = [
        "digraph {",
        f"  label={_dot_text(drawing.root.title)}; labelloc=t; labeljust=l",
        '  graph [fontname=Helvetica, fontsize=12, ranksep=0.35, newrank=true, color="#8aa4c8"]',
        '  node [fontname=Helvetica, fontsize=10, shape=box, style=filled, color="#555555"]',
        '  edge [fontname=Helvetica, fontsize=9, arrowsize=0.7, color="#555555"]',
        *_dot_group(drawing.root, 1),
    ]
    for arrow in drawing.arrows:
        options = [arrow.stroke.value.dot, arrow.label and f"label={_dot_text(arrow.label)}"]
        listed = ", ".join(filter(None, options))
        lines.append(f"  n{arrow.source.number} -> n{arrow.target.number} [{listed}]")
    return "\n".join([*lines, "}", ""]).replace(" []\n", "\n")


def _dot_group(group: Group, depth: int) -> Iterator[str]:
    indent = "  " * depth
    for box in group.boxes:
        yield f"{indent}n{box.number} [label={_dot_text(*box.lines)}, {box.shape.value.dot}]"
    for inner in group.groups:
        fill = _GROUP_FILLS[(depth - 1) % len(_GROUP_FILLS)]
        yield f"{indent}subgraph cluster_{inner.number} {{"
        yield f"{indent}  label={_dot_text(inner.title)}"
        yield f'{indent}  style="filled,rounded"; fillcolor="{fill}"'
        yield from _dot_group(inner, depth + 1)
        yield f"{indent}}}"


def _dot_text(*lines: str) -> str:
    """Escapes a label, in which Graphviz would read backslash sequences and HTML entities."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(visible(line).translate(escapes) for line in lines) + '"'


def as_mermaid(drawing: Drawing) -> str:
    lines = ["flowchart TB", *_mermaid_group(drawing.root, 1)]
    for arrow in drawing.arrows:
        link = arrow.stroke.value.mermaid + (arrow.label and f"|{_mermaid_text(arrow.label)}|")
        lines.append(f"  n{arrow.source.number} {link} n{arrow.target.number}")
    return "\n".join([*lines, ""])


def _mermaid_group(group: Group, depth: int) -> Iterator[str]:
    indent = "  " * depth
    yield f"{indent}subgraph g{group.number} [{_mermaid_text(group.title)}]"
    for box in group.boxes:
        yield f"{indent}  n{box.number}{box.shape.value.mermaid.format(_mermaid_text(*box.lines))}"
    for inner in group.groups:
        yield from _mermaid_group(inner, depth + 1)
    yield f"{indent}end"


# Mermaid reads HTML, Markdown, `%%` comments, `$$` formulas and `fa:` icons in a label.
_MERMAID_SPECIAL = re.compile(r"[^\w %@.,/()=^-]|%(?=%)|(?<![^\W_])_|_(?![^\W_])")


def _mermaid_text(*lines: str) -> str:
    escaped = (_MERMAID_SPECIAL.sub(lambda m: f"#{ord(m[0])};", visible(line)) for line in lines)
    return '"' + "<br>".join(escaped) + '"'
