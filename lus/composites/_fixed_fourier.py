"""The stages of a fixed-point Fourier transform, each a loop nest over butterflies.

Complex numbers are tensors whose last axis has the real and the imaginary part. A stage reads one
tensor and writes another, in an order that leaves nothing to sort at the end (Stockham's).
"""

from collections.abc import Callable, Sequence
from math import pi, prod

from xdsl.dialects.builtin import IntegerType, i16, i32
from xdsl.ir import SSAValue
from xdsl.ir.affine import AffineExpr

from lus.base.types import element_of, shape_of, tensor
from lus.builder import Builder, Values
from lus.composites._fixed_butterflies import Butterflies, FixedComplex, Points
from lus.composites._use import Use
from lus.composites._words import FixedWord

Place = Sequence[AffineExpr]
Read = tuple[SSAValue, Place]
"""A complex tensor, and where each point of a nest reads it."""

_dimension = AffineExpr.dimension
_constant = AffineExpr.constant


def fraction_element(use: Use) -> IntegerType:
    """Returns the operand's element, which must be `i16` or `i32`."""
    for element in (i16, i32):
        if element_of(use.operands[0]) == element:
            return element
    raise use.error(f"takes a tensor of i16 or i32, not {use.operands[0]}")


def require_length(use: Use, samples: int) -> None:
    if samples < 4 or samples % 2 or prod(_radices(samples)) != samples:
        wanted = "an even number of samples, at least 4, with no prime factor above 5"
        raise use.error(f"needs {wanted}, not {samples}", "pad the samples with zeros")


class FixedFourier:
    """Builds the parts of transforms of `rows` rows of `length` complex numbers."""

    def __init__(self, b: Builder, how: Butterflies, rows: int, length: int) -> None:
        self.b = b
        self.how = how
        self.rows = rows
        self.length = length

    def transform(self, x: SSAValue) -> SSAValue:
        """Transforms each row, and divides it by its length."""
        radices = _radices(self.length)
        reach = self.length - self.length // max(radices)
        roots = self._table([self.how.root(n, self.length) for n in range(reach)])
        done = 1
        for radix in reversed(radices):
            shape = [self.rows, done, radix, self.length // done // radix, 2]
            x = self._butterflies(self.b.reshape(x, shape), roots)
            done *= radix
        return self.b.reshape(x, [self.rows, self.length, 2])

    def mirrored(self, x: SSAValue, into: SSAValue, formula: Callable[..., Points]) -> SSAValue:
        """Computes the entries `k` and `length - k` of `into` from those of `x`, for each `k > 0`.

        `formula` also gets the root that joins the transforms of the even and the odd samples.
        """
        length = self.length
        angles = (-pi * (k / length + 0.5) for k in range(1, length // 2 + 1))
        roots = self._table([self.how.phasor(angle) for angle in angles])

        def pairs(first: int, count: int) -> Values:
            row, k = map(_dimension, range(2))
            reads = [
                (self._run(x, first, count), [row, k]),
                (self._run(x, length - first - count + 1, count), [row, k * -1 + (count - 1)]),
                (self.b.slice(roots, [first - 1, 0], [count, 2]), [k]),
            ]
            return self.nest(reads, [self.rows, count], 2, formula)

        if length % 2 == 0:
            into = self.put(pairs(length // 2, 1)[2:], into, [0, length // 2])
        if count := (length - 1) // 2:
            parts = pairs(1, count)
            backwards = [_dimension(0), _dimension(1) * -1 + (count - 1)]
            upper = [self.b.rearrange(part, [self.rows, count], backwards) for part in parts[2:]]
            into = self.put(upper, self.put(parts[:2], into, [0, 1]), [0, length - count])
        return into

    def entries(
        self, x: SSAValue, places: Sequence[int], count: int, formula: Callable[..., Points]
    ) -> Values:
        """Computes `count` numbers for each row from some of its entries."""
        reads = [(self._run(x, place, 1), [_dimension(0), _dimension(1)]) for place in places]
        return self.nest(reads, [self.rows, 1], count, formula)

    def empty(self, *shape: int) -> SSAValue:
        return self.b.empty(tensor([self.rows, *shape, 2], self.how.element))

    def nest(
        self,
        reads: Sequence[Read],
        sizes: Sequence[int],
        count: int,
        formula: Callable[..., Points],
    ) -> Values:
        """Builds loops that compute `count` complex numbers. Each part gets a tensor."""
        loops = range(len(sizes))
        outputs = [self.b.empty(tensor(sizes, self.how.element))] * (2 * count)
        inputs = [x for x, _ in reads for _ in range(2)]
        places = [[*place, _constant(part)] for _, place in reads for part in range(2)]

        def body(b: Builder, *items: SSAValue) -> Values:
            return self._stored(formula(*_loaded(b, items[: len(inputs)])))

        maps = [*places, *[loops] * len(outputs)]
        return self.b.generic(inputs, outputs, maps, ["parallel"] * len(loops), body)

    def put(self, parts: Values, into: SSAValue, offsets: Sequence[int]) -> SSAValue:
        """Inserts a tensor of real parts and one of imaginary parts."""
        for number, part in enumerate(parts):
            rows, *sizes = shape_of(part.type)
            box = [rows, *[1] * (len(offsets) - 1 - len(sizes)), *sizes, 1]
            into = self.b.insert_slice(self.b.reshape(part, box), into, [*offsets, number])
        return into

    def _butterflies(self, x: SSAValue, roots: SSAValue) -> SSAValue:
        """Joins `radix` transforms of `done` points, for each of `left` interleaved sequences."""
        _, done, radix, left, _ = shape_of(x.type)
        row, k, sequence = map(_dimension, range(3))
        reads: list[Read] = [(x, [row, k, _constant(q), sequence]) for q in range(radix)]
        # The first stage's roots are all 1, which changes no number that has just been divided.
        if done > 1:
            for q in range(1, radix):
                reads.append((self.b.slice(roots, [0, 0], [done, 2], [q * left, 1]), [k]))

        def butterfly(*numbers: FixedComplex) -> Points:
            points = [self.how.divided(z, radix) for z in numbers[:radix]]
            for q, root in enumerate(numbers[radix:], 1):
                points[q] = self.how.product(points[q], root)
            return self.how.combine(points, self.length)

        parts = self.nest(reads, [self.rows, done, left], radix, butterfly)
        result = self.empty(radix, done, left)
        for q in range(radix):
            result = self.put(parts[2 * q : 2 * q + 2], result, [0, q, 0, 0])
        return result

    def _run(self, x: SSAValue, first: int, count: int) -> SSAValue:
        return self.b.slice(x, [0, first, 0], [self.rows, count, 2])

    def _table(self, roots: Sequence[tuple[int, int]]) -> SSAValue:
        return self.b.constant(roots, tensor([len(roots), 2], self.how.element))

    def _stored(self, numbers: Points) -> Values:
        return [part.to(self.how.element).value for z in numbers for part in (z.re, z.im)]


def _loaded(b: Builder, parts: Values) -> Points:
    words = [FixedWord(b, part).to(i32) for part in parts]
    return [FixedComplex(*pair) for pair in zip(words[::2], words[1::2], strict=True)]


def _radices(length: int) -> list[int]:
    """Lists the factors of a length that have a butterfly, in the order of KISS FFT."""
    radices: list[int] = []
    for radix in (4, 2, 3, 5):
        while length % radix == 0:
            radices.append(radix)
            length //= radix
    return radices
