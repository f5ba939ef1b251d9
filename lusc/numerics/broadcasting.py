"""Whether scalar ops can be given arrays, and so run once for many points."""

from collections.abc import Iterable

from xdsl.ir import Block, Operation, SSAValue

from lus.base.regions import inputs_of
from lus.base.types import is_tensor
from lusc.numerics import elementwise
from lusc.numerics.execution import Preparer


def can_broadcast(body: Block, per_point: Iterable[SSAValue], preparer: Preparer) -> bool:
    """Tells whether a body can take whole arrays in place of its scalars.

    `per_point` are the scalars that would be arrays. Whatever sees one must broadcast.
    """
    pending = [(body, set(per_point))]
    seen = {body}
    while pending:
        block, varying = pending.pop()
        for op in list(block.ops)[:-1]:
            varies = not varying.isdisjoint(inputs_of(op))
            if varies and any(is_tensor(result.type) for result in op.results):
                return False
            if varies:
                varying.update(op.results)
            if (definition := preparer.definition(op)) is None:
                if not _broadcasts(op, varies):
                    return False
            elif definition not in seen:
                seen.add(definition)
                pending.append((definition, set(definition.args)))
    return True


def _broadcasts(op: Operation, varies: bool) -> bool:
    if varies:
        return op.name in elementwise.NAMES or op.name == "tensor.extract"
    # An external function must be called for each point, even with the same arguments.
    return all(inner.name not in ("func.call", "lus.composite") for inner in op.walk())
