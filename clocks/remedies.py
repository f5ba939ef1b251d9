"""For two clocks that differ: a cycle that shows it, and how to get from one to the other."""

from collections.abc import Iterator
from dataclasses import dataclass

from xdsl.ir import SSAValue

from clocks.clock import Clock
from lus.base.cases import Case
from lus.base.names import meaning_of
from lus.base.spelled import phrases_for, spelled, spelled_case, spelled_case_value, spelled_in_code


@dataclass
class Party:
    """One side of a clash: a value, or what the op wants of it."""

    name: str
    clock: Clock


def _split(
    first: Clock, second: Clock
) -> tuple[list[Case[SSAValue]], list[Case[SSAValue]], list[Case[SSAValue]]]:
    """The steps that two clocks share, and what remains of each."""
    a = first.steps
    b = second.steps
    shared = next((n for n, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), None)
    shared = min(len(a), len(b)) if shared is None else shared
    return a[:shared], a[shared:], b[shared:]


def namesakes(first: Clock, second: Clock) -> tuple[SSAValue, SSAValue] | None:
    """The carriers at which two clocks part, if they are variables of one name."""
    _, rest, other_rest = _split(first, second)
    if not rest or not other_rest:
        return None
    one = rest[0].carrier
    other = other_rest[0].carrier
    are_variables = meaning_of(one).is_declared and meaning_of(other).is_declared
    is_hidden = are_variables and one is not other and spelled(one) == spelled(other)
    return (one, other) if is_hidden else None


def counterexample(first: Party, second: Party, both_are_values: bool) -> Iterator[str]:
    shared, rest, other_rest = _split(first.clock, second.clock)
    first_is_present = bool(other_rest)
    if not first_is_present:
        rest, other_rest = other_rest, rest
    case = {step.carrier: spelled_case_value(step) for step in shared + rest}
    if other_rest:
        missed = other_rest[0]
        other = "false" if missed.value else "true"
        if missed.is_enumerated:
            other = f"not {spelled_case_value(missed)}"
        case.setdefault(missed.carrier, other)
    when = _situation(case)
    if both_are_values:
        present, absent = (first, second) if first_is_present else (second, first)
        yield f"when {when}, {present.name} is present and {absent.name} is not"
    elif first_is_present:
        yield f"when {when}, {first.name} is present but must be absent"
    else:
        yield f"when {when}, {first.name} is needed but absent"
    if rest and other_rest and rest[0].carrier is not other_rest[0].carrier:
        carriers = f"{spelled(rest[0].carrier)} and {spelled(other_rest[0].carrier)}"
        yield f"{carriers} are different carriers, even if their values always agree"


def _situation(values: dict[SSAValue, str]) -> str:
    """As in `%a and %b are true and %mode is 2`."""
    names: dict[str, list[str]] = {"true": [], "false": []}
    for carrier, value in values.items():
        names.setdefault(value, []).append(spelled(carrier))
    return " and ".join(
        f"{' and '.join(group)} {'are' if len(group) > 1 else 'is'} {value}"
        for value, group in names.items()
        if group
    )


def _sample(name: str, steps: list[Case[SSAValue]]) -> str:
    ops = (phrases_for(case.carrier).sample.format(spelled_case(case)) for case in steps)
    return f"sample {name} with {' and then '.join(ops)}"


def _hold(name: str, steps: list[Case[SSAValue]]) -> str:
    verb = "hold" if all(value is True for _, value in steps) else "complete"
    return f"{verb} {name} with {' and then '.join(map(_way_out, reversed(steps)))}"


def _way_out(case: Case[SSAValue]) -> str:
    phrases = phrases_for(case.carrier)
    template = phrases.hold if case.value is True else phrases.complete
    return template.format(spelled_in_code(case.carrier))


def _are_opposite(first: list[Case[SSAValue]], second: list[Case[SSAValue]]) -> bool:
    return len(first) == len(second) == 1 and first[0].carrier is second[0].carrier


def fix_operands(first: Party, second: Party) -> str:
    _, rest, other_rest = _split(first.clock, second.clock)
    if not rest:
        return f"{_sample(first.name, other_rest)}, or {_hold(second.name, other_rest)}"
    if not other_rest:
        return f"{_sample(second.name, rest)}, or {_hold(first.name, rest)}"
    if _are_opposite(rest, other_rest):
        carrier = rest[0].carrier
        merge = phrases_for(carrier).complete.format(spelled_in_code(carrier))
        return f"they are never present together: join them with {merge}"
    if len(rest) + len(other_rest) > 2:
        return "sample both with the same carriers, in the same order"
    holds = f"{_hold(first.name, rest)} and {_hold(second.name, other_rest)}"
    return f"sample both with the same carrier, or {holds}"


def fix_value(found: Party, wanted: Clock) -> str:
    _, rest, missing = _split(found.clock, wanted)
    if not rest:
        return _sample(found.name, missing)
    if not missing:
        return _hold(found.name, rest)
    if _are_opposite(rest, missing):
        return _sample("the value", missing) + " instead"
    return f"{_hold(found.name, rest)}, then {_sample('it', missing)}"
