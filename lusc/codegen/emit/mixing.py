"""How `N_run` takes turns at blocks and at single cycles."""

from collections.abc import Callable, Sequence

from lusc.codegen import c
from lusc.codegen.emit.ports import Pointer, counter_places
from lusc.codegen.emit.routines import CYCLES

COUNT = c.Name("count")
FAULT = c.Name("fault")
_SINGLE = c.Name("single")
_MOVED = c.Name("moved")

Call = Callable[..., c.Expr]
"""Calls a routine for so many cycles, with the address of what counts them if it does."""


def single_cycles(one_by_one: Call) -> list[c.Statement]:
    """Like the other two, it adds to `COUNT` and defines `FAULT`."""
    return [c.Declare("int", FAULT.text, one_by_one(CYCLES - COUNT, c.Unary("&", COUNT)))]


def blocks_first(
    in_blocks: Call, one_by_one: Call, span: int, pointers: Sequence[Pointer]
) -> list[c.Statement]:
    """For a block that never declines, and ports that are all on `base`."""
    whole = CYCLES - c.Binary("%", CYCLES, span)
    skips = [c.Assign(c.Name(p.name), COUNT * p.step, "+=") for p in pointers if p.step]
    blocks = [c.Do(in_blocks(whole)), c.Assign(COUNT, whole)]
    singles = [*skips, c.Assign(FAULT, one_by_one(CYCLES - COUNT, c.Unary("&", COUNT)))]
    return [
        c.Declare("int", FAULT.text, 0),
        c.If(c.Binary(">=", CYCLES, span), blocks),
        c.If(c.Binary("<", COUNT, CYCLES), singles),
    ]


def by_turns(
    in_blocks: Call, one_by_one: Call, span: int, pointers: Sequence[Pointer]
) -> list[c.Statement]:
    """For a block with a tally. Where it declines, it says how many cycles to step."""
    places = counter_places(pointers)
    counters = c.Declare("size_t", f"{_MOVED.text}[{max(places.values()) + 1}]", c.Braces([0]))
    counted = c.Assign(COUNT, _MOVED[0], "+=")
    # The pointer of an input that never ticks may be null.
    skips = [
        c.If(_MOVED[place], [c.Assign(c.Name(p.name), _MOVED[place] * p.step, "+=")])
        for p, place in places.items()
        if p.step
    ]
    blocks = [
        counters,
        c.Assign(
            _SINGLE, c.Cast("size_t", in_blocks(_SINGLE - c.Binary("%", _SINGLE, span), _MOVED))
        ),
        counted,
        *skips,
        c.If(c.Unary("!", _SINGLE), [c.Assign(_SINGLE, CYCLES - COUNT)]),
    ]
    is_left = c.Binary("<", COUNT, CYCLES)
    singles = [
        counters,
        c.Assign(FAULT, one_by_one(_SINGLE, _MOVED)),
        counted,
        c.If(is_left, skips),
    ]
    turn = [
        c.Declare("size_t", _SINGLE.text, CYCLES - COUNT),
        c.If(c.Binary(">=", _SINGLE, span), blocks),
        c.Compound(singles),
    ]
    goes_on = c.Binary("&&", c.Unary("!", FAULT), is_left)
    return [c.Declare("int", FAULT.text, 0), c.While(goes_on, turn)]
