"""A product with weights that is then summed is a contraction, though it is written as two ops."""

from xdsl.ir import Block, Operation, OpResult, SSAValue

from clocks import recorded
from lus.builder import Builder
from lus.ops import NodeOp
from lus.upstream.structured import Structured, structured

_PRODUCTS = {"arith.addf": "arith.mulf", "arith.addi": "arith.muli"}
"""For each kind of sum."""


def join_products_and_sums(node: NodeOp) -> None:
    """As one op, the two can be batched, and a window that they read is a FIR filter's."""
    for op in list(recorded.equations(node)):
        form = None if recorded.STATIC in op.attributes else structured(op)
        if form is None or (product := _summed_product(form)) is None:
            continue
        joined = _contraction(form, product, Builder(Block(), op.location))
        recorded.set_number(joined, recorded.number_of(op))
        node.block.insert_op_before(joined, op)
        op.results[0].replace_all_uses_with(joined.results[0])
        node.block.erase_op(op)
        node.block.erase_op(product)


def _contraction(form: Structured, product: Operation, b: Builder) -> Operation:
    (terms, totals) = form.maps
    (addition, _) = form.body.ops

    def body(b: Builder, x: SSAValue, y: SSAValue, partial: SSAValue) -> SSAValue:
        return b.apply(addition.name, partial, b.apply(product.name, x, y))

    b.generic(product.operands, form.outputs, [terms, terms, totals], form.iterators, body)
    (contraction,) = b.block.ops
    return b.block.detach_op(contraction)


def _summed_product(form: Structured) -> Operation | None:
    """The product of a stream and weights, if the op only sums it and nothing else reads it."""
    *ops, end = form.body.ops
    if len(form.inputs) != 1 or len(form.outputs) != 1 or "reduction" not in form.iterators:
        return None
    if len(ops) != 1 or set(ops[0].operands) != set(form.body.args):
        return None
    (terms,) = form.inputs
    if not isinstance(terms, OpResult) or terms.op.name != _PRODUCTS.get(ops[0].name):
        return None
    has_weights = sum(map(recorded.is_static, terms.op.operands)) == 1
    is_plain = end.operands[0] is ops[0].results[0] and terms.has_one_use()
    return terms.op if has_weights and is_plain else None
