"""The source of a model's random numbers: one word of state, which a hash turns into each draw.

The word advances once a cycle. A draw hashes it with the op's seed, the op's place in the model,
the trip of each loop around it and the element's position. So no op waits for another's state, and
a branch or a loop carries none. The increment and the hash are those of SplitMix64.
"""

import struct
from collections.abc import Sequence
from hashlib import sha256
from math import prod

import numpy as np
from xdsl.dialects.builtin import i64
from xdsl.ir import Operation, SSAValue

from lus.base.names import set_name
from lus.base.types import index
from lus.builder import Builder
from lus.ops import FbyOp
from lusc.arrays import arithmetic as a
from lusc.arrays.dtypes import INT64
from lusc.arrays.layout import reshape
from lusc.arrays.tensor import Emitter, Tensor

STATE = "random"
"""The name of the node's state, which a user may set to any number for other draws."""

_INCREMENT = 0x9E3779B97F4A7C15 - 2**64
_ROUNDS = ((30, 0xBF58476D1CE4E5B9 - 2**64), (27, 0x94D049BB133111EB - 2**64))
_LAST_SHIFT = 31
_FRACTION_BITS = 53

_shift_right = a.by_kind(i="arith.shrui")


class Generator:
    """Draws for the ops of one model. Call `close` once they are all built."""

    def __init__(self, emitter: Emitter) -> None:
        self._emitter = emitter
        self._state: SSAValue | None = None
        self._trips: list[SSAValue] = []
        """For each draw, what stands for the trips of its loops until those are built."""

    @property
    def is_used(self) -> bool:
        return self._state is not None

    def uniform(self, shape: Sequence[int], seed: float) -> Tensor:
        """Draws independent `float64`s from 0 up to, but not including, 1."""
        emitter = self._emitter
        digest = sha256(struct.pack("<dq", seed, len(self._trips))).digest()
        salt = int.from_bytes(digest[:8], "little", signed=True)
        self._trips.append(emitter.builder.zero(i64))
        key = _hashed(a.xor(emitter.wrap(self._word()), salt))
        key = _hashed(a.add(key, emitter.wrap(self._trips[-1])))
        bits = _hashed(a.multiply(a.add(key, a.counting(prod(shape))), _INCREMENT))
        whole = a.astype(_shift_right(bits, 64 - _FRACTION_BITS), np.float64)
        return reshape(a.multiply(whole, 2.0**-_FRACTION_BITS), shape)

    def close(self) -> None:
        """Tells each draw in a loop which trip it is on."""
        for stand_in in self._trips:
            op = stand_in.owner
            assert isinstance(op, Operation) and op.parent is not None
            b = Builder(op.parent, before=op)
            trip = None
            for counter in _counters_around(op):
                count = b.cast(counter, i64) if counter.type == index else b.extract(counter)
                scaled = trip and b.mul(trip, b.constant(_INCREMENT, i64))
                trip = b.add(scaled, count) if scaled else count
            if trip is not None:
                stand_in.replace_all_uses_with(trip)

    def _word(self) -> SSAValue:
        if self._state is None:
            block = self._emitter.block
            b = Builder(block, before=block.first_op)
            first = b.zero(i64)
            delay = FbyOp(first, first)
            b.place(delay)
            delay.operands[1] = b.add(delay.result, b.constant(_INCREMENT, i64))
            set_name(first, f"{STATE}.first")
            set_name(delay.result, STATE)
            self._state = delay.result
        return self._state


def _hashed(x: Tensor) -> Tensor:
    assert x.dtype == INT64
    for shift, factor in _ROUNDS:
        x = a.multiply(a.xor(x, _shift_right(x, shift)), factor)
    return a.xor(x, _shift_right(x, _LAST_SHIFT))


def _counters_around(op: Operation) -> list[SSAValue]:
    """Lists what counts the trips of each loop that an op is in."""
    counters: list[SSAValue] = []
    while op.parent is not None and (outer := op.parent_op()) is not None:
        if outer.name == "scf.for":
            counters.append(op.parent.args[0])
        elif outer.name == "scf.while":  # A `Loop` carries its condition, and then its counter.
            counters.append(op.parent.args[1])
        op = outer
    return counters
