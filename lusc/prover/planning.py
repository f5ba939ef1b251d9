"""Cuts a model down into the tasks that the engines work on."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from lus.base.types import element_of
from lusc.prover.encoding.model import EncodedNode
from lusc.prover.encoding.values import FORMATS, elements_of
from lusc.prover.engines.messages import Task
from lusc.prover.logic import terms as t
from lusc.prover.logic.evaluation import plain_value
from lusc.prover.logic.system import System
from lusc.prover.logic.terms import Role, Sort, Term
from lusc.prover.logic.walking import is_linear, variables_in

_SIMPLE_NUMBERS = (0, 1, -1, 2, -2, 10, -10, 100, -100, 1000, -1000)
_SIMPLE_FLOATS = (*_SIMPLE_NUMBERS, 0.5, -0.5, 1e6, -1e6, 1e30, -1e30)


class _Group(NamedTuple):
    goals: list[int]
    states: set[Term]
    is_linear: bool


def simplified(model: EncodedNode) -> System:
    system = System.of(model.starts, model.step)
    return system.cut_to(system.goals).merged()


def nominal(system: System) -> System:
    """Makes a system round as the interpreter does."""
    return system.fixing((Role.CHOICE, Role.ROUGH), t.FALSE).cut_to(system.goals)


def tasks_for(system: System, goals: Sequence[int]) -> Iterator[Task]:
    for group in _groups(system, goals):
        part = system.cut_to(group.goals).without_excused_runs()
        covering = part.fixing([Role.ROUGH], t.TRUE).cut_to(group.goals)
        yield Task(
            nominal(part), [covering] if covering.is_linear else [covering.coarse(), covering]
        )


def _groups(system: System, goals: Sequence[int]) -> list[_Group]:
    """Puts together the goals that depend on much the same states, and so can share lemmas."""
    singles: list[_Group] = []
    for goal in goals:
        cone = system.cone([goal])
        singles.append(_Group([goal], cone.intersection(system.states), all(map(is_linear, cone))))
    groups: list[_Group] = []
    for single in sorted(singles, key=lambda single: -len(single.states)):
        fitting = (
            group
            for group in groups
            if group.is_linear and single.is_linear
            if single.states <= group.states and 2 * len(single.states) >= len(group.states)
        )
        if (group := next(fitting, None)) is None:
            groups.append(single)
        else:
            group.goals.extend(single.goals)
    return groups


def simple_values(model: EncodedNode) -> dict[Term, Sequence[Any]]:
    """Lists for each input the values that make a counterexample easy to read."""
    found: dict[Term, Sequence[Any]] = {}
    for port, value in zip(model.interface.inputs, model.ports, strict=False):
        format = FORMATS.get(element_of(port.type))
        codes = [format.code_of(Fraction(number)) for number in _SIMPLE_FLOATS] if format else []
        for x in variables_in(elements_of(value)):
            plain = list(dict.fromkeys(plain_value(x, number) for number in _SIMPLE_NUMBERS))
            found[x] = codes if format and x.sort is Sort.INT else plain
    return found
