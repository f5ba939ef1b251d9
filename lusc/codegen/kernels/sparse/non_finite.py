"""Gives a float sum the NaN that a skipped zero would have made of a NaN or an infinity.

One quick pass tells whether the input has any. Only then is each sum looked at again.
"""

from lusc.codegen import c
from lusc.codegen.ir.values import View, collapse, needed
from lusc.codegen.kernels.sparse.arithmetic import SparseArithmetic
from lusc.codegen.kernels.sparse.layouts import SparseLayout
from lusc.codegen.kernels.sparse.table import SparseTable

_PROBES = 4
"""Sums that take turns, so that none waits for its own last step."""

_X, _PLACE, _COUNT, _FOUND = map(c.Name, ("x", "place", "count", "found"))


def any_in_input(table: SparseTable, how: SparseArithmetic, x: c.Expr) -> c.Expr:
    """Whether the input at `x` holds a NaN or an infinity. Zero times each is NaN."""
    (view,) = collapse([needed(table.input)[0]])
    if not view.shape:
        view = view.with_axes([1], [1])
    *outer, length = view.shape
    stride = view.strides[-1]
    lanes = how.lanes if stride == 1 else 1
    probes = [c.Name(f"probe{n}") for n in range(_PROBES)]

    def probed(start: c.Expr, count: int) -> list[c.Statement]:
        statements: list[c.Statement] = []
        for probe, first in zip(probes, range(0, count, lanes), strict=False):
            loaded = how.load(start + first * stride, table.total, min(lanes, count - first), lanes)
            statements.append(how.accumulate(probe, loaded, how.zero(lanes), lanes))
        return statements

    turns, left = divmod(length, _PROBES * lanes)
    row = _moved(_X, view.take_axes(range(len(outer))))
    step = _PROBES * lanes * stride
    body = [
        c.For("turn", 0, turns, probed(row + c.Name("turn") * step, _PROBES * lanes)),
        *probed(row + turns * step, left),
    ]
    total = how.summed((probes[0] + probes[1]) + (probes[2] + probes[3]), lanes)
    body = [
        *(c.Declare(how.type(lanes), probe.text, how.zero(lanes)) for probe in probes),
        *_nested(outer, body),
        c.Return(c.call("isnan", total)),
    ]
    parameters = [c.Declare(f"const {how.type(1)} *", "x")]
    function = how.unit.function("any_non_finite", parameters, body, "int")
    return c.call(function, x + (view.offset - table.input.offset))


def any_skipped(
    table: SparseTable, layout: SparseLayout, how: SparseArithmetic, *arguments: c.Expr
) -> c.Expr:
    """Whether a row has no weight for one, given its input, its places and its count."""

    def counted(element: c.Expr, operator: str) -> c.Statement:
        return c.Assign(_FOUND, c.Unary("!", c.call("isfinite", element)), operator)

    n = c.Name("n")
    held = _PLACE[0] + n * table.terms.strides[0] if layout.is_banded else _PLACE[n]
    body = [
        c.Declare("ptrdiff_t", "found", 0),
        *_nested(table.terms.shape, [counted(_moved(_X, table.terms)[0], "+=")]),
        c.For("n", 0, _COUNT, [counted(_X[held], "-=")]),
        c.Return(c.Binary("!=", _FOUND, 0)),
    ]
    parameters = [
        c.Declare(f"const {how.type(1)} *", "x"),
        c.Declare(f"const {c.storage_type(layout.places.dtype)} *", "place"),
        c.Declare("ptrdiff_t", "count"),
    ]
    function = how.unit.function("skips_non_finite", parameters, body, "int", is_apart=True)
    return c.call(function, *arguments)


def _moved(pointer: c.Expr, view: View) -> c.Expr:
    for axis, stride in enumerate(view.strides):
        pointer += c.Name(f"i{axis}") * stride
    return pointer


def _nested(sizes: list[int] | tuple[int, ...], body: list[c.Statement]) -> list[c.Statement]:
    for axis in reversed(range(len(sizes))):
        body = [c.For(f"i{axis}", 0, sizes[axis], body)]
    return body
