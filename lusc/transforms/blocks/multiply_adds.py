"""Fuses products into sums before a node is split into a step and a block step.

The code generator fuses nothing in such twins, since it might pair the two differently. Unfused,
`x - 0.999 * last` would round at the size of `x`, where a node without blocks rounds its result.
"""

from collections import Counter
from collections.abc import Hashable

from xdsl.dialects.builtin import f32, f64
from xdsl.ir import Block, Operation, OpResult, SSAValue

from clocks import recorded
from lus.analysis.symbols import postorder
from lus.base.types import element_of
from lus.builder import Builder
from lus.ops import NodeOp, OnClockOp

_BITS = {f32: 32, f64: 64}


def fuse_multiply_adds(node: NodeOp, fma_bits: int) -> None:
    """Pairs them as the code generator does: a product that nothing else needs, and of two such
    the one that is ready later. A target fuses floats of up to `fma_bits`."""
    fusable = [type for type, bits in _BITS.items() if bits <= fma_bits]
    ops = list(postorder(filter(_is_arithmetic, recorded.equations(node)), _sources))
    factors = {op: _factors(op) for op in ops if op.name == "arith.mulf"}
    copies = Counter(factors.values())
    lone = {op for op in factors if copies[factors[op]] == 1 and op.results[0].has_one_use()}
    depths: dict[SSAValue, int] = {}
    for op in ops:
        is_sum = op.name in ("arith.addf", "arith.subf")
        products = [source for source in reversed(_sources(op)) if source in lone]
        if is_sum and products and element_of(op.results[0].type) in fusable:
            op = _fuse(node, op, max(products, key=lambda x: depths[x.results[0]]))
        latest = max((depths.get(x, 0) for x in op.operands), default=0)
        depths[op.results[0]] = latest if isinstance(op, OnClockOp) else latest + 1


def _factors(product: Operation) -> Hashable:
    """Equal for products that the code generator computes only once."""
    return tuple(
        x.op.properties["value"] if isinstance(x, OpResult) and x.op.name == "arith.constant" else x
        for x in product.operands
    )


def _is_arithmetic(op: Operation) -> bool:
    is_plain = op.name.startswith(("arith.", "math.")) or isinstance(op, OnClockOp)
    return is_plain and recorded.STATIC not in op.attributes


def _sources(op: Operation) -> list[Operation]:
    return [x.op for x in op.operands if isinstance(x, OpResult) and _is_arithmetic(x.op)]


def _fuse(node: NodeOp, total: Operation, product: Operation) -> Operation:
    b = Builder(Block(), total.location)
    clock = recorded.number_of(total)

    def negated(value: SSAValue) -> SSAValue:
        negation = b.op("arith.negf", [value], [value.type])
        recorded.set_number(negation, None if recorded.is_static(value) else clock)
        return negation.results[0]

    stream, factor = sorted(product.operands, key=recorded.is_static)
    left, right = total.operands
    addend = right if left is product.results[0] else left
    if total.name == "arith.subf" and addend is left:
        factor = negated(factor)
    elif total.name == "arith.subf":
        addend = negated(addend)
    fused = b.op("math.fma", [factor, stream, addend], total.result_types)
    fused.results[0].name_hint = total.results[0].name_hint
    recorded.set_number(fused, clock)
    node.block.insert_ops_before([b.block.detach_op(op) for op in list(b.block.ops)], total)
    total.results[0].replace_all_uses_with(fused.results[0])
    node.block.erase_op(total)
    node.block.erase_op(product)
    return fused
