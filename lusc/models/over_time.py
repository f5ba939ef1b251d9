"""Imports a model as a stream. If it leaves its length open, that takes a few tries."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from math import lcm, prod
from numbers import Integral

from lus.arrays import Array, to_array
from lus.base import limits
from lus.base.multiples import round_up
from lus.base.types import byte_size, shape_of
from lus.diagnostics import Code, Error, error
from lus.ops import FbyOp, NodeOp
from lusc.importers import tidy
from lusc.importers.labels import find_port
from lusc.importers.model import TrialLength
from lusc.importers.origin import (
    ORIGIN,
    InputOverTime,
    OutputOverTime,
    Provenance,
    TimeRecord,
    origin_of,
)
from lusc.importers.pinning import no_such_axis
from lusc.models.node import SIMPLIFY, Imported
from lusc.support.collector import collector_paused
from lusc.transforms import streaming
from lusc.transforms.inlining import InlineCalls
from lusc.transforms.matching import made_by

_TRIAL_LENGTHS = (
    2**6 * 3 * 5 * 7,
    2**8 * 3**3 * 5,
    2**12 * 3 * 5,
    2**6 * 3**4 * 5**2,
    2**7 * 3**3 * 5**3,
    2**5 * 3**2 * 5**2 * 7**2,
    2**14 * 3**2 * 5,
    2**4 * 3 * 5,
    2**4 * 3 * 5**2 * 11 * 13,
)
"""Branches may meet again only if the strides divide the length, and only an import shows those."""

_MORE_POSITIONS = 6
"""How many a sequence of one position gains, when its model is read at a greater length."""

Drafter = Callable[[TrialLength | None], Imported]
"""Reads the model anew."""


@dataclass(frozen=True)
class OverTime:
    """What `--stream` or `--slide` asks for."""

    axes: Mapping[str, int]
    hop: int
    slides: bool

    @staticmethod
    def of(
        stream: Mapping[str, int] | None, slide: Mapping[str, int] | None, hop: int
    ) -> "OverTime | None":
        axes = stream or slide or {}
        if stream and slide:
            raise ValueError("pass either stream or slide")
        if not isinstance(hop, Integral) or hop < 1:
            raise ValueError(f"hop is a whole number from 1 up, not {hop!r}")
        if not isinstance(axes, Mapping) or not all(isinstance(n, Integral) for n in axes.values()):
            raise TypeError("stream and slide map the names of inputs to the numbers of axes")
        if not axes and hop != 1:
            raise ValueError("hop goes with stream or slide")
        return (
            OverTime({k: int(n) for k, n in axes.items()}, int(hop), bool(slide)) if axes else None
        )


def streamed(draft: Drafter, wanted: OverTime) -> Imported:
    """Returns the draft of a model, streamed."""
    if wanted.slides:
        return _transformed(draft(None), wanted)[0]
    trial, probe = _first_that_fits(draft, wanted)
    if trial is None:
        return _at_own_length(draft, probe, wanted)

    def at(length: int) -> tuple[Imported, streaming.Streamed]:
        return _transformed(draft(TrialLength(wanted.axes, length)), wanted, trial.length)

    imported, first = _transformed(probe, wanted, trial.length)
    # An open length stands for multiples of the stride, unless `--shape` gave one that is none.
    length = trial.length + ((trial.given or 0) - trial.length) % first.stride
    if length != trial.length:
        imported, first = at(length)
    streaming.require_same(first, at(length + lcm(first.stride, trial.length))[1])
    return imported


def _at_own_length(draft: Drafter, drafted: Imported, wanted: OverTime) -> Imported:
    """Streams a model of fixed length.

    A mean, a reversal or a total over a single position leaves no trace in a draft. So a model
    that has such a sequence is also read at a greater length, where it must stream too.
    """
    imported, result = _transformed(drafted, wanted)
    if result.shortest > 1:
        return imported
    origin = origin_of(result.node)
    assert origin is not None and origin.over_time is not None
    name, axis, length = min(origin.over_time.inputs, key=lambda each: each.length)
    trial = TrialLength(wanted.axes, length + _MORE_POSITIONS * result.stride, is_forced=True)
    longer: Imported | None = None
    with suppress(Error):
        longer = draft(trial)
    # StableHLO keeps a length that it fixes.
    if longer and shape_of(longer.node.inputs[origin.inputs.index(name)].type)[axis] > length:
        _transformed(longer, wanted, trial.length)
    elif length == 1:
        message = f"the input `{name}` has a single position, which hides what works along time"
        help = "export the model at a greater length, or import it as it is, for one step a cycle"
        raise error(Code.UNSUPPORTED, message, help=help)
    return imported


def _trials(axes: Mapping[str, int]) -> Iterator[TrialLength]:
    """Yields the usual lengths, and after the first any that the model's own strides ask for."""
    usual, *others = _TRIAL_LENGTHS
    yield (first := TrialLength(axes, usual))
    strides = [stride for stride in first.strides if stride > 1]
    own = (round_up(usual, total) for total in (lcm(*strides), prod(strides)))
    for length in dict.fromkeys([*own, *others]):
        if usual != length <= max(others):
            yield TrialLength(axes, length)


def _first_that_fits(draft: Drafter, wanted: OverTime) -> tuple[TrialLength | None, Imported]:
    """Reads a model at a length that suits it. There is no trial if it has one of its own."""
    failure: Error | None = None
    for trial in _trials(wanted.axes):
        try:
            drafted = draft(trial)
        except Error as problem:
            if not trial.is_used:
                raise
            failure = failure or problem
            if all(found.code is Code.UNSUPPORTED for found in problem.diagnostics):
                break
        else:
            return trial if trial.is_used else None, drafted
    # Exporters call a length open even where they have built one in.
    with suppress(Error):
        return None, draft(None)
    assert failure is not None
    help = f"this is at a length of {_TRIAL_LENGTHS[0]}; give one that suits the model with --shape"
    raise Error(replace(found, help=found.help or help) for found in failure.diagnostics)


@collector_paused()
def _transformed(
    draft: Imported, wanted: OverTime, trial: int | None = None
) -> tuple[Imported, streaming.Streamed]:
    """Streams a draft. `trial` is a length that suits it, if it leaves its own open."""
    node = draft.node
    origin = origin_of(node)
    assert origin is not None
    if origin.is_random:
        message = "a model that draws random numbers has no one result to stream"
        raise error(Code.UNSUPPORTED, message, help="export it for inference, or for one step")
    axes = _time_axes(draft, origin.inputs, wanted)
    lengths = {n: shape_of(node.inputs[n].type)[axis] for n, axis in axes.items()}
    if not wanted.slides:
        origin = replace(origin, states=[], fixed=origin.fixed | _starts(node, origin))
        streaming.FirstCall().transform(draft.module)
        streaming.OpenComposites().transform(draft.module)
    for rewrite in (InlineCalls(ops=limits.OPS), streaming.GathersToStrides(), *SIMPLIFY):
        rewrite.transform(draft.module)
    tidy.remove_dead_ops(node.block)
    if wanted.slides:
        result = streaming.slide(draft.module, node, axes, wanted.hop)
    else:
        result = streaming.stream(draft.module, node, axes, wanted.hop, is_fixed=trial is None)
    tidy.remove_dead_ops(result.node.block)
    record = TimeRecord(
        "slide" if wanted.slides else "open" if trial else "stream",
        lcm(result.stride, trial or 1),
        [InputOverTime(origin.inputs[n], axis, lengths[n]) for n, axis in axes.items()],
        [OutputOverTime(x.beat.ticks.word(), x.axis, x.intact) for x in result.outputs],
    )
    result.node.attributes[ORIGIN] = replace(origin, over_time=record).to_attr()
    suggestions = [
        pair for pair in draft.suggestions if wanted.slides and pair[0] not in wanted.axes
    ]
    return replace(draft, report=result.report, suggestions=suggestions), result


def _starts(node: NodeOp, origin: Provenance) -> dict[str, Array]:
    """Reads each paired state's start from the delays with which a draft opens."""
    constants = (
        made_by(op.init, "arith.constant") for op in node.block.ops if isinstance(op, FbyOp)
    )
    pairs = zip(origin.states, constants, strict=False)
    return {pair.input: to_array(op.properties["value"]) for pair, op in pairs if op}


def _time_axes(draft: Imported, names: list[str], wanted: OverTime) -> dict[int, int]:
    """Checks the axes that the user names, and gives them by the position of their input."""
    axes: dict[int, int] = {}
    for spelled, axis in wanted.axes.items():
        name = find_port(spelled, names, "input")
        type = draft.node.inputs[names.index(name)].type
        shape = shape_of(type)
        if not -len(shape) <= axis < len(shape):
            raise no_such_axis(name, axis, shape)
        if 0 in shape:
            raise error(Code.INPUT, f"the input `{name}` has no elements")
        if byte_size(type) // shape[axis] * wanted.hop > limits.MEMORY_BYTES:
            raise error(Code.LIMIT, f"the input `{name}` is too large at a hop of {wanted.hop}")
        if axes.setdefault(names.index(name), axis % len(shape)) != axis % len(shape):
            raise error(Code.INPUT, f"the input `{name}` has two time axes")
    return axes
