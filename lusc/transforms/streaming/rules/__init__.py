"""What each kind of op does along time. A rule gives the track of each result, or a refusal.

layout.py        ops on each position alone; slices, padding, joins and reshapes of time
single.py        sequences of a single position
borders.py       padding by reflection or repetition, and a start from another sequence
picks.py         which positions the pieces of those pick
windows.py       convolutions, pools, and loop nests that slide
recurrences.py   loops over time
"""

from collections.abc import Callable, Sequence

from xdsl.ir import Operation

from lus.base.regions import inputs_of
from lus.ops import CompositeOp
from lusc.arrays.refusals import Unsupported
from lusc.transforms.streaming.rules import layout, recurrences, windows
from lusc.transforms.streaming.timeline import WHOLE_SEQUENCE, Timeline, Track

Rule = Callable[[Timeline, Operation], Sequence[Track | None]]
"""A result that only the end of the sequence decides has no track."""

_RULES: dict[str, Rule] = {
    "tensor.extract_slice": layout.slice_,
    "tensor.pad": layout.pad,
    "tensor.concat": layout.join,
    "tensor.expand_shape": layout.split_time,
    "conv": windows.conv,
    "pool": windows.pool,
    "linalg.generic": windows.nest,
    "scf.for": recurrences.loop,
}


def has_time(line: Timeline, op: Operation) -> bool:
    return any(x in line.tracks for x in inputs_of(op))


def tracks_of(line: Timeline, op: Operation) -> Sequence[Track | None]:
    """Builds what stands for an op that reads a sequence."""
    line.turn_to(op)
    if (tracks := layout.each_position(line, op)) is not None:
        return tracks
    is_builtin = isinstance(op, CompositeOp) and op.decomposition is None
    rule = _RULES.get(op.composite.data if isinstance(op, CompositeOp) and is_builtin else op.name)
    if rule is None:
        raise Unsupported(WHOLE_SEQUENCE)
    return rule(line, op)
