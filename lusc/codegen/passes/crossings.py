"""Gives a nest a transposed copy of what it would read across its lanes, an element at a time.

A plain copy turns whole squares in registers, which pays for the second pass.
"""

from dataclasses import replace

from lusc.codegen.ir.ops import Block, Load, Nest, Op, Write
from lusc.codegen.ir.values import F32, Value, View
from lusc.codegen.targets import Target

_FEW_ELEMENTS = 1024


def copy_crossings(body: Block, target: Target) -> None:
    if target.vector_bytes and not target.spares_memory:
        for block in body.walk():
            block.ops = [new for op in block.ops for new in _with_copies(op, target)]


def _with_copies(op: Op, target: Target) -> list[Op]:
    if not isinstance(op, Nest) or op.reduced or len(op.body) < 2:
        return [op]
    nest = op.simplified()
    written = nest.writes[0].target
    if written.size < _FEW_ELEMENTS or written.strides[-1] != 1:
        return [op]
    like = written.base
    copies = {
        load.view: View.of(Value(F32, written.size, like.depth, origin=like.origin), written.shape)
        for load in nest.loads
        if _crosses(load.view, target)
    }
    if not copies:
        return [op]
    body = [
        replace(x, view=copies.get(x.view, x.view)) if isinstance(x, Load) else x for x in nest.body
    ]
    return [*(_copy(*pair) for pair in copies.items()), replace(nest, body=body)]


def _crosses(view: View, target: Target) -> bool:
    if view.dtype != F32 or view.is_static or view.shift or 0 in view.strides:
        return False
    if 1 not in view.strides[:-1] or view.strides[-1] == 1:
        return False
    sides = view.shape[view.strides.index(1)], view.shape[-1]
    return min(sides) >= target.lanes(F32.itemsize)


def _copy(source: View, target: View) -> Nest:
    element = Value(F32)
    return Nest([Load(source, element)], [Write(target, element)])
