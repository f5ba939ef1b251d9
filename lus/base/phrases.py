"""The parts of messages that quote a source language's syntax, for IR and for Lustre."""

from typing import NamedTuple


class Phrasebook(NamedTuple):
    """Templates for `str.format`."""

    comment: str
    op: str
    """A stream operator, by its keyword."""
    case: str
    """The case of an enumerated clock."""
    sample: str
    sampled: str
    hold: str
    complete: str
    select: str
    branching: str
    pin: str
    first_value: str
    first_held: str
    delay_loop: str


IR_PHRASES = Phrasebook(
    comment="//",
    op="lus.{}",
    case="{carrier} = {value}",
    sample="`lus.when {}`",
    sampled="`lus.when {case} {value}`",
    hold="`lus.current {}`",
    complete="`lus.merge {}`",
    select="arith.select",
    branching="a region does not change clocks: use `lus.merge {}` for scf.if",
    pin="give {} a clock with `lus.on_clock`, and output that as the carrier",
    first_value="give it a first value with `lus.arrow %first {}`, or use lus.fby for lus.pre",
    first_held="remove `lus.unset`, so that the first value counts",
    delay_loop=(
        "break the loop with `%previous = lus.fby %initial {value} : {type}`,\n"
        "and use %previous for {value}{where}"
    ),
)

LUSTRE_PHRASES = Phrasebook(
    comment="--",
    op="`{}`",
    case="{value}({carrier})",
    sample="`when {}`",
    sampled="`{value} when {case}`",
    hold="`current`",
    complete="`merge {}`",
    select="`if`",
    branching="`if` needs both branches on every tick: use `merge {}` for sampled ones",
    pin="make {} an output too, with a declared clock",
    first_value="give it a first value with `first -> {}`, or use `fby` for `pre`",
    first_held="give it a first value, as in `y = merge(c; x; (first fby y) when not c)`",
    delay_loop="break the loop with `initial fby {value}`, in place of {value}{where}",
)
