"""The one way in which a tensor is computed: as ops, or at once if its operands are known."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue

from lus import composites
from lus.base.regions import inputs_of
from lus.base.types import shape_of
from lus.builder import Builder
from lus.ops import CompositeOp
from lus.upstream.verify import verify_op
from lusc.arrays.dtypes import DType, as_signed, require_room, type_for
from lusc.arrays.recipes import is_unfolded, remembered
from lusc.arrays.tensor import Emitter, Tensor, constant, full
from lusc.numerics import Evaluator


def emitter_of(operands: Sequence[Tensor]) -> Emitter | None:
    """Returns the emitter that built any of the operands, or None if all are known."""
    return next((x.emitter for x in operands if x.emitter is not None), None)


def emit(build: Callable[..., SSAValue], operands: Sequence[Tensor], dtype: DType) -> Tensor:
    """Returns what `build(builder, *values)` makes of the operands."""
    if emitter := emitter_of(operands):
        return emitter.wrap(build(emitter.builder, *map(emitter.value, operands)), dtype)
    result = _folded(build, operands, dtype)
    if any(map(is_unfolded, operands)):
        return remembered(result, lambda *xs: emit(build, xs, dtype), *operands)
    return result


def _folded(build: Callable[..., SSAValue], operands: Sequence[Tensor], dtype: DType) -> Tensor:
    """Runs the ops on the reference interpreter, so a constant is what they give at run time."""
    block = Block(arg_types=[type_for(x.shape, x.dtype) for x in operands])
    result = build(Builder(block), *block.args)
    if 0 in (shape := shape_of(result.type)):
        return full(shape, 0, dtype)
    require_room(shape, dtype)
    arrays: dict[SSAValue, Any] = {
        argument: as_signed(x.known("operand"))
        for argument, x in zip(block.args, operands, strict=True)
    }
    evaluator = Evaluator(ModuleOp([]))
    for op in block.ops:
        verify(op)
        results = evaluator.prepare(op)([arrays[value] for value in inputs_of(op)])
        arrays.update(zip(op.results, results, strict=True))
    name = next((x.name for x in operands if x.size > 1), None)
    return constant(np.asarray(arrays[result]).view(dtype), name=name)


def verify(op: Operation) -> None:
    """Checks an op that was just built, so that a malformed model becomes no malformed program."""
    if not isinstance(op, CompositeOp):  # `composite` has checked it.
        verify_op(op)


def built_since(block: Block, last: Operation | None) -> list[Operation]:
    """Lists the ops that a block has gained since `last` was its last."""
    ops: list[Operation] = []
    op = block.first_op if last is None else last.next_op
    while op is not None:
        ops.append(op)
        op = op.next_op
    return ops


def composite(
    name: str,
    operands: Sequence[Tensor],
    dtype: DType | None = None,
    shape: Sequence[int] = (),
    **options: Any,
) -> Tensor:
    """Applies a built-in composite. `shape` is needed only where the operands do not decide it."""
    definition = composites.builtin(name)
    assert definition is not None
    attributes = composites.to_attributes(**options)
    dtype = operands[0].dtype if dtype is None else dtype

    def build(b: Builder, *values: SSAValue) -> SSAValue:
        types = [value.type for value in values]
        type = definition.result_type(types, attributes, type_for(shape, dtype))
        definition.verify(types, [type], attributes)
        op = CompositeOp(name, values, [type], attributes)
        op.location = b.location or op.location
        b.place(op)
        return op.results[0]

    return emit(build, operands, dtype)
