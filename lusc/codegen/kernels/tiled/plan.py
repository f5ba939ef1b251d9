"""Which loop the lanes take, and how many sums are kept in registers.

The order in which one sum takes in its terms follows from the vectorized loop and the reductions
alone. A leading loop over cycles changes only the tile, so `run` and `step` round alike. A FIR
filter's cycles may take the lanes, and then each sum keeps the order that it has in a lone cycle.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import permutations, product
from math import ceil, prod
from typing import NamedTuple

from lusc.codegen.kernels.tiled.arithmetic import Arithmetic
from lusc.codegen.kernels.tiled.loops import MergedLoop, MergedLoops, Operand
from lusc.codegen.targets import Target

_IN_FLIGHT = 8
"""Independent multiply-adds that it takes to hide their latency."""
_MOST_CHAINS = 4
"""More would speed up a lone narrow row, but leave a batch of rows too few registers."""
_SHORTEST_CHAIN = 4
_MOST_PARTS = 8
_LEAST_FOR_LOADS = 4
"""Registers that hold no sum."""
_CACHE_WAY = 4096
"""Rows that lie a multiple of so many bytes apart compete for the same cache sets."""
_SCALAR_TILE = 4
"""Enough to share loads, and small enough for a microcontroller's flash."""

# Costs, where a multiply-add of vectors is 1.
_ADDING_LANES = 5.0
_SCATTERING_A_LANE = 1.5
_UNALIGNED = 1.25
_REREADING = 2.0


class Form(Enum):
    """What the lanes of a vector stand for."""

    SCALAR = auto()
    ACROSS = auto()
    """Each lane is a sum of its own."""
    ALONG = auto()
    """The lanes share one sum, and are added up at its end."""


class Section(NamedTuple):
    """A stretch of a loop that is cut into equal tiles."""

    start: int
    stop: int
    extent: int


@dataclass(frozen=True)
class Tiling:
    """How a contraction's loops are cut into tiles whose sums fit in registers."""

    form: Form
    arithmetic: Arithmetic
    reductions: tuple[MergedLoop, ...]
    """Outermost first."""
    chains: int
    """How many partial sums take turns at the steps of the innermost reduction."""
    strands: int
    """Above 1, a lane adds up its terms as `Form.ALONG` would with so many lanes."""
    slides: bool
    """Whether neighbouring sums read one window of an operand, each a term further on."""
    columns: MergedLoop | None
    rows: MergedLoop | None
    column_sections: tuple[Section, ...]
    row_sections: tuple[Section, ...]

    @property
    def vectorized(self) -> MergedLoop | None:
        return {Form.ACROSS: self.columns, Form.ALONG: self.reductions[-1]}.get(self.form)

    @property
    def terms(self) -> int:
        """How far one step advances the innermost reduction."""
        return _terms(self.form, self.arithmetic)

    @property
    def parts(self) -> int:
        """How many partial sums the strands leave in memory."""
        return min(self.strands, _MOST_PARTS, self.reductions[-1].size)

    @property
    def column_lanes(self) -> int:
        return self.arithmetic.lanes if self.form is Form.ACROSS else 1

    def lanes_at(self, column: int, width: int) -> int:
        """How many columns the register at `column` holds, in a tile so wide."""
        return min(self.column_lanes, width - column)


def plan_for(
    nest: MergedLoops, scalar: Arithmetic, vector: Arithmetic | None, target: Target
) -> Tiling:
    form, loop = _cheapest_form(nest, vector) if vector else (Form.SCALAR, None)
    lone = None
    if vector and vector.depth == 1 and (cycles := _filtered_loop(nest)):
        lone = plan_for(_one_cycle(nest, cycles), scalar, vector, target)
        if loop is not cycles:
            form = lone.form
            loop = (
                cycles
                if lone.vectorized and lone.vectorized.name == cycles.name
                else lone.vectorized
            )
    arithmetic = vector if vector and loop else scalar
    reductions = tuple(sorted(nest.reductions, key=lambda each: (each is loop, each.size)))
    columns = loop if form is Form.ACROSS else max(nest.parallel, key=_size, default=None)
    rows = _rows(nest, columns)
    lanes = arithmetic.lanes if form is Form.ACROSS else 1
    steps = ceil(reductions[-1].size / _terms(form, arithmetic))
    chains = lone.chains if lone else _chains(form, ceil(_size(columns) / lanes), steps)
    if form is Form.ALONG and len(nest.reductions) > 1 and not target.spares_memory:
        chains = min(chains, ceil(_IN_FLIGHT / _filters(nest)))
    strands = lanes if lone and lone.form is Form.ALONG else 1
    for_loads = max(target.registers // 4, _LEAST_FOR_LOADS)
    most = target.registers - for_loads if target.vector_bytes else _SCALAR_TILE
    # Only where a batch of rows has registers for a second chain, and keeps its tile's height.
    if not lone and most >= 2 * _IN_FLIGHT and _is_tiny_product(nest, columns, lanes, steps):
        chains = 2
    # Strands share their loads along a row, so a wide one gains more than hidden latency.
    widest = _IN_FLIGHT if _size(rows) > 1 or strands > 1 else _IN_FLIGHT // chains
    tilings = _tilings(_size(columns), _size(rows), lanes, most // chains, widest)
    tiling = min(tilings, key=lambda each: tiling_cost(*each, lanes, chains))
    slides = form is Form.ACROSS and not lone and _slides(nest, columns, reductions[-1], arithmetic)
    return Tiling(form, arithmetic, reductions, chains, strands, slides, columns, rows, *tiling)


def _filtered_loop(nest: MergedLoops) -> MergedLoop | None:
    """The loop along which a signal slides past taps, with any channels that lie in between."""
    if len(nest.reductions) != 1:
        return None
    (terms,) = nest.reductions
    for (signal, taps), loop in product(permutations(nest.factors), nest.parallel):
        overlaps = signal.stride(loop) == 1 and 0 < signal.stride(terms) < loop.size
        if overlaps and taps.stride(terms) and not taps.stride(loop):
            return loop
    return None


def _one_cycle(nest: MergedLoops, cycles: MergedLoop) -> MergedLoops:
    """The nest with that loop cut down to its channels."""
    count = max(each.stride(nest.reductions[0]) for each in nest.factors if each.stride(cycles))
    channels = MergedLoop(cycles.name, count)

    def cut(operand: Operand) -> Operand:
        return replace(operand, strides={**operand.strides, channels: operand.stride(cycles)})

    parallel = (channels if loop is cycles else loop for loop in nest.parallel)
    kept = tuple(loop for loop in parallel if loop.size > 1)
    return replace(nest, parallel=kept, factors=tuple(map(cut, nest.factors)), out=cut(nest.out))


def _size(loop: MergedLoop | None) -> int:
    return loop.size if loop else 1


def _terms(form: Form, arithmetic: Arithmetic) -> int:
    return arithmetic.depth * (arithmetic.lanes if form is Form.ALONG else 1)


def _cheapest_form(nest: MergedLoops, vector: Arithmetic) -> tuple[Form, MergedLoop | None]:
    """Chooses the form and the loop to vectorize, by the cost of one output."""
    terms = prod(loop.size for loop in nest.reductions)
    lanes = vector.lanes
    costs: dict[tuple[Form, MergedLoop | None], float] = {(Form.SCALAR, None): terms}
    for loop in nest.parallel + nest.reductions:
        strides = [factor.stride(loop) for factor in nest.factors if factor.values is None]
        if loop in nest.parallel and set(strides) <= {0, 1}:
            cost = terms / vector.depth * (_UNALIGNED if 1 in strides else 1)
            cost += 0 if nest.out.stride(loop) == 1 else lanes * _SCATTERING_A_LANE
            costs[Form.ACROSS, loop] = cost * ceil(loop.size / lanes) / loop.size
        elif loop in nest.reductions and set(strides) <= {1}:
            steps = terms / loop.size * ceil(loop.size / (lanes * vector.depth))
            cost = steps * (_REREADING if _is_window(nest, loop) else 1)
            costs[Form.ALONG, loop] = cost + _ADDING_LANES
    return min(costs, key=costs.__getitem__)


def _rows(nest: MergedLoops, columns: MergedLoop | None) -> MergedLoop | None:
    """Chooses a tile's rows: at best a long loop over which the columns' loads stay the same."""

    def merit(loop: MergedLoop) -> tuple[bool, bool, int]:
        shares = any(f.stride(columns) and not f.stride(loop) for f in nest.factors)
        steps = (f.stride(loop) * f.dtype.itemsize for f in nest.factors if f.stride(columns))
        collides = any(step and not step % _CACHE_WAY for step in steps)
        return shares, loop.size >= _IN_FLIGHT and not collides, loop.size

    return max((loop for loop in nest.parallel if loop is not columns), key=merit, default=None)


def _is_window(nest: MergedLoops, reduction: MergedLoop, *columns: MergedLoop | None) -> bool:
    """Whether neighbouring sums along one of `columns`, or any loop, read on by one term each."""
    pairs = product(nest.factors, columns or nest.parallel)
    return any(factor.stride(reduction) == factor.stride(loop) == 1 for factor, loop in pairs)


def _slides(
    nest: MergedLoops, columns: MergedLoop | None, inner: MergedLoop, vector: Arithmetic
) -> bool:
    is_long = min(_size(columns), inner.size) >= 2 * vector.lanes
    return is_long and vector.depth == 1 and _is_window(nest, inner, columns)


def _chains(form: Form, columns: int, steps: int) -> int:
    """Chooses how many partial sums take turns.

    Along a reduction the columns may well be cycles, so there they do not count.
    """
    across = ceil(_MOST_CHAINS / columns)
    wanted = {Form.SCALAR: 1, Form.ACROSS: across, Form.ALONG: _MOST_CHAINS}[form]
    return max(1, min(wanted, steps // _SHORTEST_CHAIN))


def _filters(nest: MergedLoops) -> int:
    """How many sums of one pixel have weights of their own. Each is a chain already."""
    weights = [factor for factor in nest.factors if factor.start.is_static]
    return max((x.size for x in nest.parallel if any(f.stride(x) for f in weights)), default=1)


def _is_tiny_product(nest: MergedLoops, columns: MergedLoop | None, lanes: int, steps: int) -> bool:
    """Whether a row meets a matrix of one vector's width, with too few terms for long chains."""
    is_matrix = len(nest.reductions) == 1 and not all(f.stride(columns) for f in nest.factors)
    return is_matrix and 1 < _size(columns) <= lanes and steps // _SHORTEST_CHAIN == 1


def _tilings(
    columns: int, rows: int, lanes: int, most: int, widest: int
) -> Iterator[tuple[tuple[Section, ...], tuple[Section, ...]]]:
    for width, height in product(range(1, widest + 1), range(1, _IN_FLIGHT + 1)):
        if width * height <= most:
            yield sections(0, columns, width * lanes), sections(0, rows, height)


def sections(start: int, stop: int, extent: int) -> tuple[Section, ...]:
    """As many tiles of `extent` as fit, then one of the rest."""
    rest = stop - (stop - start) % extent
    both = Section(start, rest, extent), Section(rest, stop, stop - rest)
    return tuple(section for section in both if section.stop > section.start)


def tiling_cost(
    columns: tuple[Section, ...], rows: tuple[Section, ...], lanes: int, chains: int
) -> float:
    """The cost of one round of the chains, over all tiles."""
    total = 0.0
    for across, down in product(columns, rows):
        tiles = prod((each.stop - each.start) // each.extent for each in (across, down))
        width = ceil(across.extent / lanes)
        height = down.extent
        # A column's loads count for more: they stream from memory, while a row's are near.
        total += tiles * (max(width * height * chains, _IN_FLIGHT) + (width + height / 2) * chains)
    return total
