"""What chance would take too long to reach: each property of each op, with each wrong value."""

import re
from functools import cache

from tests.fuzz.mutations import ATTRIBUTES, ENTRY, OP, TYPE, TYPES
from tests.fuzz.seeds import seeds


@cache
def _smallest_uses():
    """For each op, the shortest program in generic form that has it, and where."""
    uses = {}
    for text, folder in sorted(seeds("upstream") + seeds("tests"), key=lambda seed: len(seed[0])):
        for line in re.finditer(rf'"({OP.pattern})"\(.*', text):
            uses.setdefault(line[1], (text, folder, line))
    return uses


def sweeps():
    for text, folder, line in _smallest_uses().values():
        for entry in ENTRY.finditer(text, *line.span()):
            for value in ATTRIBUTES:
                yield text[: entry.start()] + value + text[entry.end() :], folder
        for old in dict.fromkeys(TYPE.findall(line[0])):
            for new in TYPES:
                yield (
                    TYPE.sub(
                        lambda type, old=old, new=new: new if type[0] == old else type[0], text
                    ),
                    folder,
                )
        for name in filter(re.compile(r"lus\.|scf\.|func\.").match, _smallest_uses()):
            yield text[: line.start(1)] + name + text[line.end(1) :], folder
