"""Affine maps: a parser with bounds, and the range of an expression."""

from collections.abc import Callable, Sequence
from itertools import product
from math import prod

from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
)
from xdsl.parser.affine_parser import AffineParser
from xdsl.utils.mlir_lexer import MLIRToken

from lus.base.limits import NESTING
from lus.base.multiples import ceil_div
from lus.upstream.lexer import limit_error

_TOO_DEEP = f"this affine expression is nested more than {NESTING} deep"
_MOST_POINTS = 100_000


class BoundedAffineParser(AffineParser):
    """xDSL's parser of affine maps, which also refuses what is not affine or is too deep."""

    _depth = 0

    def _parse_primary(self, parse_optional_bare_id: Callable[[], AffineExpr | None]) -> AffineExpr:
        token = self._current_token
        if self._depth > NESTING:
            raise limit_error(_TOO_DEEP, token.span)
        self._depth += 1
        expression = super()._parse_primary(parse_optional_bare_id)
        self._depth -= 1
        return self._bounded(expression, token)

    def _create_binop_expr(self, lhs: AffineExpr, rhs: AffineExpr, binop: MLIRToken) -> AffineExpr:
        constants = [isinstance(side, AffineConstantExpr) for side in (lhs, rhs)]
        if binop.text == "*" and not any(constants):
            self.raise_error("one side of `*` must be a constant", binop.span)
        if binop.text.isalpha() and not (isinstance(rhs, AffineConstantExpr) and rhs.value > 0):
            self.raise_error(f"`{binop.text}` needs a positive constant after it", binop.span)
        return self._bounded(super()._create_binop_expr(lhs, rhs, binop), binop)

    def _bounded(self, expression: AffineExpr, token: MLIRToken) -> AffineExpr:
        level = [expression]
        for _ in range(NESTING):
            if any(isinstance(x, AffineConstantExpr) and abs(x.value) >= 2**63 for x in level):
                self.raise_error("a constant here does not fit 64 bits", token.span)
            level = [y for x in level if isinstance(x, AffineBinaryOpExpr) for y in (x.lhs, x.rhs)]
            if not level:
                return expression
        raise limit_error(_TOO_DEEP, token.span)

    def _parse_affine_space(self) -> tuple[list[str], list[str]]:
        start = self.pos
        dims, symbols = super()._parse_affine_space()
        if len({*dims, *symbols}) < len(dims) + len(symbols):
            self.raise_error("two of these have the same name", start)
        return dims, symbols


def stray_index(expression: AffineExpr, loops: Sequence[int], size: int) -> int | None:
    """Finds an index outside `range(size)` that the loops reach, or that cannot be ruled out."""
    low, high = _interval(expression, loops)
    if low < 0 or high >= size:
        # An interval is too wide where a loop is used twice, as in `d0 - d0 floordiv 2`.
        used = expression.used_dims()
        counts = [count if loop in used else 1 for loop, count in enumerate(loops)]
        if prod(counts) <= _MOST_POINTS:
            reached = [expression.eval(point, ()) for point in product(*map(range, counts))]
            low = min(reached)
            high = max(reached)
    return low if low < 0 else high if high >= size else None


def _interval(expression: AffineExpr, loops: Sequence[int]) -> tuple[int, int]:
    """Bounds the values that an expression takes over the loops."""
    if isinstance(expression, AffineDimExpr):
        return 0, loops[expression.position] - 1
    if not isinstance(expression, AffineBinaryOpExpr):
        return (value := expression.eval((), ())), value
    low, high = _interval(expression.lhs, loops)
    left, right = _interval(expression.rhs, loops)
    match expression.kind:
        case AffineBinaryOpKind.Add:
            return low + left, high + right
        case AffineBinaryOpKind.Mul:
            corners = (low * left, low * right, high * left, high * right)
            return min(corners), max(corners)
        case AffineBinaryOpKind.FloorDiv:
            return low // right, high // right
        case AffineBinaryOpKind.CeilDiv:
            return ceil_div(low, right), ceil_div(high, right)
        case AffineBinaryOpKind.Mod:
            return (low % right, high % right) if low // right == high // right else (0, right - 1)
