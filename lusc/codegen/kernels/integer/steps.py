"""Straight-line code that loads integers and adds their products to sums."""

from collections.abc import Callable, Sequence

from lusc.codegen import c
from lusc.codegen.ir.values import I8, DType, View, collapse
from lusc.codegen.kernels.quantized import Border

QUAD = 4
"""The terms in a word of bytes. The DSP instructions take them as two pairs."""

Pairing = tuple[int, int, int, int]
"""The terms of a quad that make up the first pair, then those of the second."""
NEIGHBOURS: Pairing = 0, 1, 2, 3
ALTERNATE: Pairing = 0, 2, 1, 3

Statements = list[c.Statement]


def pairing_of(dtype: DType) -> Pairing:
    """The one that a quad in memory falls into with the fewest instructions."""
    return ALTERNATE if dtype == I8 else NEIGHBOURS


class Steps:
    """Names each value where it is first needed, and only once.

    Sums are unsigned, where wrapping is defined. With `has_dsp`, factors must fit in 16 bits.
    """

    def __init__(self, has_dsp: bool, sum_bits: int = 32) -> None:
        self.statements: Statements = []
        self._has_dsp = has_dsp
        self._sum_bits = sum_bits
        self._names: dict[c.Expr, c.Expr] = {}

    def named(self, type: str, value: c.Expr) -> c.Expr:
        if value not in self._names:
            name = f"t{len(self._names)}"
            self.statements.append(c.Declare(type, name, value))
            self._names[value] = c.Name(name)
        return self._names[value]

    def element(self, pointer: c.Expr, index: c.Term, zero_point: int = 0) -> c.Expr:
        return self.named("int32_t", pointer[index] - zero_point)

    def word(self, routine: str, *operands: c.Term) -> c.Expr:
        """The result of a routine of dsp.h."""
        return self.named("uint32_t", c.call(f"lus_{routine}", *operands))

    def bytes(self, pointer: c.Expr, is_odd: int, zero_point: int = 0) -> c.Expr:
        """The even or the odd ones of four bytes, as a pair."""
        routine = "odd_bytes" if is_odd else "even_bytes"
        word = self.word("word", pointer)
        if not zero_point:
            return self.word(routine, word)
        return self.word(f"{routine}_plus", word, doubled(-zero_point))

    def pair(
        self, quad: c.Expr, dtype: DType, pairing: Pairing, which: int, zero_point: int = 0
    ) -> c.Expr:
        """The first or the second pair of a quad in memory. Only bytes may have a zero point."""
        if pairing != pairing_of(dtype):
            both = (self.pair(quad, dtype, pairing_of(dtype), n, zero_point) for n in range(2))
            return self.word("high_halves" if which else "low_halves", *both)
        if dtype == I8:
            return self.bytes(quad, which, zero_point)
        return self.word("word", quad + 2 * which)

    def add_product(self, total: c.Expr, x: c.Term, y: c.Term) -> None:
        if self._has_dsp:
            routine = f"lus_add_product{self._sum_bits}"
            self.statements.append(c.Assign(total, c.call(routine, total, x, y)))
        else:
            product = c.Cast(f"uint{self._sum_bits}_t", c.Binary("*", x, y))
            self.statements.append(c.Assign(total, product, "+="))

    def add_products(self, total: c.Expr, x: c.Term, y: c.Term) -> None:
        """Adds the two products of two pairs."""
        routine = f"lus_add_products{self._sum_bits}"
        self.statements.append(c.Assign(total, c.call(routine, total, x, y)))

    def block(self) -> c.Statement:
        return c.Compound(self.statements)


def doubled(number: int) -> c.Expr:
    """The word with this number in both halves."""
    return c.Name(f"0x{(number & 0xFFFF) * 0x10001:08X}u")


def repeated(name: str, indices: range, body: Callable[[c.Term], Statements]) -> Statements:
    """A loop, unless it would have one turn or none."""
    if len(indices) > 1:
        stop = indices[-1] + indices.step
        return [c.For(name, indices.start, stop, body(c.Name(name)), indices.step)]
    return [c.Compound(body(index)) for index in indices]


def offset(view: View, loops: Sequence[int], index: c.Term) -> c.Term:
    """How far a view has moved at the flat index of some loops."""
    (run,) = collapse([view.take_axes(loops)])
    total: c.Term = 0
    inner = run.size
    for size, stride in zip(run.shape, run.strides, strict=True):
        is_outermost = inner == run.size
        inner //= size
        if not stride:
            continue
        if isinstance(index, int):
            total += index // inner % size * stride
        elif len(run.shape) == 1:
            total += index * stride
        else:
            count: c.Expr = c.Cast("size_t", index)
            count = c.Binary("/", count, inner) if inner > 1 else count
            count = count if is_outermost else c.Binary("%", count, size)
            total += c.Cast("ptrdiff_t", count) * stride
    return total


def is_inside(positions: Sequence[tuple[Border, c.Term]]) -> c.Expr:
    """Whether no position is in the padding of its border."""
    tests = [c.Binary("<", c.Cast("size_t", at), border.size) for border, at in positions]
    everywhere = tests[0]
    for test in tests[1:]:
        everywhere = c.Binary("&&", everywhere, test)
    return everywhere
