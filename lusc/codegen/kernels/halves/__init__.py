"""The kernel for a FIR filter of `i16` over many outputs, with a Cortex-M4's DSP instructions.

One instruction applies two taps to the two halves of a word of samples. Outputs that lie whole
words apart meet the same words, so a tile of them shares each load.
"""

from collections import defaultdict
from itertools import permutations

import numpy as np

from lusc.codegen import c
from lusc.codegen.ir.contraction import Contraction
from lusc.codegen.ir.ops import Load
from lusc.codegen.ir.values import I16, I32, I64, Value, View
from lusc.codegen.kernel_api import Kernel, KernelSite
from lusc.codegen.kernels import epilogue
from lusc.codegen.targets import Target
from lusc.codegen.writing.unit import Unit

__all__ = ["kernel_for"]

_TILES = {I32: (4, 5), I64: (2, 4)}
"""By the type of the sum: how many sums, and how many words of taps, the registers hold."""
_SIGNAL, _TAPS, _OUT, _END, _TILE, _PARITY = map(
    c.Name, ("signal", "taps", "out", "end", "tile", "parity")
)

Statements = list[c.Statement]


def kernel_for(op: Contraction, target: Target) -> Kernel | None:
    """Takes one loop of outputs whose windows overlap, in whole tiles, and static taps."""
    if not target.has_dsp or target.vector_bytes or len(op.sizes) != 2 or op.reduced != [1]:
        return None
    if any(each.is_padded or each.zero_point or each.dtype != I16 for each in op.factors):
        return None
    if op.epilogue.loads or op.epilogue.total.dtype not in _TILES:
        return None
    for signal, taps in permutations(factor.view for factor in op.factors):
        hop, spacing = signal.strides
        if spacing == 1 and 0 < hop < op.sizes[1] and taps.is_static and not taps.strides[0]:
            return _PairedFir(op, signal, taps).kernel()
    return None


def _no_load(load: Load) -> c.Expr:
    raise AssertionError(f"an epilogue with {load} was declined")


class _PairedFir:
    def __init__(self, op: Contraction, signal: View, taps: View) -> None:
        self._op = op
        self._signal = signal
        self._taps = taps.take_axes([1]).array()
        self._step = 1 + signal.strides[0] % 2
        """From one output of a tile to the next."""
        self._bits = 8 * op.epilogue.total.dtype.itemsize
        count, self._run = _TILES[op.epilogue.total.dtype]
        self._sums = [c.Name(f"sum{n}") for n in range(count)]

    def kernel(self) -> Kernel | None:
        op = self._op
        width = len(self._sums) * self._step
        if op.sizes[0] % width or len(self._taps) < 4:
            return None
        table = Value.of(np.array(self._taps[: len(self._taps) // 2 * 2], "<i2").view("<i4"))

        def write(site: KernelSite) -> Statements:
            first = _TILE + _PARITY
            signal = site.address(self._signal) + first * self._signal.strides[0]
            out = site.address(op.target) + first * op.target.strides[0]
            call = c.call(self._tile(site.unit), signal, site.address(View(table)), out)
            parities = c.For(_PARITY.text, 0, self._step, [c.Do(call)])
            return [c.For(_TILE.text, 0, op.sizes[0], [parities], width)]

        return Kernel(name="halves", constants=(table,), write=write)

    def _tile(self, unit: Unit) -> str:
        unit.include("dsp.h")
        op = self._op
        runs, rest = divmod(len(self._taps) // 2, self._run)
        body: Statements = [c.Declare(f"uint{self._bits}_t", x.text, 0) for x in self._sums]
        advances = [c.Assign(_SIGNAL, 2 * self._run, "+="), c.Assign(_TAPS, self._run, "+=")]
        if runs:
            body.append(c.Declare("const int32_t *", _END.text, _TAPS + runs * self._run))
            body.append(c.While(c.Binary("!=", _TAPS, _END), [*self._words(self._run), *advances]))
        body += self._words(rest)
        for n, total in enumerate(self._sums):
            if len(self._taps) % 2:
                last = _SIGNAL[n * self._step * self._signal.strides[0] + 2 * rest]
                product = c.call(f"lus_add_product{self._bits}", total, last, int(self._taps[-1]))
                body.append(c.Assign(total, product))
            signed = c.Cast(f"int{self._bits}_t", total)
            lines, result = epilogue.in_scalars(unit, op.epilogue, signed, _no_load)
            store = c.Assign(_OUT[n * self._step * op.target.strides[0]], result)
            body.append(c.Compound([*lines, store]))
        parameters = [
            c.Declare("const int16_t *", _SIGNAL.text),
            c.Declare("const int32_t *", _TAPS.text),
            c.Declare(f"{c.storage_type(op.target.dtype)} *", _OUT.text),
        ]
        return unit.function("fir", parameters, body, is_apart=True)

    def _words(self, count: int) -> Statements:
        """Loads so many words of taps, and then each word of samples that any of them meets."""
        pairs = [c.Name(f"pair{k}") for k in range(count)]
        body: Statements = [
            c.Declare("uint32_t", pair.text, c.Cast("uint32_t", _TAPS[k]))
            for k, pair in enumerate(pairs)
        ]
        users = defaultdict[int, list[tuple[c.Name, c.Name]]](list)
        for n, total in enumerate(self._sums):
            for k, pair in enumerate(pairs):
                users[n * self._step * self._signal.strides[0] + 2 * k].append((total, pair))
        for place in sorted(users):
            word = c.Name(f"word{place}")
            body.append(c.Declare("uint32_t", word.text, c.call("lus_word", _SIGNAL + place)))
            for total, pair in users[place]:
                body.append(
                    c.Assign(total, c.call(f"lus_add_products{self._bits}", total, word, pair))
                )
        return body
