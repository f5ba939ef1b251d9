"""A tile of a FIR filter as inline assembly, since no C compiler fills all 32 registers.

The sums come first in the registers, then one sample, then as many taps as fit.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from lusc.codegen import c
from lusc.codegen.writing import fpu
from lusc.codegen.writing.unit import Unit

MOST_SUMS = 16
_LONE_TAPS = 15
"""A lone sum keeps to the registers that a function need not save."""
_SIGNAL, _TAPS, _OUT, _COUNT = map(c.Name, ("signal", "taps", "out", "count"))


class SumTile(NamedTuple):
    """`out[n * out_step] = sum(taps[k] * signal[n * hop + k * spacing])`."""

    sums: int
    terms: int
    hop: int
    spacing: int
    out_step: int

    @property
    def run(self) -> int:
        """How many taps are in registers at once."""
        room = fpu.REGISTERS - self.sums - 1 if self.sums > 1 else _LONE_TAPS - 1
        return min(room, self.terms)


def tile_function(unit: Unit, tile: SumTile) -> str:
    """Defines a function of `signal`, `taps` and `out`. Off Arm, plain C gives the same bits."""
    variables = [each.text for each in (_SIGNAL, _TAPS, _OUT, _COUNT)]
    plain = [c.Do(c.Cast("void", _COUNT)), _in_plain_c(tile)]
    code = fpu.either(unit, [*_lines(tile)], variables, range(tile.sums + 1 + tile.run), plain)
    body = [c.Declare("uint32_t", _COUNT.text, 0), *code]
    parameters = [c.Declare("const float *", each.text) for each in (_SIGNAL, _TAPS)]
    return unit.function("fir", [*parameters, c.Declare("float *", _OUT.text)], body, is_apart=True)


def _in_plain_c(tile: SumTile) -> c.Statement:
    n, k, total = map(c.Name, ("n", "k", "total"))
    term = c.call("lus_f32_fma", _TAPS[k], _SIGNAL[n * tile.hop + k * tile.spacing], total)
    body = [
        c.Declare("float", total.text, 0),
        c.For(k.text, 0, tile.terms, [c.Assign(total, term)]),
        c.Assign(_OUT[n * tile.out_step], total),
    ]
    return c.For(n.text, 0, tile.sums, body)


def _lines(tile: SumTile) -> Iterator[str]:
    runs, rest = divmod(tile.terms, tile.run)
    signal = fpu.Cursor(_SIGNAL.text)
    # The count starts as zero. An odd sum takes the sample's register along.
    yield from (f"vmov s{n}, s{n + 1}, %[count], %[count]" for n in range(0, tile.sums, 2))
    if runs > 1:
        yield f"movw %[count], #{runs & 0xFFFF}"
        yield from [f"movt %[count], #{runs >> 16}"] * (runs > 0xFFFF)
        yield "1:"
    yield from _run(tile, tile.run, signal)
    yield from signal.restart_at(tile.run * tile.spacing) if runs > 1 or rest else ()
    if runs > 1:
        yield from ("subs %[count], %[count], #1", "bne 1b")
    if rest:
        yield from _run(tile, rest, signal)
    yield from _stores(tile)


def _run(tile: SumTile, taps: int, signal: fpu.Cursor) -> Iterator[str]:
    """Loads some taps, and then each sample that any of them meets, oldest first."""
    sample = tile.sums
    first_tap = sample + 1
    yield from fpu.Cursor(_TAPS.text).transfer("vld", range(first_tap, first_tap + taps), 0, True)
    products = defaultdict[int, list[str]](list)
    for n in range(tile.sums):
        for k in range(taps):
            place = n * tile.hop + k * tile.spacing
            products[place].append(f"vfma.f32 s{n}, s{first_tap + k}, s{sample}")
    for place in sorted(products):
        yield from signal.transfer("vld", range(sample, sample + 1), place)
        yield from products[place]


def _stores(tile: SumTile) -> Iterator[str]:
    out = fpu.Cursor(_OUT.text)
    if tile.out_step == 1:
        yield from out.transfer("vst", range(tile.sums), 0)
        return
    for n in range(tile.sums):
        yield from out.transfer("vst", range(n, n + 1), n * tile.out_step)
