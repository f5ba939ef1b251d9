"""The C of a plan: loops over tiles, each of which keeps its sums in registers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle, pairwise, product
from math import ceil
from typing import Any

from lusc.codegen import c
from lusc.codegen.ir.values import is_half, short_name
from lusc.codegen.kernels.tiled.arithmetic import element
from lusc.codegen.kernels.tiled.borders import tap_range
from lusc.codegen.kernels.tiled.finishing import Finisher, Finishing
from lusc.codegen.kernels.tiled.loops import MergedLoop, MergedLoops, Operand
from lusc.codegen.kernels.tiled.packing import TILE_START, for_tiles
from lusc.codegen.kernels.tiled.plan import Form, Section, Tiling, sections
from lusc.codegen.writing.unit import Unit

_Position = Mapping[Any, c.Term]
"""Where some of the loops stand. A tile that has no loop of rows or of columns has `None`."""
_SLIDING_TERMS = 4


def loops(unit: Unit, nest: MergedLoops, plan: Tiling, finishing: Finishing) -> list[c.Statement]:
    """Writes the loops over tiles.

    Columns are outside rows, so that a panel of weights serves all rows while it is cached.
    """
    outer = [loop for loop in nest.parallel if loop not in (plan.columns, plan.rows)]
    body: list[c.Statement] = []
    for columns in plan.column_sections:
        strided = for_tiles(nest, plan, columns.extent)
        tiles: list[c.Statement] = []
        for rows in plan.row_sections:
            corner = _variables(outer)
            corner[plan.columns] = corner[TILE_START] = _index(plan.columns, columns)
            corner[plan.rows] = _index(plan.rows, rows)
            lengths: dict[MergedLoop, c.Term] = {}
            for axis in nest.padded:
                outputs = range(axis.outputs.size if axis.outputs else 1)
                if axis.outputs is plan.rows:
                    outputs = range(rows.start, rows.stop)
                taps = tap_range(axis, corner.get(axis.outputs, 0), outputs)
                corner[axis.taps] = taps.first
                lengths[axis.taps] = taps.length
            tile = _Tile(strided, plan, columns.extent, rows.extent, lengths)
            statements = [*tile.sums(corner), *tile.ending(unit, finishing)]
            tiles += _over(plan.rows, rows, [c.Compound(statements)])
        body += _over(plan.columns, columns, tiles)
    return _nested(outer, body, {})


def _variables(loops: Sequence[MergedLoop]) -> dict[MergedLoop | None, c.Term]:
    return {loop: c.Name(loop.name) for loop in loops}


def _index(loop: MergedLoop | None, section: Section) -> c.Term:
    repeats = section.stop - section.start > section.extent
    return c.Name(loop.name) if loop and repeats else section.start


def _over(loop: MergedLoop | None, section: Section, body: list[c.Statement]) -> list[c.Statement]:
    if loop is None or isinstance(_index(loop, section), int):
        return body
    return [c.For(loop.name, section.start, section.stop, _unwrapped(body), section.extent)]


def _nested(
    loops: Sequence[MergedLoop], body: list[c.Statement], lengths: Mapping[MergedLoop, c.Term]
) -> list[c.Statement]:
    for loop in reversed(loops):
        body = [c.For(loop.name, 0, lengths.get(loop, loop.size), _unwrapped(body))]
    return _unwrapped(body)


def _unwrapped(body: list[c.Statement]) -> list[c.Statement]:
    return list(body[0].body) if len(body) == 1 and isinstance(body[0], c.Compound) else body


def _offset(operand: Operand, *positions: _Position) -> c.Term:
    terms = [
        index * stride
        for position in positions
        for loop, index in position.items()
        if (stride := operand.stride(loop))
    ]
    variable = sum(term for term in terms if not isinstance(term, int))
    return variable + sum(term for term in terms if isinstance(term, int))


def _at(operand: Operand, *positions: _Position) -> c.Expr:
    """An address, from the tile's corner."""
    offset = _offset(operand, *positions)
    corner = c.Name(f"{operand.name}_tile")
    return corner if offset == 0 else c.Binary("+", corner, offset)


def _added_as_lanes(plan: Tiling, terms: Sequence[c.Expr]) -> c.Expr:
    """Adds terms as `vector.h` adds up a vector: the even lanes, plus the odd ones."""
    if len(terms) == 1:
        return terms[0]
    return plan.arithmetic.added(*(_added_as_lanes(plan, terms[n::2]) for n in range(2)))


@dataclass(frozen=True)
class _Tile:
    """Writes the sums of one tile."""

    nest: MergedLoops
    plan: Tiling
    width: int
    height: int
    lengths: Mapping[MergedLoop, c.Term]
    """Of the loops over taps that padding may cut short. The corner is at their first tap."""

    def sums(self, corner: _Position) -> list[c.Statement]:
        pointers = [
            c.Declare(
                self.nest.pointer_type(operand),
                f"{operand.name}_tile",
                c.Name(operand.name) + (_offset(operand, corner) + operand.offset),
            )
            for operand in self.nest.operands
        ]
        if self.plan.strands > 1:
            return [*pointers, *self._reduce_in_strands()]
        return [*pointers, *self._zeroed_sums(), *self._reduce()]

    def ending(self, unit: Unit, finishing: Finishing) -> list[c.Statement]:
        def address(operand: Operand, row: c.Term, column: c.Term) -> c.Expr:
            return _at(operand, self._position(row, column))

        finisher = Finisher(unit, self.nest, self.plan, self.width, self.height, address)
        totals = {point: self._total(*point) for point in self._points()}
        return finisher.statements(finishing, totals)

    def _zeroed_sums(self) -> list[c.Statement]:
        arithmetic = self.plan.arithmetic
        return [
            c.Declare(arithmetic.register, self._sum(*point, chain).text, arithmetic.splat(0))
            for point, chain in product(self._points(), range(self.plan.chains))
        ]

    def _points(self) -> list[tuple[int, int]]:
        """Each sum's row and column. The shorter side goes fastest: its loads stay in registers."""
        rows = range(self.height)
        columns = range(0, self.width, self.plan.column_lanes)
        if len(columns) <= len(rows):
            return list(product(rows, columns))
        return [(row, column) for column, row in product(columns, rows)]

    def _position(self, row: c.Term, column: c.Term) -> _Position:
        return {self.plan.rows: row, self.plan.columns: column}

    def _sum(self, row: int, column: int, chain: int) -> c.Name:
        return c.Name(f"sum{row}_{column}_{chain}")

    def _reduce(self) -> list[c.Statement]:
        plan = self.plan
        lanes = self.plan.arithmetic.lanes
        *outer, inner = plan.reductions
        if inner in self.lengths:
            step = self._round(_variables(plan.reductions), 1, 1)
            return _nested(plan.reductions, list(step), self.lengths)
        body: list[c.Statement] = []
        # Sliding, a round takes terms a whole vector apart: then the sums load the same vectors.
        slid = inner.size - inner.size % lanes if plan.slides else 0
        for section in sections(0, slid, lanes * _SLIDING_TERMS):
            position = _variables(outer) | {inner: c.Name("phase") + _index(inner, section)}
            steps = self._round(position, section.extent, lanes)
            body += _over(inner, section, [c.For("phase", 0, lanes, list(steps))])
        for section in sections(slid, inner.size, plan.terms * plan.chains):
            position = _variables(outer) | {inner: _index(inner, section)}
            steps = self._round(position, section.extent, plan.terms)
            body += _over(inner, section, [c.Compound(list(steps))])
        return _nested(outer, body, self.lengths) if outer else body

    def _reduce_in_strands(self) -> list[c.Statement]:
        """Writes sums that round as those of a lone cycle do.

        Each turn of the loop stores one part: the strands that are the first to be added up.
        """
        plan = self.plan
        points = range(len(self._points()))
        register = plan.arithmetic.register
        terms = plan.reductions[-1].size
        statements: list[c.Statement] = [c.Declare(register, f"parts[{plan.parts}][{len(points)}]")]
        # The strands of the first parts have a term more.
        for start, stop in pairwise(sorted({0, terms % plan.parts, plan.parts})):
            body: list[c.Statement] = []
            shifts = range(0, min(plan.strands, terms - start), plan.parts)
            for shift in shifts:
                body += [c.Declare(register, f"strand{shift}_{n}") for n in points]
                body.append(
                    c.Compound(self._strand(shift, ceil((terms - start - shift) / plan.strands)))
                )
            for n in points:
                total = _added_as_lanes(plan, [c.Name(f"strand{shift}_{n}") for shift in shifts])
                body.append(c.Assign(c.Name("parts")[c.Name("part")][n], total))
            statements.append(c.For("part", start, stop, body))
        return statements

    def _strand(self, shift: int, terms: int) -> list[c.Statement]:
        """Writes one strand of each sum.

        Its terms lie a whole vector apart, so neighbouring sums load the same vectors.
        """
        plan = self.plan
        inner = self.plan.reductions[-1]
        body = self._zeroed_sums()
        steps_a_round = plan.chains * (_SLIDING_TERMS // plan.chains)
        for section in sections(0, terms * plan.strands, steps_a_round * plan.strands):
            position = {inner: c.Name("part") + shift + _index(inner, section)}
            steps = self._round(position, section.extent, plan.strands)
            body += _over(inner, section, [c.Compound(list(steps))])
        for n, point in enumerate(self._points()):
            body.append(c.Assign(c.Name(f"strand{shift}_{n}"), self._chained(*point)))
        return body

    def _round(self, position: _Position, extent: int, spacing: int) -> Iterator[c.Statement]:
        """Steps that the chains take in turn. What several sums need is loaded once."""
        plan = self.plan
        loaded = dict[c.Term, c.Name]()
        scalar = self._scalar_factor()
        factors = sorted(self.nest.factors, key=lambda factor: factor is scalar)
        for chain, first in zip(cycle(range(plan.chains)), range(0, extent, spacing)):
            for row, column in self._points():
                names: list[c.Expr] = []
                for factor in factors:
                    shift = {plan.reductions[-1]: first}
                    address = _at(factor, position, shift, self._position(row, column))
                    value = self._load(factor, address, column, min(plan.terms, extent - first))
                    type = plan.arithmetic.register
                    if factor is scalar:
                        value = element(address)
                        type = "float"
                    if value not in loaded:
                        loaded[value] = c.Name(f"{factor.name}{len(loaded)}")
                        yield c.Declare(type, loaded[value].text, value)
                    names.append(loaded[value])
                total = self._sum(row, column, chain)
                if scalar and plan.arithmetic.multiply_add_by:
                    yield c.Assign(total, c.call(plan.arithmetic.multiply_add_by, *names, total))
                else:
                    yield plan.arithmetic.accumulate(total, *names)

    def _scalar_factor(self) -> Operand | None:
        """One that all lanes have in common, if the target can multiply by it as it is."""
        plan = self.plan
        if plan.form is not Form.ACROSS or not plan.arithmetic.multiply_add_by:
            return None
        unpacked = (factor for factor in self.nest.factors if not factor.is_packed)
        return next((factor for factor in unpacked if not factor.stride(plan.vectorized)), None)

    def _load(self, factor: Operand, address: c.Expr, column: int, terms: int) -> c.Term:
        plan = self.plan
        arithmetic = self.plan.arithmetic
        stride = factor.stride(plan.reductions[-1])
        if is_half(factor.dtype):
            return self._load_halves(factor, address, column, terms)
        if factor.is_packed:
            return arithmetic.run(address, arithmetic.lanes * arithmetic.depth)
        if plan.form is Form.ALONG:
            return arithmetic.run(address, terms)
        if factor.stride(plan.vectorized):
            return arithmetic.row(address, self.plan.lanes_at(column, self.width), stride, terms)
        return arithmetic.shared(address, stride, terms)

    def _load_halves(self, factor: Operand, address: c.Expr, column: int, terms: int) -> c.Term:
        plan = self.plan
        name = short_name(factor.dtype)
        if not factor.stride(plan.vectorized):
            return plan.arithmetic.splat(c.call(f"lus_{name}_to_f32", element(address)))
        count = terms if plan.form is Form.ALONG else self.plan.lanes_at(column, self.width)
        whole = plan.arithmetic.lanes
        return c.call(f"lus_vf32_load_{name}", address, whole if factor.is_packed else count)

    def _chained(self, row: int, column: int) -> c.Expr:
        sums: list[c.Expr] = [self._sum(row, column, chain) for chain in range(self.plan.chains)]
        while len(sums) > 1:
            sums = [*sums[2:], self.plan.arithmetic.added(sums[0], sums[1])]
        return sums[0]

    def _total(self, row: int, column: int) -> c.Expr:
        plan = self.plan
        if plan.form is Form.ALONG:
            return c.call(f"{plan.arithmetic.register}_sum", self._chained(row, column))
        if plan.strands == 1:
            return self._chained(row, column)
        point = self._points().index((row, column))
        return _added_as_lanes(plan, [c.Name("parts")[part][point] for part in range(plan.parts)])
