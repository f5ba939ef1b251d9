"""A long FIR filter of `f32` as a partitioned convolution, which adds no latency.

The taps are cut into parts of one length, and time into periods as long. The spectra of the last
periods are kept, and meet those of the parts: overlap-save. A step applies the first part directly,
and takes the rest from sums made when its period began. A block takes a whole period by FFT.

All of it is in `f64`, so that what a transform spreads of a loud sample stays below the rounding of
`f32`. Where that might not hold, or a NaN or an infinity would spread, the taps are applied
directly. A step does so whenever the transforms' noise could change how its output rounds. So that
output follows from the window alone, wherever the periods began.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log2, prod
from typing import NamedTuple

import numpy as np
from xdsl.dialects.builtin import UnitAttr, f32, f64, i1, i32
from xdsl.ir import Attribute, OpResult, SSAValue
from xdsl.ir.affine import AffineExpr

from lus.arrays import Array
from lus.base import tags
from lus.base.multiples import ceil_div
from lus.base.types import c128, element_of, shape_of, tensor
from lus.builder import Builder, Values
from lus.ops import CompositeOp
from lusc.transforms.blocks.ports import any_of
from lusc.transforms.blocks.rows import as_index, count_of, put_rows, rows

_BINS = 8
"""So many neighbouring bins of all periods lie together, so that a sum reads memory in order."""
_WIDEST_RANGE = 2.0**40
"""Between the energies of two periods, silent ones apart: 120 dB."""
_NOISE = 2.0**-48
"""A bound on what the transforms leave of exact silence, as a share of the loudest output."""
_MARGIN = 2.0**-44
"""Likewise on how far a sum by FFT is from the direct one in `f64`, which has its own error."""


class Memory(NamedTuple):
    """What follows from the window, and is kept so as not to be computed again."""

    phase: SSAValue
    """How many ticks of the period are over."""
    newest: SSAValue
    """The slot of the latest period. Each takes that of the oldest."""
    recent: SSAValue
    """The samples of the last period, and then those of this one so far."""
    spectra: SSAValue
    energies: SSAValue
    tails: SSAValue
    """What all parts but the first add to each output of this period."""
    levels: SSAValue
    """For each channel, about the loudest that its outputs can be in this period."""
    has_spectra: SSAValue
    """False in the first period after silence, so that a reset need not clear them."""


class Taps(NamedTuple):
    """The filter's constants."""

    direct: SSAValue
    """By channel, with the oldest sample's first."""
    head: SSAValue
    """Likewise those of the first part."""
    spectra: SSAValue
    """Of the parts, from the last to the first and round again, so that any turn is a slice."""
    gains: SSAValue
    """The most that each channel passes of any tone."""


@dataclass(frozen=True)
class Partitions:
    """The sizes of one filter. Either its signal or its taps may have one channel for all."""

    length: int
    signals: int
    filters: int

    @staticmethod
    def of(window: SSAValue, taps: Taps) -> "Partitions":
        length, *row = shape_of(window.type)
        return Partitions(length, prod(row), count_of(taps.direct))

    @property
    def period(self) -> int:
        """It balances a step's direct part against its share of the spectra."""
        return 2 ** round(log2(10 * self.length**0.5))

    @property
    def channels(self) -> int:
        return max(self.signals, self.filters)

    @property
    def _parts(self) -> int:
        return ceil_div(self.length, self.period)

    @property
    def _groups(self) -> int:
        return self.period // _BINS + 1

    @property
    def memory_types(self) -> list[Attribute]:
        spectra = tensor((self.signals, self._groups, self._parts, 2, _BINS), f64)
        energies = tensor((self.signals, self._parts), f64)
        tails = tensor((self.period, self.channels), f64)
        recent = tensor((2 * self.period, self.signals), f64)
        return [i32, i32, recent, spectra, energies, tails, tensor([self.channels], f64), i1]

    def constants(self, b: Builder, oldest_first: Array) -> Taps:
        direct = oldest_first.astype(np.float64)
        response = np.pad(direct[:, ::-1], [(0, 0), (0, -self.length % self.period)])
        spectra = np.fft.rfft(response.reshape(self.filters, self._parts, -1), 2 * self.period)
        spectra = np.pad(spectra, [(0, 0), (0, 0), (0, _BINS - 1)])
        spectra = spectra.reshape(self.filters, self._parts, self._groups, _BINS).swapaxes(1, 2)
        turning = spectra[:, :, np.arange(self._parts - 1, -self._parts, -1)]
        gains = np.abs(np.fft.rfft(direct, 2 * self.length)).max(axis=1)
        arrays = direct[:, -self.period :], np.stack([turning.real, turning.imag], axis=3), gains
        wide = (b.constant(array, tensor(array.shape, f64)) for array in arrays)
        return Taps(b.constant(oldest_first, tensor(oldest_first.shape, f32)), *wide)

    def step(
        self,
        b: Builder,
        window: SSAValue,
        is_fresh: SSAValue,
        taps: Taps,
        memory: Memory,
    ) -> Values:
        """One output for each channel, and then the next memory."""
        period = self.period
        window = b.reshape(window, (self.length, self.signals))
        now = self._prepared(b, window, is_fresh, taps, memory)
        phase = as_index(b, now.phase, period - 1)
        newest = b.cast(rows(b, window, self.length - 1, 1), f64)
        now = now._replace(recent=put_rows(b, newest, now.recent, b.add(phase, b.index(period))))
        loudness = self._amplified(b, b.apply("math.absf", newest), taps)
        now = now._replace(levels=b.maximum(now.levels, loudness))
        head = self._applied(b, rows(b, now.recent, b.add(phase, b.index(1)), period), taps.head)
        rounded, is_sure = _rounded(b, b.add(head, rows(b, now.tails, phase, 1)), now.levels)

        def directly(b: Builder) -> SSAValue:
            return b.cast(self._applied(b, b.cast(window, f64), b.cast(taps.direct, f64)), f32)

        (output,) = b.if_(is_sure, lambda _: rounded, directly)
        ends = b.compare("eq", now.phase, b.constant(period - 1, i32))
        stored = b.if_(ends, lambda b: self._ended(b, now), lambda _: now)
        following = b.select(ends, b.zero(i32), b.add(now.phase, b.constant(1, i32)))
        return [output, *Memory(*stored)._replace(phase=following)]

    def block(
        self,
        b: Builder,
        window: SSAValue,
        new: SSAValue,
        taps: Taps,
        memory: Memory,
    ) -> Values:
        """The outputs for whole periods of `new` rows, and then the next memory."""
        period = self.period
        ticks = count_of(new)
        window = b.reshape(window, (self.length, self.signals))
        new = b.reshape(new, (ticks, self.signals))

        def one_period(b: Builder, start: SSAValue, outputs: SSAValue, *old: SSAValue) -> Values:
            now = self._taken(b, rows(b, new, start, period), Memory(*old))

            def directly(b: Builder) -> SSAValue:
                history = b.concat([rows(b, window, 1, self.length - 1), new])
                needed = rows(b, history, start, self.length + period - 1)
                return self._applied(b, needed, taps.direct)

            def by_fft(b: Builder) -> SSAValue:
                return _floored(b, self._summed(b, taps, now), self._levels(b, taps, now))

            (part,) = b.if_(_is_even(b, now.energies), by_fft, directly)
            return [put_rows(b, part, outputs, start), *now]

        blank = b.empty(tensor((ticks, self.channels), f32))
        return b.for_(0, ticks, period, [blank, *memory], one_period)

    def _prepared(
        self,
        b: Builder,
        window: SSAValue,
        is_fresh: SSAValue,
        taps: Taps,
        memory: Memory,
    ) -> Memory:
        """The memory with which a tick starts."""
        old = Memory(*b.if_(is_fresh, lambda _: memory, lambda b: self._anew(b, window, memory)))
        begins = b.apply("arith.andi", old.has_spectra, b.compare("eq", old.phase, b.zero(i32)))
        return Memory(*b.if_(begins, lambda b: self._begun(b, taps, old), lambda _: old))

    def _anew(self, b: Builder, window: SSAValue, memory: Memory) -> Values:
        """The memory at the start of a period, from the rows before the window's newest."""
        period = self.period
        span = self._parts * period
        past = rows(b, window, 0, self.length - 1)
        zero = b.zero(i32)
        blank = memory._replace(phase=zero, newest=zero, recent=b.zero(memory.recent.type))

        def from_sound(b: Builder) -> Memory:
            padded = b.pad(past, [span - count_of(past), 0], [0, 0])

            def one_period(b: Builder, start: SSAValue, *old: SSAValue) -> Memory:
                return self._taken(b, rows(b, padded, start, period), Memory(*old))

            built = Memory(*b.for_(0, span, period, blank, one_period))
            return built._replace(has_spectra=b.constant(True, i1))

        def from_silence(b: Builder) -> Memory:
            return blank._replace(
                tails=b.zero(memory.tails.type),
                levels=b.zero(memory.levels.type),
                has_spectra=b.constant(False, i1),
            )

        is_heard = b.reshape(b.compare("ne", past, b.zero(past.type)), [prod(shape_of(past.type))])
        return b.if_(any_of(b, is_heard), from_sound, from_silence)

    def _ended(self, b: Builder, memory: Memory) -> Memory:
        kept = memory.spectra, memory.energies
        spectra, energies = b.if_(
            memory.has_spectra, lambda _: kept, lambda b: [b.zero(each.type) for each in kept]
        )
        has_spectra = b.constant(True, i1)
        return self._stored(
            b, memory._replace(spectra=spectra, energies=energies, has_spectra=has_spectra)
        )

    def _taken(self, b: Builder, samples: SSAValue, memory: Memory) -> Memory:
        """Takes in a whole period."""
        recent = put_rows(b, b.cast(samples, f64), memory.recent, self.period)
        return self._stored(b, self._turned(b, memory._replace(recent=recent)))

    def _begun(self, b: Builder, taps: Taps, memory: Memory) -> Memory:
        """Starts a period as if it were silent."""
        turned = self._turned(b, memory)
        silence = b.zero(tensor((self.signals, self._groups, 1, 1, _BINS), f64))
        now = self._with_slot(b, turned, [silence] * 2, b.zero(tensor([self.signals], f64)))
        return now._replace(tails=self._summed(b, taps, now), levels=self._levels(b, taps, now))

    def _turned(self, b: Builder, memory: Memory) -> Memory:
        following = b.add(memory.newest, b.constant(1, i32))
        wraps = b.compare("uge", following, b.constant(self._parts, i32))
        return memory._replace(newest=b.select(wraps, b.zero(i32), following))

    def _stored(self, b: Builder, memory: Memory) -> Memory:
        """Ends a period: its spectrum fills the newest slot."""
        signal = b.transpose(memory.recent, [1, 0])
        spectrum = _transform(b, "rfft", signal, tensor((self.signals, self.period + 1), c128))
        shape = self.signals, self._groups, 1, 1, _BINS
        parts = (b.apply(name, spectrum, element=f64) for name in ("complex.re", "complex.im"))
        padded = [b.reshape(b.pad(part, [0, 0], [0, _BINS - 1]), shape) for part in parts]
        energy = b.reduce(signal, [1], 0, lambda b, x, total: b.add(total, b.mul(x, x)))
        last = rows(b, memory.recent, self.period, self.period)
        assert isinstance(last, OpResult)
        last.op.attributes[tags.COPIED] = UnitAttr()
        memory = memory._replace(recent=put_rows(b, last, memory.recent, 0))
        return self._with_slot(b, memory, padded, energy)

    def _with_slot(self, b: Builder, memory: Memory, parts: Values, energy: SSAValue) -> Memory:
        slot = as_index(b, memory.newest, self._parts - 1)
        spectra = memory.spectra
        for number, part in enumerate(parts):
            spectra = b.insert_slice(part, spectra, [0, 0, slot, number, 0])
        energies = b.insert_slice(b.reshape(energy, (self.signals, 1)), memory.energies, [0, slot])
        return memory._replace(spectra=spectra, energies=energies)

    def _levels(self, b: Builder, taps: Taps, memory: Memory) -> SSAValue:
        total = _total(b, memory.energies)
        amplitudes = b.apply("math.sqrt", b.mul(total, b.like(1 / self.period, total)))
        return self._amplified(b, amplitudes, taps)

    def _amplified(self, b: Builder, amplitudes: SSAValue, taps: Taps) -> SSAValue:
        """The most that each channel makes of a tone of its signal's amplitude."""
        factors = b.reshape(amplitudes, [self.signals]), taps.gains
        return b.mul(*(b.broadcast(each, [self.channels]) for each in factors))

    def _summed(self, b: Builder, taps: Taps, memory: Memory) -> SSAValue:
        """The outputs of the newest slot's period, by tick and channel."""
        last = self._parts - 1
        turn = as_index(b, b.sub(b.constant(last, i32), memory.newest), last)
        turned = b.slice(
            taps.spectra, [0, 0, turn, 0, 0], [self.filters, *shape_of(memory.spectra.type)[1:]]
        )
        channel, group, bin, slot = map(AffineExpr.dimension, range(4))
        zero = AffineExpr.constant(0)
        reads = [
            [channel if count > 1 else zero, group, slot, AffineExpr.constant(part), bin]
            for count in (self.signals, self.filters)
            for part in (0, 1)
        ]
        zeros = b.zero(tensor((self.channels, self._groups, _BINS), f64))
        sums = b.generic(
            [memory.spectra, memory.spectra, turned, turned],
            [zeros, zeros],
            [*reads, range(3), range(3)],
            ["parallel", "parallel", "parallel", "reduction"],
            _add_product,
        )
        flat = (b.reshape(each, (self.channels, self._groups * _BINS)) for each in sums)
        parts = [b.slice(each, [0, 0], [self.channels, self.period + 1]) for each in flat]
        spectrum = b.map(parts, c128, lambda b, *xs: b.value("complex.create", xs, c128))
        signal = _transform(b, "irfft", spectrum, tensor((self.channels, 2 * self.period), f64))
        return b.transpose(b.slice(signal, [0, self.period], [self.channels, self.period]), [1, 0])

    def _applied(self, b: Builder, history: SSAValue, taps: SSAValue) -> SSAValue:
        """Slides taps along some rows, term by term."""
        _, count = shape_of(taps.type)
        tick, channel, tap = map(AffineExpr.dimension, range(3))
        of_signal, of_taps = (
            channel if each > 1 else AffineExpr.constant(0) for each in (self.signals, self.filters)
        )
        zeros = b.zero(
            tensor((count_of(history) - count + 1, self.channels), element_of(taps.type))
        )
        return b.generic(
            [history, taps],
            [zeros],
            [[tick + tap, of_signal], [of_taps, tap], [tick, channel]],
            ["parallel", "parallel", "reduction"],
            lambda b, x, weight, total: b.add(total, b.mul(x, weight)),
        )[0]


def _transform(b: Builder, name: str, x: SSAValue, type: Attribute) -> SSAValue:
    op = CompositeOp(name, [x], [type], {})
    op.location = b.location or op.location
    b.place(op)
    return op.results[0]


def _add_product(b: Builder, *elements: SSAValue) -> Sequence[SSAValue]:
    x_real, x_imag, h_real, h_imag, real, imag = elements
    return [
        b.add(real, b.sub(b.mul(x_real, h_real), b.mul(x_imag, h_imag))),
        b.add(imag, b.add(b.mul(x_real, h_imag), b.mul(x_imag, h_real))),
    ]


def _total(b: Builder, energies: SSAValue) -> SSAValue:
    return b.reduce(energies, [1], 0, lambda b, x, total: b.add(total, x))


def _all(b: Builder, flags: SSAValue) -> SSAValue:
    axes = range(len(shape_of(flags.type)))
    return b.extract(b.reduce(flags, axes, True, lambda b, x, y: b.apply("arith.andi", x, y)))


def _is_even(b: Builder, energies: SSAValue) -> SSAValue:
    """Whether no signal has a period that the transforms' noise would drown."""

    def quieter(b: Builder, energy: SSAValue, least: SSAValue) -> SSAValue:
        is_heard = b.compare("ogt", energy, b.zero(f64))
        return b.select(is_heard, b.minimum(energy, least), least)

    least = b.reduce(energies, [1], float(np.finfo(float).max) / _WIDEST_RANGE, quieter)
    most = b.mul(least, b.like(_WIDEST_RANGE, least))
    return _all(b, b.compare("ole", _total(b, energies), most))


def _share(b: Builder, share: float, levels: SSAValue, sums: SSAValue) -> SSAValue:
    """A share of each channel's level, for each of its sums."""
    return b.broadcast(b.mul(levels, b.like(share, levels)), shape_of(sums.type))


def _floored(b: Builder, sums: SSAValue, levels: SSAValue) -> SSAValue:
    """Rounds to `f32`. What is only the transforms' noise becomes the zero that it stands for."""
    is_noise = b.compare("ole", b.apply("math.absf", sums), _share(b, _NOISE, levels, sums))
    return b.cast(b.select(is_noise, b.zero(sums.type), sums), f32)


def _rounded(b: Builder, sums: SSAValue, levels: SSAValue) -> Values:
    """Rounds to `f32`, and tells whether the direct sums are sure to round to the same bits."""
    margins = _share(b, _MARGIN, levels, sums)
    low, high = (b.cast(bound(sums, margins), f32) for bound in (b.sub, b.add))
    bits = (b.apply("arith.bitcast", each, element=i32) for each in (low, high))
    # A NaN is unequal to itself, and only their bits tell the two zeros apart.
    are_same = b.apply("arith.andi", b.compare("oeq", low, high), b.compare("eq", *bits))
    return [low, _all(b, are_same)]
