"""Matrix products."""

import re

from lusc.arrays import arithmetic as a
from lusc.arrays.algebra import einsum, matmul
from lusc.arrays.layout import move_axis
from lusc.arrays.refusals import require
from lusc.arrays.tensor import Tensor
from lusc.importers.onnx.registry import Flag, rule

_TERM = r"[a-zA-Z]*(?:\.\.\.)?[a-zA-Z]*"


@rule("MatMul")
def matmul_(x: Tensor, y: Tensor) -> Tensor:
    return matmul(x, y)


@rule("Gemm", widens=True)
def gemm(
    x: Tensor,
    y: Tensor,
    bias: Tensor | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: Flag = 0,
    transB: Flag = 0,
) -> Tensor:
    require(y.rank == 2, "its second input is no matrix")
    x = move_axis(x, -1, -2) if transA and x.rank > 1 else x
    product = a.scaled(matmul(x, y, transposed=bool(transB)), alpha)
    if bias is None or beta == 0:
        return product
    fits = a.common_shape(product.shape, bias.shape) == product.shape
    require(fits, "the bias is larger than the product")
    return a.add(product, a.scaled(bias, beta))


@rule("Einsum", widens=True)
def einsum_(*operands: Tensor, equation: str) -> Tensor:
    equation = equation.replace(" ", "")
    is_valid = re.fullmatch(rf"{_TERM}(?:,{_TERM})*(?:->{_TERM})?", equation)
    require(is_valid, f"{equation!r} is no equation")
    left, arrow, result = equation.partition("->")
    terms = left.split(",")
    require(len(terms) == len(operands), f"{equation!r} does not fit {len(operands)} inputs")
    hidden = [
        x.rank - len(term) + 3 if "..." in term else 0
        for x, term in zip(operands, terms, strict=True)
    ]
    if not arrow:
        result = "..." + "".join(sorted(c for c in left if c.isalpha() and left.count(c) == 1))
    labelled = zip(operands, map(_labels, terms, hidden), strict=True)
    return einsum(list(labelled), _labels(result, max(hidden)))


def _labels(term: str, hidden: int) -> list[str | int]:
    """The axes behind an ellipsis are numbered from the right, as they broadcast."""
    before, ellipsis, after = term.partition("...")
    return [*before, *range(-hidden if ellipsis else 0, 0), *after]
