"""Einsum notation, read into loops."""

import re
from dataclasses import dataclass

from lus.base.types import shape_of
from lus.composites._use import Use
from lus.diagnostics import Code

_TERM = r"([A-Za-z]*(?:\.\.\.[A-Za-z]*)?)"
_SPEC = re.compile(rf"{_TERM},{_TERM}(?:->{_TERM})?")
_EXAMPLE = "mk,kn->mn"


@dataclass(frozen=True)
class Einsum:
    """A contraction as the loop of each axis. The result's loops come before the summed ones."""

    lhs: tuple[int, ...]
    rhs: tuple[int, ...]
    result_shape: tuple[int, ...]
    loop_count: int

    @property
    def maps(self) -> list[tuple[int, ...]]:
        return [self.lhs, self.rhs, tuple(range(len(self.result_shape)))]

    @property
    def iterators(self) -> list[str]:
        kept = len(self.result_shape)
        return ["parallel"] * kept + ["reduction"] * (self.loop_count - kept)


def read_einsum(use: Use) -> Einsum:
    """Reads a use's `spec`, and checks it against the operands' shapes."""
    match = _SPEC.fullmatch(use.string("spec", _EXAMPLE).replace(" ", ""))
    if match is None:
        help = f'write a letter for each axis of the two operands and the result: "{_EXAMPLE}"'
        raise use.error(f"cannot read the spec {use.attributes['spec']}", help, Code.SYNTAX)
    lhs, rhs = (_operand_labels(use, match[operand + 1], operand) for operand in (0, 1))
    sizes = _sizes(use, lhs, rhs)
    result = _result_labels(use, match[3], lhs + rhs)
    loops = [*result, *(label for label in sizes if label not in result)]
    shape = tuple(sizes[label] for label in result)
    return Einsum(tuple(map(loops.index, lhs)), tuple(map(loops.index, rhs)), shape, len(loops))


def _spell_out(term: str, unnamed: int) -> list[str]:
    """Labels each axis. Those under `...` count from the last, so that the operands' line up."""
    before, _, after = term.partition("...")
    return [*before, *(f"...[-{n}]" for n in range(unnamed, 0, -1)), *after]


def _operand_labels(use: Use, term: str, operand: int) -> list[str]:
    type = use.operands[operand]
    rank = len(shape_of(type))
    unnamed = rank - len(term.replace(".", ""))
    if unnamed < 0 or (unnamed > 0 and "..." not in term):
        raise use.error(f'labels {type} with "{term}", but its rank is {rank}')
    return _spell_out(term, unnamed)


def _sizes(use: Use, lhs: list[str], rhs: list[str]) -> dict[str, int]:
    sizes: dict[str, int] = {}
    shapes = [size for type in use.operands for size in shape_of(type)]
    for label, size in zip(lhs + rhs, shapes, strict=True):
        if sizes.setdefault(label, size) != size:
            types = " and ".join(map(str, use.operands))
            raise use.error(f"of {types} gives `{label}` the sizes {sizes[label]} and {size}")
    return sizes


def _result_labels(use: Use, term: str | None, labels: list[str]) -> list[str]:
    unnamed = len({label for label in labels if not label.isalpha()})
    if term is None:
        once = sorted(label for label in labels if label.isalpha() and labels.count(label) == 1)
        return _spell_out("..." + "".join(once), unnamed)
    if unnamed and "..." not in term:
        raise use.error("has `...` in an operand, but not in the result", code=Code.SYNTAX)
    result = _spell_out(term, unnamed)
    for label in result:
        if label not in labels:
            raise use.error(f"has `{label}` in the result, but in no operand", code=Code.SYNTAX)
        if result.count(label) > 1:
            raise use.error(f"has `{label}` twice in the result", code=Code.SYNTAX)
    return result
