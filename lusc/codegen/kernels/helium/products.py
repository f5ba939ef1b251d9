"""The sums of a tile of `dense`. One instruction adds the products of two vectors to a register.

Only the even registers can hold such a sum. Four of them at a time, two pixels by two channels,
take one load for each instruction, which a processor then overlaps with it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lusc.codegen import c
from lusc.codegen.ir.values import DType
from lusc.codegen.kernels.helium.assembly import REACH, VECTOR_BITS, Assembly, OperandPointer
from lusc.codegen.kernels.integer.steps import Statements

_MOST_STEPS = 12
"""Of straight code. Longer sums take a loop."""
_STEPS_A_TURN = 8

Accumulators = dict[tuple[int, int], str]
"""The variables for the sums of some rows and channels."""


@dataclass(frozen=True)
class HeliumProducts:
    """Reads a row of input from each of `x0` and `x1`, and weights from `w`, and leaves all three.

    A step is a vector of terms. Packed weights go by tile, then by step, then by channel.
    """

    terms: int
    input_type: DType
    weight_type: DType
    zero_points: tuple[int, int]
    """What is still to be subtracted from the input and from the weights."""
    row_pitch: int | None
    """The distance between the channels of weights that are not packed."""
    is_wide: bool
    has_margin: bool
    """Whether the input has zeros up to a whole step, and the weights may be read as far."""

    @property
    def lane_bits(self) -> int:
        are_bytes = self.input_type.itemsize == self.weight_type.itemsize == 1
        return 8 if are_bytes and not any(self.zero_points) and not self.is_wide else 16

    @property
    def step(self) -> int:
        return VECTOR_BITS // self.lane_bits

    def packed(self, weights: NDArray[Any], width: int) -> NDArray[Any]:
        """Lays out weights that are given by group, channel and term."""
        whole = self.terms - self.terms % self.step
        parts: list[NDArray[Any]] = []
        for group, first in product(weights, range(0, weights.shape[1], width)):
            tile = group[first : first + width]
            steps = tile[:, :whole].reshape(len(tile), -1, self.step).swapaxes(0, 1)
            parts += [steps.ravel(), tile[:, whole:].ravel()]
        margin = -self.terms % self.step if self.has_margin else 0
        return np.concatenate([*parts, np.zeros(margin, weights.dtype)])

    def tile_length(self, width: int) -> int:
        """How far the weights of the next tile are."""
        return width * (self.terms if self.row_pitch is None else self.row_pitch)

    def summed(self, sums: Accumulators, width: int, then: int) -> Statements:
        """Declares and computes some sums of a tile, and moves `w` on by `then`."""
        type = "uint64_t" if self.is_wide else "uint32_t"
        if self.terms <= _MOST_STEPS * self.step:
            declared = [c.Declare(type, name) for name in sums.values()]
            return [*declared, self._block(sums, width, self.terms, (0, then), is_first=True)]
        length = _STEPS_A_TURN * self.step
        turns, left = divmod(self.terms, length)
        passed = length * (width if self.row_pitch is None else 1)
        back = -turns * length, then - turns * passed
        return [
            *(c.Declare(type, name, 0) for name in sums.values()),
            c.For("k", 0, turns, [self._block(sums, width, length, (length, passed))]),
            self._block(sums, width, left, back),
        ]

    def _block(
        self,
        sums: Accumulators,
        width: int,
        count: int,
        ends: tuple[int, int],
        is_first: bool = False,
    ) -> c.Statement:
        """Takes `count` terms. `ends` are where to leave the input's pointers and the weights'."""
        rows = sorted({row for row, _ in sums})
        code = Assembly(temporaries=len(rows) + 1)
        inputs = [OperandPointer(f"x{row}", self.input_type, count > REACH + 1) for row in rows]
        weights = OperandPointer("w", self.weight_type, walks=count * width > REACH + 1)
        for done in range(0, count, self.step):
            length = min(self.step, count - done)
            first = done * width if self.row_pitch is None else done
            pitch = length if self.row_pitch is None else self.row_pitch
            channels = {channel: first + channel * pitch for _, channel in sums}
            bits = self._bits_for(length)
            with code.first_lanes(self.step if self.has_margin else length, bits):
                for row, cursor in enumerate(inputs):
                    self._load(code, f"q{row}", cursor, done, bits, "x_zero")
                for channel, position in channels.items():
                    self._load(code, f"q{len(rows)}", weights, position, bits, "w_zero")
                    names = [sums[row, channel] for row in rows]
                    self._multiply(code, names, bits, is_first and not done)
        for cursor in inputs:
            code.move(cursor, ends[0])
        code.move(weights, ends[1])
        return code.statement()

    def _bits_for(self, length: int) -> int:
        """Half or a quarter of a step fills a vector with wider lanes, which needs no predicate."""
        fills = length in (4, 8) and not self.has_margin and not any(self.zero_points)
        return VECTOR_BITS // length if fills else self.lane_bits

    def _load(
        self,
        code: Assembly,
        vector: str,
        cursor: OperandPointer,
        position: int,
        bits: int,
        zero: str,
    ) -> None:
        code.load(vector, cursor, position, bits)
        if zero in self._zeros:
            code.line(f"vsub.i{bits} {vector}, {vector}, {code.reads(zero)}")

    @property
    def _zeros(self) -> dict[str, int]:
        pairs = zip(("x_zero", "w_zero"), self.zero_points, strict=True)
        return {name: number for name, number in pairs if number}

    def declarations(self) -> Statements:
        """What the assembly needs besides its pointers."""
        return [c.Declare("int32_t", name, number) for name, number in self._zeros.items()]

    def _multiply(self, code: Assembly, names: Sequence[str], bits: int, is_first: bool) -> None:
        for row, name in enumerate(names):
            total = (code.sets if is_first else code.changes)(name, "r" if self.is_wide else "Te")
            instruction = "vmlaldav" if self.is_wide else "vmladav"
            total = f"%Q[{name}], %R[{name}]" if self.is_wide else total
            code.line(f"{instruction}{'a' * (not is_first)}.s{bits} {total}, q{row}, q{len(names)}")


def moved_to_lanes(sums: Accumulators) -> c.Statement:
    """Puts each sum in its channel's lane of `sums0` or `sums1`. Lanes two apart move together."""
    code = Assembly(temporaries=0)
    for (row, channel), name in sums.items():
        vector = (code.changes if channel else code.sets)(f"sums{row}", "w")
        if channel < 2:
            upper = code.reads(sums.get((row, channel + 2), name))
            code.line(
                f"vmov {vector}[{channel + 2}], {vector}[{channel}], {code.reads(name)}, {upper}"
            )
    return code.statement()
