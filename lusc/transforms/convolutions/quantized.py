"""The bias and the `requantize` after a `conv`, as a function that its parts can end in too."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from xdsl.ir import Operation, SSAValue

from lus.arrays import dtype_of
from lus.base.types import shape_of
from lus.composites.requantize import read_requantization
from lusc.arrays.arithmetic import add
from lusc.arrays.computing import composite
from lusc.arrays.layout import aligned
from lusc.arrays.tensor import Tensor, constant
from lusc.transforms.rewriting import KnownValues, is_builtin, only_user


class LayerEnd(NamedTuple):
    """The ops from a conv's sums to narrow integers."""

    ops: list[Operation]
    apply: Callable[[Tensor], Tensor]
    """Takes sums in the conv's layout, where each feature may have become several in a row."""


def layer_end(sums: SSAValue, axis: int, known: KnownValues) -> LayerEnd | None:
    """Finds the end of a layer that varies along the features' `axis` alone, if there is one."""
    features = shape_of(sums.type)[axis]
    ops: list[Operation] = []
    bias = np.zeros(features, dtype_of(sums.type))
    user = only_user(sums)
    if user is not None and user.name == "arith.addi":
        [other] = [operand for operand in user.operands if operand is not sums]
        if (array := known.array_of(other)) is None:
            return None
        rows = np.moveaxis(array, axis, -1).reshape(-1, features)
        bias = rows[0]
        if (rows != bias).any():
            return None
        ops.append(user)
        user = only_user(user.results[0])
    if not is_builtin(user, "requantize"):
        return None
    how = read_requantization(user.use)
    if how.axis not in (None, axis):
        return None
    dtype = dtype_of(user.result_types[0])

    def apply(part: Tensor) -> Tensor:
        copies = part.shape[axis] // features
        factors = {"multiplier": how.multipliers, "shift": how.shifts, "scale": how.scales}
        return composite(
            "requantize",
            [add(part, aligned(constant(np.repeat(bias, copies)), axis, part.rank))],
            dtype,
            (),
            rounding=str(how.rounding),
            axis=axis,
            input_zero_point=how.input_zero_point,
            zero_point=how.zero_point,
            range=how.range,
            **{
                name: np.repeat(np.broadcast_to(values, features), copies).tolist()
                for name, values in factors.items()
                if values
            },
        )

    return LayerEnd([*ops, user], apply)
