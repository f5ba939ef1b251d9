"""The kernel for a FIR filter of `i8` or `i16` over many outputs, on x86 and AArch64.

Each lane is an output. The signal is first copied as pairs of neighbours, so that one instruction
applies two taps. `passes` splits the taps so that no sum of 32 bits overflows unnoticed.
"""

from dataclasses import dataclass
from itertools import permutations
from math import gcd

import numpy as np

from lus.arrays import Array
from lusc.codegen import c
from lusc.codegen.ir.contraction import Contraction
from lusc.codegen.ir.ops import Load
from lusc.codegen.ir.values import I8, I16, I32, I64, Value, View
from lusc.codegen.kernel_api import Kernel, KernelSite
from lusc.codegen.kernels import epilogue
from lusc.codegen.kernels.fir.passes import Pass, passes_for
from lusc.codegen.targets import Target
from lusc.codegen.writing.unit import Unit
from lusc.codegen.writing.vectors import Vectors

__all__ = ["kernel_for"]

_TILE = 8
"""Vectors of sums."""
_SHARED_PAIRS = 4
"""So many pairs of taps that lie whole vectors apart go together, and share their loads."""

_SIGNAL, _TAPS, _PAIRS, _OUT, _AT, _PHASE, _WIDE = map(
    c.Name, ("signal", "taps", "pairs", "out", "at", "phase", "wide")
)

Statements = list[c.Statement]


def kernel_for(op: Contraction, target: Target) -> Kernel | None:
    """Takes one loop of outputs along a signal, with any channels in between, and static taps."""
    total = op.epilogue.total.dtype
    if not target.vector_bytes or target.has_helium or total not in (I32, I64):
        return None
    if len(op.sizes) != 2 or op.target.strides != (1, 0) or op.sizes[0] < 2 * target.lanes(4):
        return None
    if any(each.is_padded or each.zero_point or each.dtype not in (I8, I16) for each in op.factors):
        return None
    if op.epilogue.body and (total == I64 or not epilogue.has_vector_form(op.epilogue, target)):
        return None
    if any(load.view.strides[0] not in (0, 1) for load in op.epilogue.loads):
        return None
    for signal, taps in permutations(factor.view for factor in op.factors):
        slides = signal.strides[0] == 1 and 0 < signal.strides[1] < op.sizes[0]
        if slides and taps.is_static and not taps.strides[0]:
            return _Fir(op, signal, taps.take_axes([1]).array(), target.lanes(4)).kernel()
    return None


@dataclass(frozen=True)
class _Round:
    """Pairs of taps that a loop over phases applies, a few at each turn."""

    first: int
    """The first pair's place among all."""
    phases: int
    together: int
    table: int
    """Where its words start in the kernel's table."""


class _Fir:
    def __init__(self, op: Contraction, signal: View, taps: Array, lanes: int) -> None:
        self._op = op
        self._signal = signal
        self._lanes = lanes
        self._spacing = signal.strides[1]
        self._period = lanes // gcd(lanes, 2 * self._spacing)
        """Pairs of taps that are so many apart meet the same vectors."""
        self._words: list[int] = []
        self._passes = [
            (each, self._rounds(each)) for each in passes_for(taps, op.epilogue.total.dtype)
        ]
        self._known = signal.extent[1] + 1 - signal.offset
        self._room = self._known + 2 * lanes

    def _rounds(self, part: Pass) -> list[_Round]:
        """Cuts some taps into rounds, and adds them to the table in the order of their use."""
        halves = np.pad(part.taps, (0, len(part.taps) % 2)).astype("<i2")
        words = halves.view("<i4")
        rounds: list[_Round] = []
        done = 0
        while left := len(words) - done:
            together = min(max(left // self._period, 1), _SHARED_PAIRS)
            phases = min(self._period, left)
            rounds.append(_Round(part.first // 2 + done, phases, together, len(self._words)))
            self._words += words[done:][: phases * together].reshape(together, -1).T.flat
            done += phases * together
        return rounds

    def kernel(self) -> Kernel:
        op = self._op
        table = Value.of(self._words, I32)
        pairs = Value(I32, self._room)
        extras = {f"extra{n}": load.view for n, load in enumerate(op.epilogue.loads)}
        read = {_SIGNAL.text: self._signal, _TAPS.text: View(table), **extras}
        written = {_PAIRS.text: View(pairs), _OUT.text: op.target}

        def write(site: KernelSite) -> Statements:
            site.unit.include("dots.h")
            parameters = [
                c.Declare(f"{'const ' * (name in read)}{c.storage_type(view.dtype)} *", name)
                for name, view in (read | written).items()
            ]
            body = [*self._pairing(), *self._tiles(site.unit)]
            function = site.unit.function("fir", parameters, body)
            return [c.Do(c.call(function, *map(site.address, (read | written).values())))]

        return Kernel(name="fir", constants=(table,), scratch=(pairs,), write=write)

    def _pairing(self) -> Statements:
        """Pairs each sample with the next of its channel, or with zero where there is none."""
        lanes = self._lanes
        load = f"lus_vi32_load_i{8 * self._signal.dtype.itemsize}"

        def stored(at: c.Term, own: int, following: int) -> c.Statement:
            first = c.call(load, _SIGNAL + at, own)
            second = c.call("lus_vi32_splat", 0)
            if following > 0:
                second = c.call(load, _SIGNAL + (at + self._spacing), following)
            paired = c.Cast("lus_vi32", c.call("lus_paired", first, second))
            return c.Do(c.call("lus_vi32_store", _PAIRS + at, paired))

        followed = self._known - self._spacing
        whole = followed - followed % lanes
        rest = (
            stored(at, min(lanes, self._known - at), followed - at)
            for at in range(whole, self._known, lanes)
        )
        return [c.For(_AT.text, 0, whole, [stored(_AT, lanes, lanes)], lanes), *rest]

    def _tiles(self, unit: Unit) -> Statements:
        outputs = self._op.sizes[0]
        width = _TILE * self._lanes
        whole = outputs - outputs % width
        statements: Statements = []
        if whole:
            statements.append(c.For(_AT.text, 0, whole, self._tile(unit, _AT, width), width))
        if whole < outputs:
            statements.append(c.Compound(self._tile(unit, whole, outputs - whole)))
        return statements

    def _tile(self, unit: Unit, at: c.Term, width: int) -> Statements:
        columns = range(0, width, self._lanes)
        sums = {column: c.Name(f"sum{column}") for column in columns}
        is_wide = self._op.epilogue.total.dtype == I64
        statements: Statements = []
        for part, rounds in self._passes:
            zero = c.call("lus_vu32_splat", 0)
            body: Statements = [c.Declare("lus_vu32", total.text, zero) for total in sums.values()]
            body += [self._round(each, at, sums) for each in rounds]
            for column, total in sums.items():
                if is_wide:
                    body.append(c.Do(c.call("lus_add_to_wide", _WIDE + column, total, part.scale)))
                else:
                    body.append(self._finished(unit, at + column, total, width - column))
            statements.append(c.Compound(body))
        if not is_wide:
            return statements
        wide = c.Declare("int64_t", f"{_WIDE.text}[{len(columns) * self._lanes}]", c.Braces([0]))
        return [wide, *statements, c.Do(c.call("memcpy", _OUT + at, _WIDE, 8 * width))]

    def _round(self, round: _Round, at: c.Term, sums: dict[int, c.Name]) -> c.Statement:
        step = 2 * self._spacing
        start = _PAIRS + (_PHASE * step + at + round.first * step)
        users: dict[int, list[tuple[c.Name, c.Name]]] = {}
        body: Statements = []
        for n in range(round.together):
            pair = c.Name(f"pair{n}")
            word = c.Cast("uint32_t", _TAPS[_PHASE * round.together + (round.table + n)])
            body.append(c.Declare("lus_vu32", pair.text, c.call("lus_vu32_splat", word)))
            for column, total in sums.items():
                users.setdefault(column + n * self._period * step, []).append((total, pair))
        for place in sorted(users):
            x = c.Name(f"x{place}")
            loaded = c.Cast("lus_vu32", c.call("lus_vi32_load", start + place))
            body.append(c.Declare("lus_vu32", x.text, loaded))
            body += [c.Assign(s, c.call("lus_dot_pairs", s, x, pair)) for s, pair in users[place]]
        return c.For(_PHASE.text, 0, round.phases, body)

    def _finished(self, unit: Unit, at: c.Term, total: c.Expr, left: int) -> c.Statement:
        code = self._op.epilogue
        vectors = Vectors(unit, 4)
        count = min(left, self._lanes)

        def loaded(load: Load) -> c.Expr:
            extra = c.Name(f"extra{code.loads.index(load)}")
            if load.view.strides[0]:
                return vectors.load(extra + at, load.view.dtype, 1, count)
            return vectors.splat(extra[0], load.view.dtype)

        lines, result = epilogue.in_vectors(vectors, code, c.Cast("lus_vi32", total), loaded)
        stores = vectors.store(_OUT + at, result, self._op.target.dtype, 1, count)
        return c.Compound([*lines, *stores])
