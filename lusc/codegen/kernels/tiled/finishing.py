"""Takes the finished sums of a tile through the epilogue, and stores them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from lusc.codegen import c
from lusc.codegen.ir.ops import Load
from lusc.codegen.ir.primitives import Prim
from lusc.codegen.ir.values import is_integer
from lusc.codegen.kernels import epilogue
from lusc.codegen.kernels.tiled.arithmetic import element
from lusc.codegen.kernels.tiled.loops import MergedLoops, Operand
from lusc.codegen.kernels.tiled.plan import Form, Tiling
from lusc.codegen.targets import Target
from lusc.codegen.writing.helium import vectors_for
from lusc.codegen.writing.unit import Unit
from lusc.codegen.writing.vectors import Vectors

_ARITHMETIC = {Prim.ADD, Prim.SUB, Prim.MUL, Prim.NEG, Prim.FABS}
"""These are no slower one at a time than a pass over memory in vectors would be."""
_SIMPLE = _ARITHMETIC | {Prim.SELECT, Prim.LT, Prim.LE, Prim.EQ, Prim.NE}
"""Enough for a bias, a scale, a residual and a clamp, and few enough to repeat for each sum."""

Point = tuple[int, int]
"""A row and a column of a tile."""


class Finishing(Enum):
    """Where a tile's epilogue runs."""

    SCALARS = auto()
    VECTORS = auto()
    """The epilogue runs in the lanes that hold the sums."""
    SPILLED = auto()
    """The lanes go to the stack, and the epilogue takes them one by one."""


def finishing_for(nest: MergedLoops, plan: Tiling, target: Target) -> Finishing | None:
    """Chooses how the epilogue runs. `None` if it does better as a pass of its own."""
    code = nest.epilogue
    kinds = {op.kind for op in code.computes}
    # A kernel that has flushed runs again, and by then it may have overwritten a residual.
    if target.has_helium and code.body and plan.form is not Form.SCALAR:
        return None
    # Keeping wide sums out of memory is worth any epilogue.
    narrows = is_integer(code.total.dtype) and nest.out.dtype.itemsize < code.total.dtype.itemsize
    if not narrows and (nest.out.dtype != code.total.dtype or not kinds <= _SIMPLE):
        return None
    is_in_line = all(extra.stride(plan.columns) in (0, 1) for extra in nest.extras.values())
    if plan.form is Form.ACROSS and is_in_line and epilogue.has_vector_form(code, target):
        return Finishing.VECTORS
    if target.vector_bytes and not narrows and not kinds <= _ARITHMETIC:
        return None
    return Finishing.SPILLED if plan.form is Form.ACROSS else Finishing.SCALARS


@dataclass(frozen=True)
class Finisher:
    """Writes the end of one tile."""

    unit: Unit
    nest: MergedLoops
    plan: Tiling
    width: int
    height: int
    address: Callable[[Operand, c.Term, c.Term], c.Expr]
    """Of an operand's element for a row and a column."""

    @property
    def _vectors(self) -> Vectors:
        return vectors_for(self.unit, self.nest.epilogue.total.dtype.itemsize)

    def statements(self, finishing: Finishing, totals: dict[Point, c.Expr]) -> list[c.Statement]:
        if finishing is Finishing.SCALARS:
            return [self._finish_scalar(*point, total) for point, total in totals.items()]
        if finishing is Finishing.SPILLED:
            return self._scattered(totals, finishes_lanes=False)
        if self.nest.out.stride(self.plan.columns) != 1:
            return self._scattered(totals, finishes_lanes=True)
        return [self._finish_vector(*point, total) for point, total in totals.items()]

    def _finish_scalar(self, row: c.Term, column: c.Term, total: c.Expr) -> c.Statement:
        def loaded(load: Load) -> c.Expr:
            return element(self.address(self.nest.extras[load.result], row, column))

        code = self.nest.epilogue
        if is_integer(code.total.dtype):
            total = c.Cast(c.storage_type(code.total.dtype), total)
        lines, result = epilogue.in_scalars(self.unit, code, total, loaded)
        return _scoped([*lines, self._store_scalar(row, column, result)])

    def _store_scalar(self, row: c.Term, column: c.Term, value: c.Expr) -> c.Statement:
        return c.Assign(element(self.address(self.nest.out, row, column)), value)

    def _in_lanes(self, row: int, column: int, totals: c.Expr) -> epilogue.Finished:
        vectors = self._vectors

        def loaded(load: Load) -> c.Expr:
            extra = self.nest.extras[load.result]
            address = self.address(extra, row, column)
            if extra.stride(self.plan.columns):
                return vectors.load(address, extra.dtype, 1, self.plan.lanes_at(column, self.width))
            return vectors.splat(element(address), extra.dtype)

        return epilogue.in_vectors(vectors, self.nest.epilogue, self._signed(totals), loaded)

    def _signed(self, totals: c.Expr) -> c.Expr:
        dtype = self.nest.epilogue.total.dtype
        return c.Cast(self._vectors.type(dtype), totals) if is_integer(dtype) else totals

    def _finish_vector(self, row: int, column: int, totals: c.Expr) -> c.Statement:
        lines, result = self._in_lanes(row, column, totals)
        out = self.nest.out
        address = self.address(out, row, column)
        stores = self._vectors.store(
            address, result, out.dtype, 1, self.plan.lanes_at(column, self.width)
        )
        return _scoped([*lines, *stores])

    def _scattered(self, totals: dict[Point, c.Expr], finishes_lanes: bool) -> list[c.Statement]:
        """Stores by way of the stack. The epilogue runs ahead of that, or else after it."""
        lanes = self.plan.arithmetic.lanes
        dtype = self.nest.out.dtype if finishes_lanes else self.nest.epilogue.total.dtype
        spilled = c.Name("spilled")
        shape = f"[{self.height}][{self.width + -self.width % lanes}]"
        statements: list[c.Statement] = [c.Declare(c.storage_type(dtype), spilled.text + shape)]
        for (row, column), total in totals.items():
            lines = []
            value = self._signed(total)
            if finishes_lanes:
                lines, value = self._in_lanes(row, column, total)
            stores = self._vectors.store(spilled[row] + column, value, dtype, 1, lanes)
            statements.append(_scoped([*lines, *stores]))
        row = c.Name("row")
        column = c.Name("column")
        store = self._store_scalar if finishes_lanes else self._finish_scalar
        each = c.For("column", 0, self.width, [store(row, column, spilled[row][column])])
        return [*statements, c.For("row", 0, self.height, [each])]


def _scoped(statements: Sequence[c.Statement]) -> c.Statement:
    return statements[0] if len(statements) == 1 else c.Compound(statements)
