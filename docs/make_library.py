"""Writes library.md from the comments in the standard library: `make docs`."""

from pathlib import Path

from lusc.lustre import catalogue

PAGE = Path(__file__).with_name("library.md")

_INTRODUCTION = """\
<!-- `make docs` writes this page from the comments in lusc/lustre/library. -->

# The standard library

`open filters;` brings a part into [Lustre](lustre.md#the-standard-library), and
`lus.include "std:filters"` into [IR](lustre.md#with-ir). [Its sources](../lusc/lustre/library)
are Lustre.

`T` is a scalar type, or a tensor of channels; `element<T>` is its scalar type, and `bool<T>` a
`bool` for each channel. One number serves all channels. [Sizes and types](lustre.md#sizes) follow
from the arguments, so a call gives only the first few, if any. An input that is not `const` may
change on every tick.
"""


def _row(part: str) -> str:
    names = ", ".join(f"`{node.name}`" for node in catalogue.nodes_of_part(part))
    return f"| [`{part}`](#{part}) | {names} |"


def page() -> str:
    table = ["| Part | Nodes |", "|---|---|", *map(_row, catalogue.parts())]
    blocks = [_INTRODUCTION.rstrip(), "\n".join(table)]
    for part in catalogue.parts():
        blocks += [f"## {part}", catalogue.summary_of(part)]
        for node in catalogue.nodes_of_part(part):
            blocks += [
                f"### `{node.name}`",
                f"```lustre fragment\n{node.header}\n```",
                node.comment,
            ]
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
