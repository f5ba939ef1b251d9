"""Pairs each product with the one sum that uses it.

Left to the C compiler, the choice could differ between two copies of the same arithmetic.
"""

from collections import Counter
from collections.abc import Sequence

from lusc.codegen.ir.ops import Block, Compute, Nest, Op
from lusc.codegen.ir.primitives import Prim
from lusc.codegen.ir.values import Value

_FUSED = {
    (Prim.ADD, 0): Prim.FMA,
    (Prim.ADD, 1): Prim.FMA,
    (Prim.SUB, 0): Prim.FMS,
    (Prim.SUB, 1): Prim.FNMA,
}
"""By the sum and the product's place in it: `a*b + c`, `a*b - c` and `c - a*b`."""


def form_multiply_adds(body: Block) -> None:
    blocks = list(body.walk())
    uses = Counter(value for block in blocks for value in block.yields)
    uses.update(value for block in blocks for op in block.ops for value in op.reads())
    for block in blocks:
        absorbed = _pair(block.ops, uses)
        block.ops = [op for op in block.ops if op not in absorbed]
        for nest in block.ops:
            if isinstance(nest, Nest):
                inner = Counter(v for part in (*nest.body, *nest.writes) for v in part.reads())
                absorbed = _pair(nest.body, inner)
                nest.body = [op for op in nest.body if op not in absorbed]


def _pair(ops: Sequence[Op], uses: Counter[Value]) -> set[Op]:
    """Turns sums into multiply-adds, and gives the products that they took in.

    Of two products it takes the one whose factors are ready later, to shorten the wait.
    """
    products: dict[Value, Compute] = {}
    depths: dict[Value, int] = {}
    absorbed: set[Op] = set()
    for op in ops:
        if not isinstance(op, Compute) or op.result.dtype.kind != "f":
            continue
        sides = [side for side, value in enumerate(op.operands) if value in products]
        if sides and op.kind in (Prim.ADD, Prim.SUB):
            side = max(sides, key=lambda side, op=op: (depths[op.operands[side]], side))
            product = products[op.operands[side]]
            op.kind = _FUSED[op.kind, side]
            op.operands = (*product.operands, op.operands[1 - side])
            absorbed.add(product)
        depths[op.result] = 1 + max(depths.get(value, 0) for value in op.operands)
        if op.kind is Prim.MUL and uses[op.result] == 1:
            products[op.result] = op
    return absorbed
