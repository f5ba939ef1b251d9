"""Writes the sums: loops over the batch, then over the rows, then over what each row holds."""

from collections.abc import Callable, Sequence

from lusc.codegen import c
from lusc.codegen.ir.values import F32, View, is_integer
from lusc.codegen.kernel_api import KernelSite, call_apart
from lusc.codegen.kernels.epilogue import in_scalars
from lusc.codegen.kernels.sparse import non_finite
from lusc.codegen.kernels.sparse.arithmetic import SparseArithmetic
from lusc.codegen.kernels.sparse.layouts import SparseLayout, lanes_for, loop_across
from lusc.codegen.kernels.sparse.table import SparseTable
from lusc.codegen.writing.unit import Unit

_VECTORS_ACROSS = 4
"""How many vectors of the batch share each weight."""

_WEIGHT, _PLACE, _COUNT, _TOTAL = map(c.Name, ("weight", "place", "count", "total"))
_N, _LANE, _IS_SUSPECT = map(c.Name, ("n", "lane", "is_suspect"))


def write(table: SparseTable, layout: SparseLayout, site: KernelSite) -> list[c.Statement]:
    writer = _SparseWriter(site.unit, table, layout)
    return call_apart(site, "sparse", writer.operands, ["out"], writer.body())


class _SparseWriter:
    def __init__(self, unit: Unit, table: SparseTable, layout: SparseLayout) -> None:
        self.table = table
        self.layout = layout
        self.how = SparseArithmetic(unit, table.total, lanes_for(table, unit.target))
        self.across = None if layout.is_in_lanes else loop_across(table, unit.target)
        self.may_flush = unit.target.has_helium and table.total == F32
        self.may_flush &= layout.is_in_lanes or self.across is not None
        self.loads = {load: f"extra{n}" for n, load in enumerate(table.op.epilogue.loads)}
        arrays = {"weights": layout.weights, "places": layout.places, "counts": layout.counts}
        self.operands = {
            "input": table.input,
            **{name: View.of(array, (array.size,)) for name, array in arrays.items()},
            **{name: load.view for load, name in self.loads.items()},
            "out": table.op.target,
        }

    def body(self) -> list[c.Statement]:
        table = self.table
        statements: list[c.Statement] = []
        if not is_integer(table.total):
            test = non_finite.any_in_input(table, self.how, c.Name("input"))
            statements.append(c.Declare("int", _IS_SUSPECT.text, test))
        if self.may_flush:
            statements.append(c.Do(c.call("lus_forget_flushes")))
        outer = [loop for loop in table.batch if loop != self.across]
        return statements + self._loops(outer, self._stretches())

    def _stretches(self) -> list[c.Statement]:
        """All the rows, for each stretch of the loop that vectors lie across."""
        if self.across is None:
            return self._rows(self._one_sum())
        size = self.table.op.sizes[self.across]
        width = _VECTORS_ACROSS * self.how.lanes
        whole = size - size % width
        return [
            c.For(f"i{self.across}", start, stop, self._rows(self._sums_across(count)), count)
            for start, stop, count in ((0, whole, width), (whole, size, size - whole))
            if start < stop
        ]

    def _rows(self, sums: list[c.Statement]) -> list[c.Statement]:
        def cursor(name: str, array: str) -> c.Statement:
            element = c.storage_type(self.operands[array].dtype)
            return c.Declare(f"const {element} *", name, c.Name(array))

        row = [
            c.Declare(f"const {c.storage_type(self.table.input.dtype)} *", "x", self._at("input")),
            c.Declare("ptrdiff_t", "count", c.Name("*next_count++")),
            *sums,
            c.Assign(_WEIGHT, _COUNT, "+="),
            c.Assign(_PLACE, 1 if self.layout.is_banded else _COUNT, "+="),
        ]
        cursors = cursor("weight", "weights"), cursor("place", "places")
        return [*cursors, cursor("next_count", "counts"), *self._loops(self.table.rows, row)]

    def _one_sum(self) -> list[c.Statement]:
        how = self.how
        if not self.layout.is_in_lanes:
            declared = c.Declare(how.type(1), "total", 0)
            return [declared, self._in_scalars(c.Name("x")), *self._finished(0)]
        lanes = how.lanes
        sums = c.Name("sums")
        weights = how.load(_WEIGHT + _N, self.layout.weights.dtype, lanes, lanes)
        elements = self._elements(c.Name("x") + _PLACE[0] + _N, lanes, lanes)
        return [
            c.Declare(how.type(lanes), "sums", how.zero(lanes)),
            c.For("n", 0, _COUNT, [how.accumulate(sums, weights, elements, lanes)], lanes),
            self._declared_total(how.summed(sums, lanes)),
            *self._finished(0),
        ]

    def _sums_across(self, count: int) -> list[c.Statement]:
        how = self.how
        lanes = how.lanes
        sums = {first: c.Name(f"sums{first}") for first in range(0, count, lanes)}

        def products(weight: c.Expr, x: c.Expr) -> list[c.Statement]:
            return [
                how.accumulate(
                    vector,
                    how.splat(weight, lanes),
                    self._elements(x + first, min(lanes, count - first), lanes),
                    lanes,
                )
                for first, vector in sums.items()
            ]

        totals = c.Name("totals")
        store = f"{how.type(lanes)}_store"
        finishing = [self._declared_total(totals[_LANE]), *self._finished(_LANE)]
        return [
            *(c.Declare(how.type(lanes), each.text, how.zero(lanes)) for each in sums.values()),
            self._over_row(c.Name("x"), products),
            c.Declare(how.type(1), f"totals[{len(sums) * lanes}]"),
            *(c.Do(c.call(store, totals + first, vector)) for first, vector in sums.items()),
            c.For("lane", 0, count, finishing),
        ]

    def _declared_total(self, value: c.Expr) -> c.Statement:
        # Once it is in memory, the flags tell whether Helium flushed a subnormal on the way.
        return c.Declare(f"{'volatile ' * self.may_flush}{self.how.type(1)}", "total", value)

    def _in_scalars(self, x: c.Expr) -> c.Statement:
        def product(weight: c.Expr, element: c.Expr) -> list[c.Statement]:
            factors = self.how.splat(weight, 1), self._elements(element, 1, 1)
            return [self.how.accumulate(_TOTAL, *factors, 1)]

        return self._over_row(x, product)

    def _over_row(
        self, x: c.Expr, products: Callable[[c.Expr, c.Expr], list[c.Statement]]
    ) -> c.Statement:
        """A loop that gives `products` each weight of the row, and the address of its element."""
        if not self.layout.is_banded:
            return c.For("n", 0, _COUNT, products(_WEIGHT[_N], x + _PLACE[_N]))
        (stride,) = self.table.terms.strides
        body: list[c.Statement] = []
        for later in range(self.layout.step):
            body += products(_WEIGHT[_N + later], x + _PLACE[0] + (_N + later) * stride)
        return c.For("n", 0, _COUNT, body, self.layout.step)

    def _elements(self, pointer: c.Expr, count: int, lanes: int) -> c.Expr:
        loaded = self.how.load(pointer, self.table.input.dtype, count, lanes)
        if not self.table.zero_point:
            return loaded
        return loaded - self.how.splat(c.literal(self.table.zero_point, self.table.total), lanes)

    def _finished(self, lane: c.Term) -> list[c.Statement]:
        """Mends `total` if it needs that, and stores its epilogue's result."""
        table = self.table
        x = c.Name("x") + lane
        statements: list[c.Statement] = []
        if self.may_flush:
            again = [c.Assign(_TOTAL, 0), self._in_scalars(x)]
            statements.append(c.If(c.call("lus_has_flushed"), again))
        if not is_integer(table.total):
            skipped = non_finite.any_skipped(table, self.layout, self.how, x, _PLACE, _COUNT)
            spoiled = c.Assign(_TOTAL, c.Name("NAN"))
            statements.append(c.If(c.Binary("&&", _IS_SUSPECT, skipped), [spoiled]))
        declarations, result = in_scalars(
            self.how.unit,
            table.op.epilogue,
            c.Cast(c.storage_type(table.total), _TOTAL),
            lambda load: self._at(self.loads[load], lane)[0],
        )
        return [*statements, *declarations, c.Assign(self._at("out", lane)[0], result)]

    def _at(self, operand: str, lane: c.Term = 0) -> c.Expr:
        """The address of an operand's element for the sum at hand."""
        pointer: c.Expr = c.Name(operand)
        strides = self.operands[operand].strides
        for loop in (*self.table.batch, *self.table.rows):
            if strides[loop]:
                position = c.Name(f"i{loop}") + (lane if loop == self.across else 0)
                pointer += position * strides[loop]
        return pointer

    def _loops(self, loops: Sequence[int], body: list[c.Statement]) -> list[c.Statement]:
        for loop in reversed(loops):
            body = [c.For(f"i{loop}", 0, self.table.op.sizes[loop], body)]
        return body
