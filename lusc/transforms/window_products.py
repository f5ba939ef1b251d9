"""Lets a `dot` read a window where it lies, though the window is scaled or its heads repeated.

Attention does both to its cache, and either would copy all of the cache on each tick.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from math import prod
from string import ascii_letters
from typing import NamedTuple

import numpy as np
from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from lus.base.names import copy_name
from lus.base.types import element_of, shape_of, tensor
from lus.builder import Builder
from lus.composites.dot import read_einsum
from lus.ops import CompositeOp, WindowOp
from lusc.transforms.matching import RESHAPES, made_by, rearrangement_of, uniform
from lusc.transforms.rewriting import Replacement, RewritePass, is_builtin

_CASTS = ("arith.extf", "arith.truncf")
_SCALINGS = ("arith.mulf", "arith.divf")
_LONGEST_CHAIN = 32


class _Run(NamedTuple):
    """Steps through a window's elements. An axis is a few of these, outermost first."""

    size: int
    stride: int


_Axes = list[list[_Run]]


class _WindowElements(NamedTuple):
    """A tensor as the elements of a window, after some ops that take each by itself."""

    window: WindowOp
    axes: _Axes
    steps: list[Operation]


@dataclass(frozen=True)
class ReadWindowsInPlace(RewritePass):
    """For unclocked IR only, since it changes what a window holds."""

    name = "lus-read-windows-in-place"
    trigger = "lus.window"

    def pattern(self, module: ModuleOp) -> RewritePattern:
        return _DotOfWindow()


@dataclass
class _DotOfWindow(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: CompositeOp, rewriter: PatternRewriter) -> None:
        if not is_builtin(op, "dot") or set(op.options.data) != {"spec"}:
            return
        einsum = read_einsum(op.use)
        for side in (1, 0):
            reading = _reading_of(op.operands[side])
            if reading is None or reading.window.parent is not op.parent:
                continue
            own, other, kept = (einsum.maps[n] for n in (side, 1 - side, 2))
            runs = dict(zip(own, reading.axes, strict=True))
            repeats = {loop for loop in own if any(not run.stride for run in runs[loop])}
            if len(runs) == len(own) and repeats <= {*other} & {*kept} and kept:
                _rewrite(op, rewriter, side, reading, (own, other, kept))
                return


def _rewrite(
    op: CompositeOp,
    rewriter: PatternRewriter,
    side: int,
    reading: _WindowElements,
    maps: Sequence[Sequence[int]],
) -> None:
    """Gives each run a label of its own. The window has none for a run that only repeats it."""
    own, other, kept = maps
    letters = (ascii_letters[n] for n in count())
    split = {
        loop: [(next(letters), run) for run in runs]
        for loop, runs in zip(own, reading.axes, strict=True)
    }
    stored = [part for parts in split.values() for part in parts if part[1].stride]
    stored.sort(key=lambda part: -part[1].stride)
    for loop, size in zip(other, shape_of(op.operands[1 - side].type), strict=True):
        split.setdefault(loop, [(next(letters), _Run(size, 0))])
    terms = [stored, *([part for loop in loops for part in split[loop]] for loops in (other, kept))]
    words = ["".join(letter for letter, _ in term) for term in terms]
    shapes = [[run.size for _, run in term] for term in terms]
    if not all(shapes):
        return
    replacement = Replacement(op)
    b = replacement.builder
    window = _stepped(b, reading)
    operands = [b.reshape(window, shapes[0]), b.reshape(op.operands[1 - side], shapes[1])]
    spec = StringAttr(f"{words[side]},{words[1 - side]}->{words[2]}")
    type = tensor(shapes[2], element_of(op.result_types[0]))
    b.place(dot := CompositeOp("dot", [operands[side], operands[1 - side]], [type], {"spec": spec}))
    dot.location = op.location
    replacement.commit(rewriter, [b.reshape(dot.results[0], shape_of(op.result_types[0]))])


def _stepped(b: Builder, reading: _WindowElements) -> SSAValue:
    """Gives a window of rows that have been through the steps, each of which keeps a zero."""
    old = reading.window
    if not reading.steps:
        return old.result
    rows = old.value
    for step in reading.steps:
        if step.name in _CASTS:
            rows = b.cast(rows, element_of(step.result_types[0]))
        else:
            number = uniform(step.operands[_scale_side(step)])
            rows = b.apply(step.name, rows, b.like(number, rows))
    empty = b.zero(tensor(shape_of(old.result.type), element_of(rows.type)))
    b.place(window := WindowOp(empty, rows, old.resets))
    copy_name(old.result, window.result)
    return window.result


def _scale_side(op: Operation) -> int:
    return int(op.name == "arith.divf" or uniform(op.operands[0]) is None)


def _source(value: SSAValue) -> SSAValue | None:
    if op := made_by(value, *RESHAPES, *_CASTS):
        return op.operands[0]
    if op := made_by(value, *_SCALINGS):
        side = _scale_side(op)
        number = uniform(op.operands[side])
        is_scaling = number is not None and number != 0 and np.isfinite(number)
        return op.operands[1 - side] if is_scaling else None
    moved = rearrangement_of(value)
    return moved and moved.source


def _reading_of(value: SSAValue) -> _WindowElements | None:
    chain: list[OpResult] = []
    source: SSAValue | None = value
    while isinstance(source, OpResult) and len(chain) < _LONGEST_CHAIN:
        if isinstance(source.op, WindowOp):
            return _followed(source.op, chain[::-1]) if uniform(source.op.init) == 0 else None
        chain.append(source)
        source = _source(source)
    return None


def _followed(window: WindowOp, chain: Sequence[OpResult]) -> _WindowElements | None:
    shape = shape_of(window.result.type)
    axes = _regrouped([_Run(prod(shape), 1)], shape)
    steps: list[Operation] = []
    for value in chain:
        if axes is None:
            break
        shape = shape_of(value.type)
        if value.op.name in RESHAPES:
            axes = _regrouped([run for runs in axes for run in runs], shape)
        elif moved := rearrangement_of(value):
            placed = dict(zip(moved.axes, axes, strict=True))
            axes = [placed.get(n, [_Run(size, 0)] * (size > 1)) for n, size in enumerate(shape)]
        else:
            steps.append(value.op)
    return None if axes is None else _WindowElements(window, axes, steps)


def _regrouped(runs: Sequence[_Run], shape: Sequence[int]) -> _Axes | None:
    """Shares runs out among the axes of a shape, unless an axis ends in the middle of a step."""
    left: list[_Run] = []
    for run in runs:
        continues = left and left[-1].stride == run.size * run.stride
        left.append(_Run(left.pop().size * run.size, run.stride) if continues else run)
    axes: _Axes = []
    for size in reversed(shape):
        axes.insert(0, [])
        while size > 1:
            run = left.pop()
            taken = min(size, run.size)
            if size % taken or run.size % taken:
                return None
            axes[0].insert(0, _Run(taken, run.stride))
            if taken < run.size:
                left.append(_Run(run.size // taken, run.stride * taken))
            size //= taken
    return axes
