"""Brings the ways in which users write a sum of products with weights to one form."""

from collections.abc import Sequence

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Block, Operation, OpResult, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineExpr, AffineMap

from clocks import recorded
from lus.base.types import shape_of
from lus.builder import Builder
from lus.ops import CompositeOp, NodeOp, WhenOp
from lus.upstream.structured import Structured, structured
from lusc.transforms.blocks.batching import is_contraction
from lusc.transforms.blocks.sliding import keeps_sliding
from lusc.transforms.rewriting import is_builtin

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


def loops_of(op: Operation) -> Sequence[Sequence[object]] | None:
    """Of a plain sum of products: the loop of each axis of its two factors and its result."""
    terms: Sequence[Sequence[object]]
    if isinstance(op, CompositeOp):
        spec = op.options.data.get("spec")
        is_plain = is_builtin(op, "dot") and len(op.options.data) == 1
        if not is_plain or not isinstance(spec, StringAttr):
            return None
        terms = spec.data.replace(" ", "").replace("->", ",").split(",")
    else:
        form = structured(op)
        if form is None or not is_contraction(form) or not recorded.is_static(form.outputs[0]):
            return None
        terms = [indexing.results for indexing in form.maps]
        if not all(isinstance(index, AffineDimExpr) for term in terms for index in term):
            return None
    ranks = [len(shape_of(value.type)) for value in (*op.operands[:2], *op.results)]
    return terms if list(map(len, terms)) == ranks else None


def reverse_taps_not_signals(node: NodeOp) -> None:
    """`h @ reverse(x)` becomes `reverse(h) @ x`, so that a window is read where it lies."""
    for op in list(recorded.equations(node)):
        loops = None if recorded.STATIC in op.attributes else loops_of(op)
        if loops is None:
            continue
        signal, weights = sorted(range(2), key=lambda n: recorded.is_static(op.operands[n]))
        reader, place = _first_reader(op, signal)
        reversal = reader.operands[place].owner
        taps = op.operands[weights]
        if not isinstance(reversal, Operation) or not _reverses_rows(reversal):
            continue
        time = loops[signal][0]
        if not recorded.is_static(taps) or [list(x).count(time) for x in loops] != [1, 1, 0]:
            continue
        shape = shape_of(taps.type)
        b = Builder(Block(), op.location)
        indices = _backwards(shape, list(loops[weights]).index(time))
        op.operands[weights] = b.rearrange(taps, shape, indices)
        for new in list(b.block.ops):
            recorded.set_number(new, None)
            node.block.insert_op_before(b.block.detach_op(new), op)
        reader.operands[place] = reversal.operands[0]
        if not reversal.results[0].first_use:
            node.block.erase_op(reversal)


def _first_reader(op: Operation, place: int) -> tuple[Operation, int]:
    """Follows an operand back through the ops that only sample or widen it for this one."""
    while isinstance(value := op.operands[place], OpResult) and value.has_one_use():
        if isinstance(value.op, WhenOp):
            op = value.op
            place = list(value.op.operands).index(value.op.value)
        elif keeps_sliding(value.op):
            op = value.op
            place = 0
        else:
            break
    return op, place


def _backwards(shape: Sequence[int], axis: int) -> list[AffineExpr]:
    indices = [AffineExpr.dimension(loop) for loop in range(len(shape))]
    indices[axis] = indices[axis] * -1 + (shape[axis] - 1)
    return indices


def _reverses_rows(op: Operation) -> bool:
    form = structured(op)
    if form is None or len(form.inputs) != 1 or len(form.outputs) != 1:
        return False
    shape = shape_of(form.inputs[0].type)
    *others, end = form.body.ops
    is_copy = not others and end.operands[0] is form.body.args[0]
    if not is_copy or not shape or form.inputs[0].type != op.results[0].type:
        return False
    reads, writes = form.maps
    is_in_order = writes == AffineMap.identity(len(shape))
    return is_in_order and list(reads.results) == _backwards(shape, 0)
