"""The start of an epilogue as numbers for each channel: a bias, a rescaling and a clamp."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lusc.codegen.ir.contraction import Epilogue
from lusc.codegen.ir.ops import Compute, ScalarOp
from lusc.codegen.ir.primitives import RESCALINGS, Prim
from lusc.codegen.ir.ranges import limits
from lusc.codegen.ir.values import I32, Value

ByChannel = Callable[[Value], NDArray[Any] | None]
"""Gives a value of the epilogue for each channel, if it is static and the same at all pixels."""


@dataclass(frozen=True)
class OutputStage:
    """`rest(clamp(rescale(sum + bias) + zero_point, low, high))`.

    The bias is added in the sum's type, and wraps. Adding the zero point does not. Each array has
    an entry for each channel of each group. Without a rescaling, `rest` follows the bias.
    """

    bias: NDArray[np.int64]
    rest: Epilogue
    """What is left, such as a residual sum. After a rescaling its `total` is an `i32`."""
    rescaling: Prim | None = None
    factors: tuple[NDArray[Any], ...] = ()
    """The rescaling's other operands: multipliers and shifts, or scales."""
    zero_point: int = 0
    low: int = limits(I32)[0]
    high: int = limits(I32)[1]

    @property
    def is_all(self) -> bool:
        """Whether no more is left than to store the clamped value in a narrower type."""
        kinds = [op.kind if isinstance(op, Compute) else None for op in self.rest.body]
        return kinds in ([], [Prim.CONVERT]) and self.rest.result.dtype.kind == "i"


def output_stage(
    epilogue: Epilogue, by_channel: ByChannel, start: NDArray[np.int64]
) -> OutputStage:
    """Reads as much of an epilogue as fits the stage. `start` is added to the bias."""
    chain = _Chain(epilogue, by_channel)
    bias = start
    while step := chain.next_with(Prim.ADD, Prim.SUB):
        op, (term,) = step
        bias = bias + term if op.kind is Prim.ADD else bias - term
        chain.value = op.result
    bias = bias.astype(epilogue.total.dtype).astype(np.int64)
    stage = OutputStage(bias, chain.rest())
    if (step := chain.next_with(*RESCALINGS)) is None:
        return stage
    op, factors = step
    chain.value = op.result
    if op.kind is Prim.RESCALE_WIDE:
        narrowing = chain.next_with(Prim.CONVERT)
        if narrowing is None or narrowing[0].result.dtype != I32:
            return stage
        chain.value = narrowing[0].result
    stage = replace(stage, rescaling=op.kind, factors=tuple(factors))
    while (step := chain.next_with(Prim.ADD, Prim.MAX, Prim.MIN)) and (
        longer := _extended(stage, step[0])
    ):
        stage = longer
        chain.value = step[0].result
    return replace(stage, rest=chain.rest())


def _extended(stage: OutputStage, op: Compute) -> OutputStage | None:
    """Takes in a clamp by a constant, or the addition of one that cannot wrap."""
    number = op.operands[1].number
    if number is None:
        return None
    if op.kind is not Prim.ADD:
        extreme = max if op.kind is Prim.MAX else min
        return replace(stage, low=extreme(stage.low, number), high=extreme(stage.high, number))
    if op.result.bounds is None or stage.zero_point:
        return None
    least, greatest = limits(I32)
    low, high = (min(max(end + number, least), greatest) for end in (stage.low, stage.high))
    return replace(stage, zero_point=number, low=low, high=high)


class _Chain:
    """Follows the sum through the epilogue, for as long as each value has one user."""

    def __init__(self, epilogue: Epilogue, by_channel: ByChannel) -> None:
        self._epilogue = epilogue
        self._by_channel = by_channel
        self.value = epilogue.total

    def next_with(self, *kinds: Prim) -> tuple[Compute, list[NDArray[Any]]] | None:
        """The next op and its other operands, if it is of these kinds and those are by channel."""
        users = [op for op in self._epilogue.computes if self.value in op.operands]
        if len(users) != 1 or users[0].kind not in kinds or self.value is self._epilogue.result:
            return None
        (op,) = users
        if op.kind is Prim.ADD and op.operands[0] is not self.value:
            op = replace(op, operands=op.operands[::-1])
        others = [self._by_channel(operand) for operand in op.operands[1:]]
        known = [each for each in others if each is not None]
        return (op, known) if len(known) == len(others) else None

    def rest(self) -> Epilogue:
        """The code from the present value on."""
        needed = {self._epilogue.result}
        body: list[ScalarOp] = []
        for op in reversed(self._epilogue.body):
            if op.result in needed and op.result is not self.value:
                body.insert(0, op)
                needed.update(op.reads())
        return Epilogue(self.value, tuple(body), self._epilogue.result)
